//! How an action in the console is taken back.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{models, retraction};
use crate::drift::{Operator, Snapshot};
use crate::pipeline::{RecordId, load_model};
use crate::policy::Rule;
use crate::settings::Settings;
use crate::store::installed;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Undo {
    Rules {
        added: Vec<i64>,
        removed: Vec<Rule>,
    },
    Label(Snapshot),
    All(Vec<Self>),
    Retraction(Vec<RecordId>),
    /// Each with the model that it left in force.
    Install(String),
    Rollback(String),
}

impl Undo {
    pub fn of_rules(added: &[Rule], removed: Vec<Rule>) -> Self {
        Self::Rules { added: added.iter().map(|rule| rule.number).collect(), removed }
    }

    pub fn apply(self, operator: &mut Operator, settings: &Settings) -> Result<()> {
        if let Self::Install(id) | Self::Rollback(id) = &self {
            ensure!(load_model(settings)?.id() == id, "the model has changed again since then");
        }
        match self {
            Self::Rules { added, removed } => {
                let is_gone = |rule: &Rule| {
                    added.contains(&rule.number) || removed.iter().any(|old| old.replaces(rule))
                };
                operator
                    .run(async |store| store.change_rules(removed.clone(), is_gone).await)
                    .map(drop)
            }
            Self::All(each) => each.into_iter().try_for_each(|own| own.apply(operator, settings)),
            Self::Label(snapshot) => operator.restore(&snapshot),
            Self::Retraction(ids) => {
                let errors: Vec<_> = ids
                    .into_iter()
                    .flat_map(|id| retraction::carry_out(settings, id, true).errors)
                    .collect();
                ensure!(
                    errors.is_empty(),
                    "some copies were not moved back: {}",
                    errors.join("; ")
                );
                Ok(())
            }
            Self::Install(_) => installed::roll_back(settings).map(drop),
            Self::Rollback(_) => models::install(settings, &installed::undone(settings)?),
        }
    }
}
