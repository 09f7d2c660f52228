//! The harness: the real binary, real servers, and clients for them.
//!
//! A test that starts a server gets a network of its own (see [`isolate`]), which takes root.
//! Everything here panics on failure, shows its log when a test fails, and cleans up when dropped.
//! `scripts/install-test-tools` installs the servers; a missing one fails the test.

// The benchmarks include this module too, and each uses a part of it.
#![allow(dead_code, unused_imports)]

mod browser;
mod clock;
mod command;
mod daemon;
mod database;
mod dovecot;
mod http;
mod mail;
mod milter;
mod model;
mod mta;
mod name_server;
mod nginx;
mod opendkim;
mod postfix;
mod postgres;
mod process;
mod prometheus;
mod sandbox;
mod sendmail;
mod sink;
mod smtp;

pub use browser::Browser;
pub use clock::Clock;
pub use command::{Ran, Run, phishd};
pub use daemon::Daemon;
pub use database::Database;
pub use dovecot::{Dovecot, Imap};
pub use http::{Response, http_get, http_post, http_request, try_http_get};
pub use mail::{Mail, mbox, prose};
pub use milter::{Agreement, Milter, Outcome, Packet, Socket};
pub use model::model_with_threshold;
pub use mta::Mta;
pub use name_server::{CLIENT, FORGER, NameServer, VERIFY};
pub use nginx::Nginx;
pub use nix::sys::signal::Signal;
pub use opendkim::OpenDkim;
pub use postfix::Postfix;
pub use postgres::Postgres;
pub use process::{DEADLINE, Process, wait_for, wait_until};
pub use prometheus::{Prometheus, Sample, check_metrics};
pub use sandbox::{HOST, SITE, Scratch, SmallDisk, free_port, isolate, project_file, project_text};
pub use sendmail::Sendmail;
pub use sink::{Delivered, Sink};
pub use smtp::{Reply, Smtp};
