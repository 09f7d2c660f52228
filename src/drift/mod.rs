//! The false-alarm monitor's reasoning: what counts as evidence, the estimate, the alarm and the diagnosis.
//!
//! Scores cannot tell a phishing wave from false alarms, so the false-positive rate is measured on
//! legitimate mail that was picked without a look at its score. `docs/monitor.md` gives the
//! method. The statistics are pure functions of stored entries; [`Operator`] is the commands' way in.

mod alarm;
mod audit;
mod counting;
mod diagnosis;
mod known_good;
mod labelled;
mod labels;
pub(crate) mod ledger;
mod operator;
mod reading;
mod sample;
mod status;
mod sure;
pub(crate) mod traffic;
mod trial;

pub use self::alarm::{Alarm, limit};
pub use self::audit::Sampler;
pub use self::counting::{Batch, Clues, Incoming};
pub use self::diagnosis::{Diagnosis, Goal, Remedy, Sample, diagnose};
pub use self::known_good::{Candidate, Cap, Tallies};
pub use self::labelled::{Labelled, calibration};
pub use self::labels::{Counter, Labeller, Receipt, Submission, parse_label};
pub use self::operator::Operator;
pub use self::reading::{Reading, State, Stretch, window_size};
pub use self::status::{Health, Status};
pub use self::traffic::{Comparison, Counts};
pub use self::trial::{Trial, false_positives};
