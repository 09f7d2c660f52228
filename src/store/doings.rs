//! What became of messages: how many there were, who reported them, and what the operator did with them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;

use super::connection::{Store, Table, values};
use super::records::StoredRecord;
use super::search::SINCE_VERSION;
use crate::clock::HOUR;
use crate::corpus::Label;
use crate::pipeline::RecordId;

const VOLUMES: Table = Table("volumes", &["at", "direction", "verdict", "action"], &["messages"]);
const DEEDS: Table = Table("deeds", &["id", "deed", "mailbox", "folder"], &["at"]);

/// The messages of one hour that fared alike.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Volume {
    pub at: i64,
    pub direction: String,
    pub verdict: String,
    pub action: String,
}

impl From<&StoredRecord> for Volume {
    fn from(StoredRecord { at, direction, verdict, action, .. }: &StoredRecord) -> Self {
        let [direction, verdict, action] = [direction, verdict, action].map(String::clone);
        Self { at: at - at % HOUR, direction, verdict, action }
    }
}

/// One person's label for a message.
#[derive(Clone, Copy)]
pub struct Report {
    pub id: RecordId,
    pub reporter: i64,
    pub label: Label,
    pub at: i64,
}

impl Report {
    pub const OPERATOR: i64 = 0;
}

#[derive(Clone, Debug, Serialize)]
pub struct Deed {
    #[serde(skip)]
    pub id: RecordId,
    pub deed: String,
    /// Of a retraction: whose copy, and the folder that it was in.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub mailbox: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub folder: String,
    pub at: i64,
}

impl Deed {
    pub const RELEASED: &str = "released";
    pub const DISCARDED: &str = "discarded";
    pub const RETRACTED: &str = "retracted";
}

impl Store {
    pub async fn add_volumes(&mut self, volumes: &BTreeMap<Volume, i64>) -> Result<()> {
        let rows = volumes.iter().map(|(Volume { at, direction, verdict, action }, &messages)| {
            values![*at, direction, verdict, action, messages]
        });
        self.insert(VOLUMES, rows, &[("messages", "volumes.messages + excluded.messages")]).await
    }

    pub async fn volumes(&mut self, since: i64, until: i64) -> Result<Vec<(Volume, i64)>> {
        if self.version < SINCE_VERSION {
            return Ok(Vec::new());
        }
        let sql = "SELECT at, direction, verdict, action, messages FROM volumes WHERE at >= $1 AND at < $2";
        let rows = self.select(sql, values![since, until]).await?;
        let volume = |(at, direction, verdict, action, messages)| {
            (Volume { at, direction, verdict, action }, messages)
        };
        Ok(rows.into_iter().map(volume).collect())
    }

    /// It comes last in its transaction, since all hosts raise the count of reports.
    pub async fn put_report(&mut self, Report { id, reporter, label, at }: Report) -> Result<()> {
        let (table, row) = (
            Table("reports", &["id", "reporter"], &["label", "at"]),
            values![id.bytes(), reporter, label.to_string(), at],
        );
        self.insert(table, [row], &[("label", "excluded.label"), ("at", "excluded.at")]).await?;
        self.raise("reports", 1).await.map(drop)
    }

    pub async fn drop_operators_report(&mut self, id: RecordId) -> Result<()> {
        let sql = "DELETE FROM reports WHERE id = $1 AND reporter = $2";
        self.execute(sql, values![id.bytes(), Report::OPERATOR]).await?;
        self.raise("reports", 1).await.map(drop)
    }

    /// Those made since then.
    pub async fn reports(&mut self, since: i64) -> Result<Vec<Report>> {
        if self.version < SINCE_VERSION {
            return Ok(Vec::new());
        }
        let sql = "SELECT id, reporter, label, at FROM reports WHERE at >= $1";
        let rows: Vec<(Vec<u8>, i64, String, i64)> = self.select(sql, values![since]).await?;
        let report = |(id, reporter, label, at): (Vec<u8>, _, String, _)| {
            let label = label.parse().ok().context("the store holds an unknown label")?;
            Ok(Report { id: RecordId::from_bytes(&id)?, reporter, label, at })
        };
        rows.into_iter().map(report).collect()
    }

    pub async fn put_deed(&mut self, Deed { id, deed, mailbox, folder, at }: &Deed) -> Result<()> {
        self.insert(
            DEEDS,
            [values![id.bytes(), deed, mailbox, folder, *at]],
            &[("at", "excluded.at")],
        )
        .await
    }

    pub async fn drop_deed(&mut self, Deed { id, deed, mailbox, folder, .. }: &Deed) -> Result<()> {
        let sql = "DELETE FROM deeds WHERE id = $1 AND deed = $2 AND mailbox = $3 AND folder = $4";
        self.execute(sql, values![id.bytes(), deed, mailbox, folder]).await.map(drop)
    }

    /// What was done with the messages from `first` to `last`.
    pub async fn deeds(&mut self, first: RecordId, last: RecordId) -> Result<Vec<Deed>> {
        if self.version < SINCE_VERSION {
            return Ok(Vec::new());
        }
        let sql = "SELECT id, deed, mailbox, folder, at FROM deeds WHERE id >= $1 AND id <= $2 ORDER BY at";
        let rows: Vec<(Vec<u8>, _, _, _, _)> =
            self.select(sql, values![first.bytes(), last.bytes()]).await?;
        let deed = |(id, deed, mailbox, folder, at): (Vec<u8>, _, _, _, _)| {
            Ok(Deed { id: RecordId::from_bytes(&id)?, deed, mailbox, folder, at })
        };
        rows.into_iter().map(deed).collect()
    }
}
