//! Finds a transformer's pretrained files, in a folder or at Hugging Face, and reads its shape.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hf_hub::api::sync::ApiBuilder;
use serde::Deserialize;

use crate::study::models::{Kind, Options, PerModel};

/// The parts of `config.json` that the files of weights do not already tell, under BERT's names
/// and DistilBERT's.
#[derive(Deserialize)]
pub struct Config {
    model_type: String,
    #[serde(alias = "n_layers")]
    pub num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    pub num_attention_heads: usize,
    #[serde(alias = "activation")]
    hidden_act: String,
    #[serde(alias = "dropout")]
    pub hidden_dropout_prob: f32,
    #[serde(alias = "attention_dropout")]
    pub attention_probs_dropout_prob: f32,
    /// DistilBERT leaves it out, and uses BERT's.
    pub layer_norm_eps: Option<f64>,
    pub pad_token_id: u32,
}

pub struct Weights {
    pub config: Config,
    pub tokenizer: PathBuf,
    pub tensors: PathBuf,
    /// Of all three files.
    pub hash: blake3::Hash,
}

impl Weights {
    /// For each transformer among the models chosen.
    pub fn find_all(options: &Options) -> Result<BTreeMap<Kind, Self>> {
        let transformers =
            options.kinds()?.into_iter().filter_map(|kind| Some((kind, kind.repository()?)));
        let find = |(kind, repository): (Kind, &str)| {
            let weights = match PerModel::find(&options.weights, kind) {
                Some(folder) => Self::in_folder(kind, folder),
                None => Self::download(kind, repository),
            };
            Ok((kind, weights?))
        };
        transformers.map(find).collect()
    }

    pub fn in_folder(kind: Kind, folder: &Path) -> Result<Self> {
        Self::open(kind, |name| Ok(folder.join(name)))
            .with_context(|| format!("{} does not hold the weights of {kind}", folder.display()))
    }

    /// Shares its cache, and the `HF_HOME` and `HF_ENDPOINT` variables, with Hugging Face's tools.
    pub fn download(kind: Kind, repository: &str) -> Result<Self> {
        let files = ApiBuilder::from_env().build()?.model(repository.into());
        Self::open(kind, |name| Ok(files.get(name)?)).with_context(|| {
            format!("cannot get {repository} from Hugging Face; fetch it by other means and give --weights {kind}=DIR")
        })
    }

    fn open(kind: Kind, path_of: impl Fn(&str) -> Result<PathBuf>) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        let mut file = |name| {
            let path = path_of(name)?;
            (fs::File::open(&path).and_then(|file| hasher.update_reader(file)))
                .with_context(|| format!("cannot read {name}"))?;
            anyhow::Ok(path)
        };
        let config: Config =
            serde_json::from_slice(&fs::read(file("config.json")?)?).context("config.json")?;
        ensure!(config.model_type == kind.to_string(), "the model is a {}", config.model_type);
        ensure!(config.hidden_act == "gelu", "its activation is {}, not gelu", config.hidden_act);
        ensure!(
            config.num_hidden_layers > 0 && config.num_attention_heads > 0,
            "it has no attention"
        );
        let (tokenizer, tensors) = (file("tokenizer.json")?, file("model.safetensors")?);
        Ok(Self { config, tokenizer, tensors, hash: hasher.finalize() })
    }
}
