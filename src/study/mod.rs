//! The research.

pub mod models;
