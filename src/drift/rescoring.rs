//! Scores evidence that was gathered under another model with the running one.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::ledger::Ledger;
use crate::detector::{Features, Model};
use crate::pipeline::RecordId;
use crate::store::{Rescore, Store};

/// Messages that are read from the store at once.
const AT_ONCE: usize = 4000;

/// What `judge` makes of each of these messages whose features the store has.
pub(super) async fn judged<T>(
    store: &mut Store,
    ids: &[RecordId],
    judge: impl Fn(&Features) -> Option<T>,
) -> Result<BTreeMap<RecordId, T>> {
    let mut all = BTreeMap::new();
    for ids in ids.chunks(AT_ONCE) {
        let take = |id, bytes: &[u8]| {
            let features = Features::from_bytes(bytes).ok();
            all.extend(features.and_then(|features| Some((id, judge(&features)?))));
        };
        store.for_each_features(ids, take).await?;
    }
    Ok(all)
}

/// Stores the next rescores, newest mail first, and says whether there were any. `model` is that of
/// the ledger's host.
pub(crate) async fn advance(ledger: &Ledger, model: &Model, store: &mut Store) -> Result<bool> {
    let ids = ledger.to_rescore().k_largest(AT_ONCE).collect_vec();
    if ids.is_empty() {
        return Ok(false);
    }
    let judge = |features: &Features| match model.has_seen(features) {
        true => Some(Rescore::Seen),
        false => Some(Rescore::Score(model.score_features(features)?.get())),
    };
    let mut rescores: BTreeMap<_, _> = ids.iter().map(|&id| (id, Rescore::Lacking)).collect();
    rescores.extend(judged(store, &ids, judge).await?);
    store.put_rescores(ledger.host.fingerprint, &rescores).await.map(|()| true)
}
