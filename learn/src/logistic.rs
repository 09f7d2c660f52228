//! Logistic regression with row weights and an L2 penalty, fitted by L-BFGS.
//!
//! It minimises `|w|²/2 + c Σ weight · loss`, as scikit-learn does; the bias is not penalised.
//! Empty columns are left out of the search, so a large hashed space costs only what it uses.

use std::cell::RefCell;
use std::iter::once;

use anyhow::{Context, Result};
use argmin::core::{CostFunction, Executor, Gradient, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;

use super::{Linear, Matrix, sigmoid};

/// Past gradients that L-BFGS keeps.
const MEMORY: usize = 7;
/// A typical `p (1 - p)` of a fitted row, from which each variable's curvature is estimated.
const TYPICAL_CURVATURE: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The weight of the loss against the penalty.
    pub c: f64,
    /// The search ends when the gradient of the mean loss is shorter than this.
    pub tolerance: f64,
    pub max_iterations: u64,
    /// A fixed margin for each row, which the model learns to correct and does not include.
    pub offsets: Option<&'a [f64]>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { c: 1.0, tolerance: 1e-5, max_iterations: 500, offsets: None }
    }
}

pub fn fit(matrix: &Matrix, labels: &[bool], weights: &[f64], options: &Options) -> Result<Linear> {
    assert_eq!((matrix.rows(), matrix.rows()), (labels.len(), weights.len()));
    let objective = Objective::new(matrix, labels, weights, options);
    let total: f64 = objective.weights.iter().sum();
    let smallest_unit = objective.units.iter().copied().fold(1.0, f64::min);
    let solver = LBFGS::new(MoreThuenteLineSearch::new(), MEMORY)
        .with_tolerance_grad(options.tolerance * total * smallest_unit)?;
    let start = vec![0.0; objective.units.len()];
    let outcome = Executor::new(&objective, solver)
        .configure(|state| state.param(start).max_iters(options.max_iterations))
        .run()?;
    let best = outcome.state.get_best_param().context("logistic regression found no solution")?;
    let (weights, bias) = objective.coefficients(best);
    let weights = weights.into_iter().map(|weight| weight as f32).collect();
    let model = Linear { weights, bias: bias as f32 };
    model.validate(matrix.columns())?;
    Ok(model)
}

/// The variables are the weights of the `used` columns and then the bias, each in its own unit.
/// The units keep a raw count beside TF-IDF values from slowing the search; the optimum is the same.
struct Objective<'a> {
    matrix: &'a Matrix,
    by_column: Matrix,
    labels: &'a [bool],
    offsets: Option<&'a [f64]>,
    weights: Vec<f64>,
    used: Vec<usize>,
    units: Vec<f64>,
    /// The solver asks for the cost and the gradient of a point apart, and more than once.
    latest: RefCell<Option<Evaluation>>,
}

struct Evaluation {
    point: Vec<f64>,
    cost: f64,
    gradient: Vec<f64>,
}

impl<'a> Objective<'a> {
    fn new(matrix: &'a Matrix, labels: &'a [bool], weights: &[f64], options: &Options<'a>) -> Self {
        let by_column = matrix.transposed();
        let weights: Vec<f64> = weights.iter().map(|weight| options.c * weight).collect();
        let used: Vec<usize> =
            (0..matrix.columns()).filter(|&at| !by_column.row(at).values.is_empty()).collect();
        let squares = used.iter().map(|&column| {
            let entries = by_column.row(column).iter();
            entries.map(|(row, value)| weights[row as usize] * f64::from(value).powi(2)).sum()
        });
        let units = squares
            .chain(once(weights.iter().sum()))
            .map(|squares: f64| (1.0 + TYPICAL_CURVATURE * squares).sqrt().recip())
            .collect();
        Self {
            matrix,
            by_column,
            labels,
            offsets: options.offsets,
            weights,
            used,
            units,
            latest: RefCell::new(None),
        }
    }

    /// The weight of every column, and the bias.
    fn coefficients(&self, point: &[f64]) -> (Vec<f64>, f64) {
        let mut weights = vec![0.0; self.matrix.columns()];
        for (at, &column) in self.used.iter().enumerate() {
            weights[column] = point[at] * self.units[at];
        }
        (weights, point[self.used.len()] * self.units[self.used.len()])
    }

    fn evaluate(&self, point: &[f64]) -> Evaluation {
        let (coefficients, bias) = self.coefficients(point);
        let (matrix, by_column, labels) = (self.matrix, &self.by_column, self.labels);
        let offsets = self.offsets;
        let (losses, residuals): (Vec<f64>, Vec<f64>) = (self.weights.par_iter().enumerate())
            .map(|(row, weight)| {
                let sign = if labels[row] { -1.0 } else { 1.0 };
                let offset = offsets.map_or(0.0, |offsets| offsets[row]);
                let error = sign * (matrix.row(row).dot(&coefficients) + bias + offset);
                let loss = error.max(0.0) + (-error.abs()).exp().ln_1p();
                (weight * loss, weight * sign * sigmoid(error))
            })
            .unzip();
        let mut gradient: Vec<f64> = (self.used.par_iter().zip(&self.units))
            .map(|(&at, unit)| unit * (by_column.row(at).dot(&residuals) + coefficients[at]))
            .collect();
        gradient.push(self.units[self.used.len()] * residuals.iter().sum::<f64>());
        let penalty = coefficients.iter().map(|weight| weight * weight).sum::<f64>() / 2.0;
        Evaluation { point: point.to_vec(), cost: penalty + losses.iter().sum::<f64>(), gradient }
    }

    fn read<T>(&self, point: &[f64], part: impl FnOnce(&Evaluation) -> T) -> T {
        let mut latest = self.latest.borrow_mut();
        latest.take_if(|evaluation| evaluation.point != point);
        part(latest.get_or_insert_with(|| self.evaluate(point)))
    }
}

impl CostFunction for &Objective<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64> {
        Ok(self.read(point, |evaluation| evaluation.cost))
    }
}

impl Gradient for &Objective<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(self.read(point, |evaluation| evaluation.gradient.clone()))
    }
}
