//! Sparse features and learners for two classes. Nothing here knows about mail.
//!
//! A label is `true` for the positive class. Every fit gives the same bits on any number of
//! threads. A model read from a file is safe to use once its `validate` has passed.

pub mod boosting;
mod classifier;
pub mod forest;
mod linear;
pub mod logistic;
mod matrix;
pub mod naive_bayes;
pub mod sgd;
mod text;
mod tree;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub use boosting::Boosted;
pub use classifier::Classifier;
pub use forest::Forest;
pub use linear::Linear;
pub use matrix::{Matrix, Row};
pub use text::{Analyzer, Documents, Tfidf, Vectorizer};

/// The probability that a log-odds margin stands for.
pub fn sigmoid(margin: f64) -> f64 {
    1.0 / (1.0 + (-margin).exp())
}

/// One of a seed's independent random streams, the same on every platform.
pub fn rng(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}

/// Row weights that give each class half of the total, which is the number of rows.
pub fn balanced_weights(labels: &[bool]) -> Vec<f64> {
    let counts = class_counts(labels);
    labels.iter().map(|&label| labels.len() as f64 / (2.0 * counts[usize::from(label)])).collect()
}

/// The number of negative rows, then of positive ones.
fn class_counts(labels: &[bool]) -> [f64; 2] {
    let positive = labels.iter().filter(|&&label| label).count();
    [(labels.len() - positive) as f64, positive as f64]
}
