//! Fits the two stages of the detector.

use anyhow::Result;
use rayon::prelude::*;

use super::{FOLDS, Row};
use crate::detector::features::Observation;
use crate::detector::signals::{self, Signal};
use crate::detector::two_stage::{
    NamedWeighing, TwoStage, WORD_BITS, Weighing, WordWeights, word_row,
};
use crate::learn::{Linear, Matrix, logistic};

/// How many messages' worth of evidence each class is, against the penalty on the weights.
const WORD_EVIDENCE: f64 = 10_000.0;
pub(super) const SIGNAL_EVIDENCE: f64 = 200.0;
/// The least of its prior weight that a signal keeps.
const MIN_PRIOR_SHARE: f32 = 0.5;
/// The weight of the wording before training.
const WORDING_PRIOR: f32 = 1.0;
/// A fit copies the matrix twice, so the folds of a larger one take turns. Each uses every core.
const ENTRIES_IN_PARALLEL: usize = 16 << 20;

/// The detector, and each row's margin under one that was fitted without its fold.
pub(super) fn fit(rows: &[Row<'_>], step: &(dyn Fn() + Sync)) -> Result<(TwoStage, Vec<f64>)> {
    let words = for_each_fold(rows, |matrix, weights| {
        let linear = fit_first_stage(matrix, rows, weights).inspect(|_| step())?;
        Ok(WordWeights::new(&linear))
    })?;
    fit_second_stage(rows, words, SIGNAL_EVIDENCE).inspect(|_| step())
}

/// Calls `fit` with the words of `rows` and weights that leave out a fold. The last call, for a fold
/// that no row is in, uses every row.
pub(super) fn for_each_fold<T: Send>(
    rows: &[Row<'_>],
    fit: impl Fn(&Matrix, &[f64]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let matrix = word_matrix(rows.iter().map(|row| row.features.own()));
    let folds = (0..FOLDS + 1)
        .into_par_iter()
        .with_min_len(if matrix.entries() > ENTRIES_IN_PARALLEL { usize::MAX } else { 1 });
    folds.map(|fold| fit(&matrix, &balanced(rows, |row| row.fold != fold, WORD_EVIDENCE))).collect()
}

/// Completes the first stages that [`for_each_fold`] gave.
pub(super) fn fit_second_stage(
    rows: &[Row<'_>],
    words: Vec<WordWeights>,
    evidence: f64,
) -> Result<(TwoStage, Vec<f64>)> {
    let wording: Vec<f64> =
        rows.iter().map(|row| words[row.fold].wording(row.features.own())).collect();
    let mut detectors: Vec<TwoStage> = (words.into_par_iter().enumerate())
        .map(|(fold, words)| {
            let weighing = |has_sender| {
                fit_weighing(rows, &wording, evidence, |row| {
                    row.fold != fold && row.features.own().has_sender == has_sender
                })
            };
            Ok(TwoStage {
                words,
                with_sender: weighing(true)?,
                bare: weighing(false)?,
                site: Vec::new(),
            })
        })
        .collect::<Result<_>>()?;
    let margins = rows.par_iter().map(|row| detectors[row.fold].worst(row.features).1).collect();
    Ok((detectors.swap_remove(FOLDS), margins))
}

pub(super) fn word_matrix<'a>(observations: impl Iterator<Item = &'a Observation>) -> Matrix {
    Matrix::from_rows(1 << WORD_BITS, observations.map(word_row))
}

/// Weights under which the chosen rows of each class sum to `evidence`, and the others to nothing.
pub(super) fn balanced(
    rows: &[Row<'_>],
    is_chosen: impl Fn(&Row<'_>) -> bool,
    evidence: f64,
) -> Vec<f64> {
    let mut totals = [0.0; 2];
    rows.iter()
        .filter(|row| is_chosen(row))
        .for_each(|row| totals[usize::from(row.is_phish)] += row.weight);
    let weigh = |row: &Row<'_>| {
        if is_chosen(row) { row.weight * evidence / totals[usize::from(row.is_phish)] } else { 0.0 }
    };
    rows.iter().map(weigh).collect()
}

pub(super) fn fit_words(
    matrix: &Matrix,
    rows: &[Row<'_>],
    weights: &[f64],
    offsets: Option<&[f64]>,
) -> Result<Linear> {
    let labels: Vec<bool> = rows.iter().map(|row| row.is_phish).collect();
    let options =
        logistic::Options { tolerance: 1e-4, max_iterations: 100, offsets, ..Default::default() };
    logistic::fit(matrix, &labels, weights, &options)
}

/// Logistic regression on words scaled by their naive Bayes log-count ratio (Wang and Manning, 2012),
/// which keeps words that both classes use from gaining weight.
pub(super) fn fit_first_stage(
    matrix: &Matrix,
    rows: &[Row<'_>],
    weights: &[f64],
) -> Result<Linear> {
    let ratios = log_count_ratios(matrix, rows, weights, 1.0);
    let scaled = matrix.iter().zip(weights).map(|(words, &weight)| {
        let counted = words.iter().filter(move |_| weight > 0.0);
        counted.map(|(word, value)| (word, value * ratios[word as usize].abs()))
    });
    let mut linear = fit_words(&Matrix::from_rows(matrix.columns(), scaled), rows, weights, None)?;
    linear.weights.iter_mut().zip(&ratios).for_each(|(weight, ratio)| *weight *= ratio.abs());
    Ok(linear)
}

/// How much likelier each word is in phishing than in ham, in log odds, with `smoothing` messages
/// added to both counts. It is zero for a word that no weighted row has.
pub(super) fn log_count_ratios(
    matrix: &Matrix,
    rows: &[Row<'_>],
    weights: &[f64],
    smoothing: f64,
) -> Vec<f32> {
    let mean =
        weights.iter().sum::<f64>() / weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let mut counts = vec![[0.0; 2]; matrix.columns()];
    for (words, row, weight) in itertools::izip!(matrix.iter(), rows, weights) {
        words
            .columns
            .iter()
            .for_each(|&word| counts[word as usize][usize::from(row.is_phish)] += weight / mean);
    }
    let is_seen = |count: &&[f64; 2]| **count != [0.0; 2];
    let [ham, phish] = [0, 1].map(|class| {
        counts.iter().filter(is_seen).map(|count| count[class] + smoothing).sum::<f64>()
    });
    let ratio = |count: &[f64; 2]| {
        ((count[1] + smoothing) / phish / ((count[0] + smoothing) / ham)).ln() as f32
    };
    counts.iter().map(|count| if is_seen(&count) { ratio(count) } else { 0.0 }).collect()
}

/// Logistic regression that starts from the priors rather than from zero, and keeps their signs.
/// Corpora are few and narrow: left free, it would learn which corpus a message is from.
fn fit_weighing(
    rows: &[Row<'_>],
    wording: &[f64],
    evidence: f64,
    is_chosen: impl Fn(&Row<'_>) -> bool,
) -> Result<Weighing> {
    let signals: Vec<&Signal> = signals::all().collect();
    let priors: Vec<f32> =
        signals.iter().map(|signal| signal.prior).chain([WORDING_PRIOR]).collect();
    let columns: rustc_hash::FxHashMap<u32, u32> =
        signals.iter().map(|signal| signal.id).zip(0..).collect();
    // Mail with a decisive signal is left out, so that no label can move that signal's weight.
    let is_open = |row: &Row<'_>| {
        let mut shown = row.features.own().signals.iter().filter_map(|(id, _)| columns.get(id));
        !shown.any(|&column| signals[column as usize].is_decisive())
    };
    let (chosen, wording): (Vec<Row<'_>>, Vec<f64>) =
        rows.iter().zip(wording).filter(|(row, _)| is_chosen(row) && is_open(row)).unzip();
    let entries = |(row, &wording): (&Row<'_>, &f64)| {
        let known = row
            .features
            .own()
            .signals
            .iter()
            .filter_map(|(id, value)| Some((*columns.get(id)?, *value)));
        known.chain([(signals.len() as u32, wording as f32)]).collect::<Vec<_>>()
    };
    let entries: Vec<_> = chosen.iter().zip(&wording).map(entries).collect();
    let labels: Vec<bool> = chosen.iter().map(|row| row.is_phish).collect();
    let weights = balanced(&chosen, |_| true, evidence);

    // Weights that fall too far are pinned, and the rest are fitted again.
    let (mut start, mut pinned) = (priors.clone(), vec![false; priors.len()]);
    let (mut fitted, mut bias) = (priors.clone(), 0.0);
    let mut is_settled = !(labels.contains(&true) && labels.contains(&false));
    while !is_settled {
        let offset = |row: &Vec<(u32, f32)>| {
            row.iter().map(|&(column, value)| f64::from(start[column as usize] * value)).sum()
        };
        let offsets: Vec<f64> = entries.iter().map(offset).collect();
        let free = entries
            .iter()
            .map(|row| row.iter().copied().filter(|&(column, _)| !pinned[column as usize]));
        let options = logistic::Options { offsets: Some(&offsets), ..Default::default() };
        let change =
            logistic::fit(&Matrix::from_rows(priors.len(), free), &labels, &weights, &options)?;
        (bias, is_settled) = (change.bias, true);
        for column in 0..priors.len() {
            fitted[column] = start[column] + change.weights[column];
            if !pinned[column] && fitted[column] / priors[column] < MIN_PRIOR_SHARE {
                (start[column], pinned[column], is_settled) =
                    (priors[column] * MIN_PRIOR_SHARE, true, false);
            }
        }
    }
    let named = signals
        .iter()
        .zip(&fitted)
        .map(|(signal, weight)| (signal.name.to_owned(), *weight))
        .collect();
    Ok(NamedWeighing { signals: named, wording: fitted[signals.len()], bias }.into())
}
