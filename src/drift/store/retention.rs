//! What leaves the store: everything by age, and each large table by count as well.

use anyhow::Result;

use super::Store;
use super::sql::values;
use crate::drift::DAY;
use crate::drift::reading::KEPT;
use crate::drift::settings::Settings;

/// Known-good messages that keep their features, for training and for scoring by another model.
const KNOWN_GOOD_FEATURES: i64 = 10_000;

/// Up to four for each known-good message of the last day.
const TALLIES: i64 = 300_000;

/// Each is bounded apart, so that no amount of mail can push a label out.
const KINDS: [&str; 5] = [
    "evidence = 'reply'",
    "evidence = 'correspondent'",
    "evidence = 'audit' AND label = ''",
    "evidence = 'audit' AND label <> ''",
    "evidence = 'report'",
];

const UNNEEDED: [&str; 3] = [
    "DELETE FROM features WHERE NOT EXISTS (SELECT 1 FROM entries WHERE entries.id = features.id)",
    "DELETE FROM excerpts WHERE NOT EXISTS \
     (SELECT 1 FROM entries WHERE entries.id = excerpts.id AND label = '')",
    "DELETE FROM counters WHERE host NOT IN (SELECT name FROM hosts)",
];

const OLD_FEATURES: &str = "DELETE FROM features WHERE id <= \
    (SELECT id FROM entries WHERE evidence IN ('reply', 'correspondent') \
     ORDER BY id DESC LIMIT 1 OFFSET $1) \
    AND NOT EXISTS \
    (SELECT 1 FROM entries WHERE entries.id = features.id AND evidence IN ('audit', 'report'))";

impl Store {
    pub async fn prune(&mut self, settings: &Settings, now: i64) -> Result<()> {
        self.begin().await?;
        for table in ["sent", "entries", "traffic", "issuers", "hosts"] {
            self.expire(table, "TRUE", settings.retention_start(now)).await?;
        }
        self.expire("entries", "label = ''", settings.window_start(now)).await?;
        self.expire("tallies", "TRUE", now - DAY).await?;
        self.trim("tallies", TALLIES).await?;
        self.trim("sent", settings.max_sent.into()).await?;
        for kind in KINDS {
            let newest_to_go =
                format!("SELECT id FROM entries WHERE {kind} ORDER BY id DESC LIMIT 1 OFFSET $1");
            let sql = format!("DELETE FROM entries WHERE {kind} AND id <= ({newest_to_go})");
            self.execute(&sql, values![KEPT as i64]).await?;
        }
        for sql in UNNEEDED {
            self.execute(sql, values![]).await?;
        }
        self.execute(OLD_FEATURES, values![KNOWN_GOOD_FEATURES]).await?;
        self.commit().await
    }

    async fn expire(&mut self, table: &str, test: &str, before: i64) -> Result<()> {
        let sql = format!("DELETE FROM {table} WHERE {test} AND at < $1");
        self.execute(&sql, values![before]).await.map(drop)
    }

    /// Past `most` rows, drops the oldest. It takes a fifth more, since finding them means a sort.
    async fn trim(&mut self, table: &str, most: i64) -> Result<()> {
        let rows: Vec<(i64,)> =
            self.select(&format!("SELECT count(*) FROM {table}"), values![]).await?;
        if let [(rows,)] = rows[..]
            && rows > most
        {
            let oldest_to_stay = format!("SELECT at FROM {table} ORDER BY at LIMIT 1 OFFSET $1");
            let sql = format!("DELETE FROM {table} WHERE at < ({oldest_to_stay})");
            self.execute(&sql, values![rows - most + most / 5]).await?;
        }
        Ok(())
    }
}
