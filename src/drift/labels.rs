//! Labels from people. The latest one wins, and it is on disk before it is acknowledged.
//!
//! A user's report changes nothing but the message's `report` entry, so users can neither raise an
//! alarm nor quiet one. The operator's feedback also corrects the entries that have a label. Only
//! review gives a waiting message its first, since feedback comes for mail that was misjudged.

use anyhow::{Context, Result};
use itertools::{Itertools, iproduct};
use strum::{Display, EnumString, VariantArray};

use super::counting::{admit, room};
use super::known_good::Cap;
use crate::corpus::Label;
use crate::detector::Verdict;
use crate::pipeline::RecordId;
use crate::senders::HashKey;
use crate::store::{Entry, Evidence, Report, Store};

/// A mail store runs under one account and names its users itself, so the account has a cap too:
/// this many times a user's.
const USERS_OF_AN_ACCOUNT: u32 = 20;

#[derive(Clone)]
pub enum Labeller {
    /// With the first and the number of the near copies that take the one answer.
    Auditor {
        first: RecordId,
        copies: u32,
    },
    Operator,
    User {
        account: u32,
        name: String,
        daily_cap: u32,
    },
}

#[derive(Clone)]
pub struct Submission {
    /// `None` if the input carried no id.
    pub id: Option<RecordId>,
    pub label: Label,
    pub by: Labeller,
}

/// What became of a submission.
#[derive(Clone, Copy, Debug, Display, EnumString, Eq, PartialEq, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Receipt {
    Recorded,
    /// The message has this label already, or one that outranks it.
    Duplicate,
    /// It carries no id that this store's daemons issued within the retention period.
    Unknown,
    /// The user has made a day's worth of reports.
    Capped,
}

impl Receipt {
    /// Whether the message now has the label.
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Recorded | Self::Duplicate)
    }
}

/// A counter that commands raise too, by way of the store.
#[derive(Clone, Copy)]
pub enum Counter {
    KnownGood(Evidence, bool),
    Feedback(Label, Receipt),
}

impl Counter {
    pub fn all() -> impl Iterator<Item = Self> {
        let known_good = iproduct!(Evidence::VARIANTS, [true, false]);
        let feedback = iproduct!(Label::VARIANTS, Receipt::VARIANTS);
        let known_good = known_good.map(|(&evidence, flagged)| Self::KnownGood(evidence, flagged));
        known_good.chain(feedback.map(|(&label, &receipt)| Self::Feedback(label, receipt)))
    }

    /// Its name in the store.
    pub fn name(self) -> String {
        self.labels().join(" ")
    }

    pub fn labels(self) -> [String; 2] {
        match self {
            Self::KnownGood(evidence, flagged) => {
                [evidence.to_string(), Verdict::of(flagged).to_string()]
            }
            Self::Feedback(label, receipt) => [label.to_string(), receipt.to_string()],
        }
    }
}

pub fn parse_label(word: &str) -> Result<Label> {
    word.parse().ok().context("the label must be ham, phish or spam")
}

impl Submission {
    /// Whether [`Self::record`] would take the label and has no features for the message. Reading a
    /// message is slow, so callers do it between the two calls, and only then. Nothing is changed.
    pub async fn wants_features(&self, store: &mut Store, now: i64) -> Result<bool> {
        let (Some(id), Some(changed)) = (self.id, self.changes(store).await?) else {
            return Ok(false);
        };
        let is_accepted =
            changed.is_empty() || room(store, &[&self.caps(store, now)]).await? == [true];
        Ok(is_accepted && store.features(id).await?.is_none())
    }

    /// `features` are kept if the label is accepted and the store has none for the message.
    pub async fn record(
        &self,
        store: &mut Store,
        features: Option<Vec<u8>>,
        host: &str,
        now: i64,
    ) -> Result<Receipt> {
        store.begin().await?;
        // Labels for one message take turns, whichever host they come from.
        if let (Some(id), Some(_)) = (self.id, self.changes(store).await?) {
            let turn = HashKey(store.key).hash(&[b"label", &id.bytes()]);
            store.add_to_tallies(&[(turn, 0)].into(), now).await?;
        }
        let (receipt, mut changed) = match self.changes(store).await? {
            None => (Receipt::Unknown, Vec::new()),
            Some(changed) if changed.is_empty() => (Receipt::Duplicate, changed),
            Some(_) if admit(store, &[&self.caps(store, now)], now).await? != [true] => {
                (Receipt::Capped, Vec::new())
            }
            Some(changed) => (Receipt::Recorded, changed),
        };
        store.put_entries(&changed).await?;
        let confirmed = self.confirmed(store).await?;
        store.put_entries(&confirmed).await?;
        // A duplicate brings them too, since the first report may have been a bare id.
        store.put_features(self.id.zip(features).filter(|_| receipt.is_accepted())).await?;
        if let (Some(sample), Labeller::Auditor { .. }) = (changed.first(), &self.by) {
            store.drop_excerpt(sample.id).await?;
        }
        for counter in self.counters(&changed, receipt).map(Counter::name).sorted() {
            store.count(host, counter).await?;
        }
        if let Some(report) = self.report(store, now).filter(|_| receipt.is_accepted()) {
            store.put_report(report).await?;
        }
        changed.extend(confirmed);
        if let Some(&Entry { id, .. }) = changed.first() {
            let features = store.features(id).await?;
            store.journal_label(changed, features.as_deref())?;
        }
        store.commit().await.map(|()| receipt)
    }

