//! A phishing filter for Postfix and Sendmail that measures its own false-positive rate.
//!
//! `docs/architecture.md` lists the modules, each of which imports only from those below it, and
//! follows a message through them.

mod bounded_accept;
pub mod check;
pub mod cli;
pub mod clock;
pub mod corpus;
pub mod daemon;
pub mod detector;
pub mod drift;
pub mod fitting;
pub mod mail;
pub mod milter;
pub mod pipeline;
pub mod policy;
pub mod postmaster;
mod replace;
pub mod senders;
pub mod servers;
pub mod settings;
pub mod stats;
pub mod store;
pub mod study;
pub mod web;

pub use phishd_learn as learn;

/// Settings for a property test that tries the same cases on every run, and writes no file.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
