//! Flags that several commands share, and the settings, model and site that they lead to.

use std::path::{Path, PathBuf, absolute};

use anyhow::Result;

use crate::detector::Model;
use crate::pipeline::Setup;
use crate::settings::{Settings, Source};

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

    pub fn load(&self) -> Result<Setup> {
        Setup::load(self.settings()?)
    }

    /// The command that puts the model in `file` to use, unless it is in place. The daemon ignores an
    /// installed model if its own settings name one, which this command's `--model` may hide.
    pub fn adoption(&self, file: &Path) -> Result<Option<String>> {
        let word = shell_word(file);
        Ok(match (Source { model: None, ..self.source() }).load()?.model {
            Some(pinned) if absolute(&pinned)? == absolute(file)? => None,
            Some(pinned) => Some(format!("install -b -m 644 {word} {}", shell_word(&pinned))),
            None => Some(format!("phishd model install {word}{}", self.flags())),
        })
    }

    /// `--config` and `--state` as they were given, each after a space, for a command to paste.
    pub fn flags(&self) -> String {
        let given = [("config", &self.config), ("state", &self.state)];
        let flag = |(name, path): (&str, &Option<PathBuf>)| {
            Some(format!(" --{name} {}", shell_word(path.as_ref()?)))
        };
        given.into_iter().filter_map(flag).collect()
    }
}

pub fn shell_word(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}

/// The model in a file, or for "builtin" the built-in one.
pub fn named_model(name: &Path, settings: &Settings) -> Result<Model> {
    if name == "builtin" { Model::builtin() } else { settings.touching(name, || Model::load(name)) }
}
