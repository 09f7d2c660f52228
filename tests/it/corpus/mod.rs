//! Reading mail from disk, in every layout and as people save it.

mod folders;
mod tables;

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use phishd::corpus::{self, Item, Options};

fn read(path: &Path) -> Vec<Item> {
    corpus::read(path, &Options::default()).map(Result::unwrap).collect()
}

fn first_error(path: &Path) -> String {
    format!("{:#}", corpus::read(path, &Options::default()).find_map(Result::err).unwrap())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
