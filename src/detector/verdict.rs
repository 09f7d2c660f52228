//! What the detector says of a message.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Features, signals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Phish,
    Clean,
    /// A fault of ours kept the message from being scored.
    Unscored,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Phish, Self::Clean, Self::Unscored];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Phish => "phish",
            Self::Clean => "clean",
            Self::Unscored => "unscored",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// A rank between 0 and 1; higher is more like phishing. It is no probability.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Score(f64);

impl Score {
    pub fn new(score: f64) -> Self {
        Self(if score.is_nan() { 0.0 } else { score.clamp(0.0, 1.0) })
    }

    pub fn get(self) -> f64 {
        self.0
    }
}

impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.4}", self.0)
    }
}

/// A verdict with what led to it.
#[derive(Clone, Debug)]
pub struct Assessment {
    /// [`Verdict::Phish`] if the score is above the threshold.
    pub verdict: Verdict,
    pub score: Score,
    pub threshold: Score,
    /// What raised the score most, in plain words, strongest first. They quote the mail's domains.
    pub reasons: Vec<String>,
    pub features: Features,
    /// Which of the message and those that it passes on gave the score.
    pub decisive: usize,
}

impl Assessment {
    /// The name and value of each signal behind the score.
    pub fn signals(&self) -> impl Iterator<Item = (&'static str, f32)> {
        self.features.0[self.decisive].signals.iter().filter_map(|&(id, value)| {
            Some((signals::all().find(|signal| signal.id == id)?.name, value))
        })
    }
}
