//! The evidence and the labels, as the operator's commands reach them.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::adaptation::Stored;
use super::contrast::Contrast;
use super::current::Current;
use super::labelled::Labelled;
use super::labels::{Labeller, Receipt, Submission};
use super::ledger::Ledger;
use super::reading::State;
use super::review::{self, Question};
use super::snapshot::Snapshot;
use super::sources::Sources;
use super::status::Status;
use crate::clock::now;
use crate::corpus::Label;
use crate::detector::{Features, Model, Site};
use crate::pipeline::{RecordId, target_of};
use crate::senders::{Book, Lesson, Memory};
use crate::settings::{MemorySettings, MonitorSettings, Settings};
use crate::stats::percent::percent;
use crate::store::{Blocking, Entry, Evidence, Excerpt, Host, Store};

pub struct Operator {
    store: Blocking,
    settings: MonitorSettings,
    sure_threshold: Option<f64>,
}

impl Operator {
    pub fn reading(settings: &Settings) -> Result<Self> {
        Ok(Self::at(Blocking::reading(settings)?, settings))
    }

    pub fn labelling(settings: &Settings) -> Result<Self> {
        Ok(Self::at(Blocking::writing(settings)?, settings))
    }

    pub fn at(store: Blocking, settings: &Settings) -> Self {
        Self {
            store,
            settings: settings.monitor.clone(),
            sure_threshold: settings.policy.sure_threshold,
        }
    }

    pub fn run<T>(&mut self, work: impl AsyncFnOnce(&mut Store) -> Result<T>) -> Result<T> {
        self.store.run(work)
    }

    /// The daemons heard from in the last ten minutes.
    pub fn hosts(&mut self) -> Result<Vec<Host>> {
        let mut hosts = self.run(Store::hosts)?;
        hosts.retain(|host| host.is_live(now()));
        Ok(hosts)
    }

    /// The daemon that commands speak of: this machine's if it is live, or else the latest.
    pub fn host(&mut self) -> Result<Host> {
        let (hosts, name) = (self.run(Store::hosts)?, self.settings.host_name());
        let host = hosts.into_iter().find_or_first(|host| host.name == name && host.is_live(now()));
        host.context("no daemon has used this store yet; start `phishd serve`")
    }

    fn ledger(&mut self) -> Result<Ledger> {
        let host = self.host()?;
        self.run(async |store| Ledger::read(host, store).await)
    }

    pub fn status(&mut self) -> Result<Status> {
        Ok(Status::of(&self.ledger()?, &self.settings, now()).with_sure(self.sure_threshold))
    }

    /// The evidence that stands for the mail to come under today's rules, and where its false alarms are from.
    pub fn current(&mut self, site: &Site) -> Result<(Current, Sources)> {
        let (ledger, now) = (self.ledger()?, now());
        let status = Status::of(&ledger, &self.settings, now);
        let current = Current::of(&ledger, &status, self.settings.window_start(now));
        let by_hand = [Evidence::Report, Evidence::Audit].map(|kind| ledger.entries(kind, now));
        let labelled =
            by_hand.into_iter().flatten().filter(|entry| entry.is_vouched).copied().collect_vec();
        let sources =
            self.run(async |store| Sources::of(&current, &labelled, site, store).await)?;
        Ok((current.allowing(|id| sources.allowed.contains(&id)), sources))
    }

    /// What review asks, in the order in which it must be asked.
    pub fn questions(&mut self) -> Result<Vec<Question>> {
        let (ledger, excerpts) = (self.ledger()?, self.run(Store::excerpts)?);
        let status = Status::of(&ledger, &self.settings, now());
        Ok(review::questions(&ledger, &status, excerpts, self.settings.window_start(now())))
    }

    /// What the second model would have changed from the first.
    pub fn contrast(&mut self, models: [&Model; 2]) -> Result<Contrast> {
        if self.run(Store::hosts)?.is_empty() {
            return Ok(Contrast::default());
        }
        let ledger = self.ledger()?;
        let since = self.settings.window_start(now());
        let mut contrast =
            self.run(async |store| Contrast::read(&ledger, models, since, now(), store).await)?;
        // Unless the settings name a target, the model's own becomes the monitor's.
        let target = target_of(models[1], &self.settings);
        if target > ledger.host.target
            && Status::of(&ledger, &self.settings, now()).state == State::Alarm
        {
            let target = percent(target);
            contrast
                .objections
                .push(format!("its target of {target} would move the limit during an alarm"));
        }
        Ok(contrast)
    }

    /// Adds lessons, each with its time and the oldest first, to the stored memory.
    pub fn teach(
        &mut self,
        settings: &MemorySettings,
        lessons: impl Iterator<Item = (Lesson, i64)>,
    ) -> Result<()> {
        self.run(async |store| {
            let memory = Memory::of(store.book(settings).await?.0);
            for (lesson, at) in lessons {
                memory.learn(lesson, at);
                store.forget(&memory, memory.read(Book::surplus)).await?;
            }
            while store.save_memory(&memory).await? {}
            Ok(())
        })
    }

    /// Gives one answer for these near copies, or for one message.
    pub fn review(&mut self, ids: &[RecordId], label: Label) -> Result<Vec<Receipt>> {
        let by = || Labeller::Auditor { first: ids[0], copies: ids.len() as u32 };
        ids.iter()
            .map(|&id| self.label(&Submission { id: Some(id), label, by: by() }, None))
            .collect()
    }

    /// Before they get `label`. Each message comes with its excerpt if that is by review.
    pub fn snapshot(
        &mut self,
        messages: Vec<(RecordId, Option<Excerpt>)>,
        label: Label,
    ) -> Result<Snapshot> {
        self.run(async |store| Snapshot::of(store, messages, label).await)
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.run(async |store| snapshot.restore(store).await)
    }

    /// `features` reads the message, and is called only if the store wants them.
    pub fn feedback(
        &mut self,
        id: Option<RecordId>,
        label: Label,
        features: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Result<Receipt> {
        let submission = Submission { id, label, by: Labeller::Operator };
        let is_wanted = self.run(async |store| submission.wants_features(store, now()).await);
        let is_wanted = is_wanted.context("the label was not recorded")?;
        self.label(&submission, is_wanted.then(features).flatten())
    }

    fn label(&mut self, submission: &Submission, features: Option<Vec<u8>>) -> Result<Receipt> {
        let host = self.host()?.name;
        let receipt =
            self.run(async |store| submission.record(store, features, &host, now()).await);
        receipt.context("the label was not recorded")
    }

    /// Every stored message that has features and is labelled ham or phish, oldest first.
    pub fn stored(&mut self, site: &Site) -> Result<Stored> {
        let mut messages: Vec<(Vec<Entry>, Features)> = Vec::new();
        let gather = |entry: Entry, features: Option<&[u8]>| {
            match messages.last_mut() {
                Some((entries, _)) if entries[0].id == entry.id => entries.push(entry),
                _ => {
                    // Features that another release wrote in a form unknown here are passed over.
                    let features = features.and_then(|bytes| Features::from_bytes(bytes).ok());
                    messages.extend(features.map(|features| (vec![entry], features)));
                }
            }
            Ok(())
        };
        self.run(async |store| store.for_each_labelled(gather).await)?;
        let labelled =
            messages.into_iter().filter_map(|(entries, features)| Labelled::of(&entries, features));
        Ok(Stored {
            labelled: labelled.collect(),
            current: self.current(site)?.0,
            model: self.host()?.model,
        })
    }
}
