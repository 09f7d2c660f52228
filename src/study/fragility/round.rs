//! One seed of the study: its splits, and the detectors frozen on legacy mail.

use anyhow::Result;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::pool::{CROSS, LEGACY, Pool};
use super::split::{self, Split};
use super::training::{Frozen, Inputs, Learner, Training};
use crate::detector::Model;
use crate::study::figures::Curve;
use crate::study::results::{Key, Results};
use crate::study::scored::Scored;

/// The paper runs its costlier side analyses on five seeds.
const SIDE_SEEDS: u64 = 5;

pub struct Round<'a> {
    pub pool: &'a Pool,
    pub seed: u64,
    pub learners: &'a [Learner],
    /// Each dataset's name and split.
    pub splits: Vec<(&'a str, Split)>,
    /// One for each learner, or none if the legacy dataset lacks a class.
    pub frozen: Vec<Tested<'a>>,
}

/// A detector with its scores on each dataset's test partition.
pub struct Tested<'a> {
    pub detector: Frozen<'a>,
    pub tests: Vec<(&'a str, Scored)>,
}

impl Tested<'_> {
    pub fn on(&self, dataset: &str) -> Option<&Scored> {
        self.tests.iter().find(|(name, _)| *name == dataset).map(|(_, scored)| scored)
    }
}

impl<'a> Round<'a> {
    pub fn new(pool: &'a Pool, seed: u64, learners: &'a [Learner]) -> Result<Self> {
        let splits = (pool.datasets.iter())
            .map(|set| {
                (&*set.name, Split::of(pool, &set.distinct, &mut split::random(seed, &set.name)))
            })
            .collect();
        let mut round = Round { pool, seed, learners, splits, frozen: Vec::new() };
        round.frozen = round.train_and_test(&round.split(LEGACY), Inputs::Combined, learners)?;
        Ok(round)
    }

    /// Empty if there is no such dataset.
    pub fn split(&self, dataset: &str) -> Split {
        let found = self.splits.iter().find(|(name, _)| *name == dataset);
        found.map(|(_, split)| split.clone()).unwrap_or_default()
    }

    /// The two human datasets together.
    pub fn mixed(&self) -> Split {
        self.split(LEGACY).joined(&self.split(CROSS))
    }

    /// The frozen forest, on which most experiments rest.
    pub fn forest(&self) -> Option<&Tested<'a>> {
        self.frozen.iter().find(|tested| tested.detector.learner == Learner::Forest)
    }

    /// Each of `learners` trained and calibrated on `split`, or none if it lacks the mail.
    pub fn train(
        &self,
        split: &Split,
        inputs: Inputs,
        learners: &[Learner],
    ) -> Result<Vec<Frozen<'a>>> {
        let train = split.train.capped(self.seed);
        match Training::new(self.pool, &train, &split.calibration.ham, inputs, self.seed) {
            Some(training) => learners.par_iter().map(|&learner| training.fit(learner)).collect(),
            None => Ok(Vec::new()),
        }
    }

    pub fn train_and_test(
        &self,
        split: &Split,
        inputs: Inputs,
        learners: &[Learner],
    ) -> Result<Vec<Tested<'a>>> {
        let test = |detector: Frozen<'a>| {
            let tests = self.splits.iter().map(|(name, split)| (*name, detector.test(&split.test)));
            Tested { tests: tests.collect(), detector }
        };
        Ok(self.train(split, inputs, learners)?.into_par_iter().map(test).collect())
    }

    pub fn random(&self, purpose: &str) -> ChaCha8Rng {
        split::random(self.seed, purpose)
    }

    /// The first seed also gives the report its curves, samples and model files.
    pub fn is_first(&self) -> bool {
        self.seed == 0
    }

    pub fn runs_side_analyses(&self) -> bool {
        self.seed < SIDE_SEEDS
    }
}

/// What experiments find.
#[derive(Default)]
pub struct Findings {
    pub results: Results,
    /// By dataset.
    pub curves: Vec<(String, Curve)>,
    /// Each one's dataset, row and score.
    pub false_positives: Vec<(String, usize, f64)>,
    /// By file name.
    pub models: Vec<(String, Model)>,
}

impl Findings {
    /// Records `value` if it could be measured.
    pub fn record(&mut self, key: Key, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into() {
            self.results.record(key, value);
        }
    }

    pub fn count(&mut self, key: Key, count: usize) {
        self.results.record(key, count as f64);
    }

    pub fn merge(&mut self, other: Findings) {
        self.results.merge(other.results);
        self.curves.extend(other.curves);
        self.false_positives.extend(other.false_positives);
        self.models.extend(other.models);
    }
}
