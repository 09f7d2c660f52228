//! Tells whether a file has changed, by `stat`, which sees through renames, symbolic links and network mounts.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

/// The inode, size and change time of a file, or of each file in a folder.
pub type Stamp = Vec<(u64, u64, i64, i64)>;

pub fn stamp(path: &Path) -> Stamp {
    let files = WalkDir::new(path)
        .follow_links(true)
        .max_depth(2)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let files =
        files.filter_map(|entry| entry.path().metadata().ok()).filter(|file| file.is_file());
    files.map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec())).collect()
}
