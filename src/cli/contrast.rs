//! How `model try` and `model install` compare a candidate with the model in force.

use anyhow::Result;
use itertools::Itertools;

use super::listing::{Out, count};
use crate::detector::Model;
use crate::drift::{Contrast, Goal, Operator};
use crate::settings::Settings;
use crate::stats::interval::Interval;
use crate::stats::percent::{bounds, percent};
use crate::store::Location;

/// The flipped messages that are listed for people. JSON has them all.
const LISTED: usize = 20;

/// With no store yet, only the phishing that the models carry is compared.
pub fn of(settings: &Settings, models: [&Model; 2]) -> Result<(Contrast, Option<Operator>)> {
    let has_store = !Location::of(settings).is_missing();
    let mut operator = has_store.then(|| Operator::reading(settings)).transpose()?;
    let contrast = operator.as_mut().map(|operator| operator.contrast(models)).transpose()?;
    // A candidate that was calibrated for another rate is held to that, unless the settings name one.
    let target = settings.monitor.target_fpr.unwrap_or(models[1].calibration().target_fpr);
    let goal = Goal {
        threshold: models[0].threshold().get(),
        target,
        min_catch_rate: settings.monitor.min_catch_rate,
    };
    Ok((contrast.unwrap_or_default().concluded(models, goal), operator))
}

pub fn print_rates(out: &mut Out, contrast: &Contrast) -> Result<()> {
    let rate = |rate: Interval| format!("{} ({})", percent(rate.estimate), bounds(rate));
    if contrast.rows.iter().all(|row| row.evidence.is_none()) {
        out.say("There is no stored mail that both models can score.")?;
    }
    for row in &contrast.rows {
        let (gained, lost, p) = (row.newly_flagged, row.newly_clean, row.p_value);
        let p = if p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p:.3}") };
        out.say(format!("Of {} ({}), flagged:", row.name(), count(row.messages, "message")))?;
        out.say(format!("  now {}; with it {}", rate(row.before), rate(row.after)))?;
        if gained + lost > 0 {
            out.say(format!("  {gained} newly flagged, {lost} newly clean; {p}"))?;
        }
    }
    if contrast.seen > 0 {
        out.say(format!(
            "It may have been made from {} of the stored messages, which flatters it.",
            contrast.seen
        ))?;
    }
    if contrast.stale > 0 {
        out.say(format!(
            "{} of them were read under other settings or by another release.",
            contrast.stale
        ))?;
    }
    Ok(())
}

/// Those that the candidate gets wrong come first.
pub fn print_flips(out: &mut Out, contrast: &Contrast, operator: &mut Operator) -> Result<()> {
    let flips = contrast.flips.iter().sorted_by_key(|flip| flip.is_right()).take(LISTED);
    for (place, flip) in flips.enumerate() {
        if place == 0 {
            let all = contrast.flips.len();
            out.say("")?;
            out.say(format!("Messages that flip ({} of {all}):", all.min(LISTED)))?;
        }
        let verdict = if flip.is_flagged { "flagged" } else { "clean" };
        let (id, label, before, after) = (flip.id, flip.label.to_string(), flip.before, flip.after);
        out.say(format!("  {label:<5} now {verdict:<7}  {before:.4} to {after:.4}  {id}"))?;
        let record = operator
            .run(async |store| if store.has_rules() { store.record(id).await } else { Ok(None) })?;
        if let Some(own) = record.and_then(|record| record.summary) {
            out.say(format!("      {}: {}", own.from, own.subject))?;
        }
    }
    Ok(())
}
