//! Turns what the user asked for into jobs, each one model on one dataset, and estimates their cost.

use std::num::NonZeroUsize;
use std::str::FromStr;

use anyhow::{Result, ensure};
use itertools::{Itertools, iproduct};

use super::datasets::{Data, Dataset};
use super::trial::{Part, Split, Trial};
use super::{Kind, Kinds, PerModel};

/// What to run. An empty list means everything, or the paper's own setting.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Options {
    /// nb, lr, sgd, xgb, dt, rf, et, cnn, rnn, lstm, gcn, bert, distilbert, roberta, phishd; or the
    /// groups classical, neural, transformers, all [default: all that this build has]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub models: Vec<Kinds>,
    /// Names from the manifest, merged or merged-balanced [default: all that are there]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub datasets: Vec<String>,
    /// Sample each dataset down to N messages. This and the next five also take values for some
    /// models alone, as in neural=4000,bert=400
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub limit: Vec<PerModel<NonZeroUsize>>,
    /// Passes over the training mail [default: the paper's 5, and 10 for gcn]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub epochs: Vec<PerModel<NonZeroUsize>>,
    /// Read at most N tokens of a message [default and most: 200 for rnn and lstm, 512 for transformers]
    #[arg(long, value_name = "N", value_delimiter = ',', alias = "max-tokens")]
    pub tokens: Vec<PerModel<NonZeroUsize>>,
    /// Adam's learning rate [default: the paper's 0.01, and 5e-5 for transformers]
    #[arg(long, value_name = "RATE", value_delimiter = ',')]
    pub learning_rate: Vec<PerModel<Rate>>,
    /// Stop after N of the seeds
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub max_seeds: Vec<PerModel<NonZeroUsize>>,
    /// A transformer's folder, with config.json, tokenizer.json and model.safetensors [default:
    /// download from Hugging Face]
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    pub weights: Vec<PerModel<std::path::PathBuf>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Rate(f64);

impl FromStr for Rate {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let rate = text.parse()?;
        ensure!(0.0 < rate && rate <= 1.0, "a learning rate is above 0 and at most 1");
        Ok(Self(rate))
    }
}

impl Options {
    /// The models chosen, in the order of the paper's tables.
    pub fn kinds(&self) -> Result<Vec<Kind>> {
        let built = |kind: &Kind| cfg!(feature = "neural") || !kind.is_neural();
        let named = self.models.iter().flat_map(|kinds| kinds.0.iter().copied()).sorted().dedup();
        let (kinds, lacking): (Vec<_>, Vec<_>) = named.partition(built);
        ensure!(
            lacking.is_empty(),
            "this build has no neural models ({}); build phishd with \
             `cargo build --release --features neural`, or `--features cuda` for an NVIDIA GPU",
            lacking.iter().join(", ")
        );
        Ok(if kinds.is_empty() { Kind::ALL.into_iter().filter(built).collect() } else { kinds })
    }
}

/// How much of the paper's protocol a job runs. `None` where a setting does not apply.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub limit: Option<usize>,
    pub epochs: Option<usize>,
    pub tokens: Option<usize>,
    /// In place of the paper's learning rate.
    pub rate: Option<f64>,
}

pub struct Job<'a> {
    pub kind: Kind,
    pub dataset: &'a Dataset,
    pub seeds: u64,
    pub size: Size,
    /// `full`, or each way in which the job departs from the protocol, as in `limit=400 epochs=1`.
    pub condition: String,
    /// Estimated seconds of one core for each seed.
    pub effort: f64,
}

pub const FULL: &str = "full";

impl<'a> Job<'a> {
    pub fn all(data: &'a Data, options: &Options, seeds: u64) -> Result<Vec<Self>> {
        let pairs = iproduct!(options.kinds()?, &data.datasets);
        Ok(pairs.map(|(kind, dataset)| Self::new(data, options, seeds, kind, dataset)).collect())
    }

    fn new(data: &Data, options: &Options, seeds: u64, kind: Kind, dataset: &'a Dataset) -> Self {
        let given =
            |settings| PerModel::<NonZeroUsize>::find(settings, kind).map(|value| value.get());
        let size = Size {
            limit: given(&options.limit),
            rate: PerModel::find(&options.learning_rate, kind)
                .filter(|_| kind.is_neural())
                .map(|rate| rate.0),
            epochs: kind.epochs().map(|usual| given(&options.epochs).unwrap_or(usual)),
            tokens: kind.tokens().map(|most| given(&options.tokens).map_or(most, |n| n.min(most))),
        };
        let trial = Trial::new(data, dataset, 0, size.limit);
        // A limit also samples the datasets that the model is carried to.
        let tested = trial.targets.iter().map(|target| target.dataset).chain([dataset]);
        let sizes = tested.map(|dataset| Split::new(&data.pool, dataset, 0, None).size());
        let whole = sizes.max().unwrap_or(0);
        let departures = [
            ("limit", size.limit.filter(|&limit| limit < whole)),
            ("epochs", size.epochs.filter(|_| size.epochs != kind.epochs())),
            ("tokens", size.tokens.filter(|_| size.tokens != kind.tokens())),
        ];
        let mut departures = (departures.into_iter())
            .filter_map(|(name, value)| Some(format!("{name}={}", value?)))
            .collect_vec();
        departures.extend(size.rate.map(|rate| format!("rate={rate}")));
        if kind.repository().is_some() && PerModel::find(&options.weights, kind).is_some() {
            departures.push("weights=local".into());
        }

        let (to_train, to_score) = kind.effort();
        let trained = (trial.split.train.len() * size.epochs.unwrap_or(1)) as f64;
        let scored = (trial.split.test.len() + trial.rows(Part::Outside).len()) as f64;
        Self {
            kind,
            dataset,
            seeds: given(&options.max_seeds).map_or(seeds, |most| seeds.min(most as u64)),
            size,
            condition: if departures.is_empty() { FULL.into() } else { departures.join(" ") },
            effort: (trained * to_train + scored * to_score) * size.tokens.unwrap_or(1) as f64
                / 1e6,
        }
    }

    pub fn is_reduced(&self) -> bool {
        self.condition != FULL
    }
}
