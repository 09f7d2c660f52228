//! The labels of some messages as they stood, so that a later one can be taken back.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::clock::now;
use crate::corpus::Label;
use crate::pipeline::RecordId;
use crate::store::{Entry, Evidence, Excerpt, Report, Store};

#[derive(Clone, Deserialize, Serialize)]
pub struct Snapshot {
    /// The one that they were given next.
    pub label: Label,
    messages: Vec<Before>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Before {
    id: RecordId,
    entries: Vec<Entry>,
    /// If it was waiting for review.
    excerpt: Option<Excerpt>,
}

impl Snapshot {
    /// It leaves out the samples that someone has reviewed since they were listed.
    pub(super) async fn of(
        store: &mut Store,
        listed: Vec<(RecordId, Option<Excerpt>)>,
        label: Label,
    ) -> Result<Self> {
        let mut messages = Vec::new();
        for (id, excerpt) in listed {
            let entries = store.entries_of(id).await?;
            let waits = |own: &Entry| own.label.is_none() && own.evidence != Evidence::Report;
            if excerpt.is_none() || entries.iter().any(waits) {
                messages.push(Before { id, entries, excerpt });
            }
        }
        Ok(Self { label, messages })
    }

    pub fn ids(&self) -> Vec<RecordId> {
        self.messages.iter().map(|own| own.id).collect()
    }

    /// An entry that has been added since then loses its label, and so counts for nothing.
    pub(super) async fn restore(&self, store: &mut Store) -> Result<()> {
        for Before { id, .. } in &self.messages {
            let is_later = |own: &Entry| {
                own.is_vouched
                    && own.evidence.is_by_hand()
                    && own.label.is_some_and(|own| own != self.label)
            };
            ensure!(
                !store.entries_of(*id).await?.iter().any(is_later),
                "the message has got another label since then"
            );
        }
        for Before { id, entries, excerpt } in &self.messages {
            store.begin().await?;
            let earlier = |now: Entry| {
                let own = entries.iter().find(|own| own.evidence == now.evidence).copied();
                own.unwrap_or(Entry { label: None, is_vouched: false, ..now })
            };
            let restored: Vec<_> = store.entries_of(*id).await?.into_iter().map(earlier).collect();
            store.put_entries(&restored).await?;
            store.put_excerpts(&Vec::from_iter(excerpt.as_ref().map(|own| (*id, own)))).await?;
            let report =
                entries.iter().find(|own| own.evidence == Evidence::Report && own.is_vouched);
            match report.and_then(|own| own.label) {
                Some(label) => {
                    store
                        .put_report(Report {
                            id: *id,
                            reporter: Report::OPERATOR,
                            label,
                            at: now(),
                        })
                        .await?;
                }
                None => store.drop_operators_report(*id).await?,
            }
            store.journal_label(restored, None)?;
            store.commit().await?;
        }
        Ok(())
    }
}
