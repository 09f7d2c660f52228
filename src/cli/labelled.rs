//! What `train`, `calibrate` and `evaluate` share: the flags that name mail, and reading it.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::progress;
use super::verify::Verify;
use crate::corpus::Label;
use crate::detector::Features;
use crate::drift;
use crate::fitting::dataset::{self, Manifest, Sample, Source};
use crate::mail::Message;
use crate::mail::printable;
use crate::pipeline::{Context, Setup};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Mail {
    /// Legitimate mail; junk, trash, sent mail and drafts are left out
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub ham: Vec<PathBuf>,
    /// Phishing
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub phish: Vec<PathBuf>,
    /// A list of labelled sources, such as conf/training.toml
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// The folder that holds the manifest's sources [default: the manifest's own]
    #[arg(long, value_name = "DIR", requires = "manifest")]
    data: Option<PathBuf>,
    #[command(flatten)]
    verify: Verify,
}

impl Mail {
    pub fn given(ham: &[PathBuf], phish: &[PathBuf], verify: Verify) -> Self {
        Self { ham: ham.to_vec(), phish: phish.to_vec(), manifest: None, data: None, verify }
    }

    pub fn manifest(&self, settings: &Settings) -> Result<Manifest> {
        let mut manifest = match &self.manifest {
            Some(path) => settings.touching(path, || Manifest::load(path, self.data.as_deref()))?,
            None => Manifest::default(),
        };
        manifest.sources.extend(self.ham.iter().map(|path| Source::given(path, Label::Ham)));
        manifest.sources.extend(self.phish.iter().map(|path| Source::given(path, Label::Phish)));
        manifest.sources.iter().try_for_each(|source| settings.allow_mail_at(source.path()))?;
        if let Some(offline) = self.verify.start(settings)? {
            manifest.verify = Some(Box::new(move |raw| offline.verify(raw)));
        }
        Ok(manifest)
    }
}

/// Reads the sources, and says on standard error how much each source and folder gave.
pub fn load<T: Send>(
    manifest: &Manifest,
    reduce: impl Fn(&Message) -> T + Sync,
) -> Result<Vec<Sample<T>>> {
    let counter = progress::spinner("reading");
    let samples = dataset::load(manifest, reduce, || counter.inc(1))?;
    drop(counter);
    let sizes = samples.iter().counts_by(|sample| (sample.source, sample.folder.as_deref()));
    let counts = samples.iter().counts_by(|sample| {
        // A message saved with its `From ` line is an mbox, but no folder.
        let folder =
            sample.folder.as_deref().filter(|&name| sizes[&(sample.source, Some(name))] > 1);
        (sample.source, folder, sample.label)
    });
    for ((source, folder, label), count) in counts.into_iter().sorted() {
        let folder =
            folder.map(|folder| format!(", folder {}", printable(folder))).unwrap_or_default();
        eprintln!("{count:>8} {label:<5} {}{folder}", manifest.sources[source].name);
    }
    Ok(samples)
}

/// Like [`load`], with each message's score and digest. One that gets no score is flagged by no threshold.
pub fn scores(manifest: &Manifest, setup: &Setup) -> Result<Vec<Sample<(f64, u32)>>> {
    let mut samples = load(manifest, |message| {
        let assessment = setup.judge(message, Context::default()).assessment;
        assessment.map_or((0.0, 0), |own| (own.score.get(), own.features.digest()))
    })?;
    let all = samples.len();
    samples.retain(|sample| !setup.model.is_fitted_to(sample.value.1));
    if samples.len() < all {
        eprintln!(
            "Left out {} messages that the model was fitted to, since they say nothing of new mail.",
            all - samples.len()
        );
    }
    Ok(samples)
}

/// One ham or phishing message of each campaign, and the digests of all.
pub fn one_of_each(samples: Vec<Sample<Features>>) -> (Vec<Sample<Features>>, Vec<u32>) {
    let digests = samples.iter().map(|sample| sample.value.digest()).collect();
    let labelled = samples.into_iter().filter(|sample| sample.label != Label::Spam);
    (labelled.unique_by(|sample| (sample.campaign, sample.label)).collect(), digests)
}

/// The scores of one message of each campaign.
pub fn sample(samples: &[Sample<(f64, u32)>]) -> drift::Sample {
    let [ham, phish] = [Label::Ham, Label::Phish].map(|label| {
        let labelled = samples.iter().filter(|sample| sample.label == label);
        labelled.unique_by(|sample| sample.campaign).map(|sample| sample.value.0).collect_vec()
    });
    drift::Sample::unweighted(&ham, &phish)
}
