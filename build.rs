//! Names the code that turns mail into features, so that evidence from other code is known as stale.

use std::{fs, io};

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

const READERS: [&str; 4] = ["src/mail", "src/senders", "src/detector", "conf/knowledge"];

fn main() -> io::Result<()> {
    let mut hash = Xxh3::new();
    // A new version stands for new libraries too.
    hash.update(env!("CARGO_PKG_VERSION").as_bytes());
    for folder in READERS {
        println!("cargo::rerun-if-changed={folder}");
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|kind| kind == "rs" || kind == "txt") {
                hash.update(&fs::read(path)?);
            }
        }
    }
    println!("cargo::rustc-env=PHISHD_READER={:016x}", hash.digest());
    Ok(())
}
