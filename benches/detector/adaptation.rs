//! What adapting to a site's older mail does to false alarms on its newer mail.
//!
//! The base is trained without the source, and its threshold is lowered until it flags a stated number
//! of the newer messages. The adapted model keeps that threshold. Each cell gives those false
//! alarms, and the share of `phishing-pot` that is caught.

use std::path::Path;

use anyhow::{Context, Result};
use phishd::corpus::Label;
use phishd::detector::{Calibration, Features, Model, Score, Site};
use phishd::fitting::dataset::{self, Manifest, Role, Sample};
use phishd::fitting::train::{self, DEFAULT_TARGET, Example};
use phishd::stats::threshold::{quantile, share_above};

const SITES: [&str; 4] = ["newsletter-candidates", "list-blinux", "list-r", "spamassassin"];
/// False alarms on the newer half before adapting.
const FALSE_ALARMS: f64 = 40.0;

pub fn run(corpora: &Path) -> Result<()> {
    let site = Site::default();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("conf/training.toml");
    let mut manifest = Manifest::load(&path, Some(corpora))?;
    let dated = dataset::load(
        &manifest,
        |message| (Features::of(message, &site), message.headers.date()),
        || (),
    )?;
    let dates: Vec<Option<i64>> = dated.iter().map(|sample| sample.value.1).collect();
    let samples: Vec<Sample<Features>> = dated
        .into_iter()
        .map(|mut sample| {
            let features = std::mem::take(&mut sample.value.0);
            sample.map(|_| features)
        })
        .collect();
    let position = |manifest: &Manifest, name: &str| {
        manifest
            .sources
            .iter()
            .position(|source| source.name == name)
            .context("a source is missing")
    };
    let pot = position(&manifest, "phishing-pot")?;
    let phish: Vec<&Sample<Features>> =
        samples.iter().filter(|sample| sample.source == pot).collect();

    println!("| Source | Messages in each half | Base | Adapted |");
    println!("|---|--:|--:|--:|");
    for name in SITES {
        let source = position(&manifest, name)?;
        manifest.sources[source].role = Role::Test;
        let base = dataset::fit(&manifest, &samples, DEFAULT_TARGET, &|| ())?.model;
        manifest.sources[source].role = Role::Train;

        let mut ham: Vec<_> = samples
            .iter()
            .zip(&dates)
            .filter(|(sample, _)| sample.source == source && sample.label == Label::Ham)
            .collect();
        ham.sort_by_key(|(_, date)| **date);
        let ham: Vec<&Sample<Features>> = ham.into_iter().map(|(sample, _)| sample).collect();
        let (older, newer) = ham.split_at(ham.len() / 2);
        let examples: Vec<Example> = older
            .iter()
            .map(|sample| Example {
                features: sample.value.clone(),
                label: Label::Ham,
                family: sample.campaign,
            })
            .collect();
        let threshold = quantile(&scores(&base, newer), FALSE_ALARMS / newer.len() as f64)
            .context("no newer mail")?;
        let calibration =
            Calibration { threshold: Score::new(threshold), ..base.calibration().clone() };
        let base = base.with_calibration(calibration.clone());
        let adapted =
            train::adapt(&base, &examples, false, &|| ())?.into_model(calibration, String::new());

        let cells = [&base, &adapted].map(|model| {
            let flagged = scores(model, newer).iter().filter(|&&score| score > threshold).count();
            format!("{flagged}; {:.1}%", 100.0 * share_above(&scores(model, &phish), threshold))
        });
        println!("| `{name}` | {} | {} |", newer.len(), cells.join(" | "));
    }
    Ok(())
}

fn scores(model: &Model, samples: &[&Sample<Features>]) -> Vec<f64> {
    samples
        .iter()
        .filter_map(|sample| model.score_features(&sample.value))
        .map(|score| score.get())
        .collect()
}
