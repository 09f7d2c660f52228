//! What the mail path and the monitor's worker share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::metrics::Metrics;
use super::protection::Protection;
use crate::drift::{Batch, Receipt, Sampler, Status, Submission};
use crate::pipeline::{Issuer, Setup};
use crate::settings::MonitorSettings;

pub struct Pending {
    pub batch: Batch,
    /// What its evidence holds, and what its records do.
    pub bytes: usize,
    pub record_bytes: usize,
    pub sampler: Sampler,
    /// Those that the worker has yet to learn of.
    pub issuers: Vec<Arc<Issuer>>,
}

pub struct Shared {
    pub settings: MonitorSettings,
    pub setup: Arc<ArcSwap<Setup>>,
    pub status: ArcSwap<Status>,
    pub protection: Protection,
    pub metrics: Metrics,
    /// Asks the worker not to wait for its next second.
    pub wake: Notify,
    pub stop: CancellationToken,
    pub pending: Mutex<Pending>,
}

impl Shared {
    pub fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the worker is to do with a user's report. The channel for its answer is dropped if the store fails.
pub enum Request {
    /// Say whether the message is worth reading.
    Ask(Submission, oneshot::Sender<bool>),
    /// Record the label, with the message's features if it was read.
    Record(Submission, Option<Vec<u8>>, oneshot::Sender<Receipt>),
}
