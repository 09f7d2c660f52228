//! The models in the state directory: the installed one, those before it, and one on trial.
//!
//! The installed one changes by one rename or removal, so the daemon never reads half a model. An empty
//! file of an earlier model stands for the built-in one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::detector::Model;
use crate::replace::Draft;
use crate::settings::{Settings, as_owner};

/// The earlier models that are kept.
const STEPS: usize = 10;

/// The file of the model that `step` rollbacks lead to.
fn previous(settings: &Settings, step: usize) -> PathBuf {
    let number = if step == 1 { String::new() } else { format!(".{step}") };
    settings.state.join(format!("model.previous{number}.bin"))
}

/// The file of the model that the last rollback took out.
pub fn undone_file(settings: &Settings) -> PathBuf {
    settings.state.join("model.undone.bin")
}

pub fn undone(settings: &Settings) -> Result<Model> {
    as_owner(&settings.state, || load(&undone_file(settings)))
}

/// The files of the earlier models, latest first. A change that was cut off may have left gaps.
fn earlier(settings: &Settings) -> Vec<PathBuf> {
    (1..=STEPS).map(|step| previous(settings, step)).filter(|file| file.exists()).collect()
}

/// The models that rollbacks lead to, in turn.
pub fn history(settings: &Settings) -> impl Iterator<Item = Result<Model>> {
    earlier(settings).into_iter().map(|file| as_owner(&settings.state, || load(&file)))
}

/// Puts `model` in place, or for `None` the built-in one. The files are
/// written before any is renamed, so a full disk changes nothing.
pub fn install(settings: &Settings, model: Option<&Model>) -> Result<()> {
    let bytes = model.map(Model::to_bytes).unwrap_or_default();
    writing(settings, || {
        let replaced = Draft::of(&previous(settings, 1), &read(&settings.installed_model())?)?;
        let new = Draft::of(&settings.installed_model(), &bytes)?;
        for step in (1..STEPS).rev().filter(|&step| previous(settings, step).exists()) {
            fs::rename(previous(settings, step), previous(settings, step + 1))?;
        }
        replaced.commit()?;
        if bytes.is_empty() { remove(&settings.installed_model()) } else { new.commit() }
    })
}

/// Goes back one step, and gives the model that is now in force.
pub fn roll_back(settings: &Settings) -> Result<Model> {
    let (files, state) = (earlier(settings), &settings.state);
    ensure!(
        !files.is_empty(),
        "there is nothing to roll back: {} has no earlier model",
        state.display()
    );
    let model = as_owner(state, || load(&files[0]))?;
    writing(settings, || {
        Draft::of(&undone_file(settings), &read(&settings.installed_model())?)?.commit()?;
        let is_builtin = read(&files[0])?.is_empty();
        if is_builtin {
            remove(&settings.installed_model()).and_then(|()| remove(&files[0]))?;
        } else {
            fs::rename(&files[0], settings.installed_model())?;
        }
        files[1..]
            .iter()
            .zip(1..)
            .try_for_each(|(file, step)| fs::rename(file, previous(settings, step)))
    })?;
    Ok(model)
}

pub fn shadow(settings: &Settings) -> Result<Option<Model>> {
    let file = settings.shadow_model();
    as_owner(&settings.state, || file.exists().then(|| Model::load(&file)).transpose())
}

/// Puts a model on trial, or for `None` ends the trial.
pub fn set_shadow(settings: &Settings, model: Option<&Model>) -> Result<()> {
    let file = settings.shadow_model();
    writing(settings, || match model {
        Some(model) => Draft::of(&file, &model.to_bytes())?.commit(),
        None => remove(&file),
    })
}

fn writing(settings: &Settings, work: impl FnOnce() -> io::Result<()> + Send) -> Result<()> {
    let state = &settings.state;
    as_owner(state, work).with_context(|| format!("cannot write to {}", state.display()))
}

fn load(file: &Path) -> Result<Model> {
    let is_empty = fs::metadata(file).is_ok_and(|about| about.len() == 0);
    if is_empty { Model::builtin() } else { Model::load(file) }
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    if file.try_exists()? { fs::read(file) } else { Ok(Vec::new()) }
}

fn remove(file: &Path) -> io::Result<()> {
    if file.try_exists()? { fs::remove_file(file) } else { Ok(()) }
}
