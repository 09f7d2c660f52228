//! The paper's RNN and LSTM, with the defaults of Keras, whose layer names it uses: word numbers by
//! frequency, the end of a long message, padding in front, and an orthogonal recurrent kernel.

use std::cmp::Reverse;

use anyhow::Result;
use candle_core::{DType, Tensor};
use candle_nn::ops::sigmoid;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layers::{self, Dropout, Linear, Parameters};
use super::{Kind, Network, Pool, Recipe};

const WIDTH: usize = 128;
const PADDING: u32 = 0;

pub struct Recurrent<'a> {
    pool: &'a Pool,
    numbers: FxHashMap<String, u32>,
    tokens: usize,
    is_lstm: bool,
    embedding: Tensor,
    /// An LSTM has four blocks of outputs: input gate, forget gate, output gate and candidate.
    input: Linear,
    recurrent: Tensor,
    hidden: Linear,
    output: Linear,
}

impl<'a> Recurrent<'a> {
    pub fn new(recipe: &Recipe<'a>, parameters: &mut Parameters) -> Result<Self> {
        let counts = recipe.train.iter().flat_map(|&row| words(recipe.pool.text(row))).counts();
        let ranked = counts.into_iter().map(|(word, count)| (Reverse(count), word));
        let kept = ranked.k_smallest(recipe.pool.vocabulary).map(|(_, word)| word);
        let numbers: FxHashMap<String, u32> = kept.zip(PADDING + 1..).collect();

        let is_lstm = recipe.kind == Kind::Lstm;
        let outputs = if is_lstm { 4 * WIDTH } else { WIDTH };
        // The forget gate starts open.
        let bias = (0..outputs).map(|unit| f32::from(unit / WIDTH == 1)).collect();
        Ok(Self {
            pool: recipe.pool,
            tokens: recipe.tokens,
            is_lstm,
            embedding: parameters.uniform(numbers.len() + 1, WIDTH, 0.05)?,
            input: Linear {
                kernel: parameters.kernel(WIDTH, outputs)?,
                bias: parameters.values(bias, outputs)?,
            },
            recurrent: parameters.orthogonal(WIDTH, outputs)?,
            hidden: Linear::new(WIDTH, 64, parameters)?,
            output: Linear::new(64, 1, parameters)?,
            numbers,
        })
    }

    /// The word numbers of every row at the first step, then at the second, and so on.
    fn by_step(&self, rows: &[usize]) -> Vec<u32> {
        let mut numbers = vec![PADDING; self.tokens * rows.len()];
        for (at, &row) in rows.iter().enumerate() {
            let known = words(self.pool.text(row)).rev().filter_map(|word| self.numbers.get(&word));
            for (step, &number) in (0..self.tokens).rev().zip(known) {
                numbers[step * rows.len() + at] = number;
            }
        }
        numbers
    }
}

impl Network for Recurrent<'_> {
    fn margins(&self, rows: &[usize], _: &mut Dropout) -> Result<Tensor> {
        let device = self.embedding.device();
        let numbers = Tensor::new(self.by_step(rows), device)?;
        let mut steps = Vec::new();
        halve(self.embedding.index_select(&numbers, 0)?, rows.len(), &mut steps)?;

        let mut state = Tensor::zeros((rows.len(), WIDTH), DType::F32, device)?;
        let mut memory = state.clone();
        let bias = layers::repeated(&self.input.bias, rows.len())?;
        let kernel = Tensor::cat(&[&self.input.kernel, &self.recurrent], 0)?;
        for step in steps {
            let sum = (Tensor::cat(&[step, state], 1)?.matmul(&kernel)? + &bias)?;
            state = if self.is_lstm {
                let gates = sigmoid(&sum.narrow(1, 0, 3 * WIDTH)?.contiguous()?)?.chunk(3, 1)?;
                let candidate = sum.narrow(1, 3 * WIDTH, WIDTH)?.tanh()?;
                memory = ((&gates[1] * memory)? + (&gates[0] * candidate)?)?;
                (&gates[2] * memory.tanh()?)?
            } else {
                sum.relu()?
            };
        }
        layers::margins(&self.output.apply(&self.hidden.apply(&state)?.relu()?)?)
    }
}

/// Cuts a matrix into blocks of `size` rows. A slice's gradient is as large as what it was cut
/// from, so cutting by halves keeps the backward pass from being quadratic in the blocks.
fn halve(matrix: Tensor, size: usize, blocks: &mut Vec<Tensor>) -> Result<()> {
    let rows = matrix.dim(0)?;
    if rows == size {
        blocks.push(matrix);
        return Ok(());
    }
    let half = rows / size / 2 * size;
    halve(matrix.narrow(0, 0, half)?, size, blocks)?;
    halve(matrix.narrow(0, half, rows - half)?, size, blocks)
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = String> {
    let separates = |c: char| c.is_whitespace() || (c.is_ascii_punctuation() && c != '\'');
    text.split(separates).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
