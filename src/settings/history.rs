//! The `[history]` table: what is kept of each message for the postmaster.

use serde::Deserialize;

use super::lists::one_or_many;
use super::values::{AddressPattern, at_least};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySettings {
    pub enabled: bool,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub days: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub max_mib: u32,
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<AddressPattern>,
}

impl Default for HistorySettings {
    fn default() -> Self {
        Self { enabled: true, days: 30, max_mib: 1024, exclude: Vec::new() }
    }
}
