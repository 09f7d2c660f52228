//! An address, or a domain with its subdomains.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::mail::domain;

/// RFC 1035, 2.3.4. The parents of a longer name would take quadratic room.
const MAX_HOST_BYTES: usize = 253;

/// In lower case, with the domain in ASCII form.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Who(String);

impl Who {
    /// Any address in the form in which it is compared. Whatever follows a `+` reaches the same mailbox.
    pub fn mailbox(address: &str) -> Self {
        let Some((user, host)) = address.rsplit_once('@') else {
            return Self(format!("{}@", address.to_lowercase()));
        };
        let user = user.split('+').next().filter(|bare| !bare.is_empty()).unwrap_or(user);
        Self(format!("{}@{}", user.to_lowercase(), domain::to_ascii(host)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_address(&self) -> bool {
        self.0.contains('@')
    }

    pub fn domain(&self) -> &str {
        self.0.rsplit('@').next().unwrap_or_default()
    }

    /// The patterns that cover an address.
    pub fn covering(address: &str) -> Vec<String> {
        let mailbox = Self::mailbox(address);
        let user = address.rsplit_once('@').map(|(user, _)| user).filter(|user| user.contains('+'));
        let tagged = user.map(|user| format!("{}@{}", user.to_lowercase(), mailbox.domain()));
        let host = Some(mailbox.domain()).filter(|host| host.len() <= MAX_HOST_BYTES);
        let domains = domain::parents(host.unwrap_or_default()).map(str::to_owned);
        tagged.into_iter().chain([mailbox.0.clone()]).chain(domains).collect()
    }

    pub fn matches(&self, address: &str) -> bool {
        Self::covering(address).contains(&self.0)
    }
}

impl FromStr for Who {
    type Err = Error;

    /// Also takes `Name <address>`, `@domain` and `*.domain`.
    fn from_str(text: &str) -> Result<Self> {
        let bare = text.trim();
        let bare =
            bare.strip_suffix('>').and_then(|rest| Some(rest.rsplit_once('<')?.1)).unwrap_or(bare);
        let bare = bare.strip_prefix("mailto:").unwrap_or(bare);
        let (user, host) = bare.rsplit_once('@').unwrap_or(("", bare));
        let host = host.strip_prefix("*.").or(host.strip_prefix('.')).unwrap_or(host);
        let host = idna::domain_to_ascii_strict(host.strip_suffix('.').unwrap_or(host)).ok();
        let is_odd =
            |mark: char| mark.is_whitespace() || mark.is_control() || "*,;<>@\"()".contains(mark);
        let who =
            host.filter(|host| host.contains('.') && !domain::is_address(host)).and_then(|host| {
                match user {
                    "" | "*" => Some(Self(host)),
                    _ => (!user.contains(is_odd))
                        .then(|| Self(format!("{}@{host}", user.to_lowercase()))),
                }
            });
        who.with_context(|| {
            format!("{text:?} is no address or domain; write ann@example.org or example.org")
        })
    }
}

impl fmt::Display for Who {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_whole_parts_however_they_are_typed() {
        for (pattern, address, expected) in [
            ("Ann Lee <Ann@Example.org>", "ANN+news@example.ORG.", true),
            ("bill+Oak@example.org", "bill+oak@example.org", true),
            ("bill+oak@example.org", "bill+thief@example.org", false),
            ("ann@example.org", "joann@example.org", false),
            ("ann@example.org", "ann@mail.example.org", false),
            (" *@example.org ", "ann@mail.example.org", true),
            ("*.example.org", "ann@example.org", true),
            ("example.org", "ann@evil-example.org", false),
            ("example.org", "ann@example.org.evil.example", false),
            ("example.org", "\"ann@example.org\"@example.net", false),
            ("example.org", "example.org", false),
            ("bücher.example", "ann@xn--bcher-kva.example", true),
        ] {
            let who: Who = pattern.parse().unwrap();
            assert_eq!(who.matches(address), expected, "{pattern} {address}");
        }
        for pattern in
            ["", "@", "*", "com", "ann@", "a*@b.example", "a@b.example, c@d.example", "192.0.2.1"]
        {
            assert!(pattern.parse::<Who>().is_err(), "{pattern}");
        }
    }
}
