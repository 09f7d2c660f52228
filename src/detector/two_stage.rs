//! phishd's own detector: a score for the wording, then that score weighed with the signals.
//!
//! Every part is a sum, so the reasons given for a verdict are the terms that made it.

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::features::Observation;
use super::signals::{self, DECISIVE, Findings};
use super::{Features, Score};
use crate::learn::{Linear, sigmoid};

/// Bits of a word's hash that choose its weight.
pub const WORD_BITS: u32 = 19;
/// Log odds for each unit of the logistic curve, so that clear cases do not all round to 0 or 1.
const SPREAD: f64 = 3.0;
/// The most that wording alone can say for or against a message, in first-stage log odds.
const MAX_WORDING: f64 = 6.0;
/// What is left of phishing's wording in mail that takes an ordinary route. No corpus holds many
/// honest invoices or bank alerts, so the first stage takes all of them for forgeries.
const ORDINARY_SHARE: f64 = 0.4;
/// How many reasons are given, and the log odds that one must add.
const MAX_REASONS: usize = 5;
const MIN_REASON: f64 = 0.4;

#[derive(Clone, Serialize, Deserialize)]
pub struct TwoStage {
    pub words: WordWeights,
    /// For mail with a sender, and for the bare text that some corpora hold.
    pub with_sender: Weighing,
    pub bare: Weighing,
    /// What each adaptation to a site has added. With one at most, it is encoded as an option is.
    pub site: Vec<Correction>,
}

/// A site's own weights for words.
#[derive(Clone, Serialize, Deserialize)]
pub struct Correction {
    pub words: WordWeights,
    /// Whether it can raise a score. That improves the ranking, but moves all scores, which the
    /// base's threshold does not allow for.
    pub may_blame: bool,
}

impl Correction {
    pub fn margin(&self, observation: &Observation) -> f64 {
        let margin = self.words.margin(observation);
        if self.may_blame { margin } else { margin.min(0.0) }
    }
}

/// A linear model of hashed words.
#[derive(Clone, Serialize, Deserialize)]
pub struct WordWeights {
    steps: Vec<i16>,
    step: f32,
    bias: f32,
}

/// The second stage.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "NamedWeighing", into = "NamedWeighing")]
pub struct Weighing {
    named: NamedWeighing,
    by_id: rustc_hash::FxHashMap<u32, f32>,
}

/// The second stage as a file holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct NamedWeighing {
    pub signals: Vec<(String, f32)>,
    pub wording: f32,
    pub bias: f32,
}

impl From<NamedWeighing> for Weighing {
    fn from(named: NamedWeighing) -> Self {
        Self {
            by_id: named
                .signals
                .iter()
                .map(|(name, weight)| (signals::id(name), *weight))
                .chain(signals::untrained().map(|signal| (signal.id, signal.prior)))
                .collect(),
            named,
        }
    }
}

impl From<Weighing> for NamedWeighing {
    fn from(weighing: Weighing) -> Self {
        weighing.named
    }
}

impl Weighing {
    pub fn lower(&mut self, margin: f64) {
        self.named.bias -= margin as f32;
    }

    pub(super) fn weight(&self, signal: u32) -> f64 {
        self.by_id.get(&signal).copied().unwrap_or_default().into()
    }

    /// Whether it shows a decisive signal, which no credit and no site's correction can outweigh.
    fn is_decided(&self, observation: &Observation) -> bool {
        let mut terms = observation.signals.iter();
        terms.any(|&(id, value)| self.weight(id) * f64::from(value) >= DECISIVE.into())
    }

    pub fn margin(&self, observation: &Observation, wording: f64) -> f64 {
        let signals: f64 =
            observation.signals.iter().map(|&(id, value)| self.weight(id) * f64::from(value)).sum();
        f64::from(self.named.bias) + f64::from(self.named.wording) * wording + signals
    }
}

/// An observation's words as a row of unit length.
pub fn word_row(observation: &Observation) -> impl Iterator<Item = (u32, f32)> {
    let value = (observation.words.len() as f32).sqrt().recip();
    observation.words.iter().map(move |word| (word >> (32 - WORD_BITS), value))
}

impl WordWeights {
    pub fn new(linear: &Linear) -> Self {
        let largest = linear
            .weights
            .iter()
            .fold(f32::MIN_POSITIVE, |largest, weight| weight.abs().max(largest));
        // Most weights then take one byte in the file, and rounding is far below their noise.
        let step = largest / 2000.0;
        Self {
            steps: linear.weights.iter().map(|weight| (weight / step).round() as i16).collect(),
            step,
            bias: linear.bias,
        }
    }

