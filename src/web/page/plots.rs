//! The status page's plots, as SVG that takes its colours from the page's style.

use itertools::Itertools;
use maud::{Markup, html};

use crate::clock::{DAY, local_time};
use crate::drift::traffic::TENTHS;
use crate::drift::{Comparison, Counts, Reading, Status, Trial, window_size};
use crate::stats::interval::Interval;
use crate::stats::percent::percent;

const HEIGHT: f64 = 170.0;
const LEFT: f64 = 50.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = HEIGHT - 22.0;

/// The logarithmic axis of a bar chart runs from 100% down by this many powers of ten.
const DECADES: f64 = 3.0;

/// Points on a curve.
const POINTS: usize = 48;

/// Maps shares of the plot's width, and rates, to coordinates.
struct Frame {
    width: f64,
    decades: f64,
}

impl Frame {
    fn x(&self, across: f64) -> f64 {
        round(LEFT + across * (self.width - LEFT - 4.0))
    }

    fn y(&self, rate: f64) -> f64 {
        round(TOP + (-rate.log10() / self.decades).min(1.0) * (BOTTOM - TOP))
    }

    fn draw(&self, title: &str, ends: [&str; 2], marks: Markup) -> Markup {
        let rates = (0..=self.decades as i32).map(|decade| 10f64.powi(-decade));
        html! {
            svg viewBox={ "0 0 " (self.width) " " (HEIGHT) } role="img" aria-label=(title) {
                @for rate in rates {
                    (self.level("grid", rate))
                    text x=(LEFT - 5.0) y=(self.y(rate) + 4.0) text-anchor="end" {
                        @if self.y(rate) == BOTTOM { "≤" }
                        ((rate * 1e6).round() / 1e4) "%"
                    }
                }
                (marks)
                text x=(self.x(0.0)) y=(HEIGHT - 5.0) { (ends[0]) }
                text x=(self.x(1.0)) y=(HEIGHT - 5.0) text-anchor="end" { (ends[1]) }
            }
        }
    }

    fn level(&self, class: &str, rate: f64) -> Markup {
        html! { line class=(class) x1=(self.x(0.0)) x2=(self.x(1.0)) y1=(self.y(rate)) y2=(self.y(rate)) {} }
    }

    /// A bar from `start` across `width`, both as shares of the plot. Nothing if `all` is zero.
    fn bar(&self, class: &str, (start, width): (f64, f64), part: u64, all: u64) -> Markup {
        let share = part as f64 / all as f64;
        let top = self.y(share).min(BOTTOM - 1.0);
        html! {
            @if all > 0 {
                rect class=(class) x=(self.x(start)) width=(round(self.x(start + width) - self.x(start)))
                    y=(top) height=(round(BOTTOM - top)) {
                    title { (part) " of " (all) ", " (percent(share)) }
                }
            }
        }
    }

    fn empty(&self, words: &str) -> Markup {
        html! { text.empty x=(self.x(0.5)) y=(TOP + 28.0) text-anchor="middle" { (words) } }
    }
}

fn round(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

/// The rate and its bounds as they stood at each point, with the messages evenly spaced.
pub fn rate(reading: &Reading, status: &Status) -> Markup {
    let frame = Frame { width: 470.0, decades: (1.0 - status.target.log10()).ceil() };
    let ham = &reading.ham;
    let history = (1..=POINTS).map(|point| (ham.len() * point).div_ceil(POINTS)).map(|end| {
        let Some(last) = ham[..end].last() else { return reading.window.fpr };
        if end == ham.len() {
            return reading.window.fpr;
        }
        let recent =
            |trial: &&Trial| last.id.at() - trial.id.at() <= i64::from(status.window_days) * DAY;
        let window = ham[..end].iter().rev().take(window_size(status.target)).take_while(recent);
        crate::drift::flag_rate(window).interval()
    });
    let history = history.collect_vec();
    let points = |value: fn(&Interval) -> f64| {
        let known = history.iter().enumerate().filter(|(_, rate)| !rate.estimate.is_nan());
        let across = |point| frame.x(point as f64 / (POINTS - 1) as f64);
        known
            .map(|(point, rate)| format!("{},{} ", across(point), frame.y(value(rate))))
            .collect_vec()
    };
    let band =
        points(|rate| rate.upper).into_iter().chain(points(|rate| rate.lower).into_iter().rev());
    let marks = html! {
        @if ham.is_empty() { (frame.empty("no evidence yet")) }
        g class=(reading.state) {
            polygon.band points=(band.collect::<String>()) {}
            polyline.curve points=(points(|rate| rate.estimate).concat()) {}
            @if let Some(rise) = reading.rise {
                @let (left, right) = (1.0 - rise.messages as f64 / ham.len() as f64, frame.x(1.0));
                @let (left, y) = (frame.x(left.clamp(0.0, 0.97)), frame.y(rise.fpr.estimate));
                line.since x1=(left) x2=(right) y1=(y) y2=(y) {}
                text x=(right) y=(if y > 30.0 { y - 6.0 } else { y + 14.0 }) text-anchor="end" {
                    "since the rise"
                }
            }
        }
        (frame.level("limit", reading.limit))
        (frame.level("target", status.target))
        text x=(frame.x(0.01)) y=(frame.y(reading.limit) - 4.0) { "alarm" }
        text x=(frame.x(0.01)) y=(frame.y(status.target) + 12.0) { "target" }
    };
    let time =
        |trial: Option<&Trial>| trial.map(|trial| local_time(trial.id.at())).unwrap_or_default();
    let title = format!("False-positive rate over time, by {} evidence", reading.evidence);
    frame.draw(&title, [&time(ham.first()), &time(ham.last())], marks)
}

pub fn flag_rate(days: &[Counts]) -> Markup {
    let (frame, slot) = (Frame { width: 470.0, decades: DECADES }, 1.0 / days.len() as f64);
    let marks = html! {
        @if days.iter().all(|day| day.messages == 0) { (frame.empty("no mail yet")) }
        @for (index, day) in days.iter().enumerate() {
            @let class = if index + 1 == days.len() { "now" } else { "before" };
            (frame.bar(class, (index as f64 * slot, 0.8 * slot), day.flagged, day.messages))
        }
    };
    frame.draw(
        "Share of mail flagged, by day",
        [&format!("{} days ago", days.len()), "last day"],
        marks,
    )
}

pub fn scores(traffic: &Comparison) -> Markup {
    let (frame, slot) = (Frame { width: 470.0, decades: DECADES }, 1.0 / TENTHS as f64);
    let periods = [("before", 0.08, traffic.earlier), ("now", 0.5, traffic.last_day)];
    let marks = html! {
        @for (class, offset, counts) in periods {
            @for (tenth, count) in counts.scores.into_iter().enumerate() {
                (frame.bar(class, ((tenth as f64 + offset) * slot, 0.4 * slot), count, counts.messages))
            }
        }
    };
    frame.draw("Share of mail by tenth of its score", ["score 0", "score 1"], marks)
}
