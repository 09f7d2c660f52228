//! Model files for tests that need another model than the built-in one.

use std::path::PathBuf;

use phishd::detector::{Calibration, Model, Score};

use super::Scratch;

/// The built-in weights under another id. At 0 it flags everything, and at 1 nothing.
pub fn model_with_threshold(folder: &Scratch, threshold: f64) -> PathBuf {
    let builtin = Model::builtin().unwrap();
    let (threshold, name) = (Score::new(threshold), format!("threshold-{threshold}.model"));
    let model =
        builtin.with_calibration(Calibration { threshold, ..builtin.calibration().clone() });
    folder.write(name, model.to_bytes())
}
