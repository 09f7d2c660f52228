//! A detector's scores on labelled mail, and its error rates.

use super::TARGET_FPR;
use crate::stats::{roc, threshold};

/// Scores by class. A measure is `None` without the mail that it needs.
#[derive(Clone, Default)]
pub struct Scored {
    pub ham: Vec<f64>,
    pub phish: Vec<f64>,
}

pub fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Scored {
    pub fn size(&self) -> usize {
        self.ham.len() + self.phish.len()
    }

    pub fn auc(&self) -> Option<f64> {
        roc::auc(&self.ham, &self.phish)
    }

    pub fn false_positives(&self, threshold: f64) -> usize {
        self.ham.iter().filter(|&&score| score > threshold).count()
    }

    pub fn false_negatives(&self, threshold: f64) -> usize {
        self.phish.iter().filter(|&&score| score <= threshold).count()
    }

    pub fn fpr(&self, threshold: f64) -> Option<f64> {
        ratio(self.false_positives(threshold), self.ham.len())
    }

    pub fn fnr(&self, threshold: f64) -> Option<f64> {
        ratio(self.false_negatives(threshold), self.phish.len())
    }

    /// The share of phishing caught by the threshold that meets the target on this very ham.
    pub fn caught_at_target(&self) -> Option<f64> {
        Some(1.0 - self.fnr(threshold::quantile(&self.ham, TARGET_FPR)?)?)
    }
}
