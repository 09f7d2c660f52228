//! Time as phishd keeps it: whole seconds since the epoch.

use std::time::{SystemTime, UNIX_EPOCH};

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed())
}

/// What is dated this late or later was dated by a clock that disagrees with this one.
pub fn horizon(now: i64) -> i64 {
    now + DAY
}

/// A moment in the local time zone, to the minute.
pub fn local_time(seconds: i64) -> String {
    local(seconds, "%Y-%m-%d %H:%M")
}

pub fn local_date(seconds: i64) -> String {
    local(seconds, "%Y-%m-%d")
}

fn local(seconds: i64, format: &str) -> String {
    let moment = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}
