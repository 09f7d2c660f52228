//! Adapts a model to a site's mail, and measures the result on mail that each fit did not see.
//!
//! A sample says nothing of the kinds of mail that it lacks, and stored samples are often narrow or
//! partly mislabelled. So an adapted model flags nothing that its base does not, unless the operator has
//! given files with enough ham for a promise and with phishing of the site's own.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use itertools::{Itertools, izip};

use super::alarm::limit;
use super::current::Current;
use super::labelled::Labelled;
use super::sample::Sample;
use crate::clock::DAY;
use crate::corpus::Label;
use crate::detector::{Calibration, Features, Model};
use crate::fitting::dataset;
use crate::fitting::train::{self, Example};
use crate::stats::percent::percent;

/// The phishing messages from which a correction may also raise scores.
const MIN_OWN_PHISH: usize = 20;

/// The catch rate that the stricter of two guarantees may cost.
const AFFORDABLE: f64 = 0.03;

/// The monitor's mail.
pub struct Stored {
    pub labelled: Vec<Labelled>,
    pub current: Current,
    /// The model that the daemon runs.
    pub model: String,
}

impl Stored {
    /// `old` at the threshold that the current evidence supports, and that evidence.
    pub fn calibrated(&self, old: &Model, target: f64) -> Result<(Model, Sample)> {
        let sample = self.sample(old);
        let threshold = sample.threshold(Some(old.threshold().get()), target).map_err(|more| {
            anyhow!(
                "the store has {} recent legitimate messages that were picked without the score, \
                 and a target of {} takes about {more} more; label them with `phishd review`, wait \
                 for replies, or raise the target",
                sample.ham_count(),
                percent(target)
            )
        })?;
        let digests = self.labelled.iter().map(|mail| mail.features.digest());
        let model = old.with_calibration(sample.calibration(threshold, target));
        Ok((model.calibrated_on(digests), sample))
    }

    /// The current evidence as `model` scores it.
    fn sample(&self, model: &Model) -> Sample {
        if model.id() == self.model {
            return self.current.sample();
        }
        let unseen =
            self.labelled.iter().filter(|mail| !model.is_fitted_to(mail.features.digest()));
        let scores =
            unseen.filter_map(|mail| Some((mail.id, model.score_features(&mail.features)?.get())));
        self.current.scored(&scores.collect(), false).sample()
    }
}

pub struct Adaptation {
    pub model: Model,
    /// For each message: its label, its score before and after, and how many it stands for.
    pub scores: Vec<(Label, [f64; 2], f64)>,
    /// The stored messages that were only scored.
    pub untaught: usize,
    /// The rate that it stays under with 95% confidence, or the legitimate messages that a promise still takes.
    pub promise: Result<f64, usize>,
    pub(super) held_out: Sample,
}

/// `files` holds one message of each campaign. `step` is called [`train::STEPS`] times.
pub fn adapt(
    base: &Model,
    files: &[dataset::Sample<Features>],
    stored: Option<&Stored>,
    target: f64,
    step: &(dyn Fn() + Sync),
) -> Result<Adaptation> {
    let labelled = stored.iter().flat_map(|stored| &stored.labelled);
    let labelled = labelled.sorted_by_key(|mail| !mail.may_teach).collect_vec();
    let on_disk = files.iter().map(|own| (&own.value, own.label, own.campaign as u64));
    // One sender's mail of one day is held out together, so that no copy vouches for another.
    let family = |mail: &Labelled| (mail.domain ^ (mail.id.at() / DAY)).cast_unsigned();
    let mail =
        on_disk.chain(labelled.iter().map(|mail| (&mail.features, mail.label, family(mail))));
    let example = |(features, label, family): (&Features, _, u64)| Example {
        features: features.clone(),
        label,
        family: family as usize,
    };
    let examples = mail.map(example).collect_vec();
    let untaught = labelled.iter().filter(|mail| !mail.may_teach).count();
    let (taught, rest) = examples.split_at(examples.len() - untaught);
    let score = |model: &Model, own: &Example| {
        model.score_features(&own.features).unwrap_or_default().get()
    };
    let before = examples.iter().map(|example| score(base, example)).collect_vec();

    let is_new = |features: &Features| !base.is_fitted_to(features.digest());
    let of_files = |scores: &[f64]| {
        let [ham, phish] = [Label::Ham, Label::Phish].map(|label| {
            izip!(files, scores)
                .filter(|(own, _)| own.label == label && is_new(&own.value))
                .map(|(_, &score)| score)
                .collect_vec()
        });
        Sample::unweighted(&ham, &phish)
    };
    let may_blame = stored.is_none()
        && files.iter().filter(|own| own.label == Label::Phish).count() >= MIN_OWN_PHISH
        && of_files(&before).threshold(None, target).is_ok();
    let mut trained = train::adapt(base, taught, may_blame, step)?;
    let mut after = std::mem::take(&mut trained.held_out);
    let description = format!("model {}, adapted to {} messages", base.id(), taught.len());
    let model = trained.into_model(base.calibration().clone(), description);
    after.extend(rest.iter().map(|example| score(&model, example)));

    let by_id: BTreeMap<_, _> = izip!(&labelled, &after[files.len()..])
        .filter(|(mail, _)| is_new(&mail.features))
        .map(|(mail, &score)| (mail.id, score))
        .collect();
    let of_stored =
        stored.map(|stored| stored.current.scored(&by_id, stored.model == base.id()).sample());
    let floor = (!may_blame).then_some(base.threshold().get());
    let is_usable = |sample: &Sample| files.is_empty() || sample.threshold(floor, target).is_ok();
    let held_out = of_stored.filter(is_usable).unwrap_or_else(|| of_files(&after));
    let held_out = held_out.with_reference(&model.reference_scores(), base.catch_rate());
    let promise = match floor.filter(|_| stored.is_some()) {
        Some(floor) => affordable(&held_out, floor, target),
        None => held_out.threshold(floor, target).map(|threshold| (threshold, target)),
    };
    let calibration = match promise {
        Ok((threshold, _)) => held_out.calibration(threshold.max(floor.unwrap_or(0.0)), target),
        Err(_) => Calibration { on_site: false, ..base.calibration().clone() },
    };
    let digests = examples.iter().map(|example| example.features.digest());
    let model = model.with_calibration(calibration).fitted_to(Some(base), digests);
    let weights = files.iter().map(|_| 1.0).chain(labelled.iter().map(|mail| mail.weight));
    let scores = izip!(&examples, before, after, weights);
    Ok(Adaptation {
        scores: scores
            .map(|(own, before, after, weight)| (own.label, [before, after], weight))
            .collect(),
        untaught,
        promise: promise.map(|(_, rate)| rate),
        held_out,
        model,
    })
}

/// A threshold, and the rate that it guarantees. In a small sample, one lure that was labelled as ham can
/// make the guarantee for the target dear. The sample then has to meet the target, and only the limit is guaranteed.
fn affordable(sample: &Sample, floor: f64, target: f64) -> Result<(f64, f64), usize> {
    let strict = sample.threshold(Some(floor), target)?;
    let loose = sample
        .threshold(Some(floor), limit(target))?
        .max(sample.plain_threshold(target))
        .max(floor);
    let is_dear = sample.carried(loose) - sample.carried(strict) > AFFORDABLE;
    Ok(if is_dear { (loose, limit(target)) } else { (strict, target) })
}
