//! The postmaster's jobs, apart from how they are asked for and shown: finding mail, rules, waves, held
//! and delivered mail, models, the report, and sign-ins. A job that is refused changes nothing.

pub mod helper;
pub mod history;
pub mod models;
pub mod moment;
pub mod proposal;
pub mod report;
pub mod retraction;
pub mod rules;
pub mod scope;
pub mod sign_ins;
pub mod undo;
pub mod waves;
pub mod words;
