//! What DKIM, SPF and DMARC say of one message, whoever checked it.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::domain;

/// The default is mail that nobody checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Authentication {
    pub alignment: Alignment,
    pub policy: DmarcPolicy,
    /// Every domain that passed DKIM or SPF, aligned with From or not.
    pub domains: Vec<String>,
    /// Those of them that passed DKIM.
    pub signers: Vec<String>,
}

/// Whether a domain that passed is the one in From (RFC 7489, 3.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Alignment {
    #[default]
    Unchecked,
    /// Only for a message with exactly one sender.
    Aligned,
    /// Every check that could vouch for From ran, and none did.
    Unaligned,
    /// None passed, but the client's address or the end of the body was not at hand.
    Untestable,
    /// A look-up that could have vouched for From failed.
    Unknown,
}

/// What the From domain asks receivers to do with mail that is not aligned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DmarcPolicy {
    #[default]
    Absent,
    /// `p=none`.
    Monitor,
    /// `p=quarantine` or `p=reject`.
    Enforce,
}

/// The From domain's result, as reports give it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Dmarc {
    Pass,
    Fail,
    None,
    Unknown,
}

impl Authentication {
    pub const UNCHECKED: Self = Self {
        alignment: Alignment::Unchecked,
        policy: DmarcPolicy::Absent,
        domains: Vec::new(),
        signers: Vec::new(),
    };

    /// Whether From is proven, with or without a policy.
    pub fn is_aligned(&self) -> bool {
        self.alignment == Alignment::Aligned
    }

    /// Whether a domain of the same owner as `host` passed.
    pub fn vouches_for(&self, host: &str) -> bool {
        self.domains.iter().any(|passed| domain::registrable(passed) == domain::registrable(host))
    }

    /// `None` for mail that nobody checked.
    pub fn dmarc(&self) -> Option<Dmarc> {
        Some(match (self.alignment, self.policy) {
            (Alignment::Unchecked, _) => return None,
            (Alignment::Unknown, _) => Dmarc::Unknown,
            (Alignment::Untestable, _) | (_, DmarcPolicy::Absent) => Dmarc::None,
            (Alignment::Aligned, _) => Dmarc::Pass,
            (Alignment::Unaligned, _) => Dmarc::Fail,
        })
    }
}
