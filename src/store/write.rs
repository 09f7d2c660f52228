//! Adding to the store.
//!
//! A transaction first raises its writer's revision, by which readers find what has changed. Rows that
//! hosts share are written in the order of their keys, and tables in the order of this file, so two
//! transactions never deadlock. A label's turn precedes the other tallies, and none takes two turns.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::connection::{Store, Table, values};
use super::rows::{Confirmation, Entry, Evidence, Excerpt, Host, Rescore, WRITER_SHIFT};
use crate::pipeline::{Issuer, RecordId};

const HOSTS: Table =
    Table("hosts", &["name"], &["model", "fingerprint", "threshold", "target", "catch_rate", "at"]);
const ISSUERS: Table = Table("issuers", &["number"], &["secret", "fingerprint", "at"]);
const SENT: Table = Table("sent", &["hash"], &["at"]);
const TALLIES: Table = Table("tallies", &["hash"], &["used", "at"]);
const ENTRIES: Table = Table(
    "entries",
    &["id", "evidence"],
    &[
        "fingerprint",
        "score",
        "domain",
        "flagged_weight",
        "clean_weight",
        "label",
        "at",
        "revision",
        "vouched",
        "part",
        "weight",
        "copies",
        "allowed_by",
    ],
);
const TRAFFIC: Table = Table("traffic", &["fingerprint", "at", "cell"], &["messages", "revision"]);

const RENEWED: (&str, &str) = ("at", "excluded.at");
const REVISED: (&str, &str) = ("revision", "excluded.revision");

