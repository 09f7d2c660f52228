//! What the remembered facts say of one message.

use super::book::Book;
use super::fact::Fact;
use super::sighting::{Day, Sighting};
use crate::clock::DAY;
use crate::detector::{
    Account, Acquaintance, Contact, Likeness, LookAlike, Practice, Thread, Traits,
};

/// A stranger can draw an answer at once, so a correspondent is known only after a whole day.
const CORRESPONDENT_DAYS: Day = 2;
/// Days after which something done in clean mail is usual.
const HABIT_DAYS: Day = 7;
/// Days over which something must recur in flagged mail to be usual; and if a thief collects by it.
const DOUBTED_DAYS: Day = 21;
const DOUBTED_MEANS_DAYS: Day = 90;
/// Days for which the site's mail must have been watched before a thread can be called invented,
/// and within which some must have been seen.
const WATCHED_DAYS: Day = 14;

/// What is remembered of one identity.
#[derive(Clone, Copy)]
pub struct Standing {
    pub written: Option<Sighting>,
    pub heard: Option<Sighting>,
    pub is_sought: bool,
}

impl Standing {
    pub fn is_regular(self) -> bool {
        self.heard.is_some_and(Sighting::is_regular)
    }

    /// No stranger, though perhaps too new for credit.
    pub fn is_familiar(self) -> bool {
        self.written.is_some() || self.is_regular()
    }

    /// Familiar by more than an answer that he drew today.
    pub fn is_trusted(self, today: Day) -> bool {
        self.is_known(today) || self.is_sought
    }

    fn is_known(self, today: Day) -> bool {
        self.is_regular() || self.written.is_some_and(|seen| seen.age(today) >= CORRESPONDENT_DAYS)
    }
}

impl Book {
    pub(super) fn standing(&self, who: &str) -> Standing {
        let written = self.get(Fact::Written(who));
        let is_sought = written.is_some() && self.has(Fact::Sought(who));
        Standing { written, heard: self.get(Fact::Heard(who)), is_sought }
    }

    /// Whether the site has known this identity for some time.
    pub fn knows(&self, who: &str, today: Day) -> bool {
        self.standing(who).is_known(today)
    }

    pub fn recall(&self, traits: &Traits, today: Day) -> Acquaintance {
        let who = &traits.sender.identity[..];
        let standing = self.standing(who);
        let look_alikes = traits.unlisted.iter().filter_map(|domain| self.look_alike(domain));
        let mut known = Acquaintance {
            look_alike: look_alikes.max_by_key(|look_alike| look_alike.likeness),
            is_relayed: traits.list.as_deref().is_some_and(|list| self.has(Fact::Written(list))),
            ..Acquaintance::default()
        };
        if self.has(Fact::Own(who)) {
            return known;
        }
        if standing.is_familiar() {
            (known.is_known, known.can_authenticate) =
                (standing.is_known(today), standing.heard.is_some());
            (known.is_written_to, known.is_regular) =
                (standing.written.is_some(), standing.is_regular());
            self.compare(traits, today, &mut known);
        }
        let is_trusted = standing.is_trusted(today);
        if !(is_trusted && standing.written.is_some() || self.has(Fact::Introduced(who))) {
            known.has_borrowed_name = self.is_borrowed(traits);
            known.thread = if is_trusted {
                Thread::Unremarkable
            } else {
                self.thread(traits, standing, today)
            };
            known.is_as_usual &= !known.has_borrowed_name;
            known.is_witnessed = known.thread == Thread::Intruded
                && traits
                    .copied
                    .iter()
                    .any(|copied| self.standing(copied).written.is_some_and(|_| copied != who));
        }
        known
    }

