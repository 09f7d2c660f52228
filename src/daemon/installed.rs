//! The model in the state directory, and the one before it.
//!
//! Each change is one rename or removal, so the daemon never reads half a model. An empty file of
//! the earlier model stands for the built-in one.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::detector::Model;

/// Where the installed model is. If there is no such file, the built-in model runs.
pub fn path(state: &Path) -> PathBuf {
    state.join("model.bin")
}

fn previous(state: &Path) -> PathBuf {
    state.join("model.previous.bin")
}

/// Puts `model` in place, unless it is there already. Says whether anything changed.
pub fn install(state: &Path, model: &Model) -> Result<bool> {
    let (bytes, replaced) = (model.to_bytes(), installed(state)?);
    if bytes == replaced {
        return Ok(false);
    }
    replace(state, &bytes, &replaced).map(|()| true)
}

/// Swaps the installed model with the one before it, and gives that one.
pub fn roll_back(state: &Path) -> Result<Model> {
    let file = previous(state);
    ensure!(
        file.exists(),
        "there is nothing to roll back: no model was installed in {}",
        state.display()
    );
    let bytes = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let model = if bytes.is_empty() { Model::builtin() } else { Model::load(&file) }?;
    replace(state, &bytes, &installed(state)?).map(|()| model)
}

fn installed(state: &Path) -> Result<Vec<u8>> {
    match fs::read(path(state)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        other => other.with_context(|| format!("cannot read {}", path(state).display())),
    }
}

/// Both files are written before either is renamed, so a full disk changes nothing.
fn replace(state: &Path, new: &[u8], old: &[u8]) -> Result<()> {
    let staged = |bytes: &[u8]| -> io::Result<NamedTempFile> {
        let mut file = NamedTempFile::new_in(state)?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(Permissions::from_mode(0o644))?;
        file.as_file().sync_all()?;
        Ok(file)
    };
    let swap = || -> io::Result<()> {
        let (new_file, old_file) = (staged(new)?, staged(old)?);
        old_file.persist(previous(state))?;
        if !new.is_empty() {
            new_file.persist(path(state))?;
        } else if !old.is_empty() {
            fs::remove_file(path(state))?;
        }
        Ok(())
    };
    swap().with_context(|| format!("cannot write to {}", state.display()))
}
