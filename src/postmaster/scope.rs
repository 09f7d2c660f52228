//! Whose mail someone may see: the whole site's, or what came in for one recipient domain.

use anyhow::Result;

use crate::detector::signals::tells_of_site;
use crate::pipeline::RecordId;
use crate::policy::{Rule, Who};
use crate::servers::Held;
use crate::store::{Needle, Search, Store, StoredRecord};

/// The default is the whole site.
#[derive(Clone, Debug, Default)]
pub struct Scope(pub Option<Who>);

impl Scope {
    pub fn is_whole(&self) -> bool {
        self.0.is_none()
    }

    /// Whether this recipient, or recipient domain, is within it.
    pub fn has(&self, recipient: &str) -> bool {
        let address =
            if recipient.contains('@') { recipient.to_owned() } else { format!("@{recipient}") };
        self.0.as_ref().is_none_or(|domain| domain.matches(&address))
    }

    pub fn has_rule(&self, rule: &Rule) -> bool {
        rule.to.as_ref().map_or(self.is_whole(), |to| self.has(to.as_str()))
    }

    /// A domain's sign-in changes only the rules that such a one has made.
    pub fn may_change(&self, rule: &Rule) -> bool {
        self.is_whole() || rule.is_delegated && self.has_rule(rule)
    }

    /// The record without other domains' recipients, and without what the site's memory has added from
    /// their mail. `None` if none of it is within the scope.
    pub fn see(&self, mut record: StoredRecord) -> Option<StoredRecord> {
        if self.is_whole() {
            return Some(record);
        }
        let is_incoming = record.is_incoming();
        let summary = record.summary.as_mut().filter(|_| is_incoming)?;
        let all = summary.recipients.len();
        summary.recipients.retain(|address| self.has(address));
        summary.reasons.retain(|reason| !tells_of_site(reason));
        let is_theirs = !summary.recipients.is_empty();
        // The rule that matched may be another domain's.
        if summary.recipients.len() < all && !summary.matched.is_empty() {
            (summary.matched, record.rule) = (String::new(), "recipients".to_owned());
        }
        (record.imitates, record.signals) = Default::default();
        is_theirs.then_some(record)
    }

    /// With whether all of its recipients are within the scope, as they must be to act on it.
    pub fn see_held(&self, mut held: Held) -> Option<(Held, bool)> {
        let all = held.recipients.len();
        held.recipients.retain(|address| self.has(address));
        let own = held.recipients.len();
        held.reasons.retain(|reason| self.is_whole() || own == all && !tells_of_site(reason));
        (self.is_whole() || own > 0 && held.id.is_some()).then_some((held, own == all))
    }

    pub async fn record(&self, store: &mut Store, id: RecordId) -> Result<Option<StoredRecord>> {
        Ok(store.record(id).await?.and_then(|record| self.see(record)))
    }

    /// The latest `most` records that match by what can be seen of them.
    pub async fn search(
        &self,
        store: &mut Store,
        mut search: Search,
        most: usize,
    ) -> Result<Vec<StoredRecord>> {
        search.needles.extend(self.0.as_ref().map(|domain| Needle::To(domain.to_string())));
        let mut records = Vec::new();
        let take = |record| {
            records.extend(self.see(record).filter(|seen| self.is_whole() || search.admits(seen)));
            records.len() < most
        };
        store.for_each_record(&search, take).await?;
        Ok(records)
    }
}
