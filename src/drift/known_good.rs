//! Which incoming mail is known to be legitimate without a look at its score, and how often one
//! source may count.
//!
//! Mail that we send leaves keyed hashes; incoming mail claims some of them. Nothing that a
//! stranger can make our side send leaves any, and no rule here reads the verdict.

use std::hash::Hasher;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3;

use crate::clock::DAY;
use crate::detector::Contact;
use crate::mail::domain::organisation;
use crate::mail::{Authentication, Dmarc, Headers, Mailbox, Message, Method};
use crate::senders::{HashKey, Sent, bare, domain_of};

/// Longer than any address can be (RFC 5321, 4.5.3.1).
const TOO_LONG: usize = 1000;

fn conversation(key: &HashKey, message_id: &str, address: &str) -> i64 {
    let hash = key.hash(&[b"conversation", message_id.as_bytes(), address.as_bytes()]);
    beside(correspondent(key, address), hash)
}

fn correspondent(key: &HashKey, address: &str) -> i64 {
    key.hash(&[b"correspondent", address.as_bytes()])
}

/// Gives `hash` the leading bits of `neighbour`, so that writing both changes one page of the store.
fn beside(neighbour: i64, hash: i64) -> i64 {
    const OWN_BITS: i64 = (1 << 44) - 1;
    neighbour & !OWN_BITS | hash & OWN_BITS
}

/// Everyone on Cc knows our Message-ID and the other recipients, and could answer in their names.
/// Where nobody of ours checked, any stamp of failure counts: a forged one only withdraws its own mail.
fn looks_forged(
    envelope_sender: &str,
    from: &Mailbox,
    dmarc: Option<Dmarc>,
    headers: &Headers,
) -> bool {
    organisation(domain_of(envelope_sender)) != organisation(from.domain())
        || dmarc.map_or_else(|| Method::Dmarc.is_said_to_fail(headers), |own| own == Dmarc::Fail)
}

/// The hashes that a message of our users' leaves.
pub fn left_by(sent: &Sent, key: &HashKey) -> impl Iterator<Item = i64> {
    sent.recipients.iter().filter(|_| sent.is_by_hand).flat_map(|Contact { address, .. }| {
        let conversation = sent.message_id.as_ref().map(|id| conversation(key, id, address));
        conversation.into_iter().chain([correspondent(key, address)])
    })
}

fn text_bytes<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    texts.map(|text| size_of::<String>() + text.len()).sum()
}

/// Incoming mail that is known-good if the store remembers what it claims.
#[derive(Debug)]
pub struct Candidate {
    pub sender: String,
    pub message_id: Option<String>,
    pub ancestors: Vec<String>,
    pub authenticated: bool,
    /// A hash of the subject and the text.
    pub campaign: u64,
}

impl Candidate {
    pub(crate) fn of(
        envelope_sender: &str,
        message: &Message,
        authentication: &Authentication,
    ) -> Option<Self> {
        let headers = &message.headers;
        let from = message.from.iter().exactly_one().ok()?;
        let ancestors = headers.ancestors();
        let (authenticated, dmarc) = (authentication.is_aligned(), authentication.dmarc());
        let envelope_sender = bare(envelope_sender);
        let may_be_reply =
            || !ancestors.is_empty() && !looks_forged(&envelope_sender, from, dmarc, headers);
        if !(authenticated || may_be_reply())
            || from.address.len() >= TOO_LONG
            || envelope_sender.is_empty()
            || headers.is_automatic_answer()
        {
            return None;
        }
        let mut campaign = Xxh3::new();
        campaign.update(message.subject.as_bytes());
        campaign.update(message.text.as_bytes());
        Some(Self {
            sender: from.address.clone(),
            message_id: headers.message_id(),
            ancestors,
            authenticated,
            campaign: campaign.finish(),
        })
    }

