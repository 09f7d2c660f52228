//! The submit-only socket for users' reports: both of its ends.
//!
//! A client sends `LABEL USER`, a line break, and the delivered message or its id, then shuts down
//! its side. The answer is one line: an [`Outcome`], or `error: ` and the cause. Nothing can be
//! read through the socket, and a report needs an id that a daemon signed.

use std::fmt;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::clients;
use crate::corpus::Label;

/// Of a longer message, this much is read.
const MESSAGE_BYTES: usize = 2 << 20;
const LINE_BYTES: u64 = 512;
const CONNECTIONS: usize = 8;
const TIME_TO_SEND: Duration = Duration::from_secs(5);
const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Outcome {
    Recorded,
    /// The message has this label already, or one that outranks it.
    Duplicate,
    /// It carries no id that this store's daemons issued within the retention period.
    Unknown,
    /// The user has made a day's worth of reports.
    Capped,
}

impl Outcome {
    pub const ALL: [Self; 4] = [Self::Recorded, Self::Duplicate, Self::Unknown, Self::Capped];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Recorded => "recorded",
            Self::Duplicate => "duplicate",
            Self::Unknown => "unknown",
            Self::Capped => "capped",
        }
    }

    /// Whether the message now has the label.
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Recorded | Self::Duplicate)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

pub fn parse_label(word: &str) -> Result<Label> {
    let label = Label::ALL.into_iter().find(|label| label.as_str().eq_ignore_ascii_case(word));
    label.context("the label must be ham, phish or spam")
}

/// Reports `input`, a delivered message or an id, to the daemon behind `socket`.
pub fn report(socket: &Path, label: Label, user: &str, input: &[u8]) -> Result<Outcome> {
    let exchange = || {
        let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
        stream.set_read_timeout(Some(TIME_TO_ANSWER))?;
        stream.set_write_timeout(Some(TIME_TO_ANSWER))?;
        let user: String = user.chars().filter(|c| !c.is_control()).take(100).collect();
        stream.write_all(format!("{label} {user}\n").as_bytes())?;
        stream.write_all(&input[..input.len().min(MESSAGE_BYTES)])?;
        stream.shutdown(Shutdown::Write)?;
        std::io::read_to_string(stream.take(LINE_BYTES))
    };
    let answer =
        exchange().with_context(|| format!("cannot reach phishd at {}", socket.display()))?;
    let outcome = Outcome::ALL.into_iter().find(|outcome| outcome.as_str() == answer.trim());
    outcome.ok_or_else(|| {
        anyhow!("the report was not recorded: {}", answer.trim().trim_start_matches("error: "))
    })
}

pub(super) struct Report {
    pub label: Label,
    /// The caller's user id, by the kernel's word.
    pub account: u32,
    /// By the caller's word.
    pub user: String,
    pub input: Vec<u8>,
    /// Dropped if the store fails.
    pub answer: oneshot::Sender<Outcome>,
}

pub(super) async fn serve(listener: UnixListener, worker: mpsc::Sender<Report>) {
    let exchange = |mut stream: UnixStream| {
        let worker = worker.clone();
        async move {
            let answer = match take_report(&mut stream, &worker).await {
                Ok(outcome) => format!("{outcome}\n"),
                Err(error) => format!("error: {error}\n"),
            };
            stream.write_all(answer.as_bytes()).await
        }
    };
    clients::serve(CONNECTIONS, || listener.accept(), exchange).await;
}

async fn take_report(stream: &mut UnixStream, worker: &mpsc::Sender<Report>) -> Result<Outcome> {
    let account = stream.peer_cred()?.uid();
    let (mut reader, mut line, mut input) = (BufReader::new(stream), String::new(), Vec::new());
    let read = async {
        (&mut reader).take(LINE_BYTES).read_line(&mut line).await?;
        (&mut reader).take(MESSAGE_BYTES as u64).read_to_end(&mut input).await
    };
    timeout(TIME_TO_SEND, read).await.context("the report took too long to arrive")??;
    let (label, user) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    let (answer, outcome) = oneshot::channel();
    let report =
        Report { label: parse_label(label)?, account, user: user.to_lowercase(), input, answer };
    worker.send(report).await.ok().context("phishd is stopping")?;
    outcome.await.context("the store is not available; see the daemon's log")
}
