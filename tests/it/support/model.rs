//! Model files for tests that need another model than the built-in one.

use std::path::PathBuf;

use phishd::detector::{Calibration, Model, Score};

use super::{Mail, Run, Scratch, mbox, phishd};

/// The built-in weights under another id. At 0 it flags everything, and at 1 nothing.
pub fn model_with_threshold(folder: &Scratch, threshold: f64) -> PathBuf {
    let builtin = Model::builtin().unwrap();
    let (threshold, name) = (Score::new(threshold), format!("threshold-{threshold}.model"));
    let model =
        builtin.with_calibration(Calibration { threshold, ..builtin.calibration().clone() });
    folder.write(name, model.to_bytes())
}

/// A model that knows only [`Mail::ham`] and [`Mail::phish`].
pub fn trained_model(folder: &Scratch) -> PathBuf {
    folder.write("ham.mbox", mbox((0..40).map(Mail::ham)));
    folder.write("phish.mbox", mbox((0..40).map(Mail::phish)));
    let train = "train --ham ham.mbox --phish phish.mbox --target 0.1 --out trained.model";
    phishd().args(train.split(' ')).current_dir(folder.path()).succeeds();
    folder.join("trained.model")
}