impl Store {
    pub async fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN", values![]).await?;
        let raise = "INSERT INTO writers VALUES ($1, $2) ON CONFLICT (number) \
            DO UPDATE SET revision = writers.revision + 1 RETURNING revision";
        let raised =
            self.number(raise, values![self.writer, (self.writer << WRITER_SHIFT) + 1]).await?;
        self.revision = raised.context("the store gave no revision")?;
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", values![]).await.map(drop)
    }

    /// Says that this daemon is alive, what it runs, and which ids are its own.
    pub async fn announce(&mut self, host: &Host, issuers: &[Arc<Issuer>]) -> Result<()> {
        self.begin().await?;
        let Host { name, model, fingerprint, threshold, target, catch_rate, seen } = host.clone();
        let updates = [
            ("model", "excluded.model"),
            ("fingerprint", "excluded.fingerprint"),
            ("threshold", "excluded.threshold"),
            ("target", "excluded.target"),
            ("catch_rate", "excluded.catch_rate"),
            RENEWED,
        ];
        self.insert(
            HOSTS,
            [values![name, model, fingerprint, threshold, target, catch_rate, seen]],
            &updates,
        )
        .await?;
        let rows = issuers
            .iter()
            .map(|each| values![each.number, &each.secret[..], each.fingerprint, seen]);
        self.insert(ISSUERS, rows, &[RENEWED]).await?;
        self.commit().await
    }

    pub async fn put_sent(&mut self, hashes: &[i64], now: i64) -> Result<()> {
        let rows = hashes.iter().sorted_unstable().dedup().map(|&hash| values![hash, now]);
        self.insert(SENT, rows, &[RENEWED]).await
    }

    /// Those of `hashes` that outgoing mail has left.
    pub async fn sent(&mut self, hashes: &[i64]) -> Result<impl Iterator<Item = i64> + use<>> {
        Ok(self.by_hash(SENT, hashes).await?.into_iter().map(|(hash, _)| hash))
    }

    /// How much of each of these caps is used.
    pub async fn tallies(&mut self, hashes: &[i64]) -> Result<Vec<(i64, i64)>> {
        self.by_hash(TALLIES, hashes).await
    }

    /// Adds to tallies, which no other writer can then change until the commit.
    pub async fn add_to_tallies(&mut self, amounts: &BTreeMap<i64, i64>, now: i64) -> Result<()> {
        let rows = amounts.iter().map(|(&hash, &amount)| values![hash, amount, now]);
        self.insert(TALLIES, rows, &[("used", "tallies.used + excluded.used")]).await
    }

    /// Adds the entries, or gives those that are there their new label.
    pub async fn put_entries(&mut self, entries: impl IntoIterator<Item = &Entry>) -> Result<()> {
        let revision = self.revision;
        let rows = entries.into_iter().map(|entry| {
            let Entry {
                id, evidence, fingerprint, score, domain, weights, label, is_vouched, ..
            } = *entry;
            let (kind, label) =
                (evidence.to_string(), label.map(|label| label.to_string()).unwrap_or_default());
            values![
                id.bytes(),
                kind,
                fingerprint,
                score,
                domain,
                weights.flagged,
                weights.clean,
                label,
                id.at(),
                revision,
                i64::from(is_vouched),
                entry.part.to_string(),
                entry.own_weight.unwrap_or_default(),
                i64::from(entry.copies),
                entry.allowed_by.unwrap_or_default()
            ]
        });
        let updates = [
            ("label", "excluded.label"),
            ("vouched", "excluded.vouched"),
            ("copies", "excluded.copies"),
            ("domain", "excluded.domain"),
            REVISED,
        ];
        self.insert(ENTRIES, rows, &updates).await
    }

    pub async fn put_features(
        &mut self,
        features: impl IntoIterator<Item = (RecordId, Vec<u8>)>,
    ) -> Result<()> {
        let rows = features.into_iter().map(|(id, bytes)| values![id.bytes(), bytes]);
        self.insert(Table("features", &["id"], &["bytes"]), rows, &[]).await
    }

    pub async fn put_excerpts(&mut self, excerpts: &[(RecordId, &Excerpt)]) -> Result<()> {
        let rows = excerpts
            .iter()
            .map(|(id, excerpt)| anyhow::Ok(values![id.bytes(), serde_json::to_string(excerpt)?]));
        self.insert(Table("excerpts", &["id"], &["json"]), rows.collect::<Result<Vec<_>>>()?, &[])
            .await
    }

    /// Drops the excerpts that `is_gone` picks, so that those samples are never reviewed.
    pub async fn drop_excerpts(&mut self, is_gone: impl Fn(&Excerpt) -> bool) -> Result<()> {
        let gone = self.excerpts().await?.into_iter().filter(|(_, excerpt)| is_gone(excerpt));
        self.delete("excerpts", "id", &gone.map(|(id, _)| id.bytes()).collect_vec()).await
    }

    pub async fn drop_excerpt(&mut self, id: RecordId) -> Result<()> {
        self.execute("DELETE FROM excerpts WHERE id = $1", values![id.bytes()]).await.map(drop)
    }

    /// Adds messages by fingerprint, hour and cell. All hosts write these rows, so they come last.
    pub async fn add_traffic(&mut self, traffic: &BTreeMap<(i64, i64, usize), i64>) -> Result<()> {
        let revision = self.revision;
        let rows = traffic.iter().map(|(&(fingerprint, hour, cell), &messages)| {
            values![fingerprint, hour, cell as i64, messages, revision]
        });
        self.insert(TRAFFIC, rows, &[("messages", "traffic.messages + excluded.messages"), REVISED])
            .await
    }

    pub async fn put_rescores(
        &mut self,
        fingerprint: i64,
        rescores: &BTreeMap<RecordId, Rescore>,
    ) -> Result<()> {
        self.begin().await?;
        let revision = self.revision;
        let rows = rescores
            .iter()
            .map(|(id, own)| values![fingerprint, id.bytes(), own.column(), revision]);
        let table = Table("rescores", &["fingerprint", "id"], &["score", "revision"]);
        self.insert(table, rows, &[REVISED]).await?;
        self.commit().await
    }

    pub async fn count(&mut self, host: &str, counter: String) -> Result<()> {
        let table = Table("counters", &["host", "name"], &["total"]);
        self.insert(table, [values![host, counter, 1_i64]], &[("total", "counters.total + 1")])
            .await
    }

    pub async fn confirm(
        &mut self,
        Confirmation { fingerprint, model, id }: Confirmation,
    ) -> Result<()> {
        self.begin().await?;
        let table = Table("confirmations", &["fingerprint"], &["model", "id"]);
        self.insert(table, [values![fingerprint, model, id.bytes()]], &[("id", "excluded.id")])
            .await?;
        self.commit().await
    }

    pub async fn put_answer(&mut self, evidence: Evidence, at: i64) -> Result<()> {
        self.begin().await?;
        self.insert(
            Table("answers", &["evidence"], &["at"]),
            [values![evidence.to_string(), at]],
            &[RENEWED],
        )
        .await?;
        self.commit().await
    }

    pub async fn lift(&mut self, confirmation: &Confirmation) -> Result<()> {
        self.begin().await?;
        let sql = "DELETE FROM confirmations WHERE fingerprint = $1 AND id = $2";
        self.execute(sql, values![confirmation.fingerprint, confirmation.id.bytes()]).await?;
        self.commit().await
    }
}
