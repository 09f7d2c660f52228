//! A phishing filter for Postfix and Sendmail that measures its own false-positive rate.
//!
//! Each module imports only from those listed after it: [`cli`], [`daemon`], [`study`], [`drift`],
//! [`detector`], [`milter`], [`corpus`], [`mail`], [`learn`], [`stats`]. `docs/architecture.md`
//! follows a message through them.

pub mod cli;
pub mod corpus;
pub mod daemon;
pub mod detector;
pub mod drift;
pub mod learn;
pub mod mail;
pub mod milter;
pub mod stats;
pub mod study;
