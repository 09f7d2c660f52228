//! Writes each dataset with its splits, so that another implementation can be run on the same ones.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::datasets::{Data, Dataset};
use super::trial::Split;

/// Writes `splits/DATASET.jsonl` under `out`: for each message its text, its label, and for each
/// seed whether it is in the full training set, the test set or neither.
pub fn save_splits(data: &Data, seeds: u64, out: &Path) -> Result<()> {
    let folder = out.join("splits");
    for dataset in &data.datasets {
        let path = folder.join(format!("{}.jsonl", dataset.name));
        (fs::create_dir_all(&folder).and_then(|()| fs::write(&path, lines(data, dataset, seeds))))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn lines(data: &Data, dataset: &Dataset, seeds: u64) -> String {
    let splits = (0..seeds).map(|seed| Split::new(&data.pool, dataset, seed, None)).collect_vec();
    let line = |&row: &usize| {
        let side = |split: &Split| {
            let mut sides = [("train", &split.train), ("test", &split.test)].into_iter();
            sides.find(|(_, rows)| rows.binary_search(&row).is_ok()).map(|(side, _)| side)
        };
        let (text, phish) = (data.pool.text(row), data.pool.is_phish(row));
        let sides = splits.iter().map(side).collect_vec();
        serde_json::json!({"text": text, "phish": phish, "seeds": sides}).to_string() + "\n"
    };
    dataset.rows.iter().map(line).collect()
}
