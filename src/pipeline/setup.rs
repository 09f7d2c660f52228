//! All that mail is scored with. The daemon holds one, and a reload replaces it whole.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::Result;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::context::Context;
use super::id::Issuer;
use super::record::{Failure, Record, is_whole};
use crate::clock::now;
use crate::detector::{
    Acquaintance, Assessment, Background, Model, Observed, Outline, Site, Traits, Verdict,
};
use crate::mail::{Authentication, Link, Message};
use crate::policy::{Case, Decision, InForce};
use crate::senders::{Memory, day};
use crate::settings::{MonitorSettings, Settings};

/// The half of a fingerprint that names the model. The other names this release's code and the site.
const MODEL_BITS: u32 = 32;

/// Whether mail has the same features under both fingerprints, whatever their models.
pub fn reads_alike(one: i64, other: i64) -> bool {
    one >> MODEL_BITS == other >> MODEL_BITS
}

#[derive(Clone)]
pub struct Setup {
    pub settings: Settings,
    pub model: Model,
    /// A model on trial, whose verdicts are only counted. Only a daemon has one.
    pub shadow: Option<Model>,
    pub site: Site,
    pub issuer: Arc<Issuer>,
    /// Off, until a daemon or a command gives it one.
    pub memory: Arc<Memory>,
    /// Empty, until a daemon fills it.
    pub in_force: Arc<InForce>,
    /// This host's name in the store.
    pub host: String,
}

/// How a message is looked at.
#[derive(Clone, Copy)]
pub(super) struct Lens<'a> {
    pub at: i64,
    pub site: &'a Site,
    pub has_memory: bool,
    /// Whether its traits are wanted, which a message with no memory to ask needs only for its outline.
    pub takes_traits: bool,
    pub is_silenced: Option<&'a dyn Fn(&Link) -> bool>,
}

/// The model that the settings name, or else the installed one, or else the built-in one.
pub fn load_model(settings: &Settings) -> Result<Model> {
    settings
        .model_file()
        .map_or_else(Model::builtin, |file| settings.touching(&file, || Model::load(&file)))
}

pub fn load_site(settings: &Settings) -> Result<Site> {
    let load = || Ok(Site::new(&settings.site)?.with_domains(&settings.domains));
    settings.site.knowledge.as_ref().map_or_else(load, |folder| settings.touching(folder, load))
}

/// The false-positive rate that `model` is held to.
pub fn target_of(model: &Model, settings: &MonitorSettings) -> f64 {
    settings.target_fpr.unwrap_or(model.calibration().target_fpr)
}

