//! The mean of a result over seeds, with its 95% band.
//!
//! The band is Student's interval for the mean. It shows how stable the pipeline is on the mail at
//! hand, and says nothing of other mail.

use statrs::distribution::{ContinuousCDF, StudentsT};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
    pub seeds: usize,
}

impl Band {
    /// `None` without values. One value gives a band of no width.
    pub fn of(values: &[f64]) -> Option<Band> {
        let freedom = values.len().checked_sub(1)? as f64;
        let count = values.len() as f64;
        // Summing offsets keeps the mean of equal values exact.
        let mean = values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let half = StudentsT::new(0.0, 1.0, freedom)
            .map_or(0.0, |t| t.inverse_cdf(0.975) * (squares / freedom / count).sqrt());
        Some(Band { mean, low: mean - half, high: mean + half, seeds: values.len() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_seeds_use_the_tabled_t_value() {
        let values: Vec<f64> = (1..=10).map(f64::from).collect();
        let band = Band::of(&values).unwrap();
        let standard_error = (55.0_f64 / 6.0 / 10.0).sqrt();
        assert_eq!((band.mean, band.seeds), (5.5, 10));
        assert!((band.high - 5.5 - 2.262_157 * standard_error).abs() < 1e-5);
        assert!((band.low + band.high - 11.0).abs() < 1e-12);
    }

    #[test]
    fn one_seed_has_no_width_and_none_has_no_band() {
        assert_eq!(Band::of(&[0.3]), Some(Band { mean: 0.3, low: 0.3, high: 0.3, seeds: 1 }));
        assert_eq!(Band::of(&[]), None);
    }
}
