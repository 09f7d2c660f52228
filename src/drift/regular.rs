//! Mail from regular senders. Their clean mail is taken for legitimate; their flagged mail may be a lure,
//! and is in doubt until the operator's labels speak for it.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::alarm::{self, DOMAINS_NEEDED};
use super::trial::Trial;
use crate::clock::DAY;
use crate::corpus::Label;
use crate::stats::interval::{Share, TAIL};

/// However much other mail there is, the bar is at most this many times the limit.
const HIGHEST_BAR: f64 = 5.0;

/// The rate that their alarm tests for: over the limit, and enough by itself to put all known senders' mail over
/// the target. `share` is their part of that mail. No stranger's flood can move it.
pub(super) fn bar(target: f64, share: f64) -> f64 {
    let limit = alarm::limit(target);
    (target / share).max(limit).min((HIGHEST_BAR * limit).min(limit.max(0.25)))
}

/// The domains whose flagged mail the operator has called phishing or spam more often than not.
pub(super) fn spammers(trials: &[Trial]) -> FxHashSet<i64> {
    let mut balance: FxHashMap<i64, f64> = FxHashMap::default();
    for trial in trials.iter().filter(|trial| trial.is_vouched && trial.id.flagged()) {
        let side = if trial.label == Some(Label::Ham) { -1.0 } else { 1.0 };
        *balance.entry(trial.domain).or_default() += side / f64::from(trial.copies);
    }
    balance.into_iter().filter(|&(_, against)| against > 0.01).map(|(domain, _)| domain).collect()
}

/// Those of `trials` that are or may be legitimate, with the doubtful ones marked.
pub(super) fn legitimate(mut trials: Vec<Trial>) -> Vec<Trial> {
    let spammers = spammers(&trials);
    trials.retain(|trial| trial.is_vouched || !spammers.contains(&trial.domain));
    let mut flagged = trials.iter_mut().filter(|trial| trial.flagged).collect_vec();
    flagged.iter_mut().for_each(|trial| trial.is_doubtful = !trial.is_vouched);
    while let Some(last) = flagged.iter().rposition(|trial| trial.is_vouched) {
        let start = flagged[last].id.at() - DAY;
        let first = flagged.partition_point(|trial| trial.id.at() <= start);
        settle_doubts(&mut flagged[first..=last]);
        flagged.truncate(first);
    }
    trials.retain(|trial| trial.label.is_none_or(|label| label == Label::Ham));
    trials
}

/// Review picks at random from a day's flagged mail, so its labels speak for the rest that was waiting
/// with them. As much of that is cleared of doubt as the labels' lower bound allows.
fn settle_doubts(flagged: &mut [&mut Trial]) {
    let mut answers = Share::default();
    for trial in flagged.iter().filter(|trial| trial.is_vouched) {
        answers.add(trial.label == Some(Label::Ham), 1.0, trial.copies);
    }
    let (legitimate, mut due) = (answers.lower(TAIL), 0.0);
    for trial in flagged.iter_mut().filter(|trial| !trial.is_vouched) {
        due += legitimate;
        trial.is_doubtful = due < 1.0;
        due %= 1.0;
    }
}

/// Whether the labels make a rise in flagged mail an alarm: at some point since it began, what they speak
/// for was over `bar`, with labelled false alarms from enough domains. Later neglect does not undo that.
pub(super) fn is_borne_out(since_rise: &[Trial], bar: f64) -> bool {
    let (mut rate, mut domains) = (Share::default(), FxHashSet::default());
    since_rise.iter().filter(|trial| !trial.is_doubtful).any(|trial| {
        trial.add_to(&mut rate);
        domains.extend((trial.flagged && trial.is_vouched).then_some(trial.domain));
        trial.flagged && domains.len() >= DOMAINS_NEEDED && rate.is_above(bar, TAIL)
    })
}
