//! The life of the process: start, accept, reload on SIGHUP, drain on SIGTERM.
//!
//! Milter connections have a runtime to themselves. Signals, HTTP, users' reports and the name server's
//! probe share the main thread, so none of them can delay mail. Only what mail needs can stop the start:
//! without a state directory, the HTTP port, a feedback socket or a name server, the daemon says so and runs.

use std::sync::{Arc, mpsc};

use anyhow::Result;
use arc_swap::ArcSwap;
use itertools::Itertools;
use sd_notify::NotifyState;
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use super::accept::Acceptor;
use super::block_lists::BlockLists;
use super::filter::Filter;
use super::follower::Follower;
use super::listen::{self, Listener, SocketFiles};
use super::metrics::Metrics;
use super::monitor::Monitor;
use super::reload::{self, Reloader};
use super::scanner::Scanner;
use super::{feedback, log};
use crate::mail::limits::{MAX_MESSAGE_BYTES, TAIL_BYTES};
use crate::milter::BufferPool;
use crate::pipeline::Setup;
use crate::postmaster::sign_ins;
use crate::senders::{Authenticator, Memory};
use crate::settings::Source;
use crate::web;

/// Runs the daemon until SIGTERM or SIGINT.
pub fn serve(source: Source) -> Result<()> {
    let (lost_lines, _log) = log::start();
    let metrics = Metrics::new(lost_lines)?;
    let mut mail = runtime::Builder::new_multi_thread();
    // It only moves bytes. A second thread would be woken for each connection, and find nothing to do.
    let mail = mail.worker_threads(1).thread_name("mail").enable_all().build()?;
    let control = runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = control.block_on(run(source, metrics, &mail));
    // A scan that is stuck must not keep the process alive.
    mail.shutdown_background();
    outcome
}

async fn run(source: Source, metrics: Metrics, mail: &Runtime) -> Result<()> {
    let mut hangup = signal(SignalKind::hangup())?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut reloader = Reloader::new(source);
    let settings = reloader.settings(None)?;
    if let Err(error) = settings.create_state() {
        tracing::error!(error = format!("{error:#}"), "no_state");
    }
    // Bound before the model loads, so that the MTA waits for a moment instead of being refused.
    let mut files = SocketFiles::default();
    let listeners = listen::milter(&settings, &mut files)?;
    let http = settings.http.0.and_then(|address| {
        let listener = listen::tcp(address).and_then(TcpListener::from_std);
        listener
            .inspect_err(|error| tracing::error!(%address, error = error.to_string(), "no_http"))
            .ok()
    });
    let filter = Arc::new(filter(reload::load(settings.clone())?, metrics)?);
    let stop_following = Follower::start(Arc::clone(&filter))?;
    let mut lists = BlockLists::default();
    lists.refresh(&filter);

    let endpoints: Vec<_> = listeners.iter().map(Listener::endpoint).try_collect()?;
    let http_address = http.as_ref().map(TcpListener::local_addr).transpose()?;
    if let Err(error) = sign_ins::note_address(&settings, http_address) {
        tracing::warn!(error = error.to_string(), "address_not_saved");
    }
    let acceptor = Acceptor::new(&filter, settings.limits.connections)?;
    for listener in listeners {
        acceptor.start(listener, mail)?;
    }
    if let Some(listener) = http {
        tokio::spawn(web::serve(listener, filter.clone())?);
    }
    let reports = tokio::spawn(feedback::serve(settings.clone(), filter.monitor.clone()));
    let watched = Arc::clone(&filter);
    tokio::spawn(async move { watched.authenticator.watch().await });
    let (reload, requests) = mpsc::sync_channel(1);
    let reloaded = Arc::clone(&filter);
    std::thread::spawn(move || reloader.run(&reloaded, lists, &requests));
    mail.spawn(feed_watchdog(Arc::clone(&filter)));
    tracing::info!(
        milter = %endpoints.iter().join(","),
        http = http_address.map(tracing::field::display),
        model = %filter.setup.load().model.id(),
        state = %settings.state.display(),
        "ready"
    );
    notify(NotifyState::Ready);

    loop {
        tokio::select! {
            _ = hangup.recv() => reload.try_send(()).unwrap_or_default(),
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    notify(NotifyState::Stopping);
    // The files go while they are still ours, before a successor can bind its own.
    reports.abort();
    drop((reload, files, reports.await));
    let unfinished = acceptor.drain().await;
    stop_following();
    filter.monitor.stop();
    tracing::info!(unfinished, "stopped");
    Ok(())
}

fn filter(mut setup: Setup, metrics: Metrics) -> Result<Filter> {
    if setup.settings.memory.enabled {
        setup.memory = Arc::new(Memory::loading());
    }
    metrics.set_model(&setup.model);
    let limits = &setup.settings.limits;
    // One byte more than the parser reads, which tells it that the message went on.
    let (head, tail) = (MAX_MESSAGE_BYTES - TAIL_BYTES, TAIL_BYTES + 1);
    let buffers = BufferPool::new((limits.buffer_mib as usize) << 20, head, tail);
    let authenticator = Authenticator::new(&setup.settings.auth)?;
    let (scanner, setup) = (Scanner::new(limits.scan), Arc::new(ArcSwap::from_pointee(setup)));
    let monitor = Monitor::start(&setup)?;
    monitor.register(&metrics.registry)?;
    Ok(Filter {
        setup,
        monitor,
        metrics,
        scanner,
        authenticator,
        buffers,
        accounts: Default::default(),
    })
}

fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(error = error.to_string(), "notify_failed");
    }
}

/// Runs among the connections, so systemd restarts a daemon that no longer serves or scores them.
async fn feed_watchdog(filter: Arc<Filter>) {
    let Some(period) = sd_notify::watchdog_enabled() else { return };
    loop {
        if !filter.scanner.is_overloaded() {
            notify(NotifyState::Watchdog);
        }
        tokio::time::sleep(period / 4).await;
    }
}
