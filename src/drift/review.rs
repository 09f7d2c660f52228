//! The questions that review asks, and their order.
//!
//! The order ignores the verdict, so however few samples get a label, flagged and clean mail of one day
//! get one equally often, and the recorded weights stay right. Near copies of one day make one question,
//! which has the turn of one of them: thirty copies are asked no sooner than a single message.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::ledger::Ledger;
use super::regular;
use super::status::Status;
use crate::clock::DAY;
use crate::pipeline::RecordId;
use crate::store::{Evidence, Excerpt};

/// While regular senders' mail is in doubt, its flagged messages come up this many times as early.
/// They are no audit samples, so that moves no estimate.
const HASTE: f64 = 10.0;

/// A message that awaits its label.
#[derive(Clone, Debug, Serialize)]
pub struct Unlabelled {
    pub id: RecordId,
    /// When it arrived, in seconds since the epoch.
    pub at: i64,
    /// The first of the near copies that take one answer.
    pub group: RecordId,
    #[serde(flatten)]
    pub excerpt: Excerpt,
}

/// Near copies, oldest first.
pub type Question = Vec<Unlabelled>;

/// When a message is asked about, before chance has its say.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Turn {
    days_ago: i64,
    is_urgent: bool,
}

pub(super) fn questions(
    ledger: &Ledger,
    status: &Status,
    excerpts: Vec<(RecordId, Excerpt)>,
    since: i64,
) -> Vec<Question> {
    let turns = turns(ledger, status, since);
    let waiting = excerpts.into_iter().filter_map(|(id, excerpt)| {
        Some((*turns.get(&id)?, Unlabelled { id, at: id.at(), group: id, excerpt }))
    });
    in_order(waiting.collect())
}

fn turns(ledger: &Ledger, status: &Status, since: i64) -> FxHashMap<RecordId, Turn> {
    let (now, is_in_doubt) = (status.at, status.reading(Evidence::Regular).is_in_doubt());
    let spammers = regular::spammers(&ledger.delivered(Evidence::Regular, now));
    let waiting =
        [Evidence::Regular, Evidence::Audit].map(|evidence| ledger.entries(evidence, now));
    let waiting =
        waiting.into_iter().flatten().filter(|own| own.label.is_none() && own.id.at() >= since);
    // An audit sample keeps the audit's turn, whatever else it is.
    let turns = waiting.map(|entry| {
        let (days_ago, is_regular) =
            ((now - entry.id.at()) / DAY, entry.evidence == Evidence::Regular);
        let turn = match is_regular && spammers.contains(&entry.domain) {
            true => Turn { days_ago: days_ago + i64::from(status.window_days), is_urgent: false },
            false => Turn { days_ago, is_urgent: is_regular && is_in_doubt },
        };
        (entry.id, turn)
    });
    turns.collect()
}

fn in_order(mut waiting: Vec<(Turn, Unlabelled)>) -> Vec<Question> {
    waiting.sort_by_key(|(_, sample)| sample.id);
    let mut groups: FxHashMap<(Turn, bool), Vec<Question>> = FxHashMap::default();
    for (turn, sample) in waiting {
        let questions = groups.entry((turn, sample.id.flagged())).or_default();
        let is_alike = |question: &&mut Question| {
            let imprints =
                question[0].excerpt.imprint.as_ref().zip(sample.excerpt.imprint.as_ref());
            imprints.is_some_and(|(first, own)| own.is_alike(first))
        };
        match questions.iter_mut().find(is_alike) {
            Some(question) => question.push(Unlabelled { group: question[0].id, ..sample }),
            None => questions.push(vec![sample]),
        }
    }
    let placed = groups.into_iter().flat_map(|((turn, _), questions)| {
        questions.into_iter().map(move |mut question| {
            question.iter_mut().for_each(|sample| sample.excerpt.imprint = None);
            let place = question[0].id.lot() / if turn.is_urgent { HASTE } else { 1.0 };
            ((turn.days_ago, place.to_bits(), question[0].id), question)
        })
    });
    placed.sorted_by_key(|(place, _)| *place).map(|(_, question)| question).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detector::Outline;
    use crate::mail::Message;
    use crate::pipeline::Issuer;
    use crate::policy::Imprint;

    #[test]
    fn near_copies_of_a_day_make_one_question_that_comes_up_no_sooner_than_others() {
        let imprint = |text: String| {
            let message = Message::parse(format!("Subject: Hello\n\n{text}").as_bytes());
            Some(Imprint::of(&message, &Outline::default(), false, None, |_| false))
        };
        let lure = imprint("Please confirm your mailbox today or it will be closed".into());
        let others = ('a'..='i').map(|letter| imprint(format!("{letter} ").repeat(9)));
        let imprints = std::iter::repeat_n(lure, 30).chain(others).collect_vec();
        let is_first = |seed: &u8| {
            let mut issuer = Issuer::new(0);
            (issuer.number, issuer.secret) = (0, [*seed; 32]);
            let waiting = imprints.iter().cloned().map(|imprint| {
                let (id, excerpt) =
                    (issuer.issue(0, true), Excerpt { imprint, ..Excerpt::default() });
                (
                    Turn { days_ago: 0, is_urgent: false },
                    Unlabelled { id, at: 0, group: id, excerpt },
                )
            });
            let questions = in_order(waiting.collect());
            assert_eq!(questions.len(), 10);
            questions[0].len() == 30
        };
        assert!((8..35).contains(&(0..200).filter(is_first).count()));
    }
}
