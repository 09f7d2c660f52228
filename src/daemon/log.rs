//! The log: one `key=value` line for each event, on standard error.
//!
//! A thread writes the lines in batches, so a slow or stalled reader never holds up mail. Lines that
//! do not fit the queue are dropped and counted.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use prometheus::IntCounter;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

const QUEUED_LINES: usize = 8192;
/// The pause after each write. While the thread sleeps, logging a line costs no system call.
const BATCH: Duration = Duration::from_millis(50);

enum Entry {
    Line(Vec<u8>),
    /// Dropped once all earlier lines are written.
    Flush(SyncSender<()>),
}

/// Dropping it waits a moment for the lines that are still queued.
pub struct Log(SyncSender<Entry>);

impl Log {
    pub fn start(dropped: IntCounter) -> Self {
        let (queue, entries) = mpsc::sync_channel(QUEUED_LINES);
        thread::spawn(move || write_batches(&entries));
        let writer = std::sync::Arc::new(Writer { queue: queue.clone(), dropped });
        let layer = fmt::layer().with_target(false).with_writer(writer);
        // journald stamps each line itself.
        let layer = match std::env::var_os("JOURNAL_STREAM") {
            Some(_) => layer.without_time().boxed(),
            None => layer.boxed(),
        };
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
        tracing_subscriber::registry().with(layer).with(ours).init();
        // A panic's own message may quote the mail that caused it.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(tracing::field::display), "panic");
        }));
        Self(queue)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let (flush, done) = mpsc::sync_channel(0);
        self.0.try_send(Entry::Flush(flush)).ok();
        done.recv_timeout(Duration::from_secs(1)).ok();
    }
}

struct Writer {
    queue: SyncSender<Entry>,
    dropped: IntCounter,
}

impl Write for &Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.queue.try_send(Entry::Line(line.to_vec())).is_err() {
            self.dropped.inc();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_batches(entries: &Receiver<Entry>) {
    while let Ok(first) = entries.recv() {
        let (mut batch, mut waiting) = (Vec::new(), Vec::new());
        for entry in std::iter::once(first).chain(entries.try_iter().take(QUEUED_LINES)) {
            match entry {
                Entry::Line(line) => batch.extend_from_slice(line.trim_ascii_start()),
                Entry::Flush(flush) => waiting.push(flush),
            }
        }
        // There is nowhere left to report a log that cannot be written.
        io::stderr().write_all(&batch).ok();
        drop(waiting);
        thread::sleep(BATCH);
    }
}