    /// The hashes that would each make it known-good, with the message that it would then be a
    /// reply to, or `None` for a correspondent's. The first that the store has decides.
    pub(crate) fn claims(&self, key: &HashKey) -> Vec<(Option<&str>, i64)> {
        let replies =
            self.ancestors.iter().map(|id| (Some(&id[..]), conversation(key, id, &self.sender)));
        let written_to = || (None, correspondent(key, &self.sender));
        replies.chain(self.authenticated.then(written_to)).collect()
    }

    /// The caps that it counts against on the day of `at`, as a reply to `answered`. Its domain's
    /// cap covers its sender, and a message that arrives once for each recipient counts once.
    pub fn caps(&self, key: &HashKey, answered: Option<&str>, at: i64, daily_cap: u32) -> Vec<Cap> {
        let thread = answered.map(|id| Cap::daily(key, at, &[b"thread", id.as_bytes()], daily_cap));
        let domain =
            Cap::daily(key, at, &[b"domain", &key.domain(&self.sender).to_le_bytes()], daily_cap);
        let campaign = Cap::daily(key, at, &[b"campaign", &self.campaign.to_le_bytes()], daily_cap);
        let copies = self.message_id.as_ref().map(|id| {
            let cap = Cap::daily(key, at, &[b"message", self.sender.as_bytes(), id.as_bytes()], 1);
            Cap { hash: beside(domain.hash, cap.hash), ..cap }
        });
        [domain, campaign].into_iter().chain(copies).chain(thread).collect()
    }

    /// The same for a regular sender, who must not use up the room of his domain's correspondents.
    pub(crate) fn regular_caps(&self, key: &HashKey, at: i64, daily_cap: u32) -> Vec<Cap> {
        let apart = |cap: Cap| Cap { hash: cap.hash ^ 1, ..cap };
        self.caps(key, None, at, daily_cap).into_iter().map(apart).collect()
    }

    pub(crate) fn bytes(&self) -> usize {
        text_bytes(self.message_id.iter().chain(&self.ancestors).chain([&self.sender]))
    }
}

/// How often something may count on one day, by UTC.
#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub(crate) hash: i64,
    most: i64,
}

impl Cap {
    pub(crate) fn daily(key: &HashKey, at: i64, subject: &[&[u8]], most: u32) -> Self {
        let day = (at / DAY).to_le_bytes();
        Self { hash: key.hash(&[&[&day[..]], subject].concat()), most: most.into() }
    }
}

/// How much of each cap is used.
#[derive(Debug, Default)]
pub struct Tallies(pub(crate) FxHashMap<i64, i64>);

