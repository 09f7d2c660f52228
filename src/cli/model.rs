//! `phishd model`: show the model in force, try another, put it in its place, or undo that.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::common::{Common, named_model, shell_word};
use super::contrast;
use super::listing::{Out, Output};
use crate::detector::{Features, Model};
use crate::pipeline::load_model;
use crate::postmaster::{models, words};
use crate::settings::Settings;
use crate::store::installed;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Describe the model in force, and those before it (the default)
    Show,
    /// See what a model would have changed on the stored mail, and run it in shadow on live mail
    Try {
        /// A model file, or "builtin" [default: the one in shadow]
        file: Option<PathBuf>,
        /// End the trial in shadow
        #[arg(long, conflicts_with_all = ["file", "json"])]
        stop: bool,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Put a model in place unless it is worse; a running daemon takes it up by itself
    Install {
        /// A file from `phishd train` or `phishd calibrate`, or "builtin"
        file: PathBuf,
        /// Install it without the comparison
        #[arg(long)]
        force: bool,
    },
    /// Go back to the model before the last install; again for the one before that
    Rollback,
}

pub fn run(Args { action, common }: Args) -> Result<ExitCode> {
    let (settings, json) =
        (common.settings()?, matches!(action, Some(Action::Try { json: true, .. })));
    let mut out = Output { json, common: common.clone() }.open();
    if matches!(action, Some(Action::Install { .. } | Action::Rollback)) {
        models::ensure_unpinned(&settings)?;
    }
    match action.unwrap_or(Action::Show) {
        Action::Show => show(&mut out, &settings)?,
        Action::Try { stop: true, .. } => {
            installed::set_shadow(&settings, None)?;
            out.say("No model runs in shadow now.")?;
        }
        Action::Try { file, .. } => try_out(&mut out, file.as_deref(), settings, &common)?,
        Action::Install { file, force } => install(&mut out, &file, force, settings, &common)?,
        Action::Rollback => {
            let redo = settings
                .model_file()
                .map_or("builtin".into(), |_| installed::undone_file(&settings));
            let model = installed::roll_back(&settings)?;
            out.say(format!("Went back to {}.", words::model(&model)))?;
            out.say(format!(
                "To undo: phishd model install --force {}{}",
                shell_word(&redo),
                common.flags()
            ))?;
        }
    }
    out.end(true)
}

fn try_out(out: &mut Out, file: Option<&Path>, settings: Settings, common: &Common) -> Result<()> {
    let candidate = match file {
        Some(file) => named_model(file, &settings)?,
        None => installed::shadow(&settings)?.context("no model runs in shadow; name a file")?,
    };
    ensure!(
        candidate.score_features(&Features::default()).is_some(),
        "the study's detectors need a message's text, which is not stored; use `phishd evaluate`"
    );
    let running = load_model(&settings)?;
    let contrast = models::contrast(&settings, [&running, &candidate])?;
    out.say(format!("Trying {}, against {}.", words::model(&candidate), words::model(&running)))?;
    contrast::print_rates(out, &contrast)?;
    contrast::print_flips(out, &contrast, &settings)?;
    out.item(&contrast, [String::new()])?;
    out.say(match &contrast.objections[..] {
        [] => "It is not shown to be worse.".to_owned(),
        objections => format!("It is worse: {}.", objections.join("; ")),
    })?;
    if file.is_some() {
        settings.create_state()?;
        installed::set_shadow(&settings, Some(&candidate))?;
    }
    out.say("It runs in shadow: the daemon counts its verdicts in phishd_shadow_total, and acts on none.")?;
    out.say(format!("To end that: phishd model try --stop{}", common.flags()))
}

fn install(
    out: &mut Out,
    file: &Path,
    force: bool,
    settings: Settings,
    common: &Common,
) -> Result<()> {
    let model = named_model(file, &settings)?;
    // A damaged model in force must not stand in the way of its replacement.
    let running = load_model(&settings).ok();
    if running.as_ref().is_some_and(|running| running.id() == model.id()) {
        return out.say(format!("Model {} is installed already.", model.id()));
    }
    if let Some(running) = running.filter(|_| !force) {
        let contrast = models::contrast(&settings, [&running, &model])
            .context("cannot compare the models; --force installs without that")?;
        contrast::print_rates(out, &contrast)?;
        ensure!(
            contrast.objections.is_empty(),
            "refusing a model that is worse: {}. `phishd model try` lists the messages, and --force installs it anyway",
            contrast.objections.join("; ")
        );
    }
    models::install(&settings, &model)?;
    out.say(format!("Installed {}.", words::model(&model)))?;
    out.say(format!("To undo: phishd model rollback{}", common.flags()))
}

fn show(out: &mut Out, settings: &Settings) -> Result<()> {
    let model = load_model(settings)?;
    out.say(format!("Model      {} ({})", model.id(), settings.model_origin()))?;
    out.say(format!("About      {}", model.description()))?;
    out.say(format!("Threshold  {}", words::threshold(&model)))?;
    let describe = |model: Result<Model>| {
        model.map_or_else(|error| format!("{error:#}"), |model| words::model(&model))
    };
    if let Some(shadow) = installed::shadow(settings).transpose() {
        out.say(format!("In shadow  {}", describe(shadow)))?;
    }
    for (earlier, step) in installed::history(settings).zip(1..) {
        out.say(format!("Back {step:<5} {}", describe(earlier)))?;
    }
    Ok(())
}
