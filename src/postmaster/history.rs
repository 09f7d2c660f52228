//! Finds a message by any of its names, and erases an address from the history.

use anyhow::{Context, Result, bail};
use strum::VariantNames;

use crate::detector::Verdict;
use crate::pipeline::RecordId;
use crate::policy::Who;
use crate::store::{Excerpt, Needle, Search, Store, StoredRecord};

/// Mail servers use a queue id again, and a sender may give many messages one Message-ID.
const NAMESAKES: usize = 100;
const ROWS_AT_ONCE: usize = 5000;

/// phishd's id in `name`, which may be cut from a header or a rejection.
pub fn id_in(name: &str) -> Option<RecordId> {
    let word =
        name.trim().trim_start_matches('(').trim_start_matches("id=").trim_start_matches("id ");
    word.trim_end_matches([';', ':', ')']).parse().ok()
}

/// A verdict as a search takes it.
pub fn verdict(word: &str) -> Result<&'static str> {
    let mut all = Verdict::VARIANTS.iter().copied().chain(["exempt"]);
    all.find(|own| own.eq_ignore_ascii_case(word))
        .context("the verdict must be phish, clean, unscored or exempt")
}

/// The records with this id, queue id or Message-ID, newest first.
pub async fn named(store: &mut Store, name: &str) -> Result<Vec<StoredRecord>> {
    if let Some(id) = id_in(name) {
        return Ok(Vec::from_iter(store.record(id).await?));
    }
    let queue_id = Some(name.trim().trim_end_matches([':', '!', '*']).to_owned());
    let queued = store.search(&Search { queue_id, ..Search::default() }, NAMESAKES).await?;
    if !queued.is_empty() || name.trim().trim_matches(['<', '>']).is_empty() {
        return Ok(queued);
    }
    let needles = vec![Needle::MessageId(name.to_owned())];
    store.search(&Search { needles, ..Search::default() }, NAMESAKES).await
}

/// The record that a command acts on. A sender chooses the Message-ID, so it takes phishd's own id.
pub async fn acted_on(store: &mut Store, name: &str) -> Result<StoredRecord> {
    match (id_in(name), named(store, name).await?.as_slice()) {
        (Some(_), [record]) => Ok(record.clone()),
        (Some(id), _) => {
            bail!("no record has the id {id}; phishd search lists those that are kept")
        }
        (None, []) => bail!(
            "{name:?} is no id; an id is the 32 letters and digits after id= in X-Phishd-Report"
        ),
        (None, [record, ..]) => {
            bail!(
                "{name:?} may name other mail too; give phishd's own id, which for the latest is {}",
                record.id
            )
        }
    }
}

/// What `forget` has done.
#[derive(Default, serde::Serialize)]
pub struct Forgotten {
    /// Messages whose history is gone.
    pub erased: usize,
    /// Messages that keep their history for their other recipients.
    pub trimmed: usize,
}

/// Takes an address or a domain from the history and from the audit's waiting samples.
pub async fn forget(store: &mut Store, who: &Who) -> Result<Forgotten> {
    let (mut forgotten, is_theirs) = (Forgotten::default(), |address: &str| who.matches(address));
    for needle in [Needle::From, Needle::To] {
        let search = Search { needles: vec![needle(who.to_string())], ..Search::default() };
        loop {
            let mut records = Vec::new();
            let take = |record: StoredRecord| {
                let summary =
                    record.summary.clone().and_then(|summary| summary.without(is_theirs, false));
                records.extend(
                    (summary != record.summary).then_some(StoredRecord { summary, ..record }),
                );
                records.len() < ROWS_AT_ONCE
            };
            store.for_each_record(&search, take).await?;
            if records.is_empty() {
                break;
            }
            store.replace_history(&records).await?;
            let trimmed = records.iter().filter(|record| record.summary.is_some()).count();
            forgotten.trimmed += trimmed;
            forgotten.erased += records.len() - trimmed;
        }
    }
    let names_them = |excerpt: &Excerpt| {
        let others = excerpt.recipients.iter().chain(&excerpt.reply_to).map(String::as_str);
        excerpt.sender.split(['<', '>']).chain(others).any(is_theirs)
    };
    store.drop_excerpts(names_them).await?;
    let (first, last) = (RecordId::first_at(0), RecordId::first_at(i64::MAX));
    for deed in store.deeds(first, last).await?.iter().filter(|deed| is_theirs(&deed.mailbox)) {
        store.drop_deed(deed).await?;
    }
    store.scrub().await.map(|()| forgotten)
}
