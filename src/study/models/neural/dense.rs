//! What the paper calls its CNN: TF-IDF, two fully connected layers with dropout, and one output.

use std::sync::Arc;

use anyhow::Result;
use candle_core::Tensor;

use super::layers::{self, Dropout, Linear, Parameters};
use super::{Network, Recipe, sparse};
use crate::learn::Vectorizer;

const DROPOUT: f32 = 0.3;

pub struct Dense<'a> {
    vectorizer: Vectorizer<'a>,
    first: Linear,
    second: Linear,
    output: Linear,
}

impl<'a> Dense<'a> {
    pub fn new(recipe: &Recipe<'a>, parameters: &mut Parameters) -> Result<Self> {
        let vectorizer = recipe.vectorizer()?;
        Ok(Self {
            first: Linear::new(vectorizer.columns(), 128, parameters)?,
            second: Linear::new(128, 64, parameters)?,
            output: Linear::new(64, 1, parameters)?,
            vectorizer,
        })
    }
}

impl Network for Dense<'_> {
    fn margins(&self, rows: &[usize], dropout: &mut Dropout) -> Result<Tensor> {
        let words =
            sparse::product(&Arc::new(self.vectorizer.transform(rows)), &self.first.kernel)?;
        let hidden = dropout.apply(layers::add_bias(&words, &self.first.bias)?.relu()?, DROPOUT)?;
        let hidden = dropout.apply(self.second.apply(&hidden)?.relu()?, DROPOUT)?;
        layers::margins(&self.output.apply(&hidden)?)
    }
}
