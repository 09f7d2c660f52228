//! The report's plots, as SVG that takes its colours from the page's style.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::postmaster::report::{Counts, Rate};
use crate::stats::percent::{bounds, percent};

const WIDTH: f64 = 470.0;
/// The logarithmic axis of the rates runs from 100% down by this many powers of ten.
const DECADES: i32 = 4;

/// With commas between the thousands.
pub fn grouped(number: i64) -> String {
    indicatif::HumanCount(number.cast_unsigned()).to_string()
}

pub fn days(
    title: &str,
    class: &str,
    days: &BTreeMap<String, Counts>,
    value: fn(&Counts) -> i64,
) -> Markup {
    let (left, top, bottom) = (60.0, 10.0, 148.0);
    let most = days.values().map(value).max().unwrap_or(0);
    let mut round_steps =
        (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    let step = round_steps.find(|step| 4 * step >= most).unwrap_or(most);
    let steps = (most as u64).div_ceil(step as u64).max(1) as i64;
    let y = |count: i64| (bottom - count as f64 / (steps * step) as f64 * (bottom - top)).round();
    let slot = (WIDTH - left) / days.len() as f64;
    html! {
        svg viewBox={ "0 0 " (WIDTH) " 170" } role="img" aria-label=(title) {
            @for count in (0..=steps).map(|level| level * step) {
                line.grid x1=(left) x2=(WIDTH) y1=(y(count)) y2=(y(count)) {}
                text x=(left - 5.0) y=(y(count) + 4.0) text-anchor="end" { (grouped(count)) }
            }
            @for (place, (date, day)) in days.iter().enumerate().filter(|(_, (_, day))| value(day) > 0) {
                @let (x, y) = (left + place as f64 * slot, y(value(day)).min(bottom - 1.0));
                rect class=(class) x=(format!("{x:.1}")) width=(format!("{:.1}", 0.8 * slot)) y=(y) height=(bottom - y) {
                    title { (date) ": " (grouped(value(day))) }
                }
            }
            @if most == 0 { text.empty x=((left + WIDTH) / 2.0) y="80" text-anchor="middle" { "none" } }
            text x=(left) y="165" { (days.keys().next().map_or("", String::as_str)) }
            text x=(WIDTH) y="165" text-anchor="end" { (days.keys().last().map_or("", String::as_str)) }
        }
    }
}

pub fn rates(rates: &[Rate], target: Option<f64>) -> Markup {
    let (left, right, row) = (100.0, WIDTH - 20.0, 28.0);
    let x = |rate: f64| {
        (right + (rate.log10() / f64::from(DECADES)).max(-1.0) * (right - left)).round()
    };
    let bottom = 16.0 + row * rates.len() as f64;
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (bottom + 18.0) } role="img" aria-label="False-positive rates with their bounds" {
            @for rate in (0..=DECADES).map(|decade| 10_f64.powi(-decade)) {
                line.grid x1=(x(rate)) x2=(x(rate)) y1="16" y2=(bottom) {}
                text x=(x(rate)) y=(bottom + 14.0) text-anchor="middle" {
                    @if x(rate) == left { "≤" } ((rate * 1e6).round() / 1e4) "%"
                }
            }
            @if let Some(target) = target {
                line.target x1=(x(target)) x2=(x(target)) y1="14" y2=(bottom) {}
                text x=(x(target)) y="10" text-anchor="middle" { "target " (percent(target)) }
            }
            @for (place, Rate { evidence, mail, .. }) in rates.iter().enumerate() {
                @let y = 16.0 + row * (place as f64 + 0.5);
                text x=(left - 10.0) y=(y + 4.0) text-anchor="end" { (evidence) }
                @if mail.messages == 0 { text x=(left + 8.0) y=(y + 4.0) { "no evidence" } } @else {
                    g.now {
                        title { (percent(mail.fpr.estimate)) ", " (bounds(mail.fpr)) }
                        line.range x1=(x(mail.fpr.lower)) x2=(x(mail.fpr.upper)) y1=(y) y2=(y) {}
                        circle cx=(x(mail.fpr.estimate)) cy=(y) r="4.5" {}
                    }
                }
            }
        }
    }
}
