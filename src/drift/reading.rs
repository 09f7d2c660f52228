//! What one kind of evidence says: its state, and the rate with its bounds over the window.
//!
//! A reading is a pure function of the stored entries. That is why it survives a restart, follows
//! a changed label, and is the same on every host.

use itertools::Itertools;
use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

use super::alarm::{Alarm, limit};
use super::regular;
use super::trial::{Trial, flag_rate};
use crate::pipeline::RecordId;
use crate::stats::interval::{Interval, TAIL};
use crate::store::{Evidence, KEPT};

/// The latest messages that the bounds cover: enough to hold twenty false alarms at the target,
/// which is about what it takes to tell the target from twice the target.
pub fn window_size(target: f64) -> usize {
    ((20.0 / target) as usize).min(KEPT)
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    InsufficientData,
    Ok,
    Warning,
    Alarm,
}

/// A stretch of legitimate mail.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Stretch {
    /// When its first message arrived, in seconds since the epoch.
    pub since: Option<i64>,
    pub messages: usize,
    pub flagged: usize,
    /// The domains that the flagged messages came from.
    pub domains: usize,
    #[serde(flatten)]
    pub fpr: Interval,
}

impl Stretch {
    /// Doubtful mail counts as legitimate, except in the lower bound.
    pub(crate) fn of(ham: &[Trial]) -> Self {
        let flagged = || ham.iter().filter(|trial| trial.flagged);
        let lower = flag_rate(ham.iter().filter(|trial| !trial.is_doubtful)).lower(TAIL);
        Self {
            since: ham.first().map(|trial| trial.id.at()),
            messages: ham.len(),
            flagged: flagged().count(),
            domains: flagged().map(|trial| trial.domain).unique().count(),
            fpr: Interval { lower, ..flag_rate(ham).interval() },
        }
    }
}

/// Evidence within the window that does not speak for the running model, with the verdicts that it got.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Stale {
    pub messages: usize,
    pub flagged: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub evidence: Evidence,
    pub covers: &'static str,
    pub state: State,
    /// The rate that its alarm tests for.
    pub limit: f64,
    #[serde(flatten)]
    pub window: Stretch,
    /// Of the window's messages, those that arrived under another model, and the flagged ones that no
    /// label speaks for yet.
    pub rescored: usize,
    pub doubtful: usize,
    pub stale: Stale,
    /// In an alarm or a warning, the mail since the rise began. The data chose that start, so the rate
    /// reads somewhat high and its bounds carry no promise.
    pub rise: Option<Stretch>,
    /// The first message of that rise, and the last one that confirmed it.
    #[serde(skip)]
    pub(crate) span: Option<(RecordId, RecordId)>,
    /// The last message of the latest alarm that is over.
    #[serde(skip)]
    pub(crate) settled: Option<RecordId>,
    /// The end of an earlier model's rise that this evidence answers. It must be stored, since the
    /// evidence may go stale.
    #[serde(skip)]
    pub(crate) answers: Option<i64>,
    /// Whether the rate is surely over twice the target, if the doubtful mail is legitimate. Short of
    /// an alarm, that still rules out `ok`.
    #[serde(skip)]
    pub(crate) is_high: bool,
    /// The legitimate mail that speaks for the running model, in order of arrival; the window is its end.
    #[serde(skip)]
    pub(crate) ham: Vec<Trial>,
}

/// The terms on which one kind is read.
pub(crate) struct Terms {
    pub evidence: Evidence,
    pub target: f64,
    pub window_start: i64,
    /// Before any mail.
    pub alarm: Alarm,
    /// The time up to which rises under earlier models are answered.
    pub answered: Option<i64>,
}

/// A rise that the sequential test has found.
#[derive(Clone, Copy)]
struct Risen {
    mail: Stretch,
    span: (RecordId, RecordId),
    /// Otherwise it is only a warning.
    is_alarm: bool,
}

impl Risen {
    fn of(alarm: &Alarm, ham: &[Trial]) -> Option<Self> {
        let rise = alarm.rise()?;
        let (mail, first) = (&ham[rise.began..], &ham[rise.began]);
        Some(Self {
            mail: Stretch::of(mail),
            span: (first.id, ham[rise.last_confirmed].id),
            is_alarm: first.evidence != Evidence::Regular
                || regular::is_borne_out(mail, alarm.limit()),
        })
    }
}

fn since(ham: &[Trial], first: RecordId) -> &[Trial] {
    &ham[ham.partition_point(|trial| trial.id < first)..]
}

/// The upper bound that these messages would give if none were flagged, but for a constant.
fn coarseness(ham: &[Trial]) -> f64 {
    let heaviest = ham.iter().map(|trial| trial.weights.flagged).fold(1.0, f64::max);
    heaviest / ham.iter().fold(0.0, |sum, trial| sum + trial.weight())
}

