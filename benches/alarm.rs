//! Seeded streams of mail through the monitor's caps, sampler, alarm and estimator, beside three
//! common alerts. `cargo bench --bench alarm` prints the tables of `docs/monitor-method.md`.
//!
//! The site gets 2,000 legitimate messages a day, a fifth of them replies, from 5,000 domains of
//! very unequal weight. Scores are normal, and a rise in false alarms shifts every legitimate one.

use std::collections::VecDeque;
use std::sync::LazyLock;

use itertools::Itertools;
use phishd::drift::{
    Alarm, Candidate, Cap, Counts, Sampler, Tallies, Trial, flag_rate, window_size,
};
use phishd::senders::HashKey;
use phishd::settings::MonitorSettings;
use phishd::stats::percent::percent;
use phishd::store::Part;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

const TARGET: f64 = 0.005;
const HAM_AN_HOUR: usize = 83;
const REPLY_SHARE: f64 = 0.2;
const DOMAINS: f64 = 5000.0;
const PHISH_MEAN: f64 = 4.0;

/// The operator labels this share of the audit samples, which is 20 to 50 a day.
const LABELLED: f64 = 0.25;

/// The window of the three other alerts, in messages.
const WINDOW: usize = 1000;

/// The caps of a reply from each domain, hashed once. The tallies are cleared each day instead.
static CAPS: LazyLock<Vec<Vec<Cap>>> = LazyLock::new(|| {
    let reply = |domain: u64| Candidate {
        sender: format!("someone@domain{domain}.com"),
        message_id: None,
        ancestors: Vec::new(),
        authenticated: false,
        campaign: domain,
    };
    let (key, daily_cap) = (HashKey([0; 32]), MonitorSettings::default().daily_cap);
    (0..=DOMAINS as u64).map(|domain| reply(domain).caps(&key, None, 0, daily_cap)).collect()
});

/// Quantiles of Zipf's law: the busiest domain sends 8% of the mail.
static ZIPF: LazyLock<Vec<i64>> = LazyLock::new(|| {
    (0..=u16::MAX).map(|n| DOMAINS.powf(f64::from(n) / 65_536.0) as i64).collect()
});

/// Evenly spaced quantiles, which are much quicker to draw from than the distribution itself.
static NORMAL: LazyLock<Vec<f64>> = LazyLock::new(|| {
    (0..=u16::MAX)
        .map(|n| Normal::standard().inverse_cdf((f64::from(n) + 0.5) / 65_536.0))
        .collect()
});

#[derive(Clone, Copy)]
struct Conditions {
    fpr: f64,
    phish_an_hour: usize,
    /// Replies from one domain, all of them flagged.
    noisy_an_hour: usize,
}

const USUAL: Conditions = Conditions { fpr: TARGET, phish_an_hour: 2, noisy_an_hour: 0 };
const WAVE: Conditions = Conditions { phish_an_hour: 100, ..USUAL };

enum Event {
    /// Any message, with its score and verdict.
    Scored(f64, bool),
    KnownGood(Trial),
    AuditedHam(Trial),
    /// The operator has labelled a sample.
    Label,
}

struct Site {
    random: ChaCha8Rng,
    sampler: Sampler,
    tallies: Tallies,
    last_day: VecDeque<Counts>,
    hour: i64,
}

impl Site {
    fn new(seed: u64) -> Self {
        Self {
            random: ChaCha8Rng::seed_from_u64(seed),
            sampler: Sampler::new(MonitorSettings::default().audit_per_day),
            tallies: Tallies::default(),
            last_day: VecDeque::new(),
            hour: 0,
        }
    }

    fn hour(&mut self, now: Conditions, mut take: impl FnMut(Event)) {
        let normal = Normal::standard();
        let threshold = normal.inverse_cdf(1.0 - TARGET);
        let ham_mean = threshold - normal.inverse_cdf(1.0 - now.fpr);
        let mut counts = Counts::default();
        let all = HAM_AN_HOUR + now.phish_an_hour + now.noisy_an_hour;
        for _ in 0..all {
            let kind = self.random.random_range(0..all);
            let (is_phish, is_noisy) =
                (kind >= HAM_AN_HOUR + now.noisy_an_hour, kind < now.noisy_an_hour);
            let mean = if is_phish {
                PHISH_MEAN
            } else if is_noisy {
                f64::MAX
            } else {
                ham_mean
            };
            let score = mean + NORMAL[usize::from(self.random.random::<u16>())];
            let flagged = score > threshold;
            counts.messages += 1;
            counts.flagged += u64::from(flagged);
            take(Event::Scored(score, flagged));

            let domain = if is_noisy { 0 } else { ZIPF[usize::from(self.random.random::<u16>())] };
            let is_reply = is_noisy || (!is_phish && self.random.random_bool(REPLY_SHARE));
            if is_reply && self.tallies.admit(&CAPS[domain as usize]) {
                take(Event::KnownGood(Trial::new(flagged, domain)));
            }
            let lot = self.sampler.lot(self.random.random());
            self.sampler.count(Part::Stranger, 0.0, flagged, 1);
            if let Some(draw) = lot.draw(Part::Stranger, 0.0, flagged)
                && self.random.random_bool(LABELLED)
            {
                take(Event::Label);
                if !is_phish {
                    take(Event::AuditedHam(Trial::new(flagged, domain).weighing(draw.heaviest)));
                }
            }
        }
        self.end_hour(counts);
    }

