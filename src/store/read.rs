//! Reading evidence back.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use sea_query::{Expr, ExprTrait, Query, Value};
use sqlx::Row;
use sqlx::any::AnyRow;

use super::connection::{Store, values};
use super::rows::{Confirmation, Entry, Excerpt, Host, Rescore, WRITER_SHIFT};
use crate::pipeline::RecordId;
use crate::stats::threshold::Weights;

const ENTRY: &str = "id, evidence, fingerprint, score, domain, flagged_weight, clean_weight, label";

/// How far each writer has come.
#[derive(Default, PartialEq)]
pub struct Revisions(BTreeMap<i64, i64>);

impl Revisions {
    /// For each writer that has come further, its revision in `earlier` and its latest.
    pub(super) fn since(&self, earlier: &Self) -> Vec<(i64, i64)> {
        let known = |writer: &i64| earlier.0.get(writer).copied().unwrap_or(writer << WRITER_SHIFT);
        let spans = self.0.iter().map(|(writer, &latest)| (known(writer), latest));
        spans.filter(|(known, latest)| known < latest).collect()
    }

    /// False if nothing was read before, or the store has since been restored from a backup.
    pub fn follow(&self, earlier: &Self) -> bool {
        !earlier.0.is_empty()
            && earlier.0.iter().all(|(writer, revision)| self.0.get(writer) >= Some(revision))
    }
}

/// The evidence of every fingerprint, and the rescores for one.
#[derive(Default)]
pub struct Changes {
    pub entries: Vec<Entry>,
    pub rescores: Vec<(RecordId, Rescore)>,
    /// Fingerprint, hour, cell and messages.
    pub traffic: Vec<(i64, i64, i64, i64)>,
    pub hosts: Vec<Host>,
    pub confirmations: Vec<Confirmation>,
    /// For kinds of evidence, the time up to which their alarms are answered.
    pub answers: Vec<(String, i64)>,
    /// The number of each allowance, and when it expires or else 0.
    pub allowances: Vec<(i64, i64)>,
}

fn entry(row: &AnyRow) -> Result<Entry> {
    let (evidence, label): (&str, &str) = (row.try_get(1)?, row.try_get(7)?);
    Ok(Entry {
        id: RecordId::from_bytes(row.try_get(0)?)?,
        evidence: evidence.parse().context("the store holds an unknown kind of evidence")?,
        fingerprint: row.try_get(2)?,
        score: row.try_get(3)?,
        domain: row.try_get(4)?,
        weights: Weights { flagged: row.try_get(5)?, clean: row.try_get(6)? },
        label: label.parse().ok(),
        is_vouched: row.try_get::<i64, _>(8)? != 0,
        part: row.try_get::<&str, _>(9)?.parse().unwrap_or_default(),
        own_weight: Some(row.try_get(10)?).filter(|&weight| weight > 0.0),
        copies: row.try_get::<i64, _>(11)?.try_into()?,
        allowed_by: Some(row.try_get(12)?).filter(|&rule| rule > 0),
    })
}

impl Store {
    /// The columns that [`entry`] reads. A reader may meet a schema that lacks some.
    fn entry_columns(&self) -> String {
        let vouched = if self.version < 2 { "CAST(0 AS BIGINT)" } else { "vouched" };
        let drawn = match self.version {
            ..4 => {
                "CAST('' AS TEXT), CAST(0 AS DOUBLE PRECISION), CAST(1 AS BIGINT), CAST(0 AS BIGINT)"
            }
            _ => "part, weight, copies, allowed_by",
        };
        format!("{ENTRY}, {vouched}, {drawn}")
    }

    pub async fn entries_of(&mut self, id: RecordId) -> Result<Vec<Entry>> {
        self.entries("id = $1", values![id.bytes()]).await
    }

    /// The legitimate mail of a period, under any fingerprint, in order of arrival.
    pub async fn ham_between(&mut self, since: i64, until: i64) -> Result<Vec<Entry>> {
        self.entries("label = 'ham' AND at >= $1 AND at < $2 ORDER BY id", values![since, until])
            .await
    }

    pub async fn features(&mut self, id: RecordId) -> Result<Option<Vec<u8>>> {
        let rows: Vec<(Vec<u8>,)> =
            self.select("SELECT bytes FROM features WHERE id = $1", values![id.bytes()]).await?;
        Ok(rows.into_iter().next().map(|(bytes,)| bytes))
    }

    /// Streams the features that the store has of these messages, in no order.
    pub async fn for_each_features(
        &mut self,
        ids: &[RecordId],
        mut take: impl FnMut(RecordId, &[u8]),
    ) -> Result<()> {
        let wanted = Expr::col("id").is_in(ids.iter().map(RecordId::bytes));
        let (sql, values) =
            self.build(Query::select().columns(["id", "bytes"]).from("features").and_where(wanted));
        self.for_each_row(&sql, values, |row| {
            take(RecordId::from_bytes(row.try_get(0)?)?, row.try_get(1)?);
            Ok(())
        })
        .await
    }

