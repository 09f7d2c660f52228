//! Reads the corpora that a run needs into one pool of texts, and makes its datasets from them.
//!
//! As in the paper, a message is the text of its body, spam counts as phishing, and a dataset
//! holds no empty text and none twice.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::manifest::{Draw, Entry, Manifest};
use super::pool::Pool;
use crate::corpus::{Content, Item, Label};
use crate::learn;
use crate::study::sources::{File, Source};

/// The name of each dataset that joins all the others, the paper's column for it, and whether its
/// classes are cut to the same size.
const MERGED: [(&str, &str, bool); 2] =
    [("merged", "Merged", false), ("merged-balanced", "Merged (Balanced)", true)];
const STAND_IN: &str = "-stand-in";
/// Two messages of each class to train on and one to test.
pub const SMALLEST_CLASS: usize = 3;

pub struct Dataset {
    pub name: String,
    /// Its column in the paper's tables; empty if it has none.
    pub column: String,
    /// What it was made from, in words.
    pub origin: String,
    /// The corpora that it may have drawn on.
    pub corpora: Vec<String>,
    /// Its rows of the pool.
    pub rows: Vec<usize>,
    pub is_merged: bool,
    pub is_balanced: bool,
}

impl Dataset {
    /// Whether `other` is mail from elsewhere, and not partly a second sample of the same corpus.
    pub fn is_foreign_to(&self, other: &Self) -> bool {
        !self.corpora.iter().any(|corpus| other.corpora.contains(corpus))
    }
}

pub struct Data {
    pub pool: Pool,
    pub datasets: Vec<Dataset>,
    /// The external validation set with its repeats; empty if it is missing.
    pub external: Vec<usize>,
    pub files: Vec<File>,
    /// What could not be used, and why.
    pub notes: Vec<String>,
}

impl Data {
    /// Loads the datasets named in `wanted`, or with no names all that are under `directory`.
    pub fn load(manifest: &Manifest, directory: &Path, wanted: &[String]) -> Result<Self> {
        let singles = manifest.dataset.iter().map(|entry| entry.source.name.as_str());
        let known = singles.chain(MERGED.map(|(name, ..)| name)).collect_vec();
        let plain = |name: &str| name.trim().to_lowercase().trim_end_matches(STAND_IN).to_owned();
        for name in wanted {
            ensure!(
                known.iter().any(|known| plain(known) == plain(name)),
                "no dataset is named \"{name}\"; choose from {}",
                known.join(", ")
            );
        }
        let is_wanted =
            |name: &str| wanted.is_empty() || wanted.iter().any(|w| plain(w) == plain(name));
        let merged = MERGED.into_iter().filter(|(name, ..)| is_wanted(name)).collect_vec();

        let data = Self {
            pool: Pool::new(manifest.vocabulary.get()),
            datasets: Vec::new(),
            external: Vec::new(),
            files: Vec::new(),
            notes: Vec::new(),
        };
        let mut loader = Loader { manifest, directory, read: BTreeMap::new(), data };
        for entry in &manifest.dataset {
            if is_wanted(&entry.source.name) || !merged.is_empty() {
                loader.add(entry)?;
            }
        }
        if let Some(source) = &manifest.external {
            loader.data.external = loader.rows(source)?.unwrap_or_default();
            if loader.data.external.is_empty() {
                loader.data.notes.push(source.missing(directory));
            }
        }
        let mut data = loader.data;
        // Alone, a dataset would only be merged with itself.
        if data.datasets.len() > usize::from(wanted.is_empty()) {
            data.merge(&merged);
        }
        data.datasets.retain(|dataset| is_wanted(&dataset.name));
        ensure!(!data.datasets.is_empty(), "no dataset can be used:\n{}", data.notes.join("\n"));
        Ok(data)
    }

    fn merge(&mut self, kinds: &[(&str, &str, bool)]) {
        let origin = self.datasets.iter().map(|dataset| &dataset.name).join(", ");
        if !kinds.is_empty() {
            self.notes.push(format!("The merged datasets join {origin}; the paper's join nine."));
        }
        let rows = self.pool.distinct(self.datasets.iter().flat_map(|dataset| &dataset.rows));
        self.datasets.extend(kinds.iter().map(|&(name, column, is_balanced)| Dataset {
            name: name.into(),
            column: column.into(),
            origin: origin.clone(),
            corpora: Vec::new(),
            rows: rows.clone(),
            is_merged: true,
            is_balanced,
        }));
    }
}

