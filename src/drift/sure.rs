//! The false-positive rate of the second threshold, on the same mail as that of the first.

use serde::Serialize;

use super::reading::Reading;
use super::sample::sampled;
use crate::stats::interval::Interval;
use crate::store::Evidence;

#[derive(Clone, Debug, Serialize)]
pub struct Sure {
    pub threshold: f64,
    pub evidence: Vec<SureRate>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct SureRate {
    pub evidence: Evidence,
    pub messages: usize,
    pub flagged: usize,
    #[serde(flatten)]
    pub fpr: Interval,
}

impl Sure {
    /// Only what is flagged, above `first`, can get the stricter action.
    pub(super) fn of(readings: &[Reading], threshold: f64, first: f64) -> Self {
        let rate = |reading: &Reading| {
            let (ham, above) = (reading.in_window(), threshold.max(first));
            SureRate {
                evidence: reading.evidence,
                messages: ham.len(),
                flagged: ham.iter().filter(|trial| trial.score > above).count(),
                fpr: sampled(ham, first).above(above).interval(),
            }
        };
        Self { threshold, evidence: readings[..Evidence::FAIR.len()].iter().map(rate).collect() }
    }
}
