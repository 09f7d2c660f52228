//! Every number that a study measures, one value for each seed, and `results.csv`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::stats::band::Band;

/// Experiment, condition, model, dataset and metric.
pub type Key<'a> = [&'a str; 5];

const COLUMNS: [&str; 9] =
    ["experiment", "condition", "model", "dataset", "metric", "mean", "low", "high", "seeds"];

/// A metric whose first word is one of these lies between 0 and 1, and so does its band.
const SHARES: [&str; 10] =
    ["auc", "fpr", "fnr", "f1", "accuracy", "precision", "recall", "share", "threshold", "p"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results(BTreeMap<[String; 5], Vec<f64>>);

impl Results {
    /// Adds one seed's value.
    pub fn record(&mut self, key: Key, value: f64) {
        self.0.entry(key.map(String::from)).or_default().push(value);
    }

    /// Adds the values of `other` after ours.
    pub fn merge(&mut self, other: Results) {
        for (key, values) in other.0 {
            self.0.entry(key).or_default().extend(values);
        }
    }

    pub fn values(&self, key: Key) -> &[f64] {
        self.0.get(&key.map(String::from)).map_or(&[], Vec::as_slice)
    }

    pub fn band(&self, key: Key) -> Option<Band> {
        let band = Band::of(self.values(key))?;
        let is_count = self.values(key).iter().all(|value| *value >= 0.0 && value.fract() == 0.0);
        let band = if is_count { Band { low: band.low.max(0.0), ..band } } else { band };
        let is_share = key[4].split('_').next().is_some_and(|word| SHARES.contains(&word));
        Some(if is_share {
            Band { low: band.low.max(0.0), high: band.high.min(1.0), ..band }
        } else {
            band
        })
    }

    pub fn mean(&self, key: Key) -> Option<f64> {
        self.band(key).map(|band| band.mean)
    }

    pub fn write_csv(&self, path: &Path) -> Result<()> {
        let write = || -> csv::Result<()> {
            let mut file = csv::Writer::from_path(path)?;
            file.write_record(COLUMNS)?;
            for key in self.0.keys() {
                let Some(band) = self.band(key.each_ref().map(String::as_str)) else { continue };
                let numbers = [band.mean, band.low, band.high, band.seeds as f64].map(decimal);
                file.write_record(key.iter().chain(&numbers))?;
            }
            Ok(file.flush()?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Nine decimals at most, and no minus sign on zero.
fn decimal(value: f64) -> String {
    ((value * 1e9).round() / 1e9 + 0.0).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_band_of_a_rate_stays_within_its_range_and_that_of_a_difference_does_not() {
        let mut results = Results::default();
        for value in [0.0, 0.2] {
            results.record(["e", "c", "m", "d", "fpr_after"], value);
            results.record(["e", "c", "m", "d", "gain"], value);
        }
        let rate = results.band(["e", "c", "m", "d", "fpr_after"]).unwrap();
        assert_eq!((rate.mean, rate.low, rate.high), (0.1, 0.0, 1.0));
        assert!(results.band(["e", "c", "m", "d", "gain"]).unwrap().low < -1.0);
    }
}
