//! One row for each message: what was decided and why. Its text, if any is kept, is in the history.

use std::collections::BTreeMap;

use anyhow::Result;
use sea_query::Value;
use serde::Serialize;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::connection::{Table, values};
use crate::detector::{Verdict, signals};
use crate::mail::Dmarc;
use crate::pipeline::{Record, RecordId, Summary};
use crate::policy::{Imprint, Skip};
use crate::settings::Action;

const INCOMING: &str = "incoming";

pub(super) const RECORDS: Table = Table(
    "records",
    &["id"],
    &[
        "queue_id",
        "model",
        "score",
        "threshold",
        "verdict",
        "action",
        "rule",
        "dmarc",
        "limits",
        "imitates",
        "signals",
        "number",
        "direction",
    ],
);

#[derive(Clone, Debug, Serialize)]
pub struct StoredRecord {
    pub id: RecordId,
    /// Seconds since the epoch.
    pub at: i64,
    pub queue_id: String,
    pub direction: String,
    pub verdict: String,
    pub score: Option<f64>,
    pub threshold: f64,
    pub model: String,
    pub action: String,
    pub rule: String,
    pub dmarc: Option<Dmarc>,
    /// With the cause, for unscored mail.
    pub limits: Vec<String>,
    /// The correspondent's domain that one in the message looks like, and when the site last wrote to it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub imitates: String,
    #[serde(flatten)]
    pub summary: Option<Summary>,
    #[serde(skip)]
    pub imprint: Option<Imprint>,
    /// Ids and values.
    #[serde(serialize_with = "by_name")]
    pub signals: Vec<(u32, f32)>,
}

fn by_name<S: serde::Serializer>(values: &[(u32, f32)], serializer: S) -> Result<S::Ok, S::Error> {
    BTreeMap::from_iter(signals::named(values)).serialize(serializer)
}

impl StoredRecord {
    /// Takes the record's history.
    pub fn take(record: &mut Record) -> Self {
        let summary = record.summary.take().map(|summary| *summary);
        let imprint = record.imprint.take().filter(|_| summary.is_some()).map(|imprint| *imprint);
        let Record { id, context, decision, assessment, .. } = &*record;
        let is_outgoing = context.account.is_some();
        // Outgoing mail gets no header unless it is held.
        let is_untouched = is_outgoing && decision.action == Action::Header;
        let limits =
            record.limit_names().into_iter().chain(assessment.as_ref().err().map(Into::into));
        Self {
            id: *id,
            at: id.at(),
            queue_id: context.queue_id.clone(),
            direction: if is_outgoing { "outgoing" } else { INCOMING }.to_owned(),
            verdict: decision.verdict.to_string(),
            score: record.score().map(|score| score.get()),
            threshold: record.threshold.get(),
            model: record.model.clone(),
            action: if is_untouched { "none" } else { decision.action.into() }.to_owned(),
            rule: decision.rule().to_owned(),
            dmarc: record.dmarc(),
            limits: limits.map(str::to_owned).collect(),
            imitates: record.look_alike().map_or_else(String::new, |found| {
                let day = jiff::Timestamp::from_second(found.last_written).unwrap_or_default();
                format!("{}, last written to on {}", found.original, day.strftime("%F"))
            }),
            summary,
            imprint,
            signals: assessment
                .as_ref()
                .map(|assessment| assessment.signals().to_vec())
                .unwrap_or_default(),
        }
    }

    /// Of mail that the settings exempt, which has no score.
    pub fn exempt(id: RecordId, queue_id: String, skip: Skip, summary: Option<Summary>) -> Self {
        Self {
            id,
            at: id.at(),
            queue_id,
            direction: INCOMING.to_owned(),
            verdict: "exempt".to_owned(),
            score: None,
            threshold: 0.0,
            model: String::new(),
            action: "none".to_owned(),
            rule: skip.to_string(),
            dmarc: None,
            limits: Vec::new(),
            imitates: String::new(),
            summary,
            imprint: None,
            signals: Vec::new(),
        }
    }

    pub fn is_incoming(&self) -> bool {
        self.direction == INCOMING
    }

    pub fn is_flagged(&self) -> bool {
        self.verdict == <&str>::from(Verdict::Phish)
    }

    pub fn has_action(&self, action: Action) -> bool {
        self.action == <&str>::from(action)
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + 512 + self.summary.as_ref().map_or(0, Summary::bytes)
    }

    /// From the columns of a record and of its history.
    pub(super) fn read(row: &AnyRow) -> Result<Self> {
        let id = RecordId::from_bytes(row.try_get("id")?)?;
        let (score, limits): (f64, &str) = (row.try_get("score")?, row.try_get("limits")?);
        let (summary, imprint): (Option<&str>, Option<&[u8]>) =
            (row.try_get("summary")?, row.try_get("imprint")?);
        Ok(Self {
            id,
            at: id.at(),
            queue_id: row.try_get("queue_id")?,
            direction: row.try_get("direction")?,
            verdict: row.try_get("verdict")?,
            score: (score >= 0.0).then_some(score),
            threshold: row.try_get("threshold")?,
            model: row.try_get("model")?,
            action: row.try_get("action")?,
            rule: row.try_get("rule")?,
            dmarc: row.try_get::<&str, _>("dmarc")?.parse().ok(),
            limits: limits.split_terminator(',').map(str::to_owned).collect(),
            imitates: row.try_get("imitates")?,
            summary: summary.map(serde_json::from_str).transpose()?,
            imprint: imprint.and_then(|bytes| Imprint::from_bytes(bytes).ok()),
            signals: postcard::from_bytes(row.try_get("signals")?)?,
        })
    }

    pub(super) fn row(&self) -> Vec<Value> {
        values![
            self.id.bytes(),
            &self.queue_id,
            &self.model,
            self.score.unwrap_or(-1.0),
            self.threshold,
            &self.verdict,
            &self.action,
            &self.rule,
            self.dmarc.map_or("", <&str>::from),
            self.limits.join(","),
            &self.imitates,
            postcard::to_vec(&self.signals).unwrap_or_default(),
            self.id.number(),
            &self.direction,
        ]
    }
}