    /// Summed in integers, so that the order of the words cannot change a score.
    pub fn margin(&self, observation: &Observation) -> f64 {
        let sum: i64 =
            word_row(observation).map(|(slot, _)| i64::from(self.steps[slot as usize])).sum();
        f64::from(self.bias)
            + sum as f64 * f64::from(self.step) / (observation.words.len().max(1) as f64).sqrt()
    }

    /// The margin as the second stage sees it.
    pub fn wording(&self, observation: &Observation) -> f64 {
        let wording = MAX_WORDING * (self.margin(observation) / MAX_WORDING).tanh();
        let is_ordinary = observation.signals.iter().any(|&(id, _)| id == signals::ORDINARY_ROUTE);
        if is_ordinary { wording.min(wording * ORDINARY_SHARE) } else { wording }
    }
}

pub fn score(margin: f64) -> Score {
    Score::new(sigmoid(margin / SPREAD))
}

/// Whether `value` is a score that a decisive signal gives. Thresholds are set without such mail, so
/// that it stays above all of them.
pub fn is_decided(value: f64) -> bool {
    value >= score(DECISIVE.into()).get()
}

/// The inverse of [`score`].
pub fn margin_of(score: Score) -> f64 {
    let share = score.get().clamp(1e-9, 1.0 - 1e-9);
    SPREAD * (share / (1.0 - share)).ln()
}

impl TwoStage {
    fn weighing(&self, observation: &Observation) -> &Weighing {
        if observation.has_sender { &self.with_sender } else { &self.bare }
    }

    pub fn margin_of(&self, observation: &Observation) -> f64 {
        let site: f64 = self.site.iter().map(|site| site.margin(observation)).sum();
        let weighing = self.weighing(observation);
        let margin = weighing.margin(observation, self.words.wording(observation)) + site;
        if weighing.is_decided(observation) { margin.max(DECISIVE.into()) } else { margin }
    }

    /// The observation that scores highest, by its position, and its margin.
    pub fn worst(&self, features: &Features) -> (usize, f64) {
        let margins = features.0.iter().map(|observation| self.margin_of(observation)).enumerate();
        margins.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, f64::NEG_INFINITY))
    }

    /// The terms that raise an observation's margin most.
    pub fn reasons(&self, observation: &Observation, findings: &Findings) -> Vec<String> {
        let weighing = self.weighing(observation);
        let wording = f64::from(weighing.named.wording) * self.words.wording(observation);
        let terms = findings.list.iter().map(|finding| {
            (weighing.weight(finding.signal.id) * f64::from(finding.value), &finding.reason[..])
        });
        let mut terms: Vec<_> = terms
            .chain([(wording, "is worded like known phishing")])
            .filter(|(term, _)| *term >= MIN_REASON)
            .collect();
        terms.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut reasons: Vec<String> = Vec::new();
        for (_, reason) in terms {
            if reasons.len() < MAX_REASONS && reasons.iter().all(|given| *given != reason) {
                reasons.push(reason.to_owned());
            }
        }
        if let Some(first) = reasons.first_mut().filter(|_| findings.is_passed_on) {
            first.insert_str(0, "passes on a message that ");
        }
        reasons
    }

    /// What each of these signals adds to the margin of mail with a sender, and then what is left of
    /// `score` for the wording. That is not known where a decisive signal has set the score.
    pub fn terms(
        &self,
        values: &[(u32, f32)],
        score: Score,
    ) -> (Vec<(&'static str, f64)>, Option<f64>) {
        let weighing = &self.with_sender;
        let term =
            |(name, value): (_, f32)| (name, weighing.weight(signals::id(name)) * f64::from(value));
        let terms: Vec<_> = signals::named(values).map(term).collect();
        let known =
            f64::from(weighing.named.bias) + terms.iter().map(|(_, term)| term).sum::<f64>();
        (terms, (!is_decided(score.get())).then(|| margin_of(score) - known))
    }

    pub fn validate(&self) -> anyhow::Result<()> {
        for words in std::iter::once(&self.words).chain(self.site.iter().map(|site| &site.words)) {
            ensure!(words.steps.len() == 1 << WORD_BITS, "it has the wrong number of word weights");
            ensure!(
                words.step.is_finite() && words.bias.is_finite(),
                "a word weight is not a number"
            );
        }
        for Weighing { named, .. } in [&self.with_sender, &self.bare] {
            let mut weights =
                named.signals.iter().map(|(_, weight)| weight).chain([&named.wording, &named.bias]);
            ensure!(weights.all(|weight| weight.is_finite()), "a signal's weight is not a number");
        }
        Ok(())
    }
}
