//! The transformer encoder that BERT, DistilBERT and RoBERTa share.
//!
//! They differ in their tensors' names, in where positions start, and in whether a token-type
//! embedding is added. Only the first token's final state is computed, since that is all a
//! classifier reads.

use std::collections::HashMap;

use anyhow::{Context, Result};
use candle_core::{D, Device, Tensor};
use itertools::Itertools;

use super::Kind;
use super::layers::{self, Dropout, Linear, Parameters};
use super::weights::{Config, Weights};

const BERT_EPSILON: f64 = 1e-12;

/// A block's query, key, value, attention output and norm, then its expansion, contraction and norm.
pub const BERT_NAMES: [&str; 8] = [
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
];
pub const DISTILBERT_NAMES: [&str; 8] = [
    "attention.q_lin",
    "attention.k_lin",
    "attention.v_lin",
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
];

/// Pretrained tensors, which become parameters as they are taken.
pub struct Pretrained<'a> {
    tensors: HashMap<String, Tensor>,
    epsilon: f64,
    pub parameters: &'a mut Parameters,
}

impl<'a> Pretrained<'a> {
    pub fn load(kind: Kind, weights: &Weights, parameters: &'a mut Parameters) -> Result<Self> {
        let tensors = candle_core::safetensors::load(&weights.tensors, &Device::Cpu)
            .with_context(|| format!("cannot read {}", weights.tensors.display()))?;
        // A file with a task's head prefixes the encoder's names; BERT's keeps TensorFlow's for norms.
        let plain = |name: String| {
            let name = name.strip_prefix(&format!("{kind}.")).unwrap_or(&name);
            name.replace(".gamma", ".weight").replace(".beta", ".bias")
        };
        let tensors = tensors.into_iter().map(|(name, tensor)| (plain(name), tensor)).collect();
        Ok(Self {
            tensors,
            epsilon: weights.config.layer_norm_eps.unwrap_or(BERT_EPSILON),
            parameters,
        })
    }

    fn take(&mut self, name: &str) -> Result<Tensor> {
        self.tensors.remove(name).with_context(|| format!("the weights have no tensor {name}"))
    }

    fn parameter(&mut self, name: &str) -> Result<Tensor> {
        let tensor = self.take(name)?;
        self.parameters.adopt(&tensor)
    }

    fn kernel(&mut self, layer: &str) -> Result<Tensor> {
        let tensor = self.take(&format!("{layer}.weight"))?;
        self.parameters.adopt(&tensor.t()?)
    }

    pub fn linear(&mut self, layer: &str) -> Result<Linear> {
        Ok(Linear { kernel: self.kernel(layer)?, bias: self.parameter(&format!("{layer}.bias"))? })
    }

    fn norm(&mut self, layer: &str) -> Result<Norm> {
        let scale = self.parameter(&format!("{layer}.weight"))?;
        Ok(Norm { scale, bias: self.parameter(&format!("{layer}.bias"))?, epsilon: self.epsilon })
    }
}

struct Norm {
    scale: Tensor,
    bias: Tensor,
    epsilon: f64,
}

impl Norm {
    fn apply(&self, rows: &Tensor) -> Result<Tensor> {
        let centred = rows.broadcast_sub(&rows.mean_keepdim(1)?)?;
        let factor = (centred.sqr()?.mean_keepdim(1)? + self.epsilon)?.sqrt()?.recip()?;
        layers::add_bias(&(centred * factor.matmul(&self.scale.unsqueeze(0)?)?)?, &self.bias)
    }
}

struct Block {
    query: Linear,
    /// The key's bias would add the same to all of a query's scores, which softmax ignores.
    key: Tensor,
    value: Linear,
    mix: Linear,
    after_attention: Norm,
    expand: Linear,
    contract: Linear,
    after_expansion: Norm,
}

pub struct Encoder<'a> {
    config: &'a Config,
    words: Tensor,
    positions: Tensor,
    first_position: usize,
    token_types: Option<Tensor>,
    norm: Norm,
    blocks: Vec<Block>,
    drops_attention_output: bool,
}

