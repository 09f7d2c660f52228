//! Finds a corpus under the data directory, reads it, and records exactly which bytes were read.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use data_encoding::HEXLOWER;
use itertools::Itertools;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::corpus::{self, Item, Options};

/// How deep under the data directory an unpacked download may lie.
const DEPTH: usize = 3;

/// A folder with more files of mail than this gets one checksum for them all.
const LISTED_FILES: usize = 8;

#[derive(Clone, Debug, Deserialize)]
pub struct Source {
    /// The corpus's name, and that of the folder to read if none of `files` is there.
    pub name: String,
    /// The names under which it is published. All that are there are read.
    #[serde(default)]
    pub files: Vec<String>,
    /// Where to get it.
    #[serde(default)]
    pub published: String,
}

pub struct Input {
    pub files: Vec<File>,
    /// Whether it was found under a published name.
    pub published: bool,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct File {
    /// From the data directory.
    pub path: String,
    /// For a folder of many files, of their contents in order of name.
    pub sha256: String,
    pub rows: usize,
}

impl Source {
    /// `None` if the corpus is not under `data`. Names match in any case, with or without `.gz`.
    pub fn read(&self, data: &Path) -> Result<Option<Input>> {
        ensure!(data.is_dir(), "{} is not a directory of corpora", data.display());
        let published: Vec<PathBuf> = self.files.iter().filter_map(|n| find(data, n)).collect();
        let mut input = Input { files: vec![], published: !published.is_empty(), items: vec![] };
        let paths =
            if input.published { published } else { Vec::from_iter(find(data, &self.name)) };
        for path in &paths {
            let files: Vec<PathBuf> = corpus::files(path, &Options::default()).try_collect()?;
            let first = input.items.len();
            input
                .items
                .extend(corpus::read(path, &Options::default()).try_collect::<_, Vec<_>, _>()?);
            input.files.extend(describe(data, path, &files, &mut input.items[first..])?);
        }
        Ok((!paths.is_empty()).then_some(input))
    }

    /// Says what was looked for and where to get it.
    pub fn missing(&self, data: &Path) -> String {
        let folder = format!("a folder named {}", self.name);
        let wanted = self.files.iter().chain([&folder]).join(", or ");
        let origin = match self.published.as_str() {
            "" => String::new(),
            place => format!("; it is published at {place}"),
        };
        format!("{} is missing: looked in {} for {wanted}{origin}", self.name, data.display())
    }
}

/// The shallowest match, and among those the first by name.
fn find(data: &Path, name: &str) -> Option<PathBuf> {
    let name = name.to_lowercase();
    let entries = WalkDir::new(data).follow_links(true).min_depth(1).max_depth(DEPTH);
    (entries.into_iter().filter_map(Result::ok))
        .filter(|entry| {
            let found = entry.file_name().to_string_lossy().to_lowercase();
            found == name || found.strip_suffix(".gz") == Some(&name)
        })
        .map(|entry| (entry.depth(), entry.into_path()))
        .min()
        .map(|(_, path)| path)
}

/// Checksums the `files` at `path` that gave `items`, and names each item from `data` on, so that
/// no report shows where a researcher keeps them.
fn describe(data: &Path, path: &Path, files: &[PathBuf], items: &mut [Item]) -> Result<Vec<File>> {
    let short = |path: &Path| path.strip_prefix(data).unwrap_or(path).display().to_string();
    for item in items.iter_mut() {
        item.source = short(Path::new(&item.source));
    }
    let file = |path: &Path, parts: &[PathBuf], rows| {
        Ok(File { path: short(path), sha256: sha256(parts)?, rows })
    };
    if files.len() == 1 || files.len() > LISTED_FILES {
        return Ok(vec![file(
            files.iter().exactly_one().map_or(path, |only| only),
            files,
            items.len(),
        )?]);
    }
    let rows = |path: &Path| {
        let name = short(path);
        let number = |item: &Item| item.source.strip_prefix(&name).map(|rest| rest.chars().next());
        items.iter().filter(|item| matches!(number(item), Some(None | Some('#')))).count()
    };
    let with_mail = files.iter().filter(|path| rows(path) > 0);
    with_mail.map(|path| file(path, std::slice::from_ref(path), rows(path))).collect()
}

fn sha256(files: &[PathBuf]) -> Result<String> {
    let mut digest = Sha256::new();
    for file in files {
        digest.update(fs::read(file).with_context(|| format!("cannot read {}", file.display()))?);
    }
    Ok(HEXLOWER.encode(&digest.finalize()))
}
