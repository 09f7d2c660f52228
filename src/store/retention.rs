//! What leaves the store: everything by age, and each large table by count as well.
//!
//! Age is counted in the hours during which a daemon ran, so no jump of the clock ages anything. Time
//! before the store's first such hour counts in full.

use anyhow::Result;

use super::connection::{Store, values};
use crate::clock::{DAY, HOUR};
use crate::pipeline::RecordId;
use crate::settings::Settings;

/// The most entries of one kind that the store keeps.
pub const KEPT: usize = 10_000;

/// Known-good messages that keep their features, for training and for scoring by another model.
const KNOWN_GOOD_FEATURES: i64 = 10_000;

/// Up to four for each known-good message of the last day.
const TALLIES: i64 = 300_000;

/// Who reported what, of which a local account can make any number.
const REPORTS: i64 = 100_000;

/// Each is bounded apart, so that no amount of mail can push a label out.
const KINDS: [&str; 6] = [
    "evidence = 'reply'",
    "evidence = 'correspondent'",
    "evidence = 'audit' AND label = ''",
    "evidence = 'audit' AND label <> ''",
    "evidence = 'report'",
    "evidence = 'regular'",
];

const UNNEEDED: [&str; 4] = [
    "DELETE FROM rescores WHERE fingerprint NOT IN (SELECT fingerprint FROM hosts) \
     OR NOT EXISTS (SELECT 1 FROM entries WHERE entries.id = rescores.id)",
    "DELETE FROM features WHERE NOT EXISTS (SELECT 1 FROM entries WHERE entries.id = features.id)",
    "DELETE FROM excerpts WHERE NOT EXISTS \
     (SELECT 1 FROM entries WHERE entries.id = excerpts.id AND label = '')",
    "DELETE FROM counters WHERE host NOT IN (SELECT name FROM hosts)",
];

const OLD_RECORDS: &str =
    "DELETE FROM records WHERE id <= (SELECT id FROM records ORDER BY id DESC LIMIT 1 OFFSET $1)";

const OLD_FEATURES: &str = "DELETE FROM features WHERE id <= \
    (SELECT id FROM entries WHERE evidence IN ('reply', 'correspondent', 'regular') \
     ORDER BY id DESC LIMIT 1 OFFSET $1) \
    AND NOT EXISTS \
    (SELECT 1 FROM entries WHERE entries.id = features.id \
     AND (evidence IN ('audit', 'report') OR label = ''))";

impl Store {
    /// Counts the hour of `now` as one in which a daemon ran, and gives the one that was counted last.
    pub async fn note_hour(&mut self, now: i64) -> Result<Option<i64>> {
        let last =
            self.number("SELECT hour FROM hours ORDER BY serial DESC LIMIT 1", values![]).await?;
        let add = "INSERT INTO hours SELECT $1, coalesce(max(serial), 0) + 1 FROM hours WHERE TRUE \
            ON CONFLICT (hour) DO UPDATE SET serial = excluded.serial";
        self.execute(add, values![now - now % HOUR]).await.map(|_| last)
    }

    /// The time before which all is at least `days` old, both by the clock and in running hours.
    pub async fn cutoff(&mut self, days: u32, now: i64) -> Result<i64> {
        let hours = i64::from(days) * DAY / HOUR + 1;
        let latest = "SELECT coalesce(min(hour), 0), count(*) FROM \
            (SELECT hour FROM hours ORDER BY serial DESC LIMIT $1) AS latest";
        let (first, count): (i64, i64) = self.select(latest, values![hours]).await?[0];
        Ok((first - (hours - count) * HOUR).min(now - i64::from(days) * DAY))
    }

    /// Gives the time before which no evidence is left. Each statement stands alone, and holds no writer up for long.
    pub async fn prune(&mut self, all: &Settings, now: i64) -> Result<i64> {
        let settings = &all.monitor;
        let retained = self.cutoff(settings.retention_days, now).await?;
        let (window, day) =
            (self.cutoff(settings.window_days, now).await?, self.cutoff(1, now).await?);
        for table in ["sent", "entries", "traffic", "issuers", "hosts", "volumes", "actions"] {
            self.expire(table, "TRUE", retained).await?;
        }
        self.execute("DELETE FROM hours WHERE hour < $1", values![retained]).await?;
        // Regular senders' flagged mail stays as long as their clean mail, or the rate would seem to fall.
        self.expire("entries", "label = '' AND evidence <> 'regular'", window).await?;
        self.execute(
            "DELETE FROM excerpts WHERE id < $1",
            values![RecordId::first_at(window).bytes()],
        )
        .await?;
        self.execute("DELETE FROM sign_ins WHERE until < $1", values![day]).await?;
        self.expire("tallies", "TRUE", day).await?;
        self.execute(
            "DELETE FROM records WHERE id < $1",
            values![RecordId::first_at(window).bytes()],
        )
        .await?;
        self.execute(OLD_RECORDS, values![i64::from(settings.max_records)]).await?;
        self.prune_history(all, now).await?;
        self.expire("reports", "TRUE", window).await?;
        self.trim("reports", REPORTS).await?;
        self.expire_rules(now.min(day + DAY)).await?;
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
        Ok(retained)
    }

    /// The history of a message goes with its record at the latest.
    async fn prune_history(&mut self, settings: &Settings, now: i64) -> Result<()> {
        let oldest = "SELECT number FROM records ORDER BY id LIMIT 1";
        let Some(oldest) =
            self.number(oldest, values![]).await?.filter(|_| settings.keeps_history())
        else {
            return self.drop_history(i64::MAX).await;
        };
        let aged = RecordId::first_at(self.cutoff(settings.history.days, now).await?).number();
        let too_much = self.history_beyond(i64::from(settings.history.max_mib) << 20).await?;
        self.drop_history(aged.max(RecordId::start_of_second(oldest)).max(too_much)).await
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
