//! From a [`Message`](crate::mail::Message) and a [`Site`] to a [`Verdict`].
//!
//! Scoring is a pure function: it reads no clock, file or network, and a [`Model`] never changes.
//! `docs/model-card.md` gives the method and the measurements.

mod accounts;
mod acquaintance;
mod authors;
mod background;
mod excerpts;
mod facts;
pub(crate) mod features;
mod habits;
mod hosts;
mod kinship;
mod knowledge;
pub(crate) mod model;
mod names;
mod outline;
pub mod paper;
mod party;
mod passage;
mod people;
mod quotation;
pub mod signals;
mod site;
mod targets;
mod traits;
pub(crate) mod two_stage;
mod verdict;

pub use accounts::{account, own_accounts};
pub use acquaintance::{
    Account, Acquaintance, Contact, Likeness, LookAlike, Practice, Thread, Traits,
};
pub use background::Background;
pub use features::{Features, Observed};
pub use hosts::is_named_after;
pub use knowledge::{files_in as knowledge_files, loose, one_slip_apart};
pub use model::{Calibration, Model};
pub use outline::{Means, Outline};
pub use party::apparent;
pub use site::Site;
pub use traits::contact;
pub use two_stage::is_decided;
pub use verdict::{Assessment, Score, Verdict};
