//! `[console]`: where browsers reach the console.

use anyhow::{Context, Error, Result};
use serde::Deserialize;
use url::Url;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConsoleSettings {
    /// Its address at a proxy.
    pub url: Option<Folder>,
}

/// A web address whose path ends in a slash.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Folder(pub Url);

impl TryFrom<String> for Folder {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let url = Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))).ok();
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.fragment().is_none()
        };
        url.filter(is_plain)
            .map(Self)
            .context("write an address such as https://mail.example.org/phishd/")
    }
}