struct Loader<'a> {
    manifest: &'a Manifest,
    directory: &'a Path,
    /// The rows of each corpus looked for so far; `None` if it is missing.
    read: BTreeMap<String, Option<Vec<usize>>>,
    data: Data,
}

impl Loader<'_> {
    fn rows(&mut self, source: &Source) -> Result<Option<Vec<usize>>> {
        if !self.read.contains_key(&source.name) {
            let rows = source.read(self.directory)?.map(|input| {
                self.data.files.extend(input.files);
                self.data.notes.extend(input.notes);
                let unlabelled = input.items.iter().filter(|item| item.label.is_none()).count();
                if unlabelled > 0 {
                    let note =
                        format!("{}: left out {unlabelled} messages with no label; a directory named ham or spam gives its files one", source.name);
                    self.data.notes.push(note);
                }
                self.data
                    .pool
                    .extend(input.items.into_par_iter().filter_map(labelled_text).collect())
            });
            self.read.insert(source.name.clone(), rows);
        }
        Ok(self.read[&source.name].clone())
    }

    fn add(&mut self, entry: &Entry) -> Result<()> {
        let (mut name, mut origin) = (entry.source.name.clone(), String::from("its own corpus"));
        let mut corpora = vec![name.clone()];
        let mut rows = self.rows(&entry.source)?;
        if rows.is_none() {
            self.data.notes.push(entry.source.missing(self.directory));
            if let Some(stand_in) = &entry.stand_in
                && let Some((phish, phish_from)) = self.draw(&stand_in.phish, true)?
                && let Some((ham, ham_from)) = self.draw(&stand_in.ham, false)?
            {
                name += STAND_IN;
                corpora = [&stand_in.phish.from[..], &stand_in.ham.from].concat();
                origin = format!("phishing from {phish_from}; ham from {ham_from}");
                rows = Some([phish, ham].concat());
            }
        }
        let Some(rows) = rows.map(|rows| self.data.pool.distinct(&rows)) else { return Ok(()) };
        let [ham, phish] = self.data.pool.by_class(&rows).map(|class| class.len());
        if ham.min(phish) < SMALLEST_CLASS {
            let published = &entry.source.published;
            let hint = if published.is_empty() { "" } else { "; all of it is published at " };
            self.data.notes.push(format!(
                "{name} is left out: it has {ham} ham and {phish} phishing, and needs at least \
                 {SMALLEST_CLASS} of each{hint}{published}"
            ));
        } else {
            let (column, is_merged, is_balanced) = (entry.paper.clone(), false, false);
            self.data.datasets.push(Dataset {
                name,
                column,
                origin,
                corpora,
                rows,
                is_merged,
                is_balanced,
            });
        }
        Ok(())
    }

    /// One class of a stand-in, the same for every seed, and the corpora that it came from.
    fn draw(&mut self, draw: &Draw, is_phish: bool) -> Result<Option<(Vec<usize>, String)>> {
        let manifest = self.manifest;
        let mut parts = Vec::new();
        for name in &draw.from {
            let source =
                manifest.sources().find(|source| &source.name == name).ok_or_else(|| {
                    anyhow::anyhow!(
                        "a stand-in draws on \"{name}\", which the manifest does not list"
                    )
                })?;
            if let Some(rows) = self.rows(source)? {
                let mut rows = self.data.pool.distinct(&rows);
                rows.retain(|&row| self.data.pool.is_phish(row) == is_phish);
                rows.shuffle(&mut learn::rng(0, draw.count as u64));
                parts.push((name, rows));
            } else if !self.data.notes.contains(&source.missing(self.directory)) {
                self.data.notes.push(source.missing(self.directory));
            }
        }
        let in_turn = parts
            .iter()
            .map(|(_, rows)| rows.iter().copied().enumerate())
            .kmerge_by(|a, b| a.0 < b.0);
        let rows = in_turn.map(|(_, row)| row).take(draw.count).sorted().collect_vec();
        Ok((!rows.is_empty()).then(|| (rows, parts.iter().map(|(name, _)| name).join(", "))))
    }
}

/// The text of a labelled message's body, and whether it is phishing.
fn labelled_text(item: Item) -> Option<(String, bool)> {
    let is_phish = item.label? != Label::Ham;
    let text = match item.content {
        Content::Text { body, .. } => body,
        Content::Raw(_) => item.message().text,
    };
    (!text.trim().is_empty()).then_some((text, is_phish))
}
