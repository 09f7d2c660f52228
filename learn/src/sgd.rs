//! A linear support vector machine, fitted by stochastic gradient descent on the hinge loss with
//! Bottou's learning rate. The constants are those of scikit-learn's `SGDClassifier`.

use rand::seq::SliceRandom;

use super::{Linear, Matrix, rng};

const MAX_EPOCHS: usize = 1000;
/// Training ends after this many epochs that fail to lower the mean loss by `TOLERANCE`.
const PATIENCE: usize = 5;
const TOLERANCE: f64 = 1e-3;
/// Every row moves the bias but only a few weights, so the bias takes smaller steps.
const BIAS_STEP: f64 = 0.01;

/// `alpha` is the strength of the L2 penalty, between 0 and 1.
pub fn fit(matrix: &Matrix, labels: &[bool], alpha: f64, seed: u64) -> Linear {
    assert_eq!(matrix.rows(), labels.len());
    let mut rng = rng(seed, 0);
    let mut order: Vec<usize> = (0..matrix.rows()).collect();
    // The true weights are `scale * weights`, so that the penalty costs one multiplication a row.
    let (mut weights, mut scale, mut bias) = (vec![0.0; matrix.columns()], 1.0, 0.0);
    // The first step is as large as a typical weight, alpha^(-1/4).
    let mut time = alpha.powf(-0.75);
    let (mut lowest_loss, mut stalled) = (f64::INFINITY, 0);

    for _ in 0..MAX_EPOCHS {
        order.shuffle(&mut rng);
        let mut loss = 0.0;
        for &index in &order {
            let (row, sign) = (matrix.row(index), if labels[index] { 1.0 } else { -1.0 });
            let shortfall = 1.0 - sign * (scale * row.dot(&weights) + bias);
            let step = sign / (alpha * time);
            scale *= 1.0 - 1.0 / time;
            if shortfall >= 0.0 {
                loss += shortfall / order.len() as f64;
                for (column, value) in row.iter() {
                    weights[column as usize] += step / scale * f64::from(value);
                }
                bias += step * BIAS_STEP;
            }
            time += 1.0;
        }
        stalled = if loss > lowest_loss - TOLERANCE { stalled + 1 } else { 0 };
        lowest_loss = lowest_loss.min(loss);
        if stalled == PATIENCE {
            break;
        }
    }
    Linear {
        weights: weights.iter().map(|weight| (scale * weight) as f32).collect(),
        bias: bias as f32,
    }
}
