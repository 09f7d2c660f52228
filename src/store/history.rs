//! Writes records with their history, and takes history away again.

use anyhow::Result;
use itertools::Itertools;

use super::connection::{Store, Table, values};
use super::records::{RECORDS, StoredRecord};
use super::terms::Terms;
use crate::policy::Imprint;

const HISTORY: Table = Table("history", &["number"], &["id", "imprint", "summary"]);
/// Rows that one statement deletes, so that no other writer waits for long.
const ROWS_AT_ONCE: i64 = 20_000;

impl Store {
    pub async fn put_records(&mut self, records: &[StoredRecord]) -> Result<()> {
        self.insert(RECORDS, records.iter().map(StoredRecord::row), &[]).await?;
        self.put_history(records).await
    }

    async fn put_history(&mut self, records: &[StoredRecord]) -> Result<()> {
        let kept = records.iter().filter_map(|record| Some((record, record.summary.as_ref()?)));
        // SQLite's index starts a new segment whenever a number is not higher than the last.
        let kept = kept.sorted_by_key(|(record, _)| record.id.number()).collect_vec();
        let rows = kept.iter().map(|(StoredRecord { id, imprint, .. }, summary)| {
            let imprint = imprint.as_ref().map(Imprint::to_bytes).unwrap_or_default();
            values![
                id.number(),
                id.bytes(),
                imprint,
                serde_json::to_string(summary).unwrap_or_default()
            ]
        });
        self.insert(HISTORY, rows, &[]).await?;
        let mut terms = Terms::new(&self.key);
        let rows = kept.iter().map(|(record, summary)| {
            terms.add_summary(summary);
            [&record.verdict, &record.direction].into_iter().for_each(|word| terms.add_fate(word));
            record.imprint.iter().for_each(|imprint| terms.add_bands(&imprint.sketch));
            values![record.id.number(), terms.take(" ")]
        });
        let table = match self.is_sqlite() {
            true => Table("terms", &[], &["rowid", "words"]),
            false => Table("terms", &["rowid"], &["words"]),
        };
        self.insert(table, rows, &[]).await
    }

    /// Gives these records the summaries that they now have, or none.
    pub async fn replace_history(&mut self, records: &[StoredRecord]) -> Result<()> {
        let numbers = records.iter().map(|record| record.id.number()).collect_vec();
        self.begin().await?;
        self.delete("terms", "rowid", &numbers).await?;
        self.delete("history", "number", &numbers).await?;
        self.put_history(records).await?;
        self.commit().await
    }

    /// The number below which the history must go, for the rest to take at most `bytes`. A summary
    /// takes about as much again in the index.
    pub(super) async fn history_beyond(&mut self, bytes: i64) -> Result<i64> {
        let (mut left, mut below) = (bytes, i64::MAX);
        let sizes = "SELECT number, CAST(2 * octet_length(summary) + octet_length(imprint) AS BIGINT) AS bytes \
            FROM history WHERE number < $1 ORDER BY number DESC LIMIT 1000";
        let sql = format!(
            "SELECT coalesce(min(number), 0), CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM ({sizes}) AS sizes"
        );
        loop {
            let (lowest, taken): (i64, i64) = self.select(&sql, values![below]).await?[0];
            if taken > left {
                let rows: Vec<(i64, i64)> = self.select(sizes, values![below]).await?;
                let mut fitting = rows.into_iter().take_while(|(_, bytes)| {
                    left -= bytes;
                    left >= 0
                });
                return Ok(fitting.by_ref().last().map_or(below, |(number, _)| number));
            }
            if taken == 0 {
                return Ok(0);
            }
            (left, below) = (left - taken, lowest);
        }
    }

    /// Deletes the history of the messages with a lower number, and what was done with them.
    pub(super) async fn drop_history(&mut self, below: i64) -> Result<()> {
        let next = "SELECT max(number) FROM \
            (SELECT number FROM history WHERE number < $1 ORDER BY number LIMIT $2) AS oldest HAVING count(*) > 0";
        let mut has_dropped = false;
        while let Some(last) = self.number(next, values![below, ROWS_AT_ONCE]).await? {
            self.begin().await?;
            self.execute("DELETE FROM terms WHERE rowid <= $1", values![last]).await?;
            self.execute("DELETE FROM history WHERE number <= $1", values![last]).await?;
            self.commit().await?;
            has_dropped = true;
        }
        // A retraction names a mailbox. The other deeds stay as long as their records.
        let deeds = "DELETE FROM deeds WHERE NOT EXISTS (SELECT 1 FROM records \
            WHERE records.id = deeds.id AND (mailbox = '' OR number >= $1))";
        self.execute(deeds, values![below]).await?;
        if has_dropped && below == i64::MAX {
            self.scrub().await?;
        }
        Ok(())
    }

    /// Has SQLite overwrite what was deleted, which its index and its log would keep for a while.
    pub async fn scrub(&mut self) -> Result<()> {
        if !self.is_sqlite() {
            return Ok(());
        }
        // A negative count of pages starts a merge of the whole index, and a positive one goes on with it.
        let (merge, changes) =
            ("INSERT INTO terms (terms, rank) VALUES ('merge', $1)", "SELECT total_changes()");
        for pages in [-2000_i64].into_iter().chain(std::iter::repeat(2000)) {
            let before = self.number(changes, values![]).await?;
            self.execute(merge, values![pages]).await?;
            if self.number(changes, values![]).await? < before.map(|before| before + 2) {
                break;
            }
            // Another writer looks for the lock ten times a second.
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)", values![]).await.map(drop)
    }
}
