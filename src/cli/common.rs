//! Flags that several commands share, and the settings, model and site that they lead to.

use std::path::PathBuf;

use anyhow::Result;

use crate::daemon::settings::{Settings, Source};
use crate::detector::{Model, Site};

#[derive(clap::Args, Clone, Default)]
pub struct Common {
    /// Settings file [default: /etc/phishd/phishd.toml, if it exists]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// State directory [default: /var/lib/phishd if it exists, else ~/.local/state/phishd]
    #[arg(long, value_name = "DIR", global = true)]
    pub state: Option<PathBuf>,
    /// Model file [default: the installed model, else the built-in one]
    #[arg(long, value_name = "FILE", global = true)]
    pub model: Option<PathBuf>,
}

impl Common {
    pub fn source(&self) -> Source {
        let Self { config: file, state, model } = self.clone();
        Source { file, state, model, ..Source::default() }
    }

    pub fn settings(&self) -> Result<Settings> {
        self.source().load()
    }

    pub fn load(&self) -> Result<(Settings, Model, Site)> {
        let settings = self.settings()?;
        let (model, site) = (settings.load_model()?, settings.load_site()?);
        Ok((settings, model, site))
    }

    /// `--config` and `--state` as they were given, each after a space, for a command to paste.
    pub fn flags(&self) -> String {
        let given = [("config", &self.config), ("state", &self.state)];
        let flag = |(name, path): (&str, &Option<PathBuf>)| {
            let path = path.as_ref()?.to_string_lossy();
            Some(format!(" --{name} {}", shlex::try_quote(&path).ok()?))
        };
        given.into_iter().filter_map(flag).collect()
    }
}
