//! The table of families, and what they find in one view of a message.

use super::conclusions::Conclusions;
use super::family::Family;
use super::notes::{Finding, Notes};
use super::signal::Signal;
use crate::detector::facts::Facts;
use crate::detector::knowledge::BrandId;

/// No family's findings depend on this order. It fixes the order in which they are listed, and so
/// how their sum is rounded and which of two equal reasons comes first.
pub(super) const FAMILIES: &[Family] = &[
    super::brands::FAMILY,
    super::look_alikes::FAMILY,
    super::identity::FAMILY,
    super::own_site::FAMILY,
    super::acquaintance::FAMILY,
    super::own_people::FAMILY,
    super::authentication::FAMILY,
    super::sender::FAMILY,
    super::asks::FAMILY,
    super::links::FAMILY,
    super::replies::FAMILY,
    super::schemes::FAMILY,
    super::obfuscation::FAMILY,
    super::attachments::FAMILY,
    super::structure::FAMILY,
    super::harmless::FAMILY,
];

/// Every signal that this release observes.
pub fn all() -> impl Iterator<Item = &'static Signal> {
    FAMILIES.iter().flat_map(|family| family.signals).copied()
}

/// The names of those among `values` that this release knows.
pub fn named(values: &[(u32, f32)]) -> impl Iterator<Item = (&'static str, f32)> {
    values
        .iter()
        .filter_map(|&(id, value)| Some((all().find(|signal| signal.id == id)?.name, value)))
}

#[derive(Default)]
pub struct Findings {
    pub list: Vec<Finding>,
    /// Whether they are of a message that is attached or forwarded.
    pub is_passed_on: bool,
    /// The brand that the message speaks as, though it is not from there or leads elsewhere.
    pub imitated: Option<BrandId>,
}

impl Findings {
    pub fn of(facts: &Facts<'_>) -> Self {
        Self::by(FAMILIES, facts)
    }

    pub(super) fn by<'a>(
        families: impl IntoIterator<Item = &'a Family>,
        facts: &Facts<'_>,
    ) -> Self {
        let conclusions = Conclusions::of(facts);
        let list = Notes::taken(|notes| {
            families.into_iter().for_each(|family| (family.observe)(facts, &conclusions, notes));
        });
        Self { list, is_passed_on: false, imitated: conclusions.claims.imitated() }
    }
}
