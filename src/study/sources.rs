//! Finds a corpus under the data directory, reads it, and records exactly which bytes were read.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use data_encoding::HEXLOWER;
use itertools::Itertools;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::corpus::{self, BadRow, Item, Options, batches};

/// How deep under the data directory an unpacked download may lie.
const DEPTH: usize = 3;

/// Published tables have a few broken rows. More than one in this many means a misread file.
const ROWS_PER_BAD_ROW: usize = 100;

/// A folder with more files of mail than this gets one checksum for them all.
const LISTED_FILES: usize = 8;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// The corpus's name, and that of the folder to read if none of `files` is there.
    pub name: String,
    /// The names under which it is published. All that are there are read.
    #[serde(default)]
    pub files: Vec<String>,
    /// The same mail in another form, which is read only if none of `files` is there.
    pub otherwise: Option<String>,
    /// Where to get it.
    #[serde(default)]
    pub published: String,
}

pub struct Input<T = Item> {
    pub files: Vec<File>,
    /// Whether it was found under a published name.
    pub published: bool,
    /// Those published names that are not there.
    pub absent: Vec<String>,
    /// A message for each file of which malformed rows were left out.
    pub notes: Vec<String>,
    pub items: Vec<T>,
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
        self.read_with(data, Some)
    }

    /// Like [`Self::read`], but holds only what `keep` makes of each message, on every core.
    pub fn read_with<T: Send>(
        &self,
        data: &Path,
        keep: impl Fn(Item) -> Option<T> + Sync,
    ) -> Result<Option<Input<T>>> {
        ensure!(data.is_dir(), "{} is not a directory of corpora", data.display());
        let (published, absent): (Vec<PathBuf>, Vec<String>) =
            self.files.iter().map(|name| find(data, name).ok_or(name.clone())).partition_result();
        let (files, notes, items) = (Vec::new(), Vec::new(), Vec::new());
        let mut input = Input { files, published: !published.is_empty(), absent, notes, items };
        let other = || self.otherwise.iter().chain([&self.name]).find_map(|name| find(data, name));
        let paths = if input.published { published } else { Vec::from_iter(other()) };
        for path in &paths {
            let files: Vec<PathBuf> = corpus::files(path, &Options::default()).try_collect()?;
            let (mut rows, mut bad, mut first_bad) = (HashMap::new(), 0, None);
            let map = |mut item: Item| {
                item.source = within(data, Path::new(&item.source));
                (item.file().to_owned(), keep(item))
            };
            batches::for_each(corpus::read(path, &Options::default()), map, |mapped| {
                let (file, kept) = match mapped {
                    Err(error) if error.is::<BadRow>() => {
                        bad += 1;
                        first_bad.get_or_insert(error);
                        return Ok(());
                    }
                    mapped => mapped?,
                };
                *rows.entry(file).or_default() += 1;
                input.items.extend(kept);
                Ok(())
            })?;
            if let Some(first) = first_bad {
                let all = bad + rows.values().sum::<usize>();
                let count = format!("{bad} of the {all} rows of {} are malformed", self.name);
                ensure!(bad * ROWS_PER_BAD_ROW <= all, "{count}; the first: {first:#}");
                input.notes.push(format!("{count} and left out; the first: {first:#}"));
            }
            input.files.extend(describe(data, path, &files, &rows)?);
        }
        Ok((!paths.is_empty()).then_some(input))
    }

    /// Says what was looked for and where to get it.
    pub fn missing(&self, data: &Path) -> String {
        let folder = format!("a folder named {}", self.name);
        let wanted = self.files.iter().chain(&self.otherwise).chain([&folder]).join(", or ");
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
            let found = entry.path().to_string_lossy().to_lowercase();
            [&found, found.trim_end_matches(".gz")]
                .iter()
                .any(|path| Path::new(path).ends_with(&name))
        })
        .map(|entry| (entry.depth(), entry.into_path()))
        .min()
        .map(|(_, path)| path)
}

fn within(data: &Path, path: &Path) -> String {
    path.strip_prefix(data).unwrap_or(path).display().to_string()
}

/// Checksums those of the `files` at `path` that gave `rows`.
fn describe(
    data: &Path,
    path: &Path,
    files: &[PathBuf],
    rows: &HashMap<String, usize>,
) -> Result<Vec<File>> {
    let describe = |path: &Path, parts: &[PathBuf], rows| {
        Ok(File { path: within(data, path), sha256: sha256(parts)?, rows })
    };
    match files {
        // TREC's index names other files, whose messages count as its rows.
        [file] => Ok(vec![describe(file, files, rows.values().sum())?]),
        _ if rows.len() > LISTED_FILES => Ok(vec![describe(path, files, rows.values().sum())?]),
        _ => (files.iter())
            .filter_map(|file| Some((file, *rows.get(&within(data, file))?)))
            .map(|(file, rows)| describe(file, std::slice::from_ref(file), rows))
            .collect(),
    }
}

fn sha256(files: &[PathBuf]) -> Result<String> {
    let mut digest = Sha256::new();
    for file in files {
        let mut add = || -> io::Result<()> {
            let mut reader = BufReader::new(fs::File::open(file)?);
            while !reader.fill_buf()?.is_empty() {
                digest.update(reader.buffer());
                reader.consume(reader.buffer().len());
            }
            Ok(())
        };
        add().with_context(|| format!("cannot read {}", file.display()))?;
    }
    Ok(HEXLOWER.encode(&digest.finalize()))
}