impl Tallies {
    /// Counts against all of `caps` if each has room, and otherwise against none.
    pub fn admit(&mut self, caps: &[Cap]) -> bool {
        let has_room = caps.iter().all(|cap| self.0.get(&cap.hash).unwrap_or(&0) < &cap.most);
        if has_room {
            caps.iter().for_each(|cap| *self.0.entry(cap.hash).or_default() += 1);
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detector::Site;

    const KEY: HashKey = HashKey([7; 32]);
    const OURS: &str = "From: ann@example.org\nMessage-ID: <1@example.org>\n";

    fn sent(sender: &str, headers: &str) -> Vec<i64> {
        let message = Message::parse(format!("{headers}\n").as_bytes());
        let recipients = ["<Bob@Example.NET>".to_owned(), "<cat@example.org>".to_owned()];
        let sent = Sent::of(sender, &recipients, &message, &Site::default());
        sent.map_or(Vec::new(), |sent| left_by(&sent, &KEY).collect())
    }

    fn candidate(sender: &str, headers: &str) -> Option<Candidate> {
        let message = Message::parse(format!("{headers}\nThank you.\n").as_bytes());
        Candidate::of(sender, &message, &Authentication::default())
    }

    fn is_reply(sender: &str, headers: &str) -> bool {
        let remembered = sent("<ann@example.org>", OURS);
        let mail = candidate(sender, headers);
        mail.iter().flat_map(|mail| mail.claims(&KEY)).any(|(_, hash)| remembered.contains(&hash))
    }

    #[test]
    fn a_reply_names_our_message_and_comes_from_its_recipient() {
        let bob = "<bob@example.net>";
        assert!(is_reply(bob, "From: Bob <BOB@example.net>\nIn-Reply-To: <1@example.org>\n"));
        assert!(is_reply(bob, "From: bob@example.net\nReferences: <1@example.org>\n <2@x.test>\n"));
        for headers in [
            "From: eve@example.net\nIn-Reply-To: <1@example.org>\n",
            "From: bob@example.net\nIn-Reply-To: <2@example.org>\n",
            "From: bob@example.net\n",
            "From: cat@example.org\nIn-Reply-To: <1@example.org>\n",
            "From: bob@example.net\nFrom: eve@x.test\nIn-Reply-To: <1@example.org>\n",
            "From: bob@example.net\nIn-Reply-To: <1@example.org>\nAuto-Submitted: Auto-Replied\n",
        ] {
            assert!(!is_reply(bob, headers), "{headers}");
        }
        let reply = "From: bob@example.net\nIn-Reply-To: <1@example.org>\n";
        assert!(!is_reply("<>", reply) && !is_reply("<eve@x.test>", reply));
        assert!(!is_reply(bob, &format!("{reply}Authentication-Results: mx; DMARC=fail\n")));
    }

    #[test]
    fn nothing_that_a_stranger_can_make_us_send_is_remembered() {
        for header in [
            "Auto-Submitted: auto-replied (vacation)",
            "Auto-Submitted: auto-generated",
            "Precedence: Bulk",
            "X-Autoreply: yes",
            "X-Auto-Response-Suppress: All",
            "Content-Type: multipart/report; report-type=disposition-notification",
            "Resent-From: ann@example.org",
            "Delivered-To: ann@example.org",
            "Subject: Fwd: Your invoice",
            "Subject: WG: Ihre Rechnung",
        ] {
            assert!(sent("<ann@example.org>", &format!("{OURS}{header}\n")).is_empty(), "{header}");
        }
        assert!(sent("<>", OURS).is_empty());
        assert!(
            sent("<srs0@example.org>", "From: eve@x.test\nMessage-ID: <1@x.test>\n").is_empty()
        );
        assert_eq!(sent("<ann@example.org>", &format!("{OURS}Auto-Submitted: no\n")).len(), 2);
    }

    #[test]
    fn a_domain_a_campaign_a_thread_and_a_repeated_message_are_capped_each_day() {
        let admitted = |mail: &dyn Fn(u64) -> (String, u64, u64), days: i64, answered| {
            let mut tallies = Tallies::default();
            let admit = |&n: &u64| {
                let (sender, id, campaign) = mail(n);
                let (message_id, ancestors) = (Some(id.to_string()), Vec::new());
                let mail =
                    Candidate { sender, message_id, ancestors, authenticated: true, campaign };
                tallies.admit(&mail.caps(&KEY, answered, n as i64 % days * DAY, 5))
            };
            (0..40).filter(admit).count()
        };
        assert_eq!(admitted(&|n| (format!("a@d{n}.com"), n, n), 1, None), 40);
        assert_eq!(admitted(&|n| (format!("a{n}@d{n}.example.com"), n, n), 1, None), 5);
        assert_eq!(admitted(&|n| (format!("a@d{n}.github.io"), n, n), 2, None), 10);
        assert_eq!(admitted(&|n| (format!("a@d{n}.com"), n, 0), 1, None), 5);
        assert_eq!(admitted(&|n| ("a@example.com".to_owned(), 0, n), 1, None), 1);
        assert_eq!(admitted(&|n| (format!("a@d{n}.com"), n, n), 1, Some("1@example.org")), 5);
    }
}
