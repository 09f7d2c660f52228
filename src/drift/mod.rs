//! The false-alarm monitor's reasoning: what counts as evidence, the estimate, the alarm and the diagnosis.
//!
//! Scores cannot tell a phishing wave from false alarms, so the false-positive rate is measured on
//! legitimate mail that was picked without a look at its score. `docs/monitor.md` gives the
//! method. The statistics are pure functions of stored entries; [`Operator`] is the commands' way in.

mod adaptation;
mod alarm;
mod contrast;
mod counting;
mod current;
mod diagnosis;
mod excerpt;
mod known_good;
mod labelled;
mod labels;
pub(crate) mod ledger;
mod misses;
mod operator;
mod reading;
mod regular;
mod remedy;
pub(crate) mod rescoring;
mod review;
mod sample;
mod sampler;
mod site;
mod snapshot;
mod sources;
mod status;
#[cfg(test)]
pub(crate) mod story;
mod sure;
pub(crate) mod traffic;
mod trial;

pub use self::adaptation::{Adaptation, Stored, adapt};
pub use self::alarm::{Alarm, limit};
pub use self::contrast::Contrast;
pub use self::counting::{Batch, Clues, Incoming};
pub use self::diagnosis::{Diagnosis, Goal, Remedy, diagnose};
pub use self::known_good::{Candidate, Cap, Tallies};
pub use self::labels::{Counter, Labeller, Receipt, Submission, parse_label};
pub use self::operator::Operator;
pub use self::reading::{Reading, State, Stretch, window_size};
pub use self::remedy::prescribe;
pub use self::review::Question;
pub use self::sample::Sample;
pub use self::sampler::{Lot, Sampler};
pub use self::snapshot::Snapshot;
pub use self::sources::Sources;
pub use self::status::{Health, Status};
pub use self::traffic::{Comparison, Counts};
pub use self::trial::{Trial, flag_rate};