    /// Holds what a familiar sender does against its habits.
    fn compare(&self, traits: &Traits, today: Day, known: &mut Acquaintance) {
        let who = &traits.sender.identity[..];
        let given = traits.habits.iter().map(|(practice, what)| (*practice, what, false));
        let quoted = traits.quoted_accounts.iter().map(|what| (Practice::Account, what, true));
        known.is_as_usual = !traits.is_partial;
        for (practice, what, is_quoted) in
            given.chain(quoted).filter(|each| !self.is_own(each.0, each.1))
        {
            if let Some(habit) = self.get(Fact::Habit(who, practice, what)) {
                known.is_as_usual &= habit.age(today) >= HABIT_DAYS;
                continue;
            }
            let is_means =
                matches!(practice, Practice::Account | Practice::ReplyTo | Practice::Number);
            if self.get(Fact::Doubted(who, practice, what)).is_some_and(|seen| {
                if is_means {
                    seen.is_regular() && seen.span() >= DOUBTED_MEANS_DAYS
                } else {
                    seen.span() >= DOUBTED_DAYS
                }
            }) {
                known.is_doubted = true;
                continue;
            }
            (known.is_as_usual, known.has_news) = (false, true);
            // A bank, a marketplace or a job board keeps naming others.
            let earlier = self.get(Fact::Novelty(who, practice));
            match practice {
                _ if earlier.is_some_and(Sighting::is_regular) => {}
                Practice::Account => {
                    let account = match () {
                        () if is_quoted || earlier.is_none() => Account::First,
                        () if self.has(Fact::Novelty(&traits.sender.address, practice)) => {
                            Account::Changed
                        }
                        () => Account::Another,
                    };
                    known.account = known.account.max(account);
                }
                Practice::ReplyTo => {
                    known.has_new_reply_to |=
                        known.can_authenticate && !self.standing(what).is_trusted(today);
                }
                _ => {}
            }
        }
    }

    /// A customer names the account that he has paid into.
    pub(super) fn is_own(&self, practice: Practice, what: &str) -> bool {
        practice == Practice::Account && self.has(Fact::Own(what))
    }

    /// A domain is no imitation of one that the site came to know later. A firm's second domain clears
    /// itself by sending clean mail regularly, which a misspelling cannot.
    pub(super) fn look_alike(&self, domain: &str) -> Option<LookAlike> {
        let (likeness, original) = self.domains.imitated(domain)?;
        let (own, real) = (self.standing(domain), self.get(Fact::Written(original))?);
        let is_cleared = own.written.is_some()
            || own.heard.is_some_and(|heard| heard.age(real.first) >= HABIT_DAYS)
            || (likeness == Likeness::Loose && own.is_regular())
            || self.has(Fact::Own(domain));
        (!is_cleared).then(|| LookAlike {
            shown: domain.to_owned(),
            original: original.to_owned(),
            last_written: i64::from(real.last) * DAY,
            likeness,
        })
    }

    /// A service that writes in its customer's name passes the replies to him.
    fn is_borrowed(&self, Traits { sender, reply_to, habits, .. }: &Traits) -> bool {
        let Some(name) = sender.name.as_deref() else { return false };
        let owns_it = |contact: &Contact| self.has(Fact::NameAt(name, &contact.identity));
        let is_service = || {
            sender.domain.is_some()
                && !reply_to.is_empty()
                && reply_to.iter().all(owns_it)
                && habits.iter().all(|(practice, what)| {
                    *practice != Practice::Account
                        || self.has(Fact::Habit(&reply_to[0].identity, *practice, what))
                })
        };
        self.has(Fact::Name(name)) && !owns_it(sender) && !is_service()
    }

    fn thread(&self, traits: &Traits, standing: Standing, today: Day) -> Thread {
        let (who, ids) = (&traits.sender.identity, || traits.ancestors.iter());
        if ids().any(|id| self.has(Fact::Addressed(id, who))) {
            return Thread::Unremarkable;
        }
        if ids().any(|id| self.has(Fact::Thread(id))) {
            return Thread::Intruded;
        }
        if standing.is_familiar() || self.has(Fact::Mailed(who)) {
            return Thread::Unremarkable;
        }
        let hosts = ids().filter_map(|id| Some(id.rsplit_once('@')?.1.to_ascii_lowercase()));
        let claimed = hosts.chain(traits.quoted.iter().cloned());
        let is_watched = |seen: Sighting| {
            seen.age(today) >= WATCHED_DAYS && today.saturating_sub(seen.last) <= WATCHED_DAYS
        };
        match claimed.filter_map(|own| self.get(Fact::Own(&own))).map(is_watched).max() {
            None => Thread::Unremarkable,
            Some(false) => Thread::Unknown,
            Some(true) => Thread::Invented,
        }
    }
}
