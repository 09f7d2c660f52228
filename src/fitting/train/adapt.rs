//! Fits an existing model to one site's mail, without the mail that it was trained on.
//!
//! The base stays as it is, and a correction over words is added to its margin. The phishing that
//! the base carries stands against the site's ham, so legitimate mail alone is enough. Only mail near
//! or past the threshold moves the correction, which keeps it from learning that anything
//! addressed to this site is safe.

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::stages::{balanced, fit_words, word_matrix};
use super::{Example, FOLDS, Row, Trained, rows};
use crate::detector::features::Observation;
use crate::detector::two_stage::{self, Correction, WordWeights};
use crate::detector::{Features, Model};

/// How many messages' worth of evidence each class is, against the penalty on the correction.
const EVIDENCE: f64 = 10_000.0;
/// Messages of each class that the correction is fitted on. All are scored, and set the threshold.
const MAX_FITTED: usize = 20_000;

/// Fits the correction, calling `step` [`STEPS`](super::STEPS) times on the way. Unless it
/// `may_blame`, it can only lower scores.
pub fn adapt(
    base: &Model,
    examples: &[Example],
    may_blame: bool,
    step: &(dyn Fn() + Sync),
) -> Result<Trained> {
    let detector =
        base.two_stage().context("the study's detectors cannot be adapted; use --base builtin")?;
    let mut references = base.references();
    let own = rows(examples, 0);
    ensure!(
        own.iter().filter(|row| !row.is_phish).count() >= FOLDS,
        "adapting needs at least {FOLDS} legitimate messages"
    );

    // An example is represented by whichever of it and its attached messages decides its score.
    let (mut observations, mut margins): (Vec<&Observation>, Vec<f64>) = (own.par_iter())
        .map(|row| {
            let (worst, margin) = detector.worst(row.features);
            (&row.features.0[worst], margin)
        })
        .unzip();
    let carried: Vec<Features> =
        references.iter().map(|reference| Features(vec![reference.observation.clone()])).collect();
    observations.extend(carried.iter().map(Features::own));
    margins.extend(references.iter().map(|reference| reference.margin));
    // Neighbouring references come from one source, and are held out together.
    let carried_rows = carried.iter().enumerate().map(|(index, features)| Row {
        features,
        is_phish: true,
        fold: index * FOLDS / carried.len(),
        weight: 1.0,
    });
    let rows: Vec<Row<'_>> = own.iter().copied().chain(carried_rows).collect();
    ensure!(
        rows.iter().filter(|row| row.is_phish).count() >= FOLDS,
        "the base model carries no phishing; add some with --phish"
    );

    // No correction can clear what a decisive signal flags, so it must not try.
    let decided = margins
        .iter()
        .map(|&margin| two_stage::is_decided(two_stage::score(margin).get()))
        .collect_vec();
    let (places, fitted): (Vec<usize>, Vec<Row<'_>>) =
        thinned(&rows, &margins, MAX_FITTED).into_iter().unzip();
    let matrix = word_matrix(places.iter().map(|&place| observations[place]));
    let threshold = two_stage::margin_of(base.threshold());
    let offsets: Vec<f64> = places.iter().map(|&place| margins[place] - threshold).collect();
    let fit = |fold| {
        let mut weights = balanced(&fitted, |row| row.fold != fold, EVIDENCE);
        izip!(&mut weights, &places)
            .filter(|(_, at)| decided[**at])
            .for_each(|(own, _)| *own = 0.0);
        fit_words(&matrix, &fitted, &weights, Some(&offsets))
            .map(|linear| Correction { words: WordWeights::new(&linear), may_blame })
            .inspect(|_| step())
    };
    let corrections: Vec<Correction> =
        (0..=FOLDS).into_par_iter().map(fit).collect::<Result<_>>()?;
    for (margin, row, observation, is_decided) in izip!(&mut margins, &rows, observations, &decided)
    {
        *margin += if *is_decided { 0.0 } else { corrections[row.fold].margin(observation) };
    }
    // Once corrected, another reading of a message may be its worst.
    margins.par_iter_mut().zip(&own).filter(|(_, row)| row.features.0.len() > 1).for_each(
        |(margin, row)| {
            let corrected = |observation| {
                detector.margin_of(observation) + corrections[row.fold].margin(observation)
            };
            *margin = row.features.0.iter().map(corrected).fold(*margin, f64::max);
        },
    );
    for (reference, margin) in references.iter_mut().zip(margins.drain(own.len()..)) {
        reference.margin = margin;
    }
    let mut detector = detector.clone();
    detector.site.push(corrections[FOLDS].clone());
    step();
    Ok(Trained {
        detector,
        references,
        held_out: margins.into_iter().map(|margin| two_stage::score(margin).get()).collect(),
    })
}

/// About `most` rows of each class with their places, in order. Half are those that the base gets most
/// wrong, which move the correction most. The rest are an even sample that weighs for all the others.
fn thinned<'a>(rows: &[Row<'a>], margins: &[f64], most: usize) -> Vec<(usize, Row<'a>)> {
    let mut kept = Vec::new();
    for (is_phish, sign) in [(false, -1.0), (true, 1.0)] {
        let mut places = rows.iter().positions(|row| row.is_phish == is_phish).collect_vec();
        places.sort_by(|&a, &b| f64::total_cmp(&(sign * margins[a]), &(sign * margins[b])));
        let (hard, easy) = places.split_at(places.len().min(most / 2));
        let groups = hard.chunks(1).chain(easy.chunks(easy.len().div_ceil(most / 2).max(1)));
        kept.extend(groups.map(|group| {
            let place = group[group.len() / 2];
            (place, Row { weight: group.len() as f64, ..rows[place] })
        }));
    }
    kept.sort_by_key(|&(place, _)| place);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_hardest_mail_and_the_weight_of_each_class() {
        let features = &Features::default();
        let row = |place| Row { features, is_phish: place < 8, fold: 0, weight: 1.0 };
        let (rows, margins): (Vec<_>, Vec<_>) = (0..108).map(|at| (row(at), f64::from(at))).unzip();
        let kept = thinned(&rows, &margins, 10).into_iter().map(|(at, row)| (at, row.weight as u8));
        let phish = (0..8).map(|at| (at, 1));
        let easy_ham = [17, 36, 55, 74, 93].map(|at| (at, 19));
        let hard_ham = (103..108).map(|at| (at, 1));
        assert_eq!(kept.collect_vec(), phish.chain(easy_ham).chain(hard_ham).collect_vec());
    }
}
