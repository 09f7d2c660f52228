//! The thread between the daemon and the store.
//!
//! Once a second it writes the batch, reads what any host or command has changed, and publishes
//! the status. Every failure ends the same way: the connection is dropped, the batch is kept, the
//! last status stands, and the next second tries again.

use std::collections::HashMap;
use std::mem;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, timeout};

use super::remembering::{self, Remembering};
use super::shared::{Request, Shared};
use crate::clock::{DAY, horizon, local_time, now};
use crate::drift::ledger::Ledger;
use crate::drift::{Batch, Counter, State, Status, rescoring};
use crate::pipeline::{Issuer, RecordId};
use crate::settings::HistorySettings;
use crate::store::{Confirmation, Evidence, Host, Location, Store};

const TICK: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(15);
/// Twice an hour, so that no running hour goes uncounted.
const PRUNING: Duration = Duration::from_secs(1800);
const JOURNAL_REWRITING: Duration = Duration::from_secs(86_400);

/// Known-good messages that keep their features in each period. On a busy site more would only
/// be written to be pruned, and would crowd out the mail of other days.
const FEATURES: (usize, Duration) = (2500, Duration::from_secs(3600));

/// Writing this many rows brings the next pruning forward.
const ROWS_BETWEEN_PRUNINGS: usize = 200_000;

/// A database that stops answering gives no error of its own.
const TIME_FOR_A_ROUND: Duration = Duration::from_secs(60);

/// When a recurring job was last done; `None` if it is due at once.
#[derive(Default)]
struct Done(Option<Instant>);

impl Done {
    fn is_due(&self, period: Duration) -> bool {
        self.0.is_none_or(|done| done.elapsed() >= period)
    }

    fn mark(&mut self) {
        self.0 = Some(Instant::now());
    }
}

pub(crate) struct Worker {
    shared: Arc<Shared>,
    location: Location,
    store: Option<Store>,
    /// What the store was when last opened: its hash key and, for SQLite, its inode.
    identity: Option<([u8; 32], Option<u64>)>,
    ledger: Ledger,
    remembering: Remembering,
    /// Taken from the mail path, and not yet written.
    batch: Batch,
    /// The current one, and any earlier ones that the store has not heard of.
    issuers: Vec<Arc<Issuer>>,
    /// The store's counters for this host, as last read.
    counters: Option<HashMap<String, i64>>,
    rows_since_pruning: usize,
    features_left: usize,
    features_renewed: Done,
    announced: Done,
    pruned: Done,
    /// The settings that it was pruned by.
    history: Option<HistorySettings>,
    journal_rewritten: Done,
    failing: bool,
}

impl Worker {
    pub fn new(shared: Arc<Shared>, location: Location, ledger: Ledger) -> Self {
        Self {
            shared,
            location,
            store: None,
            identity: None,
            ledger,
            remembering: Remembering::default(),
            batch: Batch::default(),
            issuers: Vec::new(),
            counters: None,
            rows_since_pruning: 0,
            features_left: 0,
            features_renewed: Done::default(),
            announced: Done::default(),
            pruned: Done::default(),
            history: None,
            journal_rewritten: Done::default(),
            failing: false,
        }
    }

    /// The owner's rights are taken for each round, since the folder may appear or change hands at any time.
    pub fn run(mut self, runtime: &Runtime, mut requests: mpsc::Receiver<Request>) {
        let (shared, location) = (self.shared.clone(), self.location.clone());
        let mut ticks = runtime.block_on(async { tokio::time::interval(TICK) });
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut stopping = false;
        while !stopping {
            let mut request = None;
            runtime.block_on(async {
                tokio::select! {
                    _ = ticks.tick() => {}
                    () = shared.wake.notified() => {}
                    () = shared.stop.cancelled() => stopping = true,
                    Some(received) = requests.recv() => request = Some(received),
                }
            });
            location.as_owner(|| runtime.block_on(self.attempt(request)));
        }
        runtime.block_on(self.disconnect());
    }

    async fn attempt(&mut self, request: Option<Request>) {
        let round = AssertUnwindSafe(self.round(request)).catch_unwind();
        match timeout(TIME_FOR_A_ROUND, round).await {
            Ok(Ok(Ok(()))) => {}
            Ok(Ok(Err(error))) => self.fail(&error).await,
            Ok(Err(_)) => self.fail(&anyhow!("the monitor panicked")).await,
            Err(_) => self.fail(&anyhow!("the store does not answer")).await,
        }
    }

