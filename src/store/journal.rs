//! A second copy of every label, in a plain file beside the SQLite store.
//!
//! Mail makes new evidence by itself, but a person's labels cannot be had again, so a store that
//! replaces a corrupt or deleted one is filled from here, and so is one from an older backup. The
//! store's write lock guards the file.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};

use anyhow::{Context, Result};
use data_encoding::BASE64;
use serde::{Deserialize, Serialize};

use super::connection::{Store, values};
use super::location::open_private;
use super::rows::{Entry, Evidence};
use crate::clock::HOUR;
use crate::replace::Draft;

/// The entries of one message as a label left them.
#[derive(Deserialize, Serialize)]
struct Line {
    entries: Vec<Entry>,
    features: Option<String>,
}

/// The line break comes first, so that a line torn by a crash spoils no other.
fn line(entries: Vec<Entry>, features: Option<&[u8]>) -> Result<String> {
    let line = Line { entries, features: features.map(|bytes| BASE64.encode(bytes)) };
    Ok(format!("\n{}", serde_json::to_string(&line)?))
}

impl Store {
    /// Regular senders' flagged mail is left out: without their clean mail it would read as an alarm.
    pub fn journal_label(&self, mut entries: Vec<Entry>, features: Option<&[u8]>) -> Result<()> {
        entries.retain(|entry| entry.evidence != Evidence::Regular);
        let (Some(path), line) = (self.location.journal(), line(entries, features)?) else {
            return Ok(());
        };
        let append =
            |mut file: File| file.write_all(line.as_bytes()).and_then(|()| file.sync_data());
        open_private(&path)
            .and_then(append)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Fills a new store. The labels' hours count as running hours, so none expires by a wrong clock.
    pub(super) async fn refill(&mut self) -> Result<()> {
        for hour in self.restore_labels().await? {
            self.note_hour(hour).await?;
        }
        self.restore_rules().await
    }

    /// Takes the labels that the store lacks, as one that was restored from a backup does.
    pub async fn catch_up_with_journal(&mut self) -> Result<()> {
        self.begin().await?;
        self.restore_labels().await?;
        self.commit().await
    }

    /// Replays the lines that change a label, and gives the hours of their messages.
    async fn restore_labels(&mut self) -> Result<BTreeSet<i64>> {
        let mut hours = BTreeSet::new();
        let Some(path) = self.location.journal().filter(|path| path.exists()) else {
            return Ok(hours);
        };
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let keyed = |entry: &Entry| ((entry.id, entry.evidence), (entry.label, entry.is_vouched));
        let mut labels: HashMap<_, _> =
            self.entries("TRUE", values![]).await?.iter().map(keyed).collect();
        for line in BufReader::new(file).split(b'\n') {
            let Ok(Line { mut entries, features }) = serde_json::from_slice(&line?) else {
                continue;
            };
            entries.retain(|entry| {
                let (key, label) = keyed(entry);
                labels.insert(key, label) != Some(label)
            });
            let Some(&Entry { id, .. }) = entries.first() else { continue };
            let features = features.and_then(|text| BASE64.decode(text.as_bytes()).ok());
            self.put_entries(&entries).await?;
            self.put_features(features.map(|bytes| (id, bytes))).await?;
            hours.insert(id.at() - id.at() % HOUR);
        }
        Ok(hours)
    }

    /// Leaves only the labels that the store still has, so that they expire together.
    pub async fn rewrite_journal(&mut self) -> Result<()> {
        let Some(path) = self.location.journal() else { return Ok(()) };
        self.begin().await?;
        let mut draft = Draft::new(&path, 0o600)?;
        let mut fresh = BufWriter::new(draft.file());
        let by_hand = "evidence IN ('audit', 'report') AND label <> ''";
        self.for_each_with_features(by_hand, |entry, features| {
            Ok(fresh.write_all(line(vec![entry], features)?.as_bytes())?)
        })
        .await?;
        fresh.flush()?;
        drop(fresh);
        draft.commit()?;
        self.commit().await
    }
}
