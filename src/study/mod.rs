//! The research behind phishd, rerun offline from corpora on disk.
//!
//! Each study records its numbers in [`results`] and builds its report from [`page`] and
//! [`figures`]. The same mail and seeds give the same results on any number of threads.

pub mod figures;
pub mod fragility;
pub mod models;
pub mod page;
pub mod results;
mod scored;
pub mod sources;

/// The share of its own held-out ham that a detector's frozen threshold flags, in both studies.
const TARGET_FPR: f64 = 0.05;