    async fn round(&mut self, request: Option<Request>) -> Result<()> {
        let mut store = self.connect().await?;
        let outcome = self.work(&mut store, request).await;
        self.store = Some(store);
        outcome
    }

    async fn work(&mut self, store: &mut Store, request: Option<Request>) -> Result<()> {
        self.announce(store).await?;
        let setup = self.shared.setup.load_full();
        self.remembering.exchange(store, &setup).await?;
        self.shared.metrics.show_memory(&setup.memory);
        // The first pass writes what an earlier round could not.
        self.write(store).await?;
        self.batch = {
            let mut pending = self.shared.pending();
            (pending.bytes, pending.record_bytes) = (0, 0);
            mem::take(&mut pending.batch)
        };
        self.write(store).await?;
        if self.counters.is_none() {
            self.count(store).await?;
        }
        // The store may be an old backup. What had only expired is pruned again before the rewriting.
        let renews_journal = self.journal_rewritten.is_due(JOURNAL_REWRITING);
        if renews_journal {
            store.catch_up_with_journal().await?;
            self.pruned = Done::default();
        }
        if let Some(request) = request {
            self.record(store, request).await?;
        }
        if self.ledger.update(store).await? {
            self.count(store).await?;
            self.assess(store).await?;
            let is_running = setup.fingerprint() == self.ledger.host.fingerprint;
            if is_running && rescoring::advance(&self.ledger, &setup.model, store).await? {
                self.shared.wake.notify_one();
            }
        }
        self.prune(store).await?;
        if renews_journal {
            store.rewrite_journal().await?;
            self.journal_rewritten.mark();
        }
        if mem::take(&mut self.failing) {
            tracing::info!("store_recovered");
        }
        Ok(())
    }

    /// SQLite serves pages from its cache, and would never notice a file that was deleted or
    /// overwritten. So it is opened afresh at each heartbeat, and when the file is another.
    async fn connect(&mut self) -> Result<Store> {
        let inode = self.location.inode();
        let is_replaced = self.identity.is_some_and(|(_, known)| known != inode);
        if is_replaced || (inode.is_some() && self.announced.is_due(HEARTBEAT)) {
            self.disconnect().await;
        }
        if let Some(store) = self.store.take() {
            return Ok(store);
        }
        self.location.create()?;
        let store = Store::open_to_write(&self.location, &self.ledger.host.name).await?;
        let identity = (store.key, self.location.inode());
        if self.identity.replace(identity).is_some_and(|known| known != identity) {
            self.ledger = Ledger::new(self.ledger.host.clone());
            self.remembering = Remembering::default();
            (self.counters, self.journal_rewritten) = (None, Done::default());
        }
        self.announced = Done::default();
        Ok(store)
    }

    async fn disconnect(&mut self) {
        if let Some(store) = self.store.take() {
            timeout(TICK, store.close()).await.ok();
        }
    }

    async fn fail(&mut self, error: &anyhow::Error) {
        self.disconnect().await;
        self.shared.metrics.store_errors.inc();
        if !mem::replace(&mut self.failing, true) {
            tracing::error!(store = ?self.location.name(), error = ?error.to_string(), "store_failed");
        }
        if let Some(aside) = self.location.set_aside_if_corrupt(error) {
            tracing::error!(kept_as = ?aside, "store_corrupt");
            self.shared.metrics.store_resets.inc();
        }
        self.follow_reload();
        let mut status = Status::of(&self.ledger, &self.shared.settings, now());
        (status.store.up, status.protection) = (false, self.shared.protection.is_on());
        self.publish(status);
    }

    fn follow_reload(&mut self) {
        let host = Host::of(&self.shared.setup.load(), now());
        if host.fingerprint != self.ledger.host.fingerprint {
            self.announced = Done::default();
        }
        self.ledger.follow(host);
    }

    async fn announce(&mut self, store: &mut Store) -> Result<()> {
        self.follow_reload();
        let new = mem::take(&mut self.shared.pending().issuers);
        if new.is_empty() && !self.announced.is_due(HEARTBEAT) {
            return Ok(());
        }
        self.issuers.extend(new);
        store.announce(&self.ledger.host, &self.issuers).await?;
        self.issuers.drain(..self.issuers.len().saturating_sub(1));
        self.announced.mark();
        Ok(())
    }

