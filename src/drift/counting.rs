//! What the daemon has seen, and the rules by which it becomes evidence as it is written.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::{Itertools, izip};
use rustc_hash::FxHashSet;

use super::excerpt;
use super::known_good::{Candidate, Cap, Tallies, left_by};
use super::sampler::{Draw, Lot};
use crate::corpus::Label;
use crate::detector::Features;
use crate::mail::Message;
use crate::pipeline::{Context, Record, RecordId, Setup};
use crate::senders::{HashKey, Sent};
use crate::store::{Entry, Evidence, Excerpt, Part, Store, StoredRecord, Volume};

/// What the monitor needs of a message besides its record. It is taken while the message is in hand.
#[derive(Default)]
pub struct Clues {
    pub sender: String,
    pub part: Part,
    /// Whether it can be evidence as a regular sender's.
    pub is_regular: bool,
    /// As it was delivered, and so as it is counted and drawn.
    pub score: f64,
    /// The rule that let it through, and the model's own score.
    pub allowance: Option<(i64, f64)>,
    pub candidate: Option<Candidate>,
    pub drawn: Option<Draw>,
    /// Only mail that may need a label has one.
    pub excerpt: Option<Box<Excerpt>>,
    /// Whether the model on trial flags it.
    pub shadow: Option<bool>,
}

impl Clues {
    pub fn of(record: &Record, message: &Message, setup: &Setup, lot: Lot) -> Self {
        let Some(assessment) = record.as_evidence() else { return Self::default() };
        let Context { sender, authentication, .. } = &record.context;
        let part = match record.recalled.first().filter(|_| record.is_aligned()) {
            Some((_, known)) if known.is_written_to => Part::Conversation,
            Some((_, known)) if known.is_regular => Part::Regular,
            _ => Part::Stranger,
        };
        let (is_allowed, flagged) = (record.allowed_by().is_some(), record.id.flagged());
        let score = if is_allowed { Entry::ALLOWED } else { assessment.score.get() };
        let drawn = lot.draw(part, score, flagged);
        // With the audit off no text is kept, so nothing could settle a doubt.
        let is_regular = part == Part::Regular && setup.settings.monitor.audit_per_day > 0;
        let needs_label = drawn.is_some() || flagged && is_regular;
        let shadow = setup.shadow.as_ref().and_then(|model| {
            Some(model.score_features(&assessment.features)? > model.threshold() && !is_allowed)
        });
        Self {
            sender: message.from.first().map(|from| from.address.clone()).unwrap_or_default(),
            part,
            is_regular,
            score,
            allowance: record.allowed_by().map(|rule| (rule, assessment.score.get())),
            candidate: authentication.as_ref().and_then(|own| Candidate::of(sender, message, own)),
            drawn,
            excerpt: needs_label.then(|| Box::new(excerpt::of(record, message, part, setup))),
            shadow,
        }
    }
}

/// Incoming mail that may be known-good, or was drawn for the audit, or both.
pub struct Incoming {
    pub id: RecordId,
    pub fingerprint: i64,
    pub clues: Clues,
    pub features: Features,
}

impl Incoming {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let Clues { sender, candidate, excerpt, .. } = &self.clues;
        let texts = sender.len() + excerpt.as_ref().map_or(0, |excerpt| excerpt.bytes());
        size_of::<Self>()
            + texts
            + self.features.bytes()
            + candidate.as_ref().map_or(0, Candidate::bytes)
    }
}

#[derive(Default)]
pub struct Batch {
    /// Messages by fingerprint, hour and cell.
    pub traffic: BTreeMap<(i64, i64, usize), i64>,
    pub sent: Vec<Sent>,
    pub incoming: Vec<Incoming>,
    pub records: Vec<StoredRecord>,
    pub volumes: BTreeMap<Volume, i64>,
}

