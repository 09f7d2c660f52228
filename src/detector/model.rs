//! A frozen detector with its threshold, and the file that holds it.
//!
//! A file is `PHISHDM\0`, the format version as a little-endian `u32`, the BLAKE3 hash of the rest,
//! and then [`Contents`] in postcard. Version 2 adds [`Seen`] after that, and may have several corrections.
//! A model that needs neither is written as version 1. A change to a layout, other than a new last
//! variant of an enum, needs a new version beside these.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::features::{Observation, Observed};
use super::two_stage::{self, TwoStage};
use super::{Assessment, Features, Score, Site, Verdict, paper};
use crate::mail::Message;
use crate::replace::Draft;
use crate::stats::threshold::share_above;

const MAGIC: &[u8; 8] = b"PHISHDM\0";
const LATEST_VERSION: u32 = 2;
/// Well above the largest forest that the study saves.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// How a threshold was set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Mail that scores above this is flagged.
    pub threshold: Score,
    pub target_fpr: f64,
    /// The legitimate messages behind it.
    pub ham: usize,
    /// Whether those were the site's own, without which the target is no promise.
    pub on_site: bool,
}

/// Phishing that a model carries, to tell what a change of threshold costs.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reference {
    /// Its margin under weights that were fitted without it.
    pub margin: f64,
    pub observation: Observation,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Scorer {
    TwoStage(Box<TwoStage>),
    Paper(Box<paper::Detector>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Contents {
    /// Where the training and calibration mail came from.
    description: String,
    calibration: Calibration,
    scorer: Arc<Scorer>,
    /// Encoded apart, since scoring never reads them.
    references: Arc<[u8]>,
}

/// The [digests](Features::digest) of the site's mail that a model was made from, each with
/// whether its weights were fitted to it and not only its threshold. `None`
/// if that is not known, so that it may have seen any.
type Seen = Option<Arc<BTreeMap<u32, bool>>>;

impl Contents {
    fn corrections(&self) -> usize {
        match &*self.scorer {
            Scorer::TwoStage(detector) => detector.site.len(),
            Scorer::Paper(_) => 0,
        }
    }

    /// What a file of version 1 implies.
    fn seen(&self) -> Seen {
        (!self.calibration.on_site && self.corrections() == 0).then(Arc::default)
    }

    /// The format's version, and the payload.
    fn encode(&self, seen: &Seen) -> (u32, Vec<u8>) {
        if *seen == self.seen() && self.corrections() <= 1 {
            (1, encode(self))
        } else {
            (2, encode(&(self, seen)))
        }
    }
}

#[derive(Clone)]
pub struct Model {
    contents: Contents,
    seen: Seen,
    id: String,
    catch_rate: OnceLock<f64>,
}

impl Model {
    pub fn builtin() -> Result<Self> {
        Self::from_bytes(include_bytes!("../../model/builtin.model")).context("the built-in model")
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
            ensure!(
                bytes.len() as u64 <= MAX_FILE_BYTES,
                "it is over {} MiB, which no model is",
                MAX_FILE_BYTES >> 20
            );
            Self::from_bytes(&bytes)
        };
        read().with_context(|| format!("cannot load the model {}", path.display()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let header = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let Some((version, rest)) = header else { bail!("it is not a phishd model file") };
        let version = u32::from_le_bytes(*version);
        ensure!(
            (1..=LATEST_VERSION).contains(&version),
            "it has format version {version}, and this release reads up to {LATEST_VERSION}; upgrade phishd"
        );
        let intact = rest
            .split_first_chunk::<32>()
            .filter(|(checksum, payload)| blake3::hash(payload) == **checksum);
        let (checksum, payload) = intact
            .context("its checksum is wrong, so it is damaged or incomplete; copy it again")?;
        let read = || -> Result<(Contents, Seen)> {
            let (contents, rest) = postcard::take_from_bytes::<Contents>(payload)?;
            let seen = if version == 1 { contents.seen() } else { postcard::from_bytes(rest)? };
            Ok((contents, seen))
        };
        let (contents, seen) = read().context("its contents cannot be read")?;
        let Calibration { threshold, target_fpr, .. } = contents.calibration;
        ensure!((0.0..=1.0).contains(&threshold.get()), "its threshold is not between 0 and 1");
        ensure!(target_fpr > 0.0 && target_fpr < 1.0, "its target is not between 0 and 1");
        match &*contents.scorer {
            Scorer::TwoStage(detector) => detector.validate()?,
            Scorer::Paper(detector) => detector.validate()?,
        }
        Ok(Self { contents, seen, id: short(checksum), catch_rate: OnceLock::new() })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (version, payload) = self.contents.encode(&self.seen);
        [MAGIC, &version.to_le_bytes()[..], blake3::hash(&payload).as_bytes(), &payload].concat()
    }

    /// Writes the file whole or not at all, so that a daemon watching `path` never sees half of it.
    pub fn save(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            ensure!(!path.exists() || path.is_file(), "it is not an ordinary file");
            Ok(Draft::of(path, &self.to_bytes())?.commit()?)
        };
        write().with_context(|| format!("cannot write the model {}", path.display()))
    }

    /// One of the study's detectors as a model.
    pub fn paper(detector: paper::Detector, calibration: Calibration, description: String) -> Self {
        Self::new(Scorer::Paper(Box::new(detector)), calibration, description, &[])
    }

    pub(crate) fn new(
        scorer: Scorer,
        calibration: Calibration,
        description: String,
        references: &[Reference],
    ) -> Self {
        let (scorer, references) = (Arc::new(scorer), encode(references).into());
        let contents = Contents { description, calibration, scorer, references };
        let seen = contents.seen();
        Self::sealed(contents, seen)
    }

    fn sealed(contents: Contents, seen: Seen) -> Self {
        let id = short(blake3::hash(&contents.encode(&seen).1).as_bytes());
        Self { contents, seen, id, catch_rate: OnceLock::new() }
    }

    /// The same detector at another threshold.
    pub fn with_calibration(&self, calibration: Calibration) -> Self {
        Self::sealed(Contents { calibration, ..self.contents.clone() }, self.seen.clone())
    }

    /// Notes that its weights were fitted to the mail with these digests, starting from `base` if it has one.
    pub fn fitted_to(self, base: Option<&Self>, digests: impl IntoIterator<Item = u32>) -> Self {
        let earlier = base.map_or(Some(Arc::default()), |base| base.seen.clone());
        Self { seen: earlier, ..self }.having_seen(digests, true)
    }

    /// Notes that its threshold was set on them.
    pub fn calibrated_on(self, digests: impl IntoIterator<Item = u32>) -> Self {
        self.having_seen(digests, false)
    }

    fn having_seen(mut self, digests: impl IntoIterator<Item = u32>, is_fitted: bool) -> Self {
        if let Some(seen) = self.seen.as_mut().map(Arc::make_mut) {
            digests.into_iter().for_each(|digest| *seen.entry(digest).or_default() |= is_fitted);
        }
        Self::sealed(self.contents, self.seen)
    }

    /// Whether it is known to have been fitted to this message, whose score then promises nothing.
    pub fn is_fitted_to(&self, digest: u32) -> bool {
        self.seen.as_ref().is_some_and(|seen| seen.get(&digest) == Some(&true))
    }

    /// Whether it may have been fitted or calibrated on this message.
    pub fn has_seen(&self, features: &Features) -> bool {
        self.seen.as_ref().is_none_or(|seen| seen.contains_key(&features.digest()))
    }

    /// The first twelve hexadecimal digits of the file's checksum.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn description(&self) -> &str {
        &self.contents.description
    }

    pub fn calibration(&self) -> &Calibration {
        &self.contents.calibration
    }

    pub fn threshold(&self) -> Score {
        self.contents.calibration.threshold
    }

    pub(crate) fn two_stage(&self) -> Option<&TwoStage> {
        match &*self.contents.scorer {
            Scorer::TwoStage(detector) => Some(detector),
            Scorer::Paper(_) => None,
        }
    }

    pub(crate) fn references(&self) -> Vec<Reference> {
        postcard::from_bytes(&self.contents.references).unwrap_or_default()
    }

    /// Whether their [reference scores](Self::reference_scores) are of the same messages.
    pub fn carries_the_same_as(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(Self::references);
        !own.is_empty()
            && own.iter().map(|one| &one.observation).eq(others.iter().map(|one| &one.observation))
    }

    /// The held-out scores of the phishing that the model carries; none for the study's detectors.
    pub fn reference_scores(&self) -> Vec<f64> {
        self.references().iter().map(|reference| two_stage::score(reference.margin).get()).collect()
    }

    /// The share of the phishing that it carries which it flags; 1 if it carries none.
    pub fn catch_rate(&self) -> f64 {
        *self.catch_rate.get_or_init(|| match &self.reference_scores()[..] {
            [] => 1.0,
            scores => share_above(scores, self.threshold().get()),
        })
    }

    pub fn assess(&self, message: &Message, site: &Site) -> Assessment {
        self.score(&Observed::of(message, site))
    }

    /// A message scores as high as the worst of its readings and of the messages that it passes on.
    pub fn score(&self, Observed { message, features, findings, .. }: &Observed<'_>) -> Assessment {
        let (score, reasons, decisive) = match &*self.contents.scorer {
            Scorer::Paper(detector) => (Score::new(detector.score(message)), Vec::new(), 0),
            Scorer::TwoStage(detector) => {
                let (worst, margin) = detector.worst(features);
                (
                    two_stage::score(margin),
                    detector.reasons(&features.0[worst], &findings[worst]),
                    worst,
                )
            }
        };
        let (threshold, features) = (self.threshold(), features.clone());
        Assessment {
            verdict: Verdict::of(score > threshold),
            score,
            threshold,
            reasons,
            features,
            decisive,
        }
    }

    /// The score of mail that is known only by its features; `None` for the study's detectors.
    pub fn score_features(&self, features: &Features) -> Option<Score> {
        Some(two_stage::score(self.two_stage()?.worst(features).1))
    }
}

fn encode(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_vec(value).expect("plain data always serialises")
}

fn short(checksum: &[u8; 32]) -> String {
    data_encoding::HEXLOWER.encode(&checksum[..6])
}
