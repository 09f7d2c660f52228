//! `phishd serve`: listeners, policy, reload, metrics and HTTP; and the checks of `phishd check`.
//!
//! A message goes from `connection` to `filter`, which has `scanner` score it and `policy` decide
//! what the MTA is told. No fault of ours refuses or holds mail: whatever fails, the message passes
//! unscored, counted and logged.

mod accept;
pub mod check;
mod connection;
mod filter;
mod forgeries;
mod http;
pub mod installed;
mod listen;
mod log;
mod metrics;
mod policy;
mod reload;
mod report;
mod scanner;
mod server;
pub mod settings;

pub use server::serve;
pub use settings::Settings;
