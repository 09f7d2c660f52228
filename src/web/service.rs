//! What the listener asks of the daemon.

use std::sync::Arc;

use prometheus::proto::MetricFamily;

use crate::drift::Status;
use crate::pipeline::Setup;

pub trait Service: Send + Sync {
    fn setup(&self) -> Arc<Setup>;
    fn status(&self) -> Arc<Status>;
    fn metrics(&self) -> Vec<MetricFamily>;
    fn is_scoring(&self) -> bool;
}
