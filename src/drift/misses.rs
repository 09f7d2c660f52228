//! The miss rate, so that a filter that flags nothing does not look healthy.

use serde::Serialize;

use super::ledger::Ledger;
use super::trial::flag_rate;
use crate::corpus::Label;
use crate::settings::MonitorSettings;
use crate::stats::interval::Interval;
use crate::stats::percent::percent;

/// The share of the site's phishing that is delivered as clean.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MissRate {
    #[serde(flatten)]
    pub rate: Interval,
    /// The audit samples that were labelled as phishing, and the clean ones among them.
    pub messages: usize,
    pub missed: usize,
    /// The rate on the held-out phishing that the model carries.
    pub expected: f64,
    /// What `min_catch_rate` leaves.
    pub limit: f64,
}

impl MissRate {
    pub(super) fn of(ledger: &Ledger, settings: &MonitorSettings, now: i64) -> Self {
        let mut phish = ledger.audited(settings.window_start(now), now);
        phish.retain(|sample| sample.label == Some(Label::Phish));
        Self {
            rate: flag_rate(&phish).reversed().interval(),
            messages: phish.len(),
            missed: phish.iter().filter(|sample| !sample.flagged).count(),
            expected: 1.0 - ledger.host.catch_rate,
            limit: 1.0 - settings.min_catch_rate,
        }
    }

    /// The audit's labels outrank the model's own figure, once they are enough to tell.
    pub(super) fn complaint(&self) -> Option<String> {
        let (rate, of) = match () {
            () if self.rate.lower > self.limit => (self.rate.estimate, "the phishing in the audit"),
            () if self.expected > self.limit && self.rate.upper > self.limit => {
                (self.expected, "the held-out phishing that it carries")
            }
            () => return None,
        };
        Some(format!("The model misses {} of {of}.", percent(rate)))
    }
}
