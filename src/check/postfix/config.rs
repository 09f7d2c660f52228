//! Postfix's settings, as `postconf` expands them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::servers::program;

#[derive(Default)]
pub struct Config {
    /// main.cf's parameters, and master.cf's fields and overrides as `service/type/name`.
    values: BTreeMap<String, String>,
    /// The names and values that a later line of main.cf replaces.
    pub overridden: BTreeSet<(String, String)>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut config = Self::default();
        for listing in ["-x", "-xF", "-xP"] {
            let output = program("postconf").arg("-c").arg(folder).arg(listing).output();
            let output = output.context("cannot run postconf")?;
            let [text, warnings] =
                [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            ensure!(output.status.success(), "{}", warnings.trim());
            config.values.extend(text.lines().filter_map(pair));
            let earlier =
                warnings.lines().filter_map(|line| line.split_once("overriding earlier entry: "));
            config.overridden.extend(earlier.filter_map(|(_, entry)| pair(entry)));
        }
        Ok(config)
    }

    /// A service's own value, or else main.cf's.
    pub fn get(&self, service: &str, name: &str) -> &str {
        let own = self.values.get(&format!("{service}/{name}"));
        own.or_else(|| self.values.get(name)).map_or("", String::as_str)
    }

    pub fn services(&self, program: &str) -> Vec<&str> {
        let services = self.values.keys().filter_map(|name| name.strip_suffix("/command"));
        services
            .filter(|service| self.get(service, "command").split(' ').next() == Some(program))
            .collect()
    }

    pub fn is_chrooted(&self, service: &str) -> bool {
        match self.get(service, "chroot") {
            "-" => self.get(service, "compatibility_level") == "0",
            field => field == "y",
        }
    }
}

fn pair(line: &str) -> Option<(String, String)> {
    line.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
}
