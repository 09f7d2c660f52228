//! Sets a threshold on legitimate scores, one message to a campaign.

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::detector::{Calibration, Score};
use crate::stats::threshold;

/// The threshold that meets `target` with 95% confidence, given each message's campaign and score.
pub fn calibrate(ham: impl IntoIterator<Item = (usize, f64)>, target: f64) -> Result<Calibration> {
    let scores = one_each(ham);
    let threshold = threshold::neyman_pearson(&scores, target).with_context(|| {
        format!(
            "a target of {} takes {} unlike legitimate messages, and there are {}, which support {:.4}; give more mail, or that --target",
            target,
            threshold::samples_needed(target),
            scores.len(),
            (threshold::lowest_target(scores.len()) * 1e4).ceil() / 1e4,
        )
    })?;
    Ok(Calibration {
        threshold: Score::new(threshold),
        target_fpr: target,
        ham: scores.len(),
        on_site: true,
    })
}

/// The threshold that flags at most the share `rate` of these campaigns.
pub fn threshold_for(ham: impl IntoIterator<Item = (usize, f64)>, rate: f64) -> Option<Score> {
    threshold::quantile(&one_each(ham), rate).map(Score::new)
}

fn one_each(ham: impl IntoIterator<Item = (usize, f64)>) -> Vec<f64> {
    ham.into_iter().unique_by(|(campaign, _)| *campaign).map(|(_, score)| score).collect()
}
