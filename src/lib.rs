//! A phishing filter for Postfix and Sendmail that measures its own false-positive rate.
//!
//! Each module imports only from those listed after it: [`cli`], [`daemon`], [`study`], [`drift`],
//! [`detector`], [`milter`], [`corpus`], [`mail`], [`learn`], [`stats`], `clients`, `lists`.
//! `docs/architecture.md` follows a message through them.

pub mod cli;
mod clients;
pub mod corpus;
pub mod daemon;
pub mod detector;
pub mod drift;
pub mod learn;
mod lists;
pub mod mail;
pub mod milter;
pub mod stats;
pub mod study;

/// Settings for a property test that tries the same cases on every run, and writes no file.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
