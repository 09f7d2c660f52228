//! Loads the settings, the model and the site, and loads them again on request or when a file changes.
//!
//! All three are swapped at once, and only if all are valid. A change counts once it has stood for one
//! poll, because a half-written settings file is often a valid one.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;

use super::block_lists::BlockLists;
use super::filter::Filter;
use super::stamp::{Stamp, stamp};
use crate::pipeline::Setup;
use crate::settings::{SYSTEM_FILE, Settings, Source};
use crate::store::installed;

const POLL: Duration = Duration::from_millis(250);

pub struct Reloader {
    source: Source,
    /// Each file's stamp from just before it was last read.
    watched: Vec<(PathBuf, Stamp)>,
}

impl Reloader {
    pub fn new(source: Source) -> Self {
        Self { source, watched: Vec::new() }
    }

    /// Reads the settings, and from now on watches them and the files that they name. Those that need
    /// a restart stay as they are in `running`.
    pub fn settings(&mut self, running: Option<&Filter>) -> Result<Settings> {
        let stamped = |path: PathBuf| {
            let stamp = stamp(&path);
            (path, stamp)
        };
        self.watched = vec![stamped(self.source.file.clone().unwrap_or(SYSTEM_FILE.into()))];
        let mut settings = self.source.load()?;
        if let Some(filter) = running {
            let ignored = settings.keep_fixed(&filter.setup.load().settings);
            filter.metrics.restart_needed.set((!ignored.is_empty()).into());
            if !ignored.is_empty() {
                tracing::warn!(settings = %ignored.join(","), "restart_needed");
            }
        }
        let model = settings.model.clone().unwrap_or_else(|| settings.installed_model());
        self.watched.extend(
            [Some(model), Some(settings.shadow_model()), settings.site.knowledge.clone()]
                .into_iter()
                .flatten()
                .map(stamped),
        );
        Ok(settings)
    }

    /// Runs until the sender of `requests` is dropped.
    pub fn run(mut self, filter: &Filter, mut lists: BlockLists, requests: &Receiver<()>) {
        let (mut previous, mut protecting) = (Vec::new(), false);
        loop {
            let requested = match requests.recv_timeout(POLL) {
                Err(RecvTimeoutError::Disconnected) => return,
                outcome => outcome.is_ok(),
            };
            let current: Vec<_> = self.watched.iter().map(|(path, _)| stamp(path)).collect();
            let changed = self.watched.iter().map(|(_, stamp)| stamp).ne(&current);
            if requested || (changed && current == previous) {
                self.reload(filter);
            }
            previous = current;
            lists.refresh(filter);
            announce_protection(filter, &mut protecting);
        }
    }

    fn reload(&mut self, filter: &Filter) {
        let outcome = self.settings(Some(filter)).and_then(load);
        let metrics = &filter.metrics;
        let successful = outcome.is_ok();
        match outcome {
            Ok(setup) => {
                let model = setup.model.clone();
                filter.authenticator.configure(&setup.settings.auth);
                filter.monitor.switch_to(setup);
                metrics.set_model(&model);
                tracing::info!(model = %model.id(), "reloaded");
            }
            Err(error) => tracing::error!(error = format!("{error:#}"), "reload_failed"),
        }
        metrics.last_reload_successful.set(successful.into());
        metrics.reloads.with_label_values(&[if successful { "ok" } else { "failed" }]).inc();
    }
}

/// A model on trial that cannot be read keeps nothing else from loading.
pub fn load(settings: Settings) -> Result<Setup> {
    let shadow = installed::shadow(&settings).unwrap_or_else(|error| {
        tracing::warn!(error = format!("{error:#}"), "shadow_failed");
        None
    });
    Ok(Setup { shadow, ..Setup::load(settings)? })
}

fn announce_protection(filter: &Filter, announced: &mut bool) {
    match (std::mem::replace(announced, filter.is_protecting()), *announced) {
        (false, true) => tracing::error!(
            detail = "your audit labels confirm the false-alarm rate is too high, so phishing gets headers only",
            next = "phishd diagnose",
            "protection_on"
        ),
        (true, false) => tracing::info!("protection_off"),
        _ => {}
    }
}
