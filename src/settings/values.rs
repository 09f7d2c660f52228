//! The small types that settings are made of. Each refuses a bad value with the form to write.

use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use strum::{Display, IntoStaticStr, VariantArray, VariantNames};

/// What happens to phishing, besides its headers. The mildest comes first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[serde(try_from = "String")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Header,
    Tag,
    Quarantine,
    Reject,
}

impl Action {
    pub fn withholds(self) -> bool {
        self >= Self::Quarantine
    }
}

impl TryFrom<String> for Action {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let action = <Self as VariantArray>::VARIANTS
            .iter()
            .copied()
            .find(|action| text.trim().eq_ignore_ascii_case(action.into()));
        action.ok_or_else(|| {
            format!("\"{text}\" is not an action; write header, tag, quarantine or reject")
        })
    }
}

/// File permissions. A string, because TOML would read 660 as decimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Mode(pub u32);

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mode = u32::from_str_radix(text.trim(), 8).ok().filter(|&mode| mode <= 0o777);
        mode.map(Self)
            .ok_or_else(|| format!("\"{text}\" is not a mode; write it in octal, such as \"0660\""))
    }
}

/// Text that is safe in a header or an SMTP reply.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Line(pub String);

impl FromStr for Line {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if (1..=400).contains(&text.len()) && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        {
            Ok(Self(text.to_owned()))
        } else {
            Err(format!("{text:?} must be one line of 1 to 400 ASCII characters"))
        }
    }
}

impl TryFrom<String> for Line {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A CIDR block or one address. IPv6 may stand in brackets, as in Postfix's `mynetworks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network(pub IpNet);

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bare = text.trim().replace(['[', ']'], "");
        let network = bare.parse().ok().or_else(|| bare.parse::<IpAddr>().ok().map(IpNet::from));
        network.map(Self).ok_or_else(|| {
            format!("\"{text}\" is not a network; write it like 192.0.2.0/24 or 2001:db8::/32")
        })
    }
}

/// A domain in lower-case ASCII form.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Domain(pub String);

impl TryFrom<String> for Domain {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bare = text.trim().trim_start_matches(['@', '*', '.']).trim_end_matches('.');
        let name = idna::domain_to_ascii_strict(bare).ok().filter(|name| name.contains('.'));
        name.map(Self)
            .ok_or_else(|| format!("\"{text}\" is not a domain; write it like example.org"))
    }
}

/// `user@domain`, `user@` at any domain, or anyone at exactly `domain`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressPattern {
    user: String,
    domain: String,
}

impl AddressPattern {
    pub fn matches(&self, address: &str) -> bool {
        let (user, domain) = address.rsplit_once('@').unwrap_or((address, ""));
        (self.user.is_empty() || self.user == user.to_lowercase())
            && (self.domain.is_empty()
                || idna::domain_to_ascii(domain).is_ok_and(|domain| domain == self.domain))
    }

    pub fn names_a_domain(&self) -> bool {
        !self.domain.is_empty()
    }
}

impl FromStr for AddressPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let error = || {
            format!("\"{text}\" is not an address; write user@example.org, user@ or example.org")
        };
        let (user, domain) = text.trim().rsplit_once('@').unwrap_or(("", text.trim()));
        let domain = match domain {
            "" if !user.is_empty() => String::new(),
            _ => idna::domain_to_ascii_strict(domain).map_err(|_| error())?,
        };
        if user.contains([' ', ',', '*', '<', '@']) {
            return Err(error());
        }
        Ok(Self { user: user.to_lowercase(), domain })
    }
}

pub(super) fn at_least<'de, const MIN: u32, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<u32, D::Error> {
    let number = Some(u32::deserialize(deserializer)?).filter(|&number| number >= MIN);
    number.ok_or_else(|| D::Error::custom(format!("must be at least {MIN}")))
}

pub(super) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let seconds = Some(f64::deserialize(deserializer)?)
        .filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| D::Error::custom("must be a number of seconds, above 0 and at most 86400"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_parts_in_any_case() {
        for (pattern, address, expected) in [
            ("Abuse@Example.org", "ABUSE@example.ORG", true),
            ("abuse@example.org", "abuse@example.net", false),
            ("postmaster@", "Postmaster", true),
            ("postmaster@", "not-postmaster@example.org", false),
            ("@example.org", "ann@example.org", true),
            ("example.org", "ann@evil-example.org", false),
            ("example.org", "ann@mail.example.org", false),
            ("example.org", "\"ann@example.org\"@example.net", false),
            ("bücher.example", "ann@xn--bcher-kva.example", true),
        ] {
            assert_eq!(
                pattern.parse::<AddressPattern>().unwrap().matches(address),
                expected,
                "{pattern} {address}"
            );
        }
        for pattern in ["", "@", "*", "*.example.org", "*@example.org", "a@b.example, c@d.example"]
        {
            assert!(pattern.parse::<AddressPattern>().is_err(), "{pattern}");
        }
    }
}