    async fn write(&mut self, store: &mut Store) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        if self.features_renewed.is_due(FEATURES.1) {
            self.features_left = FEATURES.0;
            self.features_renewed.mark();
        }
        let daily_cap = self.shared.settings.daily_cap;
        let written = self.batch.write(store, daily_cap, self.features_left, now()).await?;
        self.features_left = self.features_left.saturating_sub(written.known_good.len());
        let metrics = &self.shared.metrics;
        metrics.sent.inc_by(mem::take(&mut self.batch).sent.len() as u64);
        metrics.capped.inc_by(written.capped as u64);
        for (entry, shadow) in written.known_good {
            let count = entry.label.is_some().into();
            metrics.add(Counter::KnownGood(entry.evidence, entry.id.flagged()), count);
            metrics.count_shadow(Some(entry.evidence), entry.id.flagged(), shadow);
        }
        self.rows_since_pruning += written.rows;
        Ok(())
    }

    async fn record(&mut self, store: &mut Store, request: Request) -> Result<()> {
        match request {
            Request::Ask(submission, answer) => {
                answer.send(submission.wants_features(store, now()).await?).ok();
            }
            Request::Record(submission, features, answer) => {
                answer
                    .send(submission.record(store, features, &self.ledger.host.name, now()).await?)
                    .ok();
            }
        }
        Ok(())
    }

    /// Adds what the store has counted since the last look; the first look adds nothing.
    async fn count(&mut self, store: &mut Store) -> Result<()> {
        let totals: HashMap<_, _> =
            store.counters(&self.ledger.host.name).await?.into_iter().collect();
        for (counter, before) in Counter::all().zip(self.counters.iter().cycle()) {
            let total = |totals: &HashMap<String, i64>| *totals.get(&counter.name()).unwrap_or(&0);
            self.shared.metrics.add(counter, (total(&totals) - total(before)).max(0) as u64);
        }
        self.counters = Some(totals);
        Ok(())
    }

    async fn assess(&mut self, store: &mut Store) -> Result<()> {
        let (status, ledger) =
            (Status::of(&self.ledger, &self.shared.settings, now()), &self.ledger);
        let last_day = ledger.traffic.cells(status.at - DAY + 1, horizon(status.at), |_| true);
        self.shared.pending().sampler.update(last_day);
        self.shared.protection.set(status.protection);
        // No mail could come after a confirmation from the future, so it counts from now.
        for early in ledger.confirmations.iter().filter(|each| each.id.at() >= horizon(status.at)) {
            store
                .confirm(Confirmation { id: RecordId::first_at(status.at), ..early.clone() })
                .await?;
        }
        for reading in &status.evidence {
            if let Some(at) = reading.answers {
                store.put_answer(reading.evidence, at).await?;
            }
        }
        if let Some((_, id)) = status.reading(Evidence::Audit).span {
            let (fingerprint, model) = (ledger.host.fingerprint, ledger.host.model.clone());
            // Hosts whose targets differ must not overwrite each other by turns.
            let is_known =
                |known: &Confirmation| known.fingerprint == fingerprint && known.id >= id;
            if !ledger.confirmations.iter().any(is_known) {
                store.confirm(Confirmation { fingerprint, model, id }).await?;
            }
        } else if !status.protection {
            for confirmation in ledger.own_confirmations(status.at) {
                store.lift(confirmation).await?;
            }
        }
        self.publish(status);
        Ok(())
    }

    fn publish(&self, status: Status) {
        let status = status.with_sure(self.shared.setup.load().settings.policy.sure_threshold);
        self.shared.metrics.show(&status);
        let status = Arc::new(status);
        if self.shared.status.swap(status.clone()).state == status.state {
            return;
        }
        let (state, summary) = (status.state, &status.summary);
        match status.state {
            State::Alarm | State::Warning => tracing::warn!(%state, ?summary, "drift"),
            State::Ok | State::InsufficientData => tracing::info!(%state, ?summary, "drift"),
        }
    }

    async fn prune(&mut self, store: &mut Store) -> Result<()> {
        let setup = self.shared.setup.load_full();
        let has_changed = self.history.as_ref() != Some(&setup.settings.history);
        if has_changed
            || self.pruned.is_due(PRUNING)
            || self.rows_since_pruning > ROWS_BETWEEN_PRUNINGS
        {
            if let Some(last) =
                store.note_hour(now()).await?.filter(|last| (now() - last).abs() > DAY)
            {
                let detail =
                    "phishd was stopped or the clock has jumped; nothing expires because of it";
                tracing::warn!(last_run = local_time(last), detail, "clock_gap");
            }
            self.ledger.forget(store.prune(&setup.settings, now()).await?);
            remembering::expire(store, &setup).await?;
            self.rows_since_pruning = 0;
            self.history = Some(setup.settings.history.clone());
            self.pruned.mark();
        }
        Ok(())
    }
}
