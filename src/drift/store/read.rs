//! Reading evidence back.

use anyhow::{Context, Result};
use sqlx::Row;
use sqlx::any::AnyRow;

use super::Store;
use super::sql::{Value, values};
use crate::corpus::Label;
use crate::drift::audit::Unlabelled;
use crate::drift::evidence::{Entry, Evidence, Weights};
use crate::drift::id::MessageId;
use crate::drift::view::{Host, View};

const ENTRY: &str = "id, evidence, fingerprint, score, domain, flagged_weight, clean_weight, label";

pub(super) fn message_id(bytes: &[u8]) -> Result<MessageId> {
    Ok(MessageId(bytes.try_into().context("the store holds a malformed id")?))
}

fn entry(row: &AnyRow) -> Result<Entry> {
    let (evidence, label): (&str, &str) = (row.try_get(1)?, row.try_get(7)?);
    let evidence = Evidence::ALL.into_iter().find(|kind| kind.as_str() == evidence);
    Ok(Entry {
        id: message_id(row.try_get(0)?)?,
        evidence: evidence.context("the store holds an unknown kind of evidence")?,
        fingerprint: row.try_get(2)?,
        score: row.try_get(3)?,
        domain: row.try_get(4)?,
        weights: Weights { flagged: row.try_get(5)?, clean: row.try_get(6)? },
        label: Label::ALL.into_iter().find(|known| known.as_str() == label),
    })
}

impl Store {
    pub(super) async fn entries(&mut self, test: &str, values: Vec<Value>) -> Result<Vec<Entry>> {
        let (sql, mut entries) = (format!("SELECT {ENTRY} FROM entries WHERE {test}"), Vec::new());
        self.for_each_row(&sql, values, |row| entry(row).map(|entry| entries.push(entry))).await?;
        Ok(entries)
    }

    /// Streams the entries that pass `test`, in order of arrival.
    pub(super) async fn for_each_with_features(
        &mut self,
        test: &str,
        mut take: impl FnMut(Entry, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT {ENTRY}, bytes FROM entries LEFT JOIN features USING (id) WHERE {test} ORDER BY id"
        );
        self.for_each_row(&sql, values![], |row| take(entry(row)?, row.try_get(8)?)).await
    }

    /// Streams the labelled entries of every fingerprint, those of one message together.
    pub async fn for_each_labelled(
        &mut self,
        take: impl FnMut(Entry, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        self.for_each_with_features("label <> ''", take).await
    }

    /// Latest first.
    pub async fn hosts(&mut self) -> Result<Vec<Host>> {
        let sql = "SELECT name, model, fingerprint, threshold, target, at FROM hosts \
            ORDER BY at DESC, name";
        let host = |(name, model, fingerprint, threshold, target, seen)| Host {
            name,
            model,
            fingerprint,
            threshold,
            target,
            seen,
        };
        Ok(self.select(sql, values![]).await?.into_iter().map(host).collect())
    }

    /// Brings `view` up to date, and says whether anything had changed.
    pub async fn update(&mut self, view: &mut View) -> Result<bool> {
        let revision = self.revision().await?;
        if revision == view.revision {
            return Ok(false);
        }
        if revision < view.revision {
            // The store was restored from a backup.
            *view = View::new(view.host.clone());
        }
        // The sum keeps SQLite on the index of revisions.
        let changed = "revision > $1 AND fingerprint + 0 = $2";
        let (since, fingerprint) = (view.revision, view.host.fingerprint);
        view.extend(self.entries(changed, values![since, fingerprint]).await?);
        let sql = format!("SELECT at, cell, messages FROM traffic WHERE {changed}");
        let traffic: Vec<(i64, i64, i64)> = self.select(&sql, values![since, fingerprint]).await?;
        for (hour, cell, messages) in traffic {
            view.traffic.set(hour, cell as usize, messages as u64);
        }
        view.confirmations = self.confirmations().await?;
        view.hosts = self.hosts().await?;
        view.revision = revision;
        Ok(true)
    }

    pub async fn counters(&mut self, host: &str) -> Result<Vec<(String, i64)>> {
        self.select("SELECT name, total FROM counters WHERE host = $1", values![host]).await
    }

    pub async fn unlabelled(&mut self, fingerprint: i64, since: i64) -> Result<Vec<Unlabelled>> {
        let sql = "SELECT id, json FROM excerpts JOIN entries USING (id) \
            WHERE evidence = 'audit' AND label = '' AND fingerprint = $1 AND at >= $2";
        let rows: Vec<(Vec<u8>, String)> = self.select(sql, values![fingerprint, since]).await?;
        let sample = |(id, json): (Vec<u8>, String)| {
            let id = message_id(&id)?;
            Ok(Unlabelled { id, at: id.at(), excerpt: serde_json::from_str(&json)? })
        };
        rows.into_iter().map(sample).collect()
    }
}
