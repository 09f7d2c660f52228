//! Finds the remedy for the running model, and compares and installs others.

use anyhow::{Result, bail, ensure};

use crate::detector::Model;
use crate::drift::{self, Contrast, Diagnosis, Goal, Operator, Remedy, Sources};
use crate::pipeline::Setup;
use crate::settings::Settings;
use crate::store::{Host, Location, installed};

/// By the stored evidence.
pub fn diagnose(Setup { settings, model, site, .. }: &Setup) -> Result<(Diagnosis, Sources, Goal)> {
    let mut operator = Operator::reading(settings)?;
    let Host { model: running, threshold, target, .. } = operator.host()?;
    ensure!(
        running == model.id(),
        "the stored evidence is for model {running}, which the daemon runs, and not for {}; give \
         the daemon's --model or --config, or wait until it has reloaded",
        model.id()
    );
    let goal = Goal { threshold, target, min_catch_rate: settings.monitor.min_catch_rate };
    let (current, sources) = operator.current(site)?;
    let adapt = || drift::adapt(model, &[], Some(&operator.stored(site)?), target, &|| ());
    let diagnosis =
        drift::prescribe(model, current.sample(), Some((&current, &sources)), goal, adapt);
    Ok((diagnosis, sources, goal))
}

/// The model that the diagnosis now calls for.
pub fn remedy(setup @ Setup { settings, model, site, .. }: &Setup) -> Result<Model> {
    let (diagnosis, _, Goal { target, .. }) = diagnose(setup)?;
    let stored = Operator::reading(settings)?.stored(site)?;
    match diagnosis.remedy {
        Remedy::Recalibrate { .. } => Ok(stored.calibrated(model, target)?.0),
        Remedy::Retrain { labels_needed: 0 } => {
            Ok(drift::adapt(model, &[], Some(&stored), target, &|| ())?.model)
        }
        _ => bail!("the evidence no longer calls for a new model"),
    }
}

/// What the second model would have changed. With no store yet, only the phishing that they carry is compared.
pub fn contrast(settings: &Settings, models: [&Model; 2]) -> Result<Contrast> {
    let has_store = !Location::of(settings).is_missing();
    let contrast = has_store.then(|| Operator::reading(settings)?.contrast(models)).transpose()?;
    Ok(contrast.unwrap_or_default().concluded(models, Goal::of(models[0], &settings.monitor)))
}

pub fn ensure_unpinned(settings: &Settings) -> Result<()> {
    match &settings.model {
        None => Ok(()),
        Some(pinned) => bail!(
            "the daemon would ignore an installed model, since `model` names {}; remove that \
             setting, or replace that file",
            pinned.display()
        ),
    }
}

/// It ends that model's trial. The built-in model is not copied, so that it follows upgrades.
pub fn install(settings: &Settings, model: &Model) -> Result<()> {
    ensure_unpinned(settings)?;
    settings.create_state()?;
    installed::install(settings, (model.id() != Model::builtin()?.id()).then_some(model))?;
    let was_on_trial =
        installed::shadow(settings).is_ok_and(|own| own.is_some_and(|own| own.id() == model.id()));
    if was_on_trial { installed::set_shadow(settings, None) } else { Ok(()) }
}
