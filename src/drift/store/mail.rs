//! Writing what the daemon has seen, a batch to a transaction.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Store;
use super::sql::values;
use crate::corpus::Label;
use crate::detector::Features;
use crate::drift::audit::Excerpt;
use crate::drift::evidence::{Entry, Evidence, Weights};
use crate::drift::id::{Issuer, MessageId};
use crate::drift::known_good::{Candidate, Cap, Sent, Tallies};
use crate::drift::view::Host;

/// Incoming mail that may be known-good, or was drawn for the audit, or both.
pub struct Incoming {
    pub id: MessageId,
    pub fingerprint: i64,
    pub score: f64,
    pub sender: String,
    pub candidate: Option<Candidate>,
    pub drawn: Option<(Weights, Excerpt)>,
    pub features: Features,
}

impl Incoming {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let excerpt = self.drawn.as_ref().map_or(0, |(_, excerpt)| 2048 + excerpt.text.len());
        let candidate = self.candidate.as_ref().map_or(0, Candidate::bytes);
        let own = self.features.own();
        let features = size_of_val(&own.words[..]) + size_of_val(&own.signals[..]);
        size_of::<Self>() + self.sender.len() + features + excerpt + candidate
    }
}

#[derive(Default)]
pub struct Batch {
    /// Messages by fingerprint, hour and cell.
    pub traffic: BTreeMap<(i64, i64, usize), i64>,
    pub sent: Vec<Sent>,
    pub incoming: Vec<Incoming>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.traffic.is_empty() && self.sent.is_empty() && self.incoming.is_empty()
    }
}

#[derive(Default)]
pub struct Written {
    pub known_good: Vec<Entry>,
    pub capped: usize,
    /// Rows added to the tables that have a bound.
    pub rows: usize,
}

impl Store {
    /// Says that this daemon is alive, what it runs, and which ids are its own.
    pub async fn announce(&mut self, host: &Host, issuers: &[Arc<Issuer>]) -> Result<()> {
        self.begin().await?;
        let Host { name, model, fingerprint, threshold, target, seen } = host.clone();
        let update = "(name) DO UPDATE SET model = excluded.model, at = excluded.at, \
            fingerprint = excluded.fingerprint, threshold = excluded.threshold, \
            target = excluded.target";
        let row = values![name, model, fingerprint, threshold, target, seen];
        self.insert("hosts", [row], update).await?;
        let rows = issuers
            .iter()
            .map(|each| values![each.number, &each.secret[..], each.fingerprint, seen]);
        self.insert("issuers", rows, "(number) DO UPDATE SET at = excluded.at").await?;
        self.commit().await
    }

    /// The first `with_features` known-good messages keep their features.
    pub async fn write(
        &mut self,
        batch: &Batch,
        daily_cap: u32,
        with_features: usize,
        now: i64,
    ) -> Result<Written> {
        let (revision, key) = (self.begin().await?, self.key);
        let traffic = batch.traffic.iter().map(|(&(fingerprint, hour, cell), &messages)| {
            values![fingerprint, hour, cell as i64, messages, revision]
        });
        let add = "(fingerprint, at, cell) DO UPDATE SET revision = excluded.revision, \
            messages = traffic.messages + excluded.messages";
        self.insert("traffic", traffic, add).await?;

        let sent = batch.sent.iter().flat_map(|sent| sent.hashes(&key));
        let sent = sent.sorted_unstable().dedup().collect_vec();
        let rows = sent.iter().map(|&hash| values![hash, now]);
        self.insert("sent", rows, "(hash) DO UPDATE SET at = excluded.at").await?;

        let (kinds, capped) = self.known_good(&batch.incoming, daily_cap, now).await?;
        let (mut known_good, mut drawn, mut features) = (Vec::new(), Vec::new(), Vec::new());
        let mut excerpts = Vec::new();
        for (mail, kind) in batch.incoming.iter().zip(kinds) {
            let entry = |evidence, weights, label| {
                let (id, fingerprint, score) = (mail.id, mail.fingerprint, mail.score);
                Entry {
                    id,
                    evidence,
                    fingerprint,
                    score,
                    domain: key.domain(&mail.sender),
                    weights,
                    label,
                }
            };
            known_good.extend(kind.map(|kind| entry(kind, Weights::EQUAL, Some(Label::Ham))));
            if let Some((weights, excerpt)) = &mail.drawn {
                drawn.push(entry(Evidence::Audit, *weights, None));
                excerpts.push(values![mail.id, serde_json::to_string(excerpt)?]);
            }
            if mail.drawn.is_some() || (kind.is_some() && known_good.len() <= with_features) {
                features.push((mail.id, mail.features.to_bytes()));
            }
        }
        self.put_entries(known_good.iter().chain(&drawn), revision).await?;
        self.put_features(features).await?;
        self.insert("excerpts", excerpts, "DO NOTHING").await?;
        self.commit().await?;
        // An entry, with its index and its tallies, takes the room of about ten hashes.
        let rows = sent.len() + 10 * (known_good.len() + drawn.len());
        Ok(Written { known_good, capped, rows })
    }

