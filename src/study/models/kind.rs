//! The fifteen models: their names, the paper's schedule for each, and what they cost to run.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Nb,
    Lr,
    Sgd,
    Xgb,
    Dt,
    Rf,
    Et,
    Cnn,
    Rnn,
    Lstm,
    Gcn,
    Bert,
    Distilbert,
    Roberta,
    Phishd,
}

use Kind::*;

const GROUPS: [(&str, &[Kind]); 4] = [
    ("classical", &[Nb, Lr, Sgd, Xgb, Dt, Rf, Et]),
    ("neural", &[Cnn, Rnn, Lstm, Gcn, Bert, Distilbert, Roberta]),
    ("transformers", &[Bert, Distilbert, Roberta]),
    ("all", &Kind::ALL),
];

impl Kind {
    pub const ALL: [Self; 15] =
        [Nb, Lr, Sgd, Xgb, Dt, Rf, Et, Cnn, Rnn, Lstm, Gcn, Bert, Distilbert, Roberta, Phishd];

    pub fn title(self) -> &'static str {
        match self {
            Nb => "Naive Bayes",
            Lr => "Logistic regression",
            Sgd => "SGD",
            Xgb => "Gradient boosting",
            Dt => "Decision tree",
            Rf => "Random forest",
            Et => "Extra trees",
            Cnn => "CNN (dense)",
            Rnn => "RNN",
            Lstm => "LSTM",
            Gcn => "GCN",
            Bert => "BERT",
            Distilbert => "DistilBERT",
            Roberta => "RoBERTa",
            Phishd => "phishd",
        }
    }

    pub fn is_neural(self) -> bool {
        self.epochs().is_some()
    }

    /// The paper's Table 2.
    pub fn epochs(self) -> Option<usize> {
        match self {
            Gcn => Some(10),
            Cnn | Rnn | Lstm | Bert | Distilbert | Roberta => Some(5),
            _ => None,
        }
    }

    /// How much of a message a sequence model reads.
    pub fn tokens(self) -> Option<usize> {
        match self {
            Rnn | Lstm => Some(200),
            Bert | Distilbert | Roberta => Some(512),
            _ => None,
        }
    }

    /// Where Hugging Face keeps a transformer's weights.
    pub fn repository(self) -> Option<&'static str> {
        match self {
            Bert => Some("google-bert/bert-base-uncased"),
            Distilbert => Some("distilbert/distilbert-base-uncased"),
            Roberta => Some("FacebookAI/roberta-base"),
            _ => None,
        }
    }

    /// Microseconds of one AMD EPYC core to train on a message and to score one. They are for each
    /// epoch and each token, where the model has those.
    pub(super) fn effort(self) -> (f64, f64) {
        match self {
            Nb | Lr | Sgd => (5.0, 1.0),
            Xgb | Dt | Rf => (60.0, 5.0),
            Et => (150.0, 5.0),
            Cnn => (200.0, 20.0),
            Rnn => (4.0, 0.5),
            Lstm => (15.0, 5.0),
            Gcn => (50.0, 100.0),
            Bert | Roberta => (6000.0, 1100.0),
            Distilbert => (3000.0, 550.0),
            Phishd => (600.0, 20.0),
        }
    }
}

/// The name on the command line and in `results.csv`.
impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One model, or a group of them, by name.
#[derive(Clone, Debug)]
pub struct Kinds(pub Vec<Kind>);

impl FromStr for Kinds {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let singles = Kind::ALL.map(|kind| (kind.to_string(), vec![kind]));
        let groups = GROUPS.map(|(name, kinds)| (name.to_owned(), kinds.to_vec()));
        let known = singles.into_iter().chain(groups).collect_vec();
        let found = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found.map(|(_, kinds)| Self(kinds.clone())).ok_or_else(|| {
            let names = known.iter().map(|(name, _)| name).join(", ");
            anyhow!("no model is named \"{name}\"; choose from {names}")
        })
    }
}

/// `VALUE` for every model, or `MODEL=VALUE` for one model or group.
#[derive(Clone, Debug)]
pub struct PerModel<T> {
    kinds: Kinds,
    value: T,
}

impl<T: FromStr<Err: Into<anyhow::Error>>> FromStr for PerModel<T> {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = text.split_once('=').unwrap_or(("all", text));
        ensure!(!value.is_empty(), "the value is missing");
        Ok(Self { kinds: name.parse()?, value: value.trim().parse().map_err(Into::into)? })
    }
}

impl<T> PerModel<T> {
    /// The value given for the smallest group that holds `kind`.
    pub fn find(settings: &[Self], kind: Kind) -> Option<&T> {
        let matching = settings.iter().rev().filter(|setting| setting.kinds.0.contains(&kind));
        matching.min_by_key(|setting| setting.kinds.0.len()).map(|setting| &setting.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_setting_wins_in_any_order() {
        let settings =
            ["bert=1", "9", "Neural=5"].map(|text| text.parse::<PerModel<u8>>().unwrap());
        let found = [Bert, Rnn, Nb].map(|kind| PerModel::find(&settings, kind).copied());
        assert_eq!(found, [Some(1), Some(5), Some(9)]);
    }
}
