//! How an action in the console is taken back. That is refused once a later decision has changed what it did.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{models, retraction};
use crate::drift::{Operator, Snapshot};
use crate::pipeline::{RecordId, Setup, load_model};
use crate::policy::Rule;
use crate::store::installed;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Undo {
    Rules(RuleChange),
    Label(Snapshot, RuleChange),
    Retraction(Vec<RecordId>),
    Install(ModelChange),
    Rollback(ModelChange),
}

#[derive(Deserialize, Serialize)]
pub struct RuleChange {
    added: Vec<i64>,
    removed: Vec<Rule>,
}

/// With the ids of the two models.
#[derive(Deserialize, Serialize)]
pub struct ModelChange {
    pub host: String,
    pub from: String,
    pub to: String,
}

impl Undo {
    pub fn apply(self, operator: &mut Operator, setup: &Setup) -> Result<()> {
        let settings = &setup.settings;
        match self {
            Self::Rules(change) => change.check(operator).and_then(|()| change.revert(operator)),
            Self::Label(snapshot, change) => {
                change.check(operator)?;
                operator.restore(&snapshot)?;
                change.revert(operator)
            }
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
            Self::Install(change) => {
                let earlier = installed::history(settings).next().transpose()?;
                change.check(setup, earlier.as_ref().map_or("", |model| model.id()))?;
                installed::roll_back(settings).map(drop)
            }
            Self::Rollback(change) => {
                let undone = installed::undone(settings)?;
                change.check(setup, undone.id())?;
                models::install(settings, &undone)
            }
        }
    }
}

impl RuleChange {
    pub fn of(added: &[Rule], removed: Vec<Rule>) -> Self {
        Self { added: added.iter().map(|rule| rule.number).collect(), removed }
    }

    fn check(&self, operator: &mut Operator) -> Result<()> {
        let rules = operator.run(async |store| store.rules().await)?;
        let (own, others): (Vec<_>, Vec<_>) =
            rules.iter().partition(|rule| self.added.contains(&rule.number));
        ensure!(own.len() == self.added.len(), "its rule has been removed or replaced since then");
        let is_later = |rule: &Rule| self.removed.iter().any(|old| old.replaces(rule));
        ensure!(
            !others.into_iter().any(is_later),
            "a later rule is about the same mail; remove that first"
        );
        Ok(())
    }

    fn revert(self, operator: &mut Operator) -> Result<()> {
        let is_gone = |rule: &Rule| self.added.contains(&rule.number);
        operator.run(async |store| store.change_rules(self.removed, is_gone).await).map(drop)
    }
}

impl ModelChange {
    /// `earlier` is the id of the model that undoing would put in force.
    fn check(&self, setup: &Setup, earlier: &str) -> Result<()> {
        ensure!(self.host == setup.host, "that was done on {}; use that host's console", self.host);
        let is_last = load_model(&setup.settings)?.id() == self.to && earlier == self.from;
        ensure!(is_last, "the model has changed again since then");
        Ok(())
    }
}
