//! How `model try` and `model install` compare a candidate with the model in force.

use anyhow::Result;
use itertools::Itertools;

use super::listing::Out;
use crate::drift::Contrast;
use crate::postmaster::words::{self, count, rate};
use crate::settings::Settings;
use crate::store::Blocking;

/// The flipped messages that are listed for people. JSON has them all.
const LISTED: usize = 20;

pub fn print_rates(out: &mut Out, contrast: &Contrast) -> Result<()> {
    for row in &contrast.rows {
        let (gained, lost, p) = (row.newly_flagged, row.newly_clean, words::p_value(row.p_value));
        out.say(format!("Of {} ({}), flagged:", row.name(), count(row.messages, "message")))?;
        out.say(format!("  now {}; with it {}", rate(row.before), rate(row.after)))?;
        if gained + lost > 0 {
            out.say(format!("  {gained} newly flagged, {lost} newly clean; {p}"))?;
        }
    }
    words::contrast(contrast).try_for_each(|note| out.say(note))
}

/// Those that the candidate gets wrong come first.
pub fn print_flips(out: &mut Out, contrast: &Contrast, settings: &Settings) -> Result<()> {
    if contrast.flips.is_empty() {
        return Ok(());
    }
    let mut store = Blocking::reading(settings)?;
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
        let record = store.run(async |store| store.record(id).await)?;
        if let Some(own) = record.and_then(|record| record.summary) {
            out.say(format!("      {}: {}", own.from, own.subject))?;
        }
    }
    Ok(())
}
