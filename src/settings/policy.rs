//! The `[policy]`, `[[domain]]` and `[rules]` tables: what happens to phishing, and for whom.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::lists::one_or_many;
use super::site::Person;
use super::values::{Action, Domain, Line, at_least};
use crate::mail::domain;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub action: Action,
    pub subject_tag: Line,
    pub reject_text: Line,
    /// Whether quarantine and reject fall back to headers while an audit confirms an alarm.
    pub protect: bool,
    /// Flagged mail that scores above this gets `sure_action`.
    pub sure_threshold: Option<f64>,
    pub sure_action: Option<Action>,
}

/// How one recipient domain, with its subdomains, differs from the rest.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DomainSettings {
    pub name: Domain,
    pub action: Option<Action>,
    pub sure_action: Option<Action>,
    /// In place of the site's.
    pub people: Option<Vec<Person>>,
    #[serde(default)]
    pub opt_out: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuleSettings {
    #[serde(deserialize_with = "one_or_many")]
    pub block_lists: Vec<PathBuf>,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub wave_days: u32,
    #[serde(deserialize_with = "at_least::<1, _>")]
    pub reports_for_alert: u32,
}

/// What happens to one recipient's phishing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Treatment {
    pub action: Action,
    pub sure_action: Action,
    pub is_opted_out: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            action: Action::Header,
            subject_tag: Line("[PHISHING]".into()),
            reject_text: Line("This message looks like phishing".into()),
            protect: true,
            sure_threshold: None,
            sure_action: None,
        }
    }
}

impl Default for RuleSettings {
    fn default() -> Self {
        Self { block_lists: Vec::new(), wave_days: 30, reports_for_alert: 3 }
    }
}

impl Policy {
    pub(super) fn treatment(&self, domains: &[DomainSettings], recipient: &str) -> Treatment {
        let host = recipient.rsplit_once('@').filter(|_| !domains.is_empty());
        let host = host.map(|(_, host)| domain::to_ascii(host)).unwrap_or_default();
        let around = domains.iter().filter(|own| domain::is_within(&host, &own.name.0));
        self.in_domain(around.max_by_key(|own| own.name.0.len()))
    }

    /// A domain that chose its own action gets no stricter one that it did not choose.
    fn in_domain(&self, domain: Option<&DomainSettings>) -> Treatment {
        let own = domain.and_then(|own| own.action);
        let action = own.unwrap_or(self.action);
        let sure_action = domain.and_then(|own| own.sure_action).or(own).or(self.sure_action);
        let is_opted_out = domain.is_some_and(|own| own.opt_out);
        Treatment { action, sure_action: sure_action.unwrap_or(action), is_opted_out }
    }

    pub(super) fn withholds(&self, domains: &[DomainSettings]) -> bool {
        let mut all = domains.iter().map(Some).chain([None]).map(|own| self.in_domain(own));
        all.any(|own| !own.is_opted_out && own.sure_action.withholds())
    }

    pub(super) fn validate(&self, domains: &[DomainSettings]) -> Result<()> {
        ensure!(
            self.sure_threshold.is_none_or(|threshold| threshold > 0.0 && threshold < 1.0),
            "policy.sure_threshold must be between 0 and 1, such as 0.99"
        );
        if let Some(name) = domains.iter().map(|own| &own.name.0).duplicates().next() {
            bail!("the domain {name} is listed twice; join the two tables");
        }
        for own in domains.iter().map(Some).chain([None]) {
            let Treatment { action, sure_action, .. } = self.in_domain(own);
            let place = own.map_or("[policy]", |own| &own.name.0);
            ensure!(sure_action >= action, "{place}: sure_action is milder than action; swap them");
            ensure!(
                sure_action == action || self.sure_threshold.is_some(),
                "{place}: sure_action needs policy.sure_threshold, such as 0.99"
            );
        }
        Ok(())
    }
}
