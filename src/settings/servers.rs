//! The `[servers]` table: where the mail server and the mail store keep their settings.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Servers {
    pub postfix: Option<PathBuf>,
    pub sendmail: Option<PathBuf>,
    pub dovecot: Option<PathBuf>,
    /// The folder that retracted mail goes to.
    pub junk: String,
    /// The socket of the helper that runs as root.
    pub helper: PathBuf,
}

impl Default for Servers {
    fn default() -> Self {
        let (junk, helper) = ("Junk".to_owned(), "/run/phishd-helper.sock".into());
        Self { postfix: None, sendmail: None, dovecot: None, junk, helper }
    }
}
