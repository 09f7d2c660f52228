//! Which delivered copies of a lure are moved to the junk folder, or back.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::helper::{self, Moves};
use super::scope::Scope;
use super::waves::{self, MAX_MEMBERS, Reports};
use crate::pipeline::RecordId;
use crate::settings::{Action, Settings};
use crate::store::{Deed, Store, StoredRecord};

#[derive(Default)]
pub struct Plan {
    pub messages: Vec<StoredRecord>,
    /// The copies that are left in the quarantine.
    pub held: usize,
    /// The messages of like wording that may be genuine.
    pub alike: usize,
}

/// For `lead` and, unless it is to be the `only` one, its copies. To `undo` is to move them back.
pub async fn plan(store: &mut Store, lead: StoredRecord, only: bool, undo: bool) -> Result<Plan> {
    ensure!(lead.is_incoming(), "outgoing mail carries no id, so it cannot be found in a mailbox");
    let reports = Reports::since(store, i64::MAX).await?;
    let wave = waves::around(store, lead, &reports, MAX_MEMBERS, &Scope::default()).await?;
    let ids = || wave.members.iter().map(|member| member.record.id);
    let deeds = store.deeds(ids().min().unwrap_or(wave.id), ids().max().unwrap_or(wave.id)).await?;
    let done: HashSet<_> = deeds.iter().map(|deed| (deed.id, &*deed.deed)).collect();
    let alike = wave.members.iter().filter(|member| !member.copy).count();
    let mut plan = Plan { alike, ..Plan::default() };
    for member in wave.members {
        let (id, record) = (member.record.id, member.record);
        if !(if only { id == wave.id } else { member.copy }) {
            continue;
        }
        let is_held =
            record.has_action(Action::Quarantine) && !done.contains(&(id, Deed::RELEASED));
        plan.held += usize::from(is_held && !done.contains(&(id, Deed::DISCARDED)));
        let is_delivered = !is_held && !record.has_action(Action::Reject);
        plan.messages.extend(
            (is_delivered && (!undo || done.contains(&(id, Deed::RETRACTED)))).then_some(record),
        );
    }
    Ok(plan)
}

pub fn carry_out(settings: &Settings, id: RecordId, undo: bool) -> Moves {
    let moves = if undo { helper::restore(settings, id) } else { helper::retract(settings, id) };
    moves.unwrap_or_else(|error| Moves { errors: vec![format!("{error:#}")], ..Moves::default() })
}
