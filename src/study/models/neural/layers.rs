//! Seeded parameters, and the layers that the networks share.

use anyhow::Result;
use candle_core::{DType, Device, Shape, Tensor, Var};
use itertools::Itertools;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::learn;

/// Makes a network's trainable tensors, and keeps them in the order of their making.
pub struct Parameters {
    pub variables: Vec<Var>,
    pub device: Device,
    rng: ChaCha8Rng,
}

impl Parameters {
    pub fn new(seed: u64, device: Device) -> Self {
        Self { variables: Vec::new(), device, rng: learn::rng(seed, u64::MAX) }
    }

    pub fn adopt(&mut self, start: &Tensor) -> Result<Tensor> {
        let start = start.to_dtype(DType::F32)?.contiguous()?.to_device(&self.device)?;
        let variable = Var::from_tensor(&start)?;
        self.variables.push(variable.clone());
        Ok(variable.into_inner())
    }

    pub fn values(&mut self, values: Vec<f32>, shape: impl Into<Shape>) -> Result<Tensor> {
        self.adopt(&Tensor::from_vec(values, shape.into(), &Device::Cpu)?)
    }

    /// Uniform between `-bound` and `bound`.
    pub fn uniform(&mut self, rows: usize, columns: usize, bound: f32) -> Result<Tensor> {
        let values = self.draw(rows * columns, bound);
        self.values(values, (rows, columns))
    }

    /// Glorot and Bengio's start.
    pub fn kernel(&mut self, inputs: usize, outputs: usize) -> Result<Tensor> {
        self.uniform(inputs, outputs, (6.0 / (inputs + outputs) as f32).sqrt())
    }

    pub fn bias(&mut self, size: usize) -> Result<Tensor> {
        self.values(vec![0.0; size], size)
    }

    /// Random orthonormal rows, by Gram-Schmidt; there must be no more of them than columns.
    pub fn orthogonal(&mut self, rows: usize, columns: usize) -> Result<Tensor> {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let mut values: Vec<f32> = Vec::new();
        for _ in 0..rows {
            let mut row = self.draw(columns, 1.0);
            for earlier in values.chunks(columns) {
                let overlap = dot(&row, earlier);
                row.iter_mut().zip(earlier).for_each(|(value, other)| *value -= overlap * other);
            }
            let length = dot(&row, &row).sqrt();
            values.extend(row.iter().map(|value| value / length));
        }
        self.values(values, (rows, columns))
    }

    fn draw(&mut self, count: usize, bound: f32) -> Vec<f32> {
        (0..count).map(|_| self.rng.random_range(-bound..bound)).collect()
    }
}

/// `vector` as each of `rows` rows. As a product its gradient is one too, where that of a
/// broadcast is a sum that candle does many times slower.
pub fn repeated(vector: &Tensor, rows: usize) -> Result<Tensor> {
    Ok(Tensor::ones((rows, 1), DType::F32, vector.device())?.matmul(&vector.unsqueeze(0)?)?)
}

pub fn add_bias(rows: &Tensor, bias: &Tensor) -> Result<Tensor> {
    Ok((rows + repeated(bias, rows.dim(0)?)?)?)
}

/// A fully connected layer, on a matrix with one input to a row.
pub struct Linear {
    /// Inputs by outputs.
    pub kernel: Tensor,
    pub bias: Tensor,
}

impl Linear {
    pub fn new(inputs: usize, outputs: usize, parameters: &mut Parameters) -> Result<Self> {
        Ok(Self { kernel: parameters.kernel(inputs, outputs)?, bias: parameters.bias(outputs)? })
    }

    pub fn apply(&self, rows: &Tensor) -> Result<Tensor> {
        add_bias(&rows.matmul(&self.kernel)?, &self.bias)
    }
}

/// The log-odds of phishing from an output layer of one sigmoid unit, or of two under a softmax.
pub fn margins(outputs: &Tensor) -> Result<Tensor> {
    let unit = |at| outputs.get_on_dim(1, at);
    Ok(if outputs.dim(1)? == 1 { unit(0)? } else { (unit(1)? - unit(0)?)? })
}

/// Dropout from a seeded stream, which candle's own cannot use on the CPU.
pub struct Dropout(Option<ChaCha8Rng>);

impl Dropout {
    pub fn on(rng: ChaCha8Rng) -> Self {
        Self(Some(rng))
    }

    pub fn off() -> Self {
        Self(None)
    }

    pub fn apply(&mut self, values: Tensor, rate: f32) -> Result<Tensor> {
        let Some(rng) = &mut self.0 else { return Ok(values) };
        let mut draws = vec![0_u16; values.elem_count()];
        rng.fill(&mut draws[..]);
        let (lowest_kept, scale) = ((rate * 65536.0) as u16, 1.0 / (1.0 - rate));
        let mask = draws.iter().map(|&draw| f32::from(draw >= lowest_kept) * scale).collect_vec();
        Ok((Tensor::from_vec(mask, values.shape(), values.device())? * values)?)
    }
}
