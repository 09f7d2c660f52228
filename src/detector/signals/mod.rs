//! The signals: facts about who a message claims to be, who sent it, what it asks and where that leads.
//!
//! A family is one file, with a `signals!` table and an `observe` function, and one entry in
//! `findings::FAMILIES`. What several families rely on is in `conclusions`. Each signal has its
//! meaning and its cases in `tests/signals`, from which `docs/signals.md` is made.
//!
//! No signal reads a header that a receiving server adds, or gives credit for a list or reply header,
//! which anyone can write. A model names the signals that it uses and ignores the rest, so a signal's
//! meaning must not change once released: give the new one a new name.

mod conclusions;
mod family;
mod findings;
mod notes;
mod signal;
#[cfg(test)]
mod tests;

mod acquaintance;
mod asks;
mod attachments;
mod authentication;
mod brands;
mod harmless;
mod identity;
mod links;
mod look_alikes;
mod obfuscation;
mod own_people;
mod own_site;
mod replies;
mod schemes;
mod sender;
mod structure;

pub use self::acquaintance::tells_of_site;
pub use self::findings::{Findings, all, named};
pub use self::notes::Finding;
pub use self::signal::{DECISIVE, Signal, id};

/// The id of the signal under which phishing's wording counts for less.
pub const ORDINARY_ROUTE: u32 = harmless::ORDINARY_ROUTE.id;

/// The signals that training cannot weigh. They have their priors for weights in every model, also
/// in one that is older than they are.
pub fn untrained() -> impl Iterator<Item = &'static Signal> {
    [acquaintance::FAMILY, authentication::FAMILY]
        .into_iter()
        .flat_map(|family| family.signals)
        .copied()
        .chain([structure::EXCERPT])
        .chain(all().filter(|signal| signal.is_decisive()))
}