    fn end_hour(&mut self, counts: Counts) {
        self.hour += 1;
        if self.hour % 24 == 0 {
            self.tallies = Tallies::default();
        }
        self.last_day.push_front(counts);
        self.last_day.truncate(24);
        let sum = |count: fn(&Counts) -> u64| self.last_day.iter().map(count).sum();
        let (messages, flagged) = (sum(|hour| hour.messages), sum(|hour| hour.flagged));
        let sides = [(true, flagged), (false, messages - flagged)];
        self.sampler.update(sides.map(|(flagged, count)| (Part::Stranger, 0.0, flagged, count)));
    }
}

/// Alerts when more than `limit` of the last [`WINDOW`] messages were flagged.
#[derive(Default)]
struct FixedWindow {
    verdicts: VecDeque<bool>,
    flagged: usize,
}

impl FixedWindow {
    fn is_over(&mut self, flagged: bool, limit: f64) -> bool {
        self.verdicts.push_back(flagged);
        self.flagged += usize::from(flagged);
        if self.verdicts.len() > WINDOW {
            self.flagged -= usize::from(self.verdicts.pop_front() == Some(true));
        }
        self.flagged as f64 > limit * WINDOW as f64
    }
}

/// Compares each block of scores with the first, and alerts at a significance of one in 100,000.
#[derive(Default)]
struct KolmogorovSmirnov {
    reference: Vec<f64>,
    block: Vec<f64>,
}

impl KolmogorovSmirnov {
    fn differs(&mut self, score: f64) -> bool {
        self.block.push(score);
        if self.block.len() < WINDOW {
            return false;
        }
        let mut block = std::mem::take(&mut self.block);
        block.sort_unstable_by(f64::total_cmp);
        if self.reference.is_empty() {
            self.reference = block;
            return false;
        }
        let steps = block.iter().merge_join_by(&self.reference, |new, old| new <= old);
        let gaps = steps.scan(0i32, |gap, step| {
            *gap += if step.is_left() { 1 } else { -1 };
            Some(gap.abs())
        });
        let distance = gaps.max().unwrap_or(0);
        f64::from(distance) > (-(1e-5f64 / 2.0).ln() * WINDOW as f64).sqrt()
    }
}

const ALERTS: [&str; 5] = [
    "phishd, replies",
    "phishd, audit",
    "Window on replies",
    "Window on flag rate",
    "KS on scores",
];

/// For each of [`ALERTS`], how much had gone by since the change when it first fired after it:
/// labels for the audit, and known-good messages for the others.
fn run(seed: u64, usual_days: usize, changed: Conditions, known_good: usize) -> [Option<usize>; 5] {
    let mut site = Site::new(seed);
    let (mut replies, mut audit) = (Alarm::new(TARGET), Alarm::new(TARGET));
    let (mut reply_window, mut flag_window) = (FixedWindow::default(), FixedWindow::default());
    let mut scores = KolmogorovSmirnov::default();
    let (mut fired, mut seen, mut labels) = ([None; 5], 0, 0);
    let usual_hours = if usual_days == 0 { 0 } else { 24 * usual_days + seed as usize % 24 };
    for hour in 0.. {
        let has_changed = hour >= usual_hours;
        site.hour(if has_changed { changed } else { USUAL }, |event| {
            let mut firing = [false; 5];
            match event {
                Event::Scored(score, flagged) => {
                    // Twice the usual flag rate, which is 2.7%.
                    firing[3] = flag_window.is_over(flagged, 0.054);
                    firing[4] = fired[4].is_none() && scores.differs(score);
                }
                Event::KnownGood(trial) => {
                    seen += usize::from(has_changed);
                    replies.push(&trial);
                    firing[0] = replies.is_raised();
                    firing[2] = reply_window.is_over(trial.flagged, 2.0 * TARGET);
                }
                Event::AuditedHam(trial) => {
                    audit.push(&trial);
                    firing[1] = audit.is_raised();
                }
                Event::Label => labels += usize::from(has_changed),
            }
            for alert in (0..5).filter(|&alert| has_changed && firing[alert]) {
                fired[alert].get_or_insert(if alert == 1 { labels } else { seen });
            }
        });
        if seen >= known_good || fired.iter().all(Option::is_some) {
            break;
        }
    }
    fired
}

