//! Tells an account that has started to send phishing from one that meets a false alarm, or that
//! passes a lure on to the help desk. Phishing goes to many people, and is much of what its account sends.

use std::collections::{HashMap, VecDeque};

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::clock::HOUR;

const WINDOW: i64 = 6 * HOUR;
/// Flagged messages of its own, and their recipients, that mark an account.
const MESSAGES: usize = 3;
const RECIPIENTS: usize = 3;
/// Recipients that do so however few the messages, and even if those are forwards.
const MANY_RECIPIENTS: usize = 20;
/// An account's latest messages that count. Of these, one in ten must be flagged: a busy account meets
/// false alarms every hour.
const LATEST: usize = 100;
const ONE_IN: usize = 10;
const MAX_ACCOUNTS: usize = 10_000;

/// What one outgoing message was.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Sending {
    Clean,
    /// A flagged message that it passes on.
    Forward,
    Phishing,
}

struct Sent {
    at: i64,
    kind: Sending,
    /// Hashes, for flagged mail.
    recipients: Box<[u32]>,
}

#[derive(Default)]
pub struct Accounts(HashMap<String, VecDeque<Sent>>);

impl Accounts {
    /// Counts a message, and says whether its account is now taken for stolen. Its count then starts again.
    pub fn note(&mut self, account: &str, at: i64, kind: Sending, recipients: &[String]) -> bool {
        if self.0.len() >= MAX_ACCOUNTS && !self.0.contains_key(account) {
            self.make_room();
        }
        let sent = self.0.entry(account.to_owned()).or_default();
        let hashes =
            recipients.iter().map(|address| xxh3_64(address.to_lowercase().as_bytes()) as u32);
        let most = if kind == Sending::Clean { 0 } else { MANY_RECIPIENTS };
        sent.push_front(Sent { at, kind, recipients: hashes.unique().take(most).collect() });
        sent.truncate(LATEST);
        sent.retain(|sent| (at - sent.at).abs() < WINDOW);
        if kind == Sending::Clean {
            return false;
        }
        let flagged = sent.iter().filter(|sent| sent.kind != Sending::Clean).collect_vec();
        let own =
            flagged.iter().copied().filter(|sent| sent.kind == Sending::Phishing).collect_vec();
        let reached =
            |mail: &[&Sent]| mail.iter().flat_map(|sent| &sent.recipients).unique().count();
        let is_stolen = flagged.len() * ONE_IN >= sent.len()
            && (own.len() >= MESSAGES && reached(&own) >= RECIPIENTS
                || reached(&flagged) >= MANY_RECIPIENTS);
        if is_stolen {
            self.0.remove(account);
        }
        is_stolen
    }

    /// Forgets half of the accounts: first those without flagged mail, and the longest silent.
    fn make_room(&mut self) {
        let worth = |sent: &VecDeque<Sent>| {
            (sent.iter().any(|sent| sent.kind != Sending::Clean), sent.front().map(|sent| sent.at))
        };
        let all = self.0.drain().sorted_by_cached_key(|(_, sent)| worth(sent));
        self.0 = all.skip(MAX_ACCOUNTS / 2).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::Sending::{Clean, Forward, Phishing};
    use super::*;

    /// The number of the message that marks the account. Each goes to a range of recipients.
    fn marked_at(
        gap: i64,
        mail: impl Iterator<Item = (Sending, std::ops::Range<usize>)>,
    ) -> Option<usize> {
        let mut accounts = Accounts::default();
        mail.zip(0..).position(|((kind, to), turn)| {
            accounts.note(
                "ann",
                turn * gap,
                kind,
                &to.map(|n| format!("{n}@a.example")).collect_vec(),
            )
        })
    }

    #[test]
    fn phishing_to_several_people_marks_an_account() {
        assert_eq!(marked_at(1, (0..50).map(|n| (Phishing, n..n + 1))), Some(2));
        assert_eq!(marked_at(1, [(Phishing, 0..40)].into_iter()), Some(0));
        assert_eq!(marked_at(1, (0..50).map(|n| (Forward, n..n + 1))), Some(19));
        let after_honest_mail =
            (0..600).map(|n| (if n < 500 { Clean } else { Phishing }, n..n + 1));
        assert_eq!(marked_at(1, after_honest_mail), Some(509));
    }

    #[test]
    fn reports_and_false_alarms_mark_none() {
        assert_eq!(marked_at(1, (0..500).map(|_| (Forward, 0..5))), None);
        assert_eq!(marked_at(1, (0..500).map(|_| (Phishing, 0..1))), None);
        let busy = (1..5000).map(|n| (if n % 50 == 0 { Phishing } else { Clean }, n..n + 30));
        assert_eq!(marked_at(1, busy), None);
        assert_eq!(marked_at(4 * HOUR, (0..50).map(|n| (Phishing, n..n + 1))), None);
    }

    #[test]
    fn other_accounts_cannot_push_a_suspect_out() {
        let (mut accounts, to) = (Accounts::default(), |n| [format!("{n}@a.example")]);
        assert!(
            !accounts.note("ann", 0, Phishing, &to(0))
                && !accounts.note("ann", 0, Phishing, &to(1))
        );
        for n in 0..3 * MAX_ACCOUNTS {
            accounts.note(&n.to_string(), 1, Clean, &[]);
        }
        assert!(accounts.0.len() <= MAX_ACCOUNTS && accounts.note("ann", 2, Phishing, &to(2)));
    }
}
