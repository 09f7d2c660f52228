//! The postmaster's jobs, apart from how they are asked for and shown: finding mail, rules, waves, held
//! and delivered mail, and the report. A job that is refused changes nothing.

pub mod helper;
pub mod history;
pub mod proposal;
pub mod report;
pub mod rules;
pub mod waves;
