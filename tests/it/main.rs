//! The integration tests, built as one binary so that they share a harness and one link step.

mod auth;
mod commands;
mod console;
mod corpus;
mod daemon;
mod detection;
mod learners;
mod memory;
mod models;
mod monitor;
mod oracles;
mod postmaster;
mod stack;
mod study;
mod support;
