//! The copy of the site's memory, through which it outlasts a daemon and reaches other hosts.

use anyhow::{Context, Result};
use itertools::Itertools;
use sqlx::Row as _;

use super::connection::{Store, Table, values};
use super::read::Revisions;
use crate::senders::{Book, HashKey, Memory, Pool, Row, Sighting};
use crate::settings::MemorySettings;

const MEMORY: Table =
    Table("memory", &["hash"], &["first", "middle", "last", "pool", "domain", "revision"]);
/// Two hosts' rows merge as their sightings do.
const MERGED: [(&str, &str); 6] = [
    ("first", "CASE WHEN excluded.first < memory.first THEN excluded.first ELSE memory.first END"),
    ("middle", "CASE WHEN excluded.middle > 0 THEN excluded.middle ELSE memory.middle END"),
    ("last", "CASE WHEN excluded.last > memory.last THEN excluded.last ELSE memory.last END"),
    ("pool", "CASE WHEN excluded.pool > memory.pool THEN excluded.pool ELSE memory.pool END"),
    ("domain", "excluded.domain"),
    ("revision", "excluded.revision"),
];
/// Rows in one transaction, and in one turn at the lock that the mail path shares.
const ROWS_AT_ONCE: usize = 5000;

impl Store {
    /// All that is remembered, and the revisions up to which that holds.
    pub async fn book(&mut self, settings: &MemorySettings) -> Result<(Book, Revisions)> {
        let mut book = Book::new(HashKey(self.key), settings.max_facts);
        let revisions = self.revisions().await?;
        self.for_each_fact("TRUE", values![], |row| book.absorb(&row)).await?;
        Ok((book, revisions))
    }

    /// Adds what any host or command has written since `known`.
    pub async fn update_memory(&mut self, memory: &Memory, known: &mut Revisions) -> Result<()> {
        let (latest, mut rows) = (self.revisions().await?, Vec::new());
        let absorb = |rows: &mut Vec<Row>| {
            memory.change(|book| rows.drain(..).for_each(|row| book.absorb(&row)));
        };
        for (from, to) in latest.since(known) {
            let take = |row| {
                rows.push(row);
                if rows.len() == ROWS_AT_ONCE {
                    absorb(&mut rows);
                }
            };
            self.for_each_fact("revision > $1 AND revision <= $2", values![from, to], take).await?;
        }
        absorb(&mut rows);
        *known = latest;
        Ok(())
    }

    async fn for_each_fact(
        &mut self,
        test: &str,
        values: Vec<sea_query::Value>,
        mut take: impl FnMut(Row),
    ) -> Result<()> {
        let sql =
            format!("SELECT hash, first, middle, last, pool, domain FROM memory WHERE {test}");
        self.for_each_row(&sql, values, |row| {
            let number = |column| anyhow::Ok(u16::try_from(row.try_get::<i64, _>(column)?)?);
            let pool = Pool::from_repr(number(4)?.try_into()?).context("an unknown pool")?;
            let sighting =
                Sighting { first: number(1)?, middle: number(2)?, last: number(3)?, pool };
            take(Row { hash: row.try_get(0)?, sighting, domain: row.try_get(5)? });
            Ok(())
        })
        .await
    }

    /// Writes some of what `memory` has learnt, and says whether there may be more.
    pub async fn save_memory(&mut self, memory: &Memory) -> Result<bool> {
        let mut rows = memory.read(|book| book.unsaved(ROWS_AT_ONCE));
        if rows.is_empty() {
            return Ok(false);
        }
        rows.sort_unstable_by_key(|row| row.hash);
        self.begin().await?;
        let revision = self.revision;
        let written = rows.iter().map(|Row { hash, sighting, domain }| {
            let Sighting { first, middle, last, pool } = *sighting;
            let [first, middle, last, pool] = [first, middle, last, pool as u16].map(i64::from);
            values![*hash, first, middle, last, pool, domain, revision]
        });
        self.insert(MEMORY, written, &MERGED).await?;
        self.commit().await?;
        memory.change(|book| book.mark_saved(&rows));
        Ok(rows.len() == ROWS_AT_ONCE)
    }

    pub async fn expire_memory(&mut self, before_day: i64) -> Result<()> {
        self.execute("DELETE FROM memory WHERE last < $1", values![before_day]).await.map(drop)
    }

    /// Takes these facts from both copies.
    pub async fn forget(&mut self, memory: &Memory, hashes: Vec<i64>) -> Result<()> {
        for chunk in hashes.into_iter().sorted_unstable().collect_vec().chunks(ROWS_AT_ONCE / 5) {
            self.delete(MEMORY.0, "hash", chunk).await?;
            memory.change(|book| book.forget(chunk));
        }
        Ok(())
    }
}
