//! The paper's own figures, which the report shows beside ours and nothing else reads.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Kind;

pub static PAPER: LazyLock<Paper> =
    LazyLock::new(|| toml::from_str(include_str!("paper.toml")).expect("paper.toml is valid"));

/// For each model, its values in the last of the paper's columns.
pub type Table = BTreeMap<Kind, Vec<f64>>;

#[derive(Deserialize)]
pub struct Paper {
    pub columns: Vec<String>,
    best: Vec<(Kind, [f64; 4])>,
    pub accuracy: Table,
    pub training: Table,
    pub prediction: Table,
    pub external: Table,
}

impl Paper {
    pub fn value(&self, table: &Table, kind: Kind, column: &str) -> Option<f64> {
        let mut cells = self.columns.iter().rev().zip(table.get(&kind)?.iter().rev());
        cells.find(|(name, _)| *name == column).map(|(_, &value)| value)
    }

    /// The best model, with its accuracy, precision, recall and F1.
    pub fn best(&self, column: &str) -> Option<(Kind, [f64; 4])> {
        self.columns.iter().position(|name| name == column).map(|at| self.best[at])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_model_of_table_4_has_the_highest_accuracy_in_table_3() {
        for column in &PAPER.columns {
            let accuracy = |&kind| PAPER.value(&PAPER.accuracy, kind, column).unwrap();
            let highest = PAPER.accuracy.keys().map(accuracy).fold(0.0, f64::max);
            let (kind, [best, ..]) = PAPER.best(column).unwrap();
            assert_eq!((accuracy(&kind), best), (highest, highest), "{column}");
        }
    }

    #[test]
    fn prediction_times_are_for_the_merged_datasets_alone() {
        assert_eq!(PAPER.value(&PAPER.prediction, Kind::Bert, "Merged"), Some(0.0364));
        assert_eq!(PAPER.value(&PAPER.prediction, Kind::Bert, "Enron"), None);
    }
}
