//! Keeps each finished fit in a file of its own, so that an interrupted run goes on where it was.
//!
//! A file's name holds a hash of the mail, the settings and the release. Whatever changes one of
//! those is therefore computed anew.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::outcome::Measurement;
use super::plan::Job;

pub const FOLDER: &str = "progress";

/// The record of one job on one seed.
pub struct Entry(PathBuf);

impl Entry {
    /// `inputs` identify the mail and any pretrained weights.
    pub fn new(out: &Path, job: &Job, seed: u64, inputs: &[blake3::Hash]) -> Self {
        let (release, size) = (env!("CARGO_PKG_VERSION"), job.size);
        let key = format!(
            "{release} {} {:?} {:?} {inputs:?}",
            job.dataset.name, size.epochs, size.tokens
        );
        let hash = blake3::hash(key.as_bytes()).to_hex();
        Self(out.join(FOLDER).join(format!("{}-{seed}-{}.json", job.kind, &hash[..16])))
    }

    /// `None` if the fit is still to do, or its file is damaged.
    pub fn read(&self) -> Option<Vec<Measurement>> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    pub fn write(&self, measurements: &[Measurement]) -> Result<()> {
        let json = serde_json::to_vec(measurements)?;
        fs::write(&self.0, json).with_context(|| format!("cannot write {}", self.0.display()))
    }

    /// Where a network keeps its state while it trains.
    #[cfg(feature = "neural")]
    pub fn checkpoint(&self) -> PathBuf {
        self.0.with_extension("safetensors")
    }
}