impl<'a> Encoder<'a> {
    pub fn new(kind: Kind, config: &'a Config, from: &mut Pretrained) -> Result<Self> {
        let is_distilled = kind == Kind::Distilbert;
        let (stack, names) =
            if is_distilled { ("transformer", DISTILBERT_NAMES) } else { ("encoder", BERT_NAMES) };
        let block = |index| {
            let [query, key, value, mix, norm, expand, contract, last_norm] =
                names.map(|name| format!("{stack}.layer.{index}.{name}"));
            anyhow::Ok(Block {
                query: from.linear(&query)?,
                key: from.kernel(&key)?,
                value: from.linear(&value)?,
                mix: from.linear(&mix)?,
                after_attention: from.norm(&norm)?,
                expand: from.linear(&expand)?,
                contract: from.linear(&contract)?,
                after_expansion: from.norm(&last_norm)?,
            })
        };
        Ok(Self {
            config,
            blocks: (0..config.num_hidden_layers).map(block).try_collect()?,
            words: from.parameter("embeddings.word_embeddings.weight")?,
            positions: from.parameter("embeddings.position_embeddings.weight")?,
            first_position: if kind == Kind::Roberta {
                config.pad_token_id as usize + 1
            } else {
                0
            },
            token_types: (!is_distilled)
                .then(|| from.parameter("embeddings.token_type_embeddings.weight"))
                .transpose()?,
            norm: from.norm("embeddings.LayerNorm")?,
            drops_attention_output: !is_distilled,
        })
    }

    pub fn width(&self) -> Result<usize> {
        Ok(self.words.dim(1)?)
    }

    pub fn max_tokens(&self) -> Result<usize> {
        Ok(self.positions.dim(0)?.saturating_sub(self.first_position))
    }

    /// The final state of each sequence's first token.
    pub fn encode(&self, sequences: &[&[u32]], dropout: &mut Dropout) -> Result<Tensor> {
        let (device, batch) = (self.words.device(), sequences.len());
        let length = sequences.iter().map(|sequence| sequence.len()).max().unwrap_or(0);
        let slots = || sequences.iter().flat_map(|sequence| (0..length).map(|at| sequence.get(at)));
        let tokens = slots().map(|token| token.copied().unwrap_or(self.config.pad_token_id));
        let places = (0..batch * length).map(|at| (self.first_position + at % length) as u32);
        let mask = slots().map(|token| if token.is_some() { 0.0 } else { f32::MIN });
        let mask = Tensor::from_iter(mask, device)?.reshape((batch, 1, 1, length))?;

        let words = self.words.index_select(&Tensor::from_iter(tokens, device)?, 0)?;
        let mut states =
            (words + self.positions.index_select(&Tensor::from_iter(places, device)?, 0)?)?;
        if let Some(types) = &self.token_types {
            states = layers::add_bias(&states, &types.get(0)?)?;
        }
        states = dropout.apply(self.norm.apply(&states)?, self.config.hidden_dropout_prob)?;
        let firsts = Tensor::from_iter((0..batch).map(|at| (at * length) as u32), device)?;
        for (at, block) in self.blocks.iter().enumerate() {
            let is_last = at + 1 == self.blocks.len();
            let wanted = if is_last { states.index_select(&firsts, 0)? } else { states.clone() };
            states = self.transform(block, &wanted, &states, &mask, dropout)?;
        }
        Ok(states)
    }

    /// The next state of the `wanted` tokens, which attend to `all`.
    fn transform(
        &self,
        block: &Block,
        wanted: &Tensor,
        all: &Tensor,
        mask: &Tensor,
        dropout: &mut Dropout,
    ) -> Result<Tensor> {
        let (heads, rate) = (self.config.num_attention_heads, self.config.hidden_dropout_prob);
        let (batch, size) = (mask.dim(0)?, self.width()? / heads);
        let by_head =
            |rows: Tensor| rows.reshape((batch, (), heads, size))?.transpose(1, 2)?.contiguous();
        let queries = by_head((block.query.apply(wanted)? / (size as f64).sqrt())?)?;
        let scores =
            queries.matmul(&by_head(all.matmul(&block.key)?)?.t()?)?.broadcast_add(mask)?;
        // Softmax is the same whatever is subtracted, so the maximum needs no gradient.
        let powers = scores.broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)?.exp()?;
        let attention = powers.broadcast_mul(&powers.sum_keepdim(D::Minus1)?.recip()?)?;
        let attention = dropout.apply(attention, self.config.attention_probs_dropout_prob)?;
        let context = attention.matmul(&by_head(block.value.apply(all)?)?)?;
        let mut mixed = block.mix.apply(&context.transpose(1, 2)?.reshape(wanted.shape())?)?;
        if self.drops_attention_output {
            mixed = dropout.apply(mixed, rate)?;
        }
        let states = block.after_attention.apply(&(mixed + wanted)?)?;
        let change = block.contract.apply(&block.expand.apply(&states)?.gelu_erf()?)?;
        block.after_expansion.apply(&(dropout.apply(change, rate)? + states)?)
    }
}