    /// The entries that the label changes or adds; `None` if the message is not one of ours.
    async fn changes(&self, store: &mut Store) -> Result<Option<Vec<Entry>>> {
        let (Some(id), label, by) = (self.id, self.label, &self.by) else { return Ok(None) };
        let mut entries = store.entries_of(id).await?;
        // Copies count as from one domain, so that one wrong answer cannot pass for a widespread rise.
        let copies = match *by {
            Labeller::Auditor { first, copies } => {
                Some((copies, store.entries_of(first).await?.first().map(|first| first.domain)))
            }
            _ => None,
        };
        let has = |evidence| entries.iter().any(|entry| entry.evidence == evidence);
        // A label on a regular sender's mail is also kept as a report, which no other mail pushes out.
        let own = match copies {
            Some(_) if has(Evidence::Audit) => Evidence::Audit,
            Some(_) if !(has(Evidence::Regular) && id.flagged()) => return Ok(None),
            _ => Evidence::Report,
        };
        if !has(own) {
            let report = match entries.first() {
                Some(&other) => Some(other),
                None => issued(store, id).await?,
            };
            let Some(report) = report else { return Ok(None) };
            let Entry { score, domain, part, fingerprint, .. } = report;
            entries.push(Entry { score, domain, part, ..Entry::bare(id, own, fingerprint) });
        }
        let corrects = !matches!(by, Labeller::User { .. });
        entries.retain(|entry| {
            entry.evidence == own || copies.is_some() || (corrects && entry.label.is_some())
        });
        // Phishing's victims take it for ham, so only the operator takes that label back.
        let yields = |old| old != label && (corrects || old != Label::Phish);
        entries.retain(|entry| entry.label.is_none_or(yields));
        let relabel = |entry: Entry| {
            let is_asked = entry.label.is_none() || entry.evidence == own;
            let (copies, domain) = copies.filter(|_| is_asked).unwrap_or((entry.copies, None));
            let domain = domain.unwrap_or(entry.domain);
            Entry { label: Some(label), is_vouched: corrects, copies, domain, ..entry }
        };
        Ok(Some(entries.into_iter().map(relabel).collect()))
    }

    /// The report that the operator vouches for by giving the label that a user gave.
    async fn confirmed(&self, store: &mut Store) -> Result<Vec<Entry>> {
        let (Some(id), Labeller::Operator) = (self.id, &self.by) else { return Ok(Vec::new()) };
        let mut entries = store.entries_of(id).await?;
        entries.retain(|entry| entry.evidence == Evidence::Report && !entry.is_vouched);
        Ok(entries.into_iter().map(|entry| Entry { is_vouched: true, ..entry }).collect())
    }

    fn counters(&self, changed: &[Entry], receipt: Receipt) -> impl Iterator<Item = Counter> {
        let known_good = changed
            .iter()
            .filter(|entry| !matches!(entry.evidence, Evidence::Reply | Evidence::Correspondent))
            .filter(|entry| entry.label == Some(Label::Ham))
            .map(|entry| Counter::KnownGood(entry.evidence, entry.id.flagged()));
        let is_feedback = !matches!(self.by, Labeller::Auditor { .. });
        known_good.chain(is_feedback.then_some(Counter::Feedback(self.label, receipt)))
    }

    /// Who said so, by which waves count their reports. Reports that name no user count as different users'.
    fn report(&self, store: &Store, at: i64) -> Option<Report> {
        let (id, key) = (self.id?, HashKey(store.key));
        let reporter = match &self.by {
            Labeller::Auditor { .. } => return None,
            Labeller::Operator => Report::OPERATOR,
            Labeller::User { name, .. } if name.is_empty() => key.hash(&[b"reporter", &id.bytes()]),
            Labeller::User { name, .. } => key.hash(&[b"reporter", name.as_bytes()]),
        };
        Some(Report { id, reporter, label: self.label, at })
    }

    fn caps(&self, store: &Store, now: i64) -> Vec<Cap> {
        let Labeller::User { account, name, daily_cap } = &self.by else { return Vec::new() };
        let (key, account) = (&HashKey(store.key), account.to_le_bytes());
        vec![
            Cap::daily(key, now, &[b"user", &account, name.as_bytes()], *daily_cap),
            Cap::daily(
                key,
                now,
                &[b"account", &account],
                daily_cap.saturating_mul(USERS_OF_AN_ACCOUNT),
            ),
        ]
    }
}

/// A bare entry for `id`, if one of the daemons signed it.
async fn issued(store: &mut Store, id: RecordId) -> Result<Option<Entry>> {
    let issuer = store.issuer(id.issuer()).await?.filter(|(secret, _)| id.is_signed_with(secret));
    Ok(issuer.map(|(_, fingerprint)| Entry::bare(id, Evidence::Report, fingerprint)))
}
