//! Fits an existing model to one site's mail, without the mail that it was trained on.
//!
//! The base stays as it is, and a correction over words is added to its margin. The phishing that
//! the base carries stands against the site's ham, so legitimate mail alone is enough. Only mail near
//! or past the threshold moves the correction, which keeps it from learning that anything
//! addressed to this site is safe.

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::stages::{balanced, fit_words, word_matrix};
use super::{Example, FOLDS, Row, Trained, rows};
use crate::detector::two_stage::{self, Correction, TwoStage, WordWeights};
use crate::detector::{Features, Model};

/// How many messages' worth of evidence each class is, against the penalty on the correction.
const EVIDENCE: f64 = 10_000.0;
/// The site's own phishing messages from which the correction may also raise scores.
const MIN_OWN_PHISH: usize = 20;

/// Fits the correction, calling `step` [`STEPS`](super::STEPS) times on the way. Unless the
/// threshold will be set afresh or the site has phishing of its own, it can only lower scores.
pub fn adapt(
    base: &Model,
    examples: &[Example],
    will_calibrate: bool,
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
    let (mut views, mut margins) = (Vec::new(), Vec::new());
    for row in &own {
        let (worst, margin) = detector.worst(row.features);
        views.push(Features(vec![row.features.0[worst].clone()]));
        margins.push(margin);
    }
    views.extend(references.iter().map(|reference| Features(vec![reference.view.clone()])));
    margins.extend(references.iter().map(|reference| reference.margin));
    // Neighbouring references come from one source, and are held out together.
    let carried = (0..references.len()).map(|index| (true, index * FOLDS / references.len()));
    let roles = own.iter().map(|row| (row.is_phish, row.fold)).chain(carried);
    let rows: Vec<Row<'_>> = views
        .iter()
        .zip(roles)
        .map(|(features, (is_phish, fold))| Row { features, is_phish, fold, weight: 1.0 })
        .collect();
    ensure!(
        rows.iter().filter(|row| row.is_phish).count() >= FOLDS,
        "the base model carries no phishing; add some with --phish"
    );

    let may_blame =
        will_calibrate || own.iter().filter(|row| row.is_phish).count() >= MIN_OWN_PHISH;
    let matrix = word_matrix(views.iter().map(Features::own));
    let threshold = two_stage::margin_of(base.threshold());
    let offsets: Vec<f64> = margins.iter().map(|margin| margin - threshold).collect();
    let fit = |fold| {
        fit_words(
            &matrix,
            &rows,
            &balanced(&rows, |row| row.fold != fold, EVIDENCE),
            Some(&offsets),
        )
        .map(|linear| Correction { words: WordWeights::new(&linear), may_blame })
        .inspect(|_| step())
    };
    let corrections: Vec<Correction> =
        (0..=FOLDS).into_par_iter().map(fit).collect::<Result<_>>()?;
    for (margin, row) in margins.iter_mut().zip(&rows) {
        *margin += corrections[row.fold].margin(row.features.own());
    }
    for (reference, margin) in references.iter_mut().zip(margins.drain(own.len()..)) {
        reference.margin = margin;
    }
    let mut site = corrections[FOLDS].clone();
    if let Some(earlier) = &detector.site {
        site = Correction {
            words: earlier.words.plus(&site.words),
            may_blame: may_blame || earlier.may_blame,
        };
    }
    step();
    Ok(Trained {
        detector: TwoStage { site: Some(site), ..detector.clone() },
        references,
        held_out: margins.into_iter().map(|margin| two_stage::score(margin).get()).collect(),
    })
}
