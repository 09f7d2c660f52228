//! Mail from disk or standard input, labelled or not, one message at a time.
//!
//! [`read`] takes a message, an mbox, a CSV table, TREC's index, postcat's output, a Maildir or a
//! folder of any of these, each plain or compressed. Messages come in a fixed order, and memory holds
//! only one and the starts of the next few files. An error names its file, and reading goes on with
//! the next file, or the next row after a [`BadRow`]. `docs/inputs.md` lists the layouts.

pub mod batches;
pub mod campaigns;
pub mod duplicates;
mod file;
mod folder;
mod format;
mod item;
mod label;
mod marks;
mod mbox;
mod names;
mod options;
mod postcat;
mod quotes;
mod stream;
mod table;
mod trec;

use std::iter;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

pub use item::{Content, Item};
pub use label::Label;
pub use names::Shelf;
pub use options::Options;
pub use stream::Stream;
pub use table::BadRow;

/// The starts of this many files are read together, since one thread would mostly wait for the disk.
const FILES_AT_ONCE: usize = 16;

/// Every message at `path`; `-` is standard input.
pub fn read(path: &Path, options: &Options) -> impl Iterator<Item = Result<Item>> + Send + use<> {
    let options = *options;
    let batches = folder::walk(path, &options).batching(|entries| {
        let batch = entries.take(FILES_AT_ONCE).collect_vec();
        let open = |entry: folder::Entry| (stream::Stream::open(&entry.path), entry);
        (!batch.is_empty())
            .then(|| batch.into_par_iter().map(|entry| entry.map(open)).collect::<Vec<_>>())
    });
    batches.flatten().flat_map(move |opened| {
        opened
            .and_then(|(stream, entry)| file::read(entry, stream, options))
            .unwrap_or_else(|error| Box::new(iter::once(Err(error))))
    })
}

/// The files that [`read`] opens, whether or not they turn out to hold mail.
pub fn files(path: &Path, options: &Options) -> impl Iterator<Item = Result<PathBuf>> + use<> {
    folder::walk(path, options).map(|entry| Ok(entry?.path))
}
