//! Keeps the rules in force equal to the store's, and watches for waves that users have reported.
//!
//! It has a thread and a connection of its own, so that no work of the monitor's delays a rule. While the
//! store is away the last rules stand; the monitor reports that failure.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use tokio::time::timeout;

use super::filter::Filter;
use crate::clock::now;
use crate::pipeline::{RecordId, Setup};
use crate::policy::{Effect, Rule, Rulebook};
use crate::postmaster::waves;
use crate::settings::as_owner;
use crate::store::{Edition, Location, RuleCopy, Store};

const POLL: Duration = Duration::from_millis(400);
/// SQLite would never notice that its file was overwritten. Reports also age.
const RENEWAL: Duration = Duration::from_secs(15);
/// Users can report faster than their reports can be grouped.
const BETWEEN_GROUPINGS: u32 = 10;
const TIME_TO_STOP: Duration = Duration::from_secs(2);
const TIME_FOR_A_ROUND: Duration = Duration::from_secs(20);

pub struct Follower {
    filter: Arc<Filter>,
    /// With when it was opened, and an SQLite file's inode.
    store: Option<(Store, Instant, Option<u64>)>,
    /// What was last read: the store's key, and the edition.
    rules_read: Option<([u8; 32], i64)>,
    reports_read: Option<i64>,
    next_grouping: Instant,
    announced: HashSet<RecordId>,
}

impl Follower {
    /// Puts the rules' copy in force, and starts the thread. Gives the call that ends it, after which
    /// the monitor's connection is the last and leaves an SQLite file whole.
    pub fn start(filter: Arc<Filter>) -> Result<impl FnOnce()> {
        let setup = filter.setup.load_full();
        let state = &setup.settings.state;
        match as_owner(state, || RuleCopy::in_state(state).read()) {
            Ok(rules) => setup.in_force.rules.store(Arc::new(Rulebook::new(rules))),
            Err(error) => tracing::error!(error = format!("{error:#}"), "rules_not_loaded"),
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (location, next_grouping) = (Location::of(&setup.settings), Instant::now());
        let (store, rules_read, reports_read, announced) = Default::default();
        let mut follower =
            Self { filter, store, rules_read, reports_read, next_grouping, announced };
        let ((stop, stopping), (alive, ended)) = (mpsc::channel::<()>(), mpsc::channel::<()>());
        std::thread::Builder::new().name("rules".to_owned()).spawn(move || {
            let mut goes_on = true;
            loop {
                let round = async { timeout(TIME_FOR_A_ROUND, follower.round(&location)).await };
                location.as_owner(|| runtime.block_on(round)).ok();
                follower.count();
                if !goes_on {
                    break;
                }
                goes_on = stopping.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout);
            }
            if let Some((store, ..)) = follower.store {
                runtime.block_on(store.close());
            }
            drop(alive);
        })?;
        Ok(move || {
            drop(stop);
            ended.recv_timeout(TIME_TO_STOP).ok();
        })
    }

    /// A failure drops the connection.
    async fn round(&mut self, location: &Location) -> Result<()> {
        let inode = location.inode();
        let is_fresh =
            |(_, opened, own): &(_, Instant, _)| opened.elapsed() < RENEWAL && *own == inode;
        let (mut store, opened) = match self.store.take() {
            Some(open) if is_fresh(&open) => (open.0, open.1),
            stale => {
                if let Some((store, ..)) = stale {
                    store.close().await;
                }
                self.reports_read = None;
                (Store::open_to_read(location).await?, Instant::now())
            }
        };
        ensure!(store.has_rules(), "the store is not set up yet");
        let setup = self.filter.setup.load_full();
        let noticed = self.filter.accounts.noticed().clone();
        // The rules of other hosts must arrive even if ours cannot be saved.
        let is_saved =
            !noticed.is_empty() && save(location, &setup, noticed.values()).await.is_ok();
        let Edition { rules, reports } = store.edition().await?;
        if self.rules_read != Some((store.key, rules)) {
            self.take_rules(store.rules().await?, &setup);
            self.rules_read = Some((store.key, rules));
        }
        if is_saved {
            self.filter.accounts.noticed().retain(|account, _| !noticed.contains_key(account));
        }
        if self.reports_read != Some(reports) && Instant::now() >= self.next_grouping {
            let start = Instant::now();
            self.announce(waves::awaiting(&mut store, &setup.settings.rules, now()).await?);
            self.reports_read = Some(reports);
            self.next_grouping = start + start.elapsed() * BETWEEN_GROUPINGS;
        }
        self.store = Some((store, opened, inode));
        Ok(())
    }

    fn take_rules(&self, rules: Vec<Rule>, Setup { in_force, settings, .. }: &Setup) {
        if rules == in_force.rules.load().rules {
            return;
        }
        let book = Arc::new(Rulebook::new(rules));
        in_force.rules.store(book.clone());
        tracing::info!(rules = book.rules.len(), "rules_changed");
        if let Err(error) =
            as_owner(&settings.state, || RuleCopy::in_state(&settings.state).write(&book.rules))
        {
            tracing::warn!(error = format!("{error:#}"), "rules_not_copied");
        }
    }

    fn announce(&mut self, waves: Vec<RecordId>) {
        for id in waves.iter().filter(|id| !self.announced.contains(id)) {
            tracing::warn!(%id, next = format!("phishd waves {id}"), "wave_reported");
        }
        self.filter.metrics.reported_waves.set(waves.len() as i64);
        self.announced = waves.into_iter().collect();
    }

    fn count(&self) {
        let (rules, now) = (self.filter.setup.load().in_force.rules.load_full(), now());
        let noticed = self.filter.accounts.noticed().len();
        let counts =
            rules.rules.iter().filter(|rule| rule.is_live(now)).counts_by(|rule| rule.effect);
        for &effect in <Effect as strum::VariantArray>::VARIANTS {
            let count = counts.get(&effect).unwrap_or(&0)
                + if effect == Effect::Stolen { noticed } else { 0 };
            self.filter.metrics.rules.with_label_values(&[effect.to_string()]).set(count as i64);
        }
    }
}

async fn save(
    location: &Location,
    setup: &Setup,
    rules: impl Iterator<Item = &Rule>,
) -> Result<()> {
    let mut store = Store::open_to_write(location, &format!("rules on {}", setup.host)).await?;
    let rules = rules.cloned().collect_vec();
    store.change_rules(rules.clone(), |old| rules.iter().any(|rule| rule.replaces(old))).await?;
    store.close().await;
    Ok(())
}
