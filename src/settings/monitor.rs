//! The `[monitor]` table of the settings file.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::clock::DAY;

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct MonitorSettings {
    /// A PostgreSQL URL. Without one the store is SQLite, in the state directory.
    pub store: Option<String>,
    /// This daemon's name in the store; by default the machine's.
    pub host: Option<String>,
    /// By default the rate that the model was calibrated for.
    pub target_fpr: Option<f64>,
    /// The ranking holds while this share of phishing is caught at the target.
    pub min_catch_rate: f64,
    pub window_days: u32,
    pub retention_days: u32,
    /// Known-good messages counted in a day for one sender, one domain or one campaign.
    pub daily_cap: u32,
    pub audit_per_day: u32,
    /// Whether an audit sample keeps the start of the message's text.
    pub keep_text: bool,
    /// Reports taken from one user in a day.
    pub reports_per_user: u32,
    /// Hashes of outgoing mail that are remembered: up to two for each recipient.
    pub max_sent: u32,
    /// Messages whose record is kept.
    pub max_records: u32,
}

impl Default for MonitorSettings {
    fn default() -> Self {
        Self {
            store: None,
            host: None,
            target_fpr: None,
            min_catch_rate: 0.5,
            window_days: 30,
            retention_days: 90,
            daily_cap: 5,
            audit_per_day: 200,
            keep_text: false,
            reports_per_user: 50,
            max_sent: 1_000_000,
            max_records: 1_000_000,
        }
    }
}

impl MonitorSettings {
    pub fn validate(&self) -> Result<()> {
        let is_postgres = |url: &String| {
            url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "postgres" | "postgresql"))
        };
        ensure!(
            self.store.as_ref().is_none_or(is_postgres),
            "monitor.store must be a URL such as postgres://phishd@db.example.org/phishd; \
             leave it out for SQLite"
        );
        ensure!(
            self.target_fpr.is_none_or(|target| (0.0005..=0.25).contains(&target)),
            "monitor.target_fpr must be between 0.0005 and 0.25; write 0.5% as 0.005"
        );
        ensure!(
            self.min_catch_rate > 0.0 && self.min_catch_rate < 1.0,
            "monitor.min_catch_rate must be between 0 and 1; write 50% as 0.5"
        );
        ensure!(
            (1..=self.retention_days).contains(&self.window_days),
            "monitor.window_days must be between 1 and monitor.retention_days ({})",
            self.retention_days
        );
        ensure!(self.daily_cap > 0, "monitor.daily_cap must be at least 1");
        ensure!(self.max_sent > 0, "monitor.max_sent must be at least 1");
        Ok(())
    }

    pub fn host_name(&self) -> String {
        self.host.clone().unwrap_or_else(|| {
            nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
        })
    }

    pub fn window_start(&self, now: i64) -> i64 {
        now - i64::from(self.window_days) * DAY
    }
}