fn table(title: &str, columns: &[&str], rows: impl IntoIterator<Item = (String, Vec<String>)>) {
    println!("\n| {title} | {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len() + 1));
    for (name, cells) in rows {
        println!("| {name} | {} |", cells.join(" | "));
    }
}

fn delays() {
    let cases = [(0.8, 7), (0.2, 7), (0.05, 7), (0.02, 7), (0.2, 0), (0.05, 0)];
    let row = |(fpr, usual_days)| {
        let changed = Conditions { fpr, ..USUAL };
        let runs: Vec<_> =
            (0..1001).into_par_iter().map(|seed| run(seed, usual_days, changed, 5000)).collect();
        let median = |alert: usize| {
            let mut delays: Vec<_> =
                runs.iter().map(|run| run[alert].unwrap_or(usize::MAX)).collect();
            match *delays.select_nth_unstable(runs.len() / 2).1 {
                usize::MAX => "never".to_owned(),
                delay if alert == 1 => format!("{delay} labels"),
                delay => delay.to_string(),
            }
        };
        let when = if usual_days == 0 { "from the start" } else { "after a usual week" };
        (format!("{}, {when}", percent(fpr)), (0..5).map(median).collect())
    };
    table("True rate: median known-good messages to alarm", &ALERTS, cases.into_iter().map(row));
}

fn false_alarms() {
    const RUNS: u64 = 200;
    let cases = [
        ("At the target", USUAL),
        ("A phishing wave, 55% of all mail", WAVE),
        ("One noisy sender, 240 replies a day", Conditions { noisy_an_hour: 10, ..USUAL }),
        ("At twice the target", Conditions { fpr: 2.0 * TARGET, ..USUAL }),
    ];
    let row = |(name, changed): (&str, _)| {
        let runs: Vec<_> =
            (0..RUNS).into_par_iter().map(|seed| run(seed, 2, changed, 100_000)).collect();
        let count =
            |alert: usize| runs.iter().filter(|run| run[alert].is_some()).count().to_string();
        (name.to_owned(), (0..5).map(count).collect())
    };
    let title = format!("Runs of 100,000 known-good that alarm, of {RUNS}");
    table(&title, &ALERTS, cases.into_iter().map(row));
}

/// Whether the bounds from replies, and from the audit, hold the true rate after two half weeks.
fn covers(seed: u64, halves: [Conditions; 2]) -> [bool; 2] {
    let (mut site, mut trials) = (Site::new(seed), [Vec::new(), Vec::new()]);
    for hour in 0..168 {
        site.hour(halves[hour / 84], |event| match event {
            Event::KnownGood(trial) => trials[0].push(trial),
            Event::AuditedHam(trial) => trials[1].push(trial),
            Event::Scored(..) | Event::Label => {}
        });
    }
    trials.map(|trials| {
        let bounds = flag_rate(trials.iter().rev().take(window_size(TARGET))).interval();
        (bounds.lower..=bounds.upper).contains(&((halves[0].fpr + halves[1].fpr) / 2.0))
    })
}

fn coverage() {
    const RUNS: u64 = 4000;
    let at = |fpr| Conditions { fpr, ..USUAL };
    let cases = [
        ("0.5%", [USUAL; 2]),
        ("5%", [at(0.05); 2]),
        ("20%", [at(0.2); 2]),
        ("0.5%, with a phishing wave from midweek", [USUAL, WAVE]),
        ("0.5%, and 10% from midweek", [USUAL, at(0.1)]),
    ];
    let row = |(name, halves): (&str, _)| {
        let runs: Vec<_> = (0..RUNS).into_par_iter().map(|seed| covers(seed, halves)).collect();
        let share = |kind: usize| runs.iter().filter(|run| run[kind]).count() as f64 / RUNS as f64;
        (name.to_owned(), (0..2).map(|kind| format!("{:.1}%", 100.0 * share(kind))).collect())
    };
    let title = format!("True rate: 95% bounds that cover it, of {RUNS} weeks");
    table(&title, &["Replies", "Audit"], cases.into_iter().map(row));
}

fn main() {
    delays();
    false_alarms();
    coverage();
}
