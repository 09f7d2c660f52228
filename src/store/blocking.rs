//! The store as commands reach it: directly, blocking, and as its owner.

use anyhow::{Context, Result, anyhow, ensure};
use tokio::runtime::{self, Runtime};

use super::connection::Store;
use super::location::Location;
use crate::settings::Settings;

pub struct Blocking {
    store: Store,
    runtime: Runtime,
}

impl Blocking {
    /// It cannot change the store, nor does it migrate an older one.
    pub fn reading(settings: &Settings) -> Result<Self> {
        Self::open(settings, Store::open_to_read)
    }

    pub fn writing(settings: &Settings) -> Result<Self> {
        let name = format!("commands on {}", settings.monitor.host_name());
        Self::open(settings, async |location| Store::open_to_write(location, &name).await)
    }

    /// For the first day, when no daemon has made the store yet.
    pub fn creating(settings: &Settings) -> Result<Self> {
        let location = Location::of(settings);
        settings.create_state()?;
        let created = location.as_owner(|| location.create());
        created.with_context(|| format!("cannot create {}", location.name()))?;
        Self::writing(settings)
    }

    fn open(
        settings: &Settings,
        open: impl AsyncFnOnce(&Location) -> Result<Store>,
    ) -> Result<Self> {
        let location = Location::of(settings);
        let name = location.name();
        ensure!(
            !location.is_missing(),
            "there is no store at {name}; give the --state or --config that `phishd serve` has"
        );
        ensure!(!location.is_private(), "{name} is private; run this as its owner or as root");
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let store = location.as_owner(|| runtime.block_on(open(&location)));
        let store = store.map_err(|error| anyhow!("cannot open {name}: {error}"))?;
        Ok(Self { store, runtime })
    }

    pub fn run<T>(&mut self, work: impl AsyncFnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let location = self.store.location.clone();
        location.as_owner(|| self.runtime.block_on(work(&mut self.store)))
    }
}
