//! One of the operator's rules. The store keeps it as JSON, which makes this a stored format.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::imprint::Imprint;
use super::page::Page;
use super::who::Who;
use crate::mail::Authentication;

#[derive(
    Clone,
    Copy,
    Debug,
    Deserialize,
    Eq,
    Hash,
    PartialEq,
    Serialize,
    strum::Display,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effect {
    Allow,
    Block,
    /// Blocks the copies of a lure.
    Wave,
    /// Marks an account that has sent phishing.
    Stolen,
}

/// What shows that allowed mail is not a forger's.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// From is authenticated.
    #[default]
    Aligned,
    /// That, or this domain has signed it.
    SignedBy(String),
    /// That, or this host delivered it.
    Client(IpAddr),
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    Sender(Who),
    Link(Page),
    /// With the id of its record.
    Lure {
        id: String,
        imprint: Box<Imprint>,
    },
    Account(String),
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Rule {
    /// 0 until the store has given it one.
    pub number: i64,
    pub effect: Effect,
    pub pattern: Pattern,
    pub proof: Proof,
    /// The only recipients that it holds for.
    pub to: Option<Who>,
    /// Seconds since the epoch.
    pub added: i64,
    pub expires: Option<i64>,
    pub note: String,
    /// Whether a sign-in for one domain made it. Such an allowance yields to whatever the site blocks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_delegated: bool,
}

impl Rule {
    pub fn new(effect: Effect, pattern: Pattern, added: i64) -> Self {
        let (proof, to, expires, note, is_delegated) = Default::default();
        Self { number: 0, effect, pattern, proof, to, added, expires, note, is_delegated }
    }

    pub fn is_live(&self, now: i64) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }

    pub fn holds_for(&self, recipient: &str) -> bool {
        self.to.as_ref().is_none_or(|to| to.matches(recipient))
    }

    /// Whether it says the same or the opposite of the same mail as `other`.
    pub fn replaces(&self, other: &Self) -> bool {
        let is_same = match (&self.pattern, &other.pattern) {
            (Pattern::Lure { id, .. }, Pattern::Lure { id: other, .. }) => id == other,
            (own, other) => own == other,
        };
        // A supplier may send in several ways, each with a proof of its own.
        is_same && self.to == other.to && (self.effect != other.effect || self.proof == other.proof)
    }

    /// Of two rules that match, the narrower decides, and then the later.
    pub(super) fn precedence(&self) -> impl Ord + use<> {
        let narrowness = |who: &Who| (who.is_address(), who.as_str().len());
        let pattern = match &self.pattern {
            Pattern::Sender(who) => narrowness(who),
            Pattern::Link(page) => (!page.is_host(), page.as_str().len()),
            Pattern::Lure { .. } | Pattern::Account(_) => (true, 0),
        };
        (self.to.as_ref().map(narrowness), pattern, self.number)
    }
}

impl Proof {
    pub fn is_given(&self, authentication: &Authentication, client: Option<IpAddr>) -> bool {
        authentication.is_aligned()
            || match self {
                Self::Aligned => false,
                Self::SignedBy(signer) => authentication.signers.contains(signer),
                Self::Client(own) => client.is_some_and(|client| client.to_canonical() == *own),
            }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sender(who) => write!(formatter, "mail from {who}"),
            Self::Link(page) => write!(formatter, "links to {page}"),
            Self::Lure { id, .. } => write!(formatter, "copies of {id}"),
            Self::Account(name) => write!(formatter, "the account {name}"),
        }
    }
}