impl Reading {
    /// `delivered` is all of this kind's legitimate mail with the verdicts that it got, and `ham` the
    /// part that speaks for the running model. An alarm on the first stands until the second answers it.
    pub(crate) fn of(terms: &Terms, delivered: &[Trial], mut ham: Vec<Trial>) -> Self {
        let Terms { evidence, target, window_start, alarm: ref test, answered } = *terms;
        let (alarm, start) = (test.after(&ham), RecordId::first_at(window_start));
        let is_unchanged =
            ham.len() == delivered.len() && ham.iter().all(|trial| !trial.is_rescored);
        let stands = |old: &Risen| !flag_rate(since(&ham, old.span.0)).is_below(test.limit(), TAIL);
        let inherited = (!is_unchanged).then(|| Risen::of(&test.after(delivered), delivered));
        let inherited = inherited.flatten().filter(|old| Some(old.span.1.at()) > answered);
        let rises = [inherited.filter(stands), Risen::of(&alarm, &ham)];
        let rise = rises.into_iter().flatten().max_by_key(|rise| rise.is_alarm);

        let settled = alarm.settled().checked_sub(1).map(|last| ham[last].id);
        let window_of = |ham: &[Trial]| {
            let recent = since(ham, start).iter().rev().take(window_size(target));
            recent.take_while(|trial| Some(trial.id) > settled).count()
        };
        let mut unsound = since(delivered, start).to_vec();
        unsound.retain(|trial| ham.binary_search_by_key(&trial.id, |own| own.id).is_err());
        // Another model's audit is coarse for this one, and gives way once this one's own is finer.
        let (rescored, own): (Vec<_>, Vec<_>) = ham.iter().partition(|trial| trial.is_rescored);
        let [all_coarse, own_coarse] =
            [&ham, &own].map(|ham| coarseness(&ham[ham.len() - window_of(ham)..]));
        if own_coarse < all_coarse {
            unsound.extend(since(&rescored, start).iter().map(|trial| Trial::from(&trial.entry)));
            ham = own;
        }

        let in_window = &ham[ham.len() - window_of(&ham)..];
        let (window, rate) = (Stretch::of(in_window), flag_rate(in_window));
        let is_suspect = evidence == Evidence::Regular && rate.is_above(test.limit(), TAIL);
        let state = match () {
            () if rise.is_some_and(|rise| rise.is_alarm) => State::Alarm,
            () if rise.is_some() || is_suspect => State::Warning,
            () if window.fpr.upper < limit(target) => State::Ok,
            () => State::InsufficientData,
        };
        let flagged = unsound.iter().filter(|trial| trial.flagged).count();
        Self {
            evidence,
            covers: evidence.covers(),
            state,
            limit: test.limit(),
            window,
            rescored: in_window.iter().filter(|trial| trial.is_rescored).count(),
            doubtful: in_window.iter().filter(|trial| trial.is_doubtful).count(),
            stale: Stale { messages: unsound.len(), flagged },
            rise: rise.map(|rise| rise.mail),
            span: rise.map(|rise| rise.span),
            settled,
            answers: inherited.filter(|_| rise.is_none()).map(|old| old.span.1.at()),
            is_high: rate.is_above(limit(target), TAIL),
            ham,
        }
    }

    /// Reports give no estimate. Each reported false alarm is one at least, and at most all of
    /// the `scored` mail was legitimate, so their ratio is a floor. It is of the mail as delivered.
    pub(crate) fn of_reports(terms: &Terms, ham: Vec<Trial>, scored: u64) -> Self {
        let mut window = Stretch::of(since(&ham, RecordId::first_at(terms.window_start)));
        let floor = window.flagged as f64 / (scored as f64).max(window.flagged as f64).max(1.0);
        window.fpr = Interval { lower: floor, ..Interval::UNKNOWN };
        Self { window, ham, ..Self::of(terms, &[], Vec::new()) }
    }

    pub(crate) fn in_window(&self) -> &[Trial] {
        &self.ham[self.ham.len() - self.window.messages..]
    }

    /// Whether labels on its flagged mail could raise an alarm, or end a warning.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.state == State::Warning && self.doubtful > 0
    }
}

/// The state that the evidence gives: the worst kind wins. Regular senders may be over the limit
/// while the whole `site` is under it.
pub(crate) fn combined(readings: &[Reading], site: Interval, target: f64) -> State {
    let any = |state| readings.iter().any(|reading| reading.state == state);
    let is_site_fine = site.upper < limit(target);
    let is_high =
        |own: &Reading| own.is_high && !(own.evidence == Evidence::Regular && is_site_fine);
    let is_any_high = readings.iter().any(is_high) || site.lower > limit(target);
    match () {
        () if any(State::Alarm) => State::Alarm,
        () if any(State::Warning) => State::Warning,
        () if (any(State::Ok) || is_site_fine) && !is_any_high => State::Ok,
        () => State::InsufficientData,
    }
}
