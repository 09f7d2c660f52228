//! One seed's split of one dataset, and the outside mail on which its models are then tested.

use std::sync::OnceLock;

use itertools::Itertools;
use rand::seq::SliceRandom;
use rustc_hash::FxHashSet;

use super::datasets::{Data, Dataset, SMALLEST_CLASS};
use super::pool::Pool;
use crate::learn::{self, Matrix};

/// One message in this many is held out.
const TEST_EVERY: usize = 5;

pub struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Split {
    /// Splits each class 80 to 20, after cutting the dataset to about `limit` messages. Each side of
    /// a limited split is part of that side of the full one.
    pub fn new(pool: &Pool, dataset: &Dataset, seed: u64, limit: Option<usize>) -> Self {
        let mut classes = pool.by_class(&dataset.rows);
        let smaller = classes[0].len().min(classes[1].len());
        let mut rng = learn::rng(seed, 0);
        for class in &mut classes {
            class.shuffle(&mut rng);
            if dataset.is_balanced {
                class.truncate(smaller);
            }
        }
        let size = classes[0].len() + classes[1].len();
        let share = limit.map_or(1.0, |limit| limit.min(size) as f64 / size as f64);
        let mut split = Self { train: Vec::new(), test: Vec::new() };
        for class in classes {
            let kept = ((class.len() as f64 * share).round() as usize).max(SMALLEST_CLASS);
            let tested = kept.div_ceil(TEST_EVERY);
            split.test.extend(&class[..tested]);
            split.train.extend(&class[class.len() - (kept - tested)..]);
        }
        split.train.sort_unstable();
        split.test.sort_unstable();
        split
    }

    pub fn size(&self) -> usize {
        self.train.len() + self.test.len()
    }
}

/// The sets of rows that a fitted model scores.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Test,
    Outside,
}

pub struct Target<'a> {
    pub dataset: &'a Dataset,
    /// Its held-out messages that have no twin in the trial's own dataset.
    pub rows: Vec<usize>,
    pub shared: usize,
}

pub struct Trial<'a> {
    pub data: &'a Data,
    pub seed: u64,
    pub split: Split,
    pub targets: Vec<Target<'a>>,
    /// The distinct texts of the targets and of the external validation set.
    outside: Vec<usize>,
    cleaned: OnceLock<[Matrix; 3]>,
}

impl<'a> Trial<'a> {
    pub fn new(data: &'a Data, dataset: &'a Dataset, seed: u64, limit: Option<usize>) -> Self {
        let pool = &data.pool;
        let others = (data.datasets.iter())
            .filter(|other| !dataset.is_merged && !other.is_merged && other.name != dataset.name);
        let target = |other: &'a Dataset| {
            let campaigns = pool.campaigns();
            let seen: FxHashSet<usize> = dataset.rows.iter().map(|&row| campaigns[row]).collect();
            let test = Split::new(pool, other, seed, limit).test;
            let rows =
                test.iter().copied().filter(|&row| !seen.contains(&campaigns[row])).collect_vec();
            Target { dataset: other, shared: test.len() - rows.len(), rows }
        };
        let targets = others.map(target).collect_vec();
        let outside = pool.distinct(targets.iter().flat_map(|t| &t.rows).chain(&data.external));
        let split = Split::new(pool, dataset, seed, limit);
        Self { data, seed, split, targets, outside, cleaned: OnceLock::new() }
    }

    pub fn rows(&self, part: Part) -> &[usize] {
        match part {
            Part::Test => &self.split.test,
            Part::Outside => &self.outside,
        }
    }

    /// TF-IDF of the cleaned text, fitted on the training rows: those, the test rows, and the outside.
    pub fn cleaned(&self) -> &[Matrix; 3] {
        self.cleaned.get_or_init(|| {
            let pool = &self.data.pool;
            let vectorizer = pool.cleaned().fit(&self.split.train, pool.vocabulary);
            [&self.split.train, &self.split.test, &self.outside]
                .map(|rows| vectorizer.transform(rows))
        })
    }

    /// Changes with any text or label that the trial uses, and with the use that it makes of it.
    pub fn fingerprint(&self) -> blake3::Hash {
        let pool = &self.data.pool;
        let own = [
            ("train", &self.split.train),
            ("test", &self.split.test),
            ("external", &self.data.external),
        ];
        let targets =
            self.targets.iter().map(|target| (target.dataset.name.as_str(), &target.rows));
        let mut hasher = blake3::Hasher::new();
        hasher.update(&pool.vocabulary.to_le_bytes());
        for target in &self.targets {
            hasher.update(&target.shared.to_le_bytes());
        }
        for (name, rows) in own.into_iter().chain(targets) {
            hasher.update(name.as_bytes());
            for &row in rows {
                hasher.update(&xxhash_rust::xxh3::xxh3_64(pool.text(row).as_bytes()).to_le_bytes());
                hasher.update(&[u8::from(pool.is_phish(row))]);
            }
        }
        hasher.finalize()
    }
}
