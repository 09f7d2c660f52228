//! The rules and block lists that a daemon applies. They outlast a reload, and change while it runs.

use std::sync::Arc;

use arc_swap::ArcSwap;

use super::block_list::BlockList;
use super::rulebook::Rulebook;

#[derive(Default)]
pub struct InForce {
    pub rules: ArcSwap<Rulebook>,
    pub lists: ArcSwap<Vec<Arc<BlockList>>>,
}
