//! A second copy of every label, in a plain file beside the SQLite store.
//!
//! Mail makes new evidence by itself, but a person's labels cannot be had again, so a store that
//! replaces a corrupt or deleted one is filled from here. The store's write lock guards the file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use data_encoding::BASE64;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{Store, open_private};
use crate::drift::evidence::Entry;

/// The entries of one message as a label left them.
#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    entries: Vec<Entry>,
    features: Option<String>,
}

impl Record {
    pub fn new(entries: Vec<Entry>, features: Option<&[u8]>) -> Self {
        Self { entries, features: features.map(|bytes| BASE64.encode(bytes)) }
    }

    /// The line break comes first, so that a line torn by a crash spoils no other.
    fn line(&self) -> Result<String> {
        Ok(format!("\n{}", serde_json::to_string(self)?))
    }
}

#[derive(Clone)]
pub(super) struct Journal(PathBuf);

impl Journal {
    pub fn beside(store: &Path) -> Self {
        Self(store.with_file_name("labels.v1.jsonl"))
    }

    pub fn create(&self) -> io::Result<File> {
        open_private(&self.0)
    }

    pub fn append(&self, record: &Record) -> Result<()> {
        let line = record.line()?;
        let append =
            |mut file: File| file.write_all(line.as_bytes()).and_then(|()| file.sync_data());
        self.create().and_then(append).with_context(|| format!("cannot write {}", self.0.display()))
    }
}

impl Store {
    pub(super) async fn restore_labels(&mut self, revision: i64) -> Result<()> {
        let Some(Journal(path)) = self.journal.clone().filter(|journal| journal.0.exists()) else {
            return Ok(());
        };
        for line in BufReader::new(File::open(path)?).split(b'\n') {
            let Ok(Record { entries, features }) = serde_json::from_slice(&line?) else { continue };
            let features = features.and_then(|text| BASE64.decode(text.as_bytes()).ok());
            self.put_entries(&entries, revision).await?;
            self.put_features(entries.first().map(|entry| entry.id).zip(features)).await?;
        }
        Ok(())
    }

    /// Leaves only the labels that the store still has, so that they expire together.
    pub async fn rewrite_journal(&mut self) -> Result<()> {
        let Some(Journal(path)) = self.journal.clone() else { return Ok(()) };
        self.begin().await?;
        let mut fresh = BufWriter::new(NamedTempFile::new_in(path.with_file_name("."))?);
        let by_hand = "evidence IN ('audit', 'report') AND label <> ''";
        self.for_each_with_features(by_hand, |entry, features| {
            Ok(fresh.write_all(Record::new(vec![entry], features).line()?.as_bytes())?)
        })
        .await?;
        let fresh = fresh.into_inner().map_err(io::IntoInnerError::into_error)?;
        fresh.as_file().sync_data()?;
        fresh.persist(path)?;
        self.commit().await
    }
}
