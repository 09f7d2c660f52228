//! `phishd serve`: listeners, connections, lanes, reload, and the way to the store.
//!
//! A message goes from `connection` to `filter`, which has `scanner` run the pipeline and `replies`
//! tell the MTA. No fault of ours refuses or holds mail: whatever fails, the message passes unscored,
//! counted and logged.

mod accept;
mod accounts;
mod block_lists;
mod connection;
mod examination;
pub mod feedback;
mod filter;
mod follower;
mod forgeries;
pub(crate) mod listen;
mod log;
mod metrics;
mod monitor;
mod reload;
mod replies;
mod report;
mod scanner;
mod server;
mod stamp;
mod verification;

pub use monitor::Monitor;
pub use server::serve;
