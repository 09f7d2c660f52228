//! Watches outgoing mail for stolen accounts, and holds their mail if the settings ask for that.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::detector::Verdict;
use crate::pipeline::{Record, Setup};
use crate::policy::{Accounts, Decision, Effect, Ground, Hit, Pattern, Rule, Sending};
use crate::settings::Action;

/// More than this wait for the store only if a trusted client invents senders.
const MAX_NOTICED: usize = 10_000;

#[derive(Default)]
pub struct AccountWatch {
    accounts: Mutex<Accounts>,
    /// Accounts that this daemon takes for stolen, until their rules have come back from the store.
    noticed: Mutex<BTreeMap<String, Rule>>,
}

impl AccountWatch {
    pub fn noticed(&self) -> MutexGuard<'_, BTreeMap<String, Rule>> {
        self.noticed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts an outgoing message, and amends its decision if its account is stolen.
    pub fn watch(&self, record: &mut Record, sending: Option<Sending>, setup: &Setup) {
        let (at, settings) = (record.id.at(), &setup.settings.outgoing);
        let is_watched = |name: &&str| {
            !name.is_empty() && !settings.except.iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        let Some(account) = record.context.account.as_deref().filter(is_watched) else {
            return;
        };
        // In this order, since a rule is in force before it stops being noticed.
        let mut noticed = self.noticed();
        let rules = setup.in_force.rules.load();
        let mut hit = noticed.get(account).or(rules.of_account(account, at)).map(Hit::from);
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        if let (None, Some(kind)) = (&hit, sending)
            && accounts.note(account, at, kind, &record.context.recipients)
            && noticed.len() < MAX_NOTICED
        {
            tracing::error!(id = %record.id, held = settings.hold, next = "phishd rules", "account_sends_phishing");
            let rule = Rule::new(Effect::Stolen, Pattern::Account(account.to_owned()), at);
            let rule = Rule { note: format!("sent phishing, such as {}", record.id), ..rule };
            hit = Some(Hit::from(&*noticed.entry(account.to_owned()).or_insert(rule)));
        }
        let Some(hit) = hit else { return };
        let is_held = settings.hold && !record.context.conditions.is_protected;
        record.decision = Decision {
            verdict: if sending == Some(Sending::Forward) {
                Verdict::Phish
            } else {
                record.decision.verdict
            },
            action: if is_held { Action::Quarantine } else { Action::Header },
            ground: Ground::Rule,
            hit: Some(hit),
        };
        if let Some(summary) = &mut record.summary {
            summary.matched = format!("the account {account}");
        }
    }
}