    /// For each message the kind of known-good mail that it counts as, and how many were capped.
    async fn known_good(
        &mut self,
        incoming: &[Incoming],
        daily_cap: u32,
        now: i64,
    ) -> Result<(Vec<Option<Evidence>>, usize)> {
        let key = self.key;
        let claims = incoming.iter().map(|mail| Some(mail.candidate.as_ref()?.claims(&key)));
        let claims = claims.map(Option::unwrap_or_default).collect_vec();
        let hashes = claims.iter().flatten().map(|&(_, hash)| hash).collect_vec();
        let found: Vec<(i64,)> =
            self.select_in("SELECT hash FROM sent WHERE hash IN", &hashes).await?;
        let found: FxHashSet<i64> = found.into_iter().map(|(hash,)| hash).collect();

        let matches = incoming.iter().zip(&claims).map(|(mail, claims)| {
            let &(answered, _) = claims.iter().find(|(_, hash)| found.contains(hash))?;
            let kind = if answered.is_some() { Evidence::Reply } else { Evidence::Correspondent };
            Some((kind, mail.candidate.as_ref()?.caps(&key, answered, mail.id.at(), daily_cap)))
        });
        let matches = matches.collect_vec();
        let caps = matches.iter().flatten().map(|(_, caps)| &caps[..]).collect_vec();
        let admitted = self.admit(&caps, now).await?;
        let capped = admitted.iter().filter(|&&admitted| !admitted).count();
        let mut admitted = admitted.into_iter();
        let kinds = matches.iter().map(|each| each.as_ref().map(|&(kind, _)| kind));
        Ok((kinds.map(|kind| kind.filter(|_| admitted.next() == Some(true))).collect(), capped))
    }

    /// For each set of caps in turn, whether it had room and has now been counted.
    pub(super) async fn admit(&mut self, caps: &[&[Cap]], now: i64) -> Result<Vec<bool>> {
        let hashes = caps.iter().copied().flatten().map(|cap| cap.hash).collect_vec();
        let used: Vec<(i64, i64)> =
            self.select_in("SELECT hash, used FROM tallies WHERE hash IN", &hashes).await?;
        let mut tallies = Tallies(used.into_iter().collect());
        let before = tallies.0.clone();
        let admitted = caps.iter().map(|caps| tallies.admit(caps)).collect();
        let changed = tallies.0.into_iter().filter(|(hash, used)| before.get(hash) != Some(used));
        let rows = changed.sorted_unstable().map(|(hash, used)| values![hash, used, now]);
        self.insert("tallies", rows, "(hash) DO UPDATE SET used = excluded.used").await?;
        Ok(admitted)
    }

    /// Adds the entries, or gives those that are there their new label.
    pub(super) async fn put_entries(
        &mut self,
        entries: impl IntoIterator<Item = &Entry>,
        revision: i64,
    ) -> Result<()> {
        let rows = entries.into_iter().map(|entry| {
            let Entry { id, evidence, fingerprint, score, domain, weights, label } = *entry;
            let (kind, label) = (evidence.as_str(), label.map_or("", |label| label.as_str()));
            let Weights { flagged, clean } = weights;
            values![id, kind, fingerprint, score, domain, flagged, clean, label, id.at(), revision]
        });
        let relabel = "(id, evidence) DO UPDATE SET label = excluded.label, \
            revision = excluded.revision";
        self.insert("entries", rows, relabel).await
    }

    pub(super) async fn put_features(
        &mut self,
        features: impl IntoIterator<Item = (MessageId, Vec<u8>)>,
    ) -> Result<()> {
        let rows = features.into_iter().map(|(id, bytes)| values![id, bytes]);
        self.insert("features", rows, "DO NOTHING").await
    }
}
