//! The false-alarm monitor: evidence, estimate, alarm, store and diagnosis.
//!
//! Scores cannot tell a phishing wave from false alarms, so the false-positive rate is measured on
//! legitimate mail that was picked without a look at its score. `docs/monitor.md` gives the
//! method. The statistics are pure functions of stored entries; [`Monitor`] is the daemon's way in
//! and [`Operator`] the commands'.

mod alarm;
mod audit;
mod diagnosis;
mod evidence;
mod feedback;
mod id;
mod known_good;
mod metrics;
mod monitor;
mod operator;
mod page;
mod protection;
mod reading;
mod sample;
mod settings;
mod status;
mod store;
mod traffic;
mod view;
mod worker;

use std::time::{SystemTime, UNIX_EPOCH};

pub use self::alarm::{Alarm, limit};
pub use self::audit::{Excerpt, Sampler, Unlabelled};
pub use self::diagnosis::{Diagnosis, Goal, MIN_CATCH_RATE, Remedy, Sample, diagnose};
pub use self::evidence::{Evidence, Trial, Weights, false_positives};
pub use self::feedback::{Outcome, parse_label, report};
pub use self::id::MessageId;
pub use self::known_good::{Candidate, Cap, HashKey, Tallies};
pub use self::monitor::Monitor;
pub use self::operator::{Labelled, Operator, calibration, is_private};
pub use self::reading::{Reading, State, Stretch, window_size};
pub use self::settings::Settings;
pub use self::status::{Health, Status};
pub use self::traffic::{Comparison, Counts};
pub use self::view::Host;
use crate::detector::{Model, Site};
use crate::stats::interval::Interval;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// Names all that affects scores. Evidence counts only for the fingerprint it was gathered under.
pub fn fingerprint(model: &Model, site: &Site) -> i64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(model.id().as_bytes(), site.fingerprint()).cast_signed()
}

/// A share with two significant digits, such as `0.50%` or `12%`.
pub fn percent(share: f64) -> String {
    let decimals = match share {
        _ if share.is_nan() => return "unknown".to_owned(),
        0.0 => 0,
        ..0.000_995 => 3,
        ..0.009_95 => 2,
        ..0.0995 => 1,
        0.995..1.0 => 1,
        _ => 0,
    };
    format!("{:.decimals$}%", 100.0 * share)
}

/// The bounds of a rate, such as `0.10% to 1.2%`.
pub fn bounds(rate: Interval) -> String {
    format!("{} to {}", percent(rate.lower), percent(rate.upper))
}

/// A moment in the local time zone, to the minute.
pub fn local_time(seconds: i64) -> String {
    let moment = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed())
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// The features of a reported message; `None` if `input` is a bare id.
fn features_of(input: &[u8], model: &Model, site: &Site) -> Option<Vec<u8>> {
    let (_, assessment) = model.assess_bytes(input.contains(&b':').then_some(input)?, site)?;
    Some(assessment.features.to_bytes())
}
