//! Which corpora the comparison reads. `conf/models.toml` explains the keys.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Deserialize;

use super::paper::PAPER;
use crate::study::sources::Source;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub vocabulary: std::num::NonZeroUsize,
    pub(super) external: Option<Source>,
    pub(super) dataset: Vec<Entry>,
    #[serde(default)]
    pub(super) source: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    #[serde(flatten)]
    pub source: Source,
    #[serde(default)]
    pub paper: String,
    pub stand_in: Option<StandIn>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StandIn {
    pub ham: Draw,
    pub phish: Draw,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Draw {
    pub count: usize,
    pub from: Vec<String>,
}

impl Manifest {
    /// Checks the manifest, and spells the paper's columns as the paper does.
    pub fn checked(mut self) -> Result<Self> {
        let names = self.sources().chain(&self.external).map(|source| source.name.to_lowercase());
        if let Some(name) = names.duplicates().next() {
            bail!("the manifest lists {name} twice");
        }
        for Entry { paper, .. } in self.dataset.iter_mut().filter(|entry| !entry.paper.is_empty()) {
            let column =
                PAPER.columns.iter().find(|column| column.eq_ignore_ascii_case(paper.trim()));
            *paper = column.cloned().with_context(|| {
                format!(
                    "the paper has no column {paper:?}; choose from {}",
                    PAPER.columns.join(", ")
                )
            })?;
        }
        Ok(self)
    }

    /// The corpora that a stand-in may draw on.
    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.dataset.iter().map(|entry| &entry.source).chain(&self.source)
    }
}
