//! The labels of some messages as they stood, so that a later one can be taken back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::pipeline::RecordId;
use crate::store::{Entry, Evidence, Excerpt, Store};

#[derive(Clone, Deserialize, Serialize)]
pub struct Snapshot(Vec<Before>);

#[derive(Clone, Deserialize, Serialize)]
struct Before {
    id: RecordId,
    entries: Vec<Entry>,
    /// If it was waiting for review.
    excerpt: Option<Excerpt>,
}

impl Snapshot {
    pub(super) async fn of(
        store: &mut Store,
        messages: Vec<(RecordId, Option<Excerpt>)>,
    ) -> Result<Self> {
        let mut all = Vec::new();
        for (id, excerpt) in messages {
            all.push(Before { id, entries: store.entries_of(id).await?, excerpt });
        }
        Ok(Self(all))
    }

    /// An entry that has been added since then loses its label, and so counts for nothing.
    pub(super) async fn restore(&self, store: &mut Store) -> Result<()> {
        for Before { id, entries, excerpt } in &self.0 {
            store.begin().await?;
            let earlier = |now: Entry| {
                let own = entries.iter().find(|own| own.evidence == now.evidence).copied();
                own.unwrap_or(Entry { label: None, is_vouched: false, ..now })
            };
            let restored: Vec<_> = store.entries_of(*id).await?.into_iter().map(earlier).collect();
            store.put_entries(&restored).await?;
            store.put_excerpts(&Vec::from_iter(excerpt.as_ref().map(|own| (*id, own)))).await?;
            if !entries.iter().any(|own| own.evidence == Evidence::Report && own.is_vouched) {
                store.drop_operators_report(*id).await?;
            }
            store.journal_label(restored, None)?;
            store.commit().await?;
        }
        Ok(())
    }
}
