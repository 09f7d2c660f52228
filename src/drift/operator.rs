//! The evidence and the labels, as the operator's commands reach them.

use std::collections::HashSet;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::audit;
use super::diagnosis::Sample;
use super::labelled::{Labelled, calibrate, calibration};
use super::labels::{Labeller, Receipt, Submission};
use super::ledger::Ledger;
use super::status::Status;
use crate::clock::{horizon, now};
use crate::corpus::Label;
use crate::detector::{Calibration, Features, Score};
use crate::pipeline::{RecordId, Setup};
use crate::senders::{Book, Lesson, Memory};
use crate::settings::{MemorySettings, MonitorSettings, Settings};
use crate::store::{Blocking, Entry, Host, Store, Unlabelled};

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

    /// The evidence for the running model that was picked without its score.
    pub fn sample(&mut self) -> Result<Sample> {
        let (ledger, now) = (self.ledger()?, now());
        let status = Status::of(&ledger, &self.settings, now);
        Ok(ledger.sample(
            &status.evidence,
            status.labels_to_answer,
            self.settings.window_start(now),
            now,
        ))
    }

    /// The running model's audit samples, in the order in which they must be reviewed.
    pub fn unlabelled(&mut self) -> Result<Vec<Unlabelled>> {
        let (fingerprint, since) = (self.host()?.fingerprint, self.settings.window_start(now()));
        let mut samples = self.run(async |store| store.unlabelled(fingerprint, since).await)?;
        samples.retain(|sample| sample.at < horizon(now()));
        audit::sort_for_review(&mut samples, now());
        Ok(samples)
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

    /// Labels an audit sample.
    pub fn review(&mut self, id: RecordId, label: Label) -> Result<Receipt> {
        self.label(&Submission { id: Some(id), label, by: Labeller::Auditor }, None)
    }

    /// Labels `input`, a delivered message or an id.
    pub fn feedback(&mut self, input: &[u8], label: Label, setup: &Setup) -> Result<Receipt> {
        let submission = Submission { id: RecordId::find(input), label, by: Labeller::Operator };
        let is_wanted = self.run(async |store| submission.wants_features(store, now()).await);
        let is_wanted = is_wanted.context("the label was not recorded")?;
        self.label(&submission, is_wanted.then(|| setup.features_of(input)).flatten())
    }

    fn label(&mut self, submission: &Submission, features: Option<Vec<u8>>) -> Result<Receipt> {
        let host = self.host()?.name;
        let receipt =
            self.run(async |store| submission.record(store, features, &host, now()).await);
        receipt.context("the label was not recorded")
    }

    /// Every stored message that has features and is labelled ham or phish, oldest first.
    pub fn stored(&mut self) -> Result<Vec<Labelled>> {
        let readings = self.ledger()?.readings(self.settings.window_start(now()), now());
        let current = Ledger::current_ham(&readings).into_iter().flatten();
        let current: HashSet<_> = current.map(|entry| (entry.id, entry.evidence)).collect();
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
            |(entries, features): (Vec<Entry>, _)| Labelled::of(&entries, features, &current);
        Ok(messages.into_iter().filter_map(labelled).collect())
    }

    /// A threshold for the model from the stored mail that was picked without the score.
    pub fn calibration(&mut self, setup: &Setup, target: f64) -> Result<Calibration> {
        let host = self.host()?;
        if host.fingerprint == setup.fingerprint() {
            return calibrate(&self.sample()?, Some(host.threshold), target);
        }
        let mut stored = self.stored()?;
        stored.retain(|mail| !mail.current.is_empty());
        let score = |mail: &Labelled| setup.model.score_features(&mail.features).map(Score::get);
        let scores: Option<Vec<f64>> = stored.iter().map(score).collect();
        calibration(
            &stored,
            &scores.context("this kind of model cannot score stored mail")?,
            target,
        )
    }
}
