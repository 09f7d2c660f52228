//! Reads the block lists, and each again once its file has changed and come to rest. A file that cannot
//! be read keeps the entries that it had.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;

use super::filter::Filter;
use super::stamp::{Stamp, stamp};
use crate::policy::BlockList;

struct Watched {
    /// From the last look, and from just before it was last read.
    seen: Stamp,
    read: Stamp,
    list: Arc<BlockList>,
    has_failed: bool,
}

#[derive(Default)]
pub struct BlockLists(HashMap<PathBuf, Watched>);

impl BlockLists {
    pub fn refresh(&mut self, filter: &Filter) {
        let setup = filter.setup.load_full();
        let paths = &setup.settings.rules.block_lists;
        let count = self.0.len();
        self.0.retain(|path, _| paths.contains(path));
        let mut has_changed = self.0.len() < count;
        for path in paths {
            let (now, earlier) = (stamp(path), self.0.get_mut(path));
            let kept: Arc<BlockList> = match earlier {
                Some(own) if own.read == now || own.seen != now => {
                    own.seen = now;
                    continue;
                }
                earlier => earlier.map(|own| own.list.clone()).unwrap_or_default(),
            };
            let outcome = setup.settings.touching(path, || BlockList::read(path, &setup.site));
            // A download that fails often leaves an empty file.
            let outcome = outcome.and_then(|list| {
                ensure!(kept.is_empty() || !list.is_empty(), "{} has become empty", path.display());
                Ok(list)
            });
            match &outcome {
                Ok(list) => {
                    tracing::info!(file = ?path, entries = list.len(), skipped = list.unreadable + list.too_wide, "block_list")
                }
                Err(error) => tracing::error!(error = format!("{error:#}"), "block_list_failed"),
            }
            let (has_failed, list) = (outcome.is_err(), outcome.map_or(kept, Arc::new));
            self.0.insert(path.clone(), Watched { seen: now.clone(), read: now, list, has_failed });
            has_changed = true;
        }
        if has_changed {
            let lists: Vec<_> =
                paths.iter().filter_map(|path| Some(self.0.get(path)?.list.clone())).collect();
            let entries: usize = lists.iter().map(|list| list.len()).sum();
            setup.in_force.lists.store(Arc::new(lists));
            filter.metrics.block_list_entries.set(entries as i64);
            filter
                .metrics
                .block_lists_failed
                .set(self.0.values().filter(|own| own.has_failed).count() as i64);
        }
    }
}
