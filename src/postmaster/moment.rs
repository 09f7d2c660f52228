//! Times as an operator types them, as seconds since the epoch.

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

use crate::clock::now;

/// A span ago, or a local time. A date or `today` stands for the start of that day.
pub fn past(text: &str) -> Result<i64> {
    parse(text, false).context("write a time such as 2h, 7d, today or 2027-01-04")
}

/// A span from now, or a local time. A date or `today` stands for the end of that day.
pub fn future(text: &str) -> Result<i64> {
    parse(text, true).context("write a time such as 2h, 7d, today or 2027-01-04")
}

/// The start of a month such as `2027-01`, and that of the next.
pub fn month(text: &str) -> Result<(i64, i64)> {
    let bounds = || {
        let first: civil::Date = format!("{}-01", text.trim().replace('/', "-")).parse().ok()?;
        Some((local(first.into())?, local(first.last_of_month().tomorrow().ok()?.into())?))
    };
    bounds().context("write a month such as 2027-01")
}

fn local(time: civil::DateTime) -> Option<i64> {
    Some(time.to_zoned_datetime(TimeZone::system()).ok()?.timestamp().as_second())
}

fn parse(text: &str, is_ahead: bool) -> Option<i64> {
    let text = text.trim().to_lowercase().replace('/', "-");
    let present = Timestamp::from_second(now()).ok()?.to_zoned_datetime(TimeZone::system());
    let date = match &*text {
        "today" => Some(present.date()),
        "yesterday" => present.date().yesterday().ok(),
        "tomorrow" => present.date().tomorrow().ok(),
        _ => text.parse::<civil::Date>().ok().filter(|_| !text.contains(':')),
    };
    if let Some(date) = date {
        return local(if is_ahead { date.tomorrow().ok()? } else { date }.into());
    }
    if let Ok(span) = text.parse::<Span>() {
        let span = if is_ahead { span.abs() } else { -span.abs() };
        return Some(present.checked_add(span).ok()?.timestamp().as_second());
    }
    text.parse().ok().map(Timestamp::as_second).or_else(|| local(text.parse().ok()?))
}