impl Setup {
    pub fn load(settings: Settings) -> Result<Self> {
        let (model, site) = std::thread::scope(|scope| {
            let site = scope.spawn(|| load_site(&settings));
            (
                load_model(&settings),
                site.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        Ok(Self::new(settings, model?, site?))
    }

    pub fn new(settings: Settings, model: Model, site: Site) -> Self {
        let reader = xxh3_64_with_seed(env!("PHISHD_READER").as_bytes(), site.fingerprint());
        let fingerprint = reader << MODEL_BITS | xxh3_64(model.id().as_bytes()) >> MODEL_BITS;
        Self {
            issuer: Arc::new(Issuer::new(fingerprint.cast_signed())),
            memory: Arc::new(Memory::off()),
            in_force: Arc::default(),
            host: settings.monitor.host_name(),
            settings,
            model,
            shadow: None,
            site,
        }
    }

    /// Names all that affects scores.
    pub fn fingerprint(&self) -> i64 {
        self.issuer.fingerprint
    }

    pub fn target(&self) -> f64 {
        target_of(&self.model, &self.settings.monitor)
    }

    /// Reads a message with `read`, and judges it.
    pub fn process(&self, read: impl FnOnce() -> Message, context: Context) -> (Record, Message) {
        self.guarded(read, context, |message, context| self.judge(message, context))
    }

    /// Gives a record even after a panic.
    pub(super) fn guarded(
        &self,
        read: impl FnOnce() -> Message,
        context: Context,
        judge: impl FnOnce(&Message, Context) -> Record,
    ) -> (Record, Message) {
        let work = || {
            let message = read();
            (judge(&message, context.clone()), message)
        };
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| (self.give_up(Failure::Panic, context), Message::default()))
    }

    pub fn judge(&self, message: &Message, context: Context) -> Record {
        self.judge_at(now(), message, context)
    }

    /// As the memory would have seen it at another time.
    pub fn judge_at(&self, at: i64, message: &Message, context: Context) -> Record {
        self.look(Lens { at, takes_traits: self.memory.is_on(), ..self.lens() }, message, context).0
    }

    pub(super) fn lens(&self) -> Lens<'_> {
        Lens {
            at: now(),
            site: &self.site,
            has_memory: true,
            takes_traits: true,
            is_silenced: None,
        }
    }

    /// The record that the model alone gives.
    pub(super) fn look(
        &self,
        lens: Lens<'_>,
        message: &Message,
        mut context: Context,
    ) -> (Record, Outline) {
        let authentication =
            &*context.authentication.get_or_insert_with(|| self.site.authentication(message));
        match catch_unwind(AssertUnwindSafe(|| self.assess(lens, message, authentication))) {
            Ok((assessment, Observed { recalled, outline, .. })) => (
                Record { recalled, ..self.record(lens.at, Ok(assessment), message, context) },
                outline,
            ),
            Err(_) => {
                (self.record(lens.at, Err(Failure::Panic), message, context), Outline::default())
            }
        }
    }

    pub(super) fn assess<'m>(
        &self,
        Lens { at, site, has_memory, takes_traits, is_silenced }: Lens<'_>,
        message: &'m Message,
        authentication: &Authentication,
    ) -> (Assessment, Observed<'m>) {
        let recall = |traits: &Traits| match has_memory {
            true => self.memory.read(|book| book.recall(traits, day(at))),
            false => Acquaintance::default(),
        };
        let recall = takes_traits.then_some(&recall as _);
        let is_silenced = is_silenced.map(|is_silenced| is_silenced as _);
        let observed =
            Observed::with(message, site, Background { authentication, recall, is_silenced });
        (self.model.score(&observed), observed)
    }

    /// The record of a message that could not be scored. It too has an id, so that it can be reported.
    pub fn give_up(&self, failure: Failure, context: Context) -> Record {
        self.record(now(), Err(failure), &Message::default(), context)
    }

    /// The features of a delivered message in their stored form; `None` if `input` is a bare id.
    pub fn features_of(&self, input: &[u8]) -> Option<Vec<u8>> {
        let raw = input.contains(&b':').then_some(input)?;
        let (record, _) = self.process(|| Message::parse(raw), Context::default());
        Some(record.assessment.ok()?.features.to_bytes())
    }

    fn record(
        &self,
        at: i64,
        assessment: Result<Assessment, Failure>,
        message: &Message,
        context: Context,
    ) -> Record {
        let judged = assessment.as_ref().map_or(Verdict::Unscored, |assessment| assessment.verdict);
        // The id's verdict is evidence of the rate on incoming mail.
        let is_flagged = judged == Verdict::Phish
            && is_whole(&message.limits, context.conditions)
            && context.account.is_none();
        let case =
            Case { judged, is_sure: false, hit: None, treatment: self.settings.treatment("") };
        Record {
            id: self.issuer.issue(at, is_flagged),
            model: self.model.id().to_owned(),
            fingerprint: self.fingerprint(),
            threshold: self.model.threshold(),
            assessment,
            limits: message.limits.clone(),
            unopened: message.unopened.clone(),
            decision: Decision::of([case], context.conditions),
            context,
            recalled: Vec::new(),
            summary: None,
            imprint: None,
        }
    }
}