    /// The secret and the fingerprint of the issuer with this number.
    pub async fn issuer(&mut self, number: i64) -> Result<Option<([u8; 32], i64)>> {
        let sql = "SELECT secret, fingerprint FROM issuers WHERE number = $1";
        let rows: Vec<(Vec<u8>, i64)> = self.select(sql, values![number]).await?;
        Ok(rows
            .into_iter()
            .find_map(|(secret, fingerprint)| Some((secret.try_into().ok()?, fingerprint))))
    }

    pub(super) async fn entries(&mut self, test: &str, values: Vec<Value>) -> Result<Vec<Entry>> {
        let sql = format!("SELECT {} FROM entries WHERE {test}", self.entry_columns());
        let mut entries = Vec::new();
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
            "SELECT {}, bytes FROM entries LEFT JOIN features USING (id) WHERE {test} ORDER BY id",
            self.entry_columns()
        );
        self.for_each_row(&sql, values![], |row| take(entry(row)?, row.try_get(13)?)).await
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
        let catch_rate =
            if self.version < 4 { "CAST(1 AS DOUBLE PRECISION)" } else { "catch_rate" };
        let sql = format!(
            "SELECT name, model, fingerprint, threshold, target, {catch_rate}, at FROM hosts \
            ORDER BY at DESC, name"
        );
        let host = |(name, model, fingerprint, threshold, target, catch_rate, seen)| Host {
            name,
            model,
            fingerprint,
            threshold,
            target,
            catch_rate,
            seen,
        };
        Ok(self.select(&sql, values![]).await?.into_iter().map(host).collect())
    }

    pub async fn revisions(&mut self) -> Result<Revisions> {
        Ok(Revisions(
            self.select("SELECT number, revision FROM writers", values![])
                .await?
                .into_iter()
                .collect(),
        ))
    }

    /// It needs no table that the first schema lacks.
    pub async fn everything(&mut self, fingerprint: i64) -> Result<Changes> {
        self.revised(&[(0, i64::MAX)], fingerprint).await
    }

    pub async fn changes(
        &mut self,
        from: &Revisions,
        to: &Revisions,
        fingerprint: i64,
    ) -> Result<Changes> {
        self.revised(&to.since(from), fingerprint).await
    }

    /// What was last written in one of these spans of revisions.
    async fn revised(&mut self, spans: &[(i64, i64)], fingerprint: i64) -> Result<Changes> {
        let changed = "revision > $1 AND revision <= $2";
        let traffic =
            format!("SELECT fingerprint, at, cell, messages FROM traffic WHERE {changed}");
        // The sum keeps SQLite on the index of revisions.
        let rescores =
            format!("SELECT id, score FROM rescores WHERE {changed} AND fingerprint + 0 = $3");
        let mut changes = Changes { hosts: self.hosts().await?, ..Changes::default() };
        for &(known, latest) in spans {
            changes.entries.extend(self.entries(changed, values![known, latest]).await?);
            changes
                .traffic
                .extend(self.select::<(_, _, _, _)>(&traffic, values![known, latest]).await?);
            if self.version >= 4 {
                let rows: Vec<(Vec<u8>, f64)> =
                    self.select(&rescores, values![known, latest, fingerprint]).await?;
                for (id, score) in rows {
                    changes.rescores.push((RecordId::from_bytes(&id)?, Rescore::of(score)));
                }
            }
        }
        if self.version >= 4 {
            changes.answers = self.select("SELECT evidence, at FROM answers", values![]).await?;
            let sql = r#"SELECT number, expires FROM rules WHERE json LIKE '%"effect":"allow"%'"#;
            changes.allowances = self.select(sql, values![]).await?;
        }
        let sql = "SELECT fingerprint, model, id FROM confirmations";
        for (fingerprint, model, id) in self.select::<(_, _, Vec<u8>)>(sql, values![]).await? {
            changes.confirmations.push(Confirmation {
                fingerprint,
                model,
                id: RecordId::from_bytes(&id)?,
            });
        }
        Ok(changes)
    }

    pub async fn counters(&mut self, host: &str) -> Result<Vec<(String, i64)>> {
        self.select("SELECT name, total FROM counters WHERE host = $1", values![host]).await
    }

    /// What review shows of the messages that await a label.
    pub async fn excerpts(&mut self) -> Result<Vec<(RecordId, Excerpt)>> {
        let rows: Vec<(Vec<u8>, String)> =
            self.select("SELECT id, json FROM excerpts", values![]).await?;
        let read = |(id, json): (Vec<u8>, String)| {
            Ok((RecordId::from_bytes(&id)?, serde_json::from_str(&json)?))
        };
        rows.into_iter().map(read).collect()
    }
}