pub struct Written {
    /// Each with the verdict of the model on trial.
    pub known_good: Vec<(Entry, Option<bool>)>,
    pub capped: usize,
    /// Rows added to the tables that have a bound.
    pub rows: usize,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.traffic.is_empty()
            && self.volumes.is_empty()
            && self.sent.is_empty()
            && self.incoming.is_empty()
            && self.records.is_empty()
    }

    /// Writes it in one transaction. The first `with_features` known-good messages keep their features.
    pub async fn write(
        &self,
        store: &mut Store,
        daily_cap: u32,
        with_features: usize,
        now: i64,
    ) -> Result<Written> {
        let key = HashKey(store.key);
        store.begin().await?;
        store.put_records(&self.records).await?;
        let sent = self.sent.iter().flat_map(|sent| left_by(sent, &key)).collect_vec();
        store.put_sent(&sent, now).await?;
        let (kinds, capped) = self.known_good(store, daily_cap, now).await?;
        let (mut known_good, mut drawn) = (Vec::new(), Vec::new());
        let (mut features, mut excerpts) = (Vec::new(), Vec::new());
        for (mail, kind) in self.incoming.iter().zip(kinds) {
            let &Incoming { id, fingerprint, ref clues, .. } = mail;
            let entry = |evidence| Entry {
                score: clues.allowance.map_or(clues.score, |(_, own)| own),
                allowed_by: clues.allowance.map(|(rule, _)| rule),
                domain: key.domain(&clues.sender),
                part: clues.part,
                ..Entry::bare(id, evidence, fingerprint)
            };
            let is_in_doubt = kind == Some(Evidence::Regular) && id.flagged();
            let is_authenticated = clues.candidate.as_ref().is_some_and(|own| own.authenticated);
            known_good.extend(kind.map(|kind| {
                let label = (!is_in_doubt).then_some(Label::Ham);
                let is_vouched = kind == Evidence::Reply && is_authenticated;
                (Entry { label, is_vouched, ..entry(kind) }, clues.shadow)
            }));
            drawn.extend(clues.drawn.map(|Draw { heaviest, weight }| Entry {
                weights: heaviest,
                own_weight: Some(weight),
                ..entry(Evidence::Audit)
            }));
            let needs_label = clues.drawn.is_some() || is_in_doubt;
            excerpts.extend(clues.excerpt.as_deref().filter(|_| needs_label).map(|own| (id, own)));
            if needs_label || (kind.is_some() && known_good.len() <= with_features) {
                features.push((id, mail.features.to_bytes()));
            }
        }
        store.put_entries(known_good.iter().map(|(entry, _)| entry).chain(&drawn)).await?;
        store.put_features(features).await?;
        store.put_excerpts(&excerpts).await?;
        store.add_volumes(&self.volumes).await?;
        store.add_traffic(&self.traffic).await?;
        store.commit().await?;
        // An entry, with its index and its tallies, takes the room of about ten hashes.
        let rows = sent.len()
            + self.records.iter().map(|record| record.bytes() / 400).sum::<usize>()
            + 10 * (known_good.len() + drawn.len());
        Ok(Written { known_good, capped, rows })
    }

    /// For each message the kind of known-good mail that it counts as, and how many were capped.
    async fn known_good(
        &self,
        store: &mut Store,
        daily_cap: u32,
        now: i64,
    ) -> Result<(Vec<Option<Evidence>>, usize)> {
        let key = HashKey(store.key);
        let candidates = self.incoming.iter().map(|mail| mail.clues.candidate.as_ref());
        let claims =
            candidates.clone().map(|each| each.map(|each| each.claims(&key)).unwrap_or_default());
        let claims = claims.collect_vec();
        let hashes = claims.iter().flatten().map(|&(_, hash)| hash).collect_vec();
        let found: FxHashSet<i64> = store.sent(&hashes).await?.collect();

        let matches =
            izip!(&self.incoming, candidates, &claims).map(|(mail, candidate, claims)| {
                let (candidate, at) = (candidate?, mail.id.at());
                match claims.iter().find(|(_, hash)| found.contains(hash)) {
                    Some(&(answered, _)) => {
                        let kind = answered.map_or(Evidence::Correspondent, |_| Evidence::Reply);
                        Some((kind, candidate.caps(&key, answered, at, daily_cap)))
                    }
                    None => (mail.clues.is_regular)
                        .then(|| (Evidence::Regular, candidate.regular_caps(&key, at, daily_cap))),
                }
            });
        let matches = matches.collect_vec();
        let caps = matches.iter().flatten().map(|(_, caps)| &caps[..]).collect_vec();
        let admitted = admit(store, &caps, now).await?;
        let capped = admitted.iter().filter(|&&admitted| !admitted).count();
        let mut admitted = admitted.into_iter();
        let kinds = matches.iter().map(|each| each.as_ref().map(|&(kind, _)| kind));
        Ok((kinds.map(|kind| kind.filter(|_| admitted.next() == Some(true))).collect(), capped))
    }
}

/// For each set of caps in turn, whether the stored tallies leave it room. Nothing is counted.
pub(crate) async fn room(store: &mut Store, caps: &[&[Cap]]) -> Result<Vec<bool>> {
    let hashes = caps.iter().copied().flatten().map(|cap| cap.hash).collect_vec();
    let mut tallies = Tallies(store.tallies(&hashes).await?.into_iter().collect());
    Ok(caps.iter().map(|caps| tallies.admit(caps)).collect())
}

/// Like [`room`], and those with room are counted. Their tallies are locked and then read again,
/// since another host may be counting too.
pub(crate) async fn admit(store: &mut Store, caps: &[&[Cap]], now: i64) -> Result<Vec<bool>> {
    let amounts = |admitted: &[bool], each| {
        let mut amounts = BTreeMap::new();
        let chosen = caps.iter().zip(admitted).filter(|(_, is_admitted)| **is_admitted);
        chosen
            .flat_map(|(caps, _)| *caps)
            .for_each(|cap| *amounts.entry(cap.hash).or_default() += each);
        amounts
    };
    let mut admitted = room(store, caps).await?;
    store.add_to_tallies(&amounts(&admitted, 0), now).await?;
    let hopeful =
        caps.iter().zip(&admitted).filter_map(|(caps, &has_room)| has_room.then_some(*caps));
    let mut confirmed = room(store, &hopeful.collect_vec()).await?.into_iter();
    admitted
        .iter_mut()
        .for_each(|has_room| *has_room = *has_room && confirmed.next() == Some(true));
    store.add_to_tallies(&amounts(&admitted, 1), now).await?;
    Ok(admitted)
}
