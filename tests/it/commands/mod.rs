//! `scan`, `train`, `calibrate` and `evaluate`, as a user runs them.

mod fitting;
mod model_file;
mod scan;

use std::process::Command;

use crate::support::{Scratch, phishd};

/// `phishd` with these words, run in `folder` and untouched by the machine's own settings.
fn command(folder: &Scratch, words: &str) -> Command {
    let mut command = phishd();
    command
        .args(words.split(' '))
        .args(["--config", "/dev/null", "--state", "state"])
        .current_dir(folder.path());
    command
}

fn json_lines(output: &str) -> Vec<serde_json::Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
