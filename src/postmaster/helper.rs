//! The jobs that need root: both ends of the way to them.
//!
//! A request is one line: a verb and, for most, one of phishd's ids. The helper takes all else from
//! root's own settings, the mail server and the store. It answers with one JSON value. Root's commands do
//! the same work in their own process, and anyone else's ask through `phishd-helper.socket`.

use std::fmt;
use std::io::{BufRead, Write};
use std::os::unix::net::UnixStream;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use crate::clock::now;
use crate::pipeline::RecordId;
use crate::servers::{Dovecot, Held, Place, Queue};
use crate::settings::Settings;
use crate::store::{Blocking, Deed};

const LINE_BYTES: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Request {
    Held,
    Release(RecordId),
    Discard(RecordId),
    Retract(RecordId),
    Restore(RecordId),
}

/// What became of one message's delivered copies.
#[derive(Default, Deserialize, Serialize)]
pub struct Moves {
    /// The users whose copy was moved.
    pub moved: Vec<String>,
    /// The users whose copy was in the junk folder already.
    pub in_junk: Vec<String>,
    pub errors: Vec<String>,
}

pub fn held(settings: &Settings) -> Result<Vec<Held>> {
    ask(settings, Request::Held, None)
}

pub fn release(settings: &Settings, id: RecordId, listed: Option<&Held>) -> Result<Held> {
    ask(settings, Request::Release(id), listed)
}

pub fn discard(settings: &Settings, id: RecordId, listed: Option<&Held>) -> Result<Held> {
    ask(settings, Request::Discard(id), listed)
}

/// Moves the message's delivered copies to the junk folder.
pub fn retract(settings: &Settings, id: RecordId) -> Result<Moves> {
    ask(settings, Request::Retract(id), None)
}

/// Moves those that [`retract`] moved back to where they were.
pub fn restore(settings: &Settings, id: RecordId) -> Result<Moves> {
    ask(settings, Request::Restore(id), None)
}

/// `listed` is the message as [`held`] gave it, which spares root another reading of the whole queue. The
/// helper takes no one's word for that.
fn ask<T: DeserializeOwned>(
    settings: &Settings,
    request: Request,
    listed: Option<&Held>,
) -> Result<T> {
    if nix::unistd::geteuid().is_root() {
        return Ok(serde_json::from_value(work(settings, request, listed)?)?);
    }
    let socket = &settings.servers.helper;
    let exchange = || {
        let mut stream = UnixStream::connect(socket)?;
        stream.write_all(format!("{request}\n").as_bytes())?;
        anyhow::Ok(serde_json::from_str::<Result<T, String>>(&std::io::read_to_string(stream)?)?)
    };
    let answer = exchange().with_context(|| {
        format!(
            "this needs root; or the service's user, and phishd-helper.socket at {}",
            socket.display()
        )
    });
    answer?.map_err(|cause| anyhow!(cause))
}

/// Answers one request.
pub fn serve(settings: Result<Settings>, input: impl BufRead, output: impl Write) -> Result<()> {
    let mut line = String::new();
    input.take(LINE_BYTES).read_line(&mut line)?;
    let answer = line.parse().and_then(|request| work(&settings?, request, None));
    Ok(serde_json::to_writer(output, &answer.map_err(|error| format!("{error:#}")))?)
}

fn work(settings: &Settings, request: Request, listed: Option<&Held>) -> Result<Value> {
    let queue = || {
        let queue = Queue::find(&settings.servers);
        queue.context(
            "found no mail server's settings; name them under [servers] in phishd's settings",
        )
    };
    let holding = |id| listed.cloned().map_or_else(|| queue()?.holding(id), Ok);
    // Held mail must get out while the store is away, so its note may be lost.
    let noted = |id, what: &str, held: Held| {
        let deed = deed(id, what, Place { user: String::new(), folder: String::new() });
        Blocking::writing(settings)
            .and_then(|mut store| store.run(async |store| store.put_deed(&deed).await))
            .ok();
        to_value(held)
    };
    Ok(match request {
        Request::Held => to_value(queue()?.held()?),
        Request::Release(id) => {
            let held = holding(id)?;
            queue()?.release(id, &held.queue_id)?;
            noted(id, Deed::RELEASED, held)
        }
        Request::Discard(id) => {
            let held = holding(id)?;
            queue()?.discard(&held.queue_id)?;
            noted(id, Deed::DISCARDED, held)
        }
        Request::Retract(id) => to_value(move_to_junk(settings, id)?),
        Request::Restore(id) => to_value(move_back(settings, id)?),
    }?)
}

fn deed(id: RecordId, deed: &str, Place { user, folder }: Place) -> Deed {
    Deed { id, deed: deed.to_owned(), mailbox: user, folder, at: now() }
}

/// Each move is noted before it is made, so that none is made that cannot be undone.
fn move_to_junk(settings: &Settings, id: RecordId) -> Result<Moves> {
    let (mut store, dovecot, mut moves) =
        (Blocking::writing(settings)?, Dovecot(&settings.servers), Moves::default());
    let record = store.run(async |store| store.record(id).await)?;
    let summary = record.with_context(|| format!("no record has the id {id}"))?.summary;
    let (places, errors) = dovecot.find(id, &summary.map(|own| own.recipients).unwrap_or_default());
    moves.errors = errors;
    for place in places {
        if dovecot.is_junk(&place) {
            moves.in_junk.push(place.user);
            continue;
        }
        let deed = deed(id, Deed::RETRACTED, place.clone());
        store.run(async |store| store.put_deed(&deed).await)?;
        match dovecot.move_to_junk(id, &place) {
            Ok(()) => moves.moved.push(place.user),
            Err(error) => {
                store.run(async |store| store.drop_deed(&deed).await)?;
                moves.errors.push(format!("{}: {error:#}", place.user));
            }
        }
    }
    Ok(moves)
}

fn move_back(settings: &Settings, id: RecordId) -> Result<Moves> {
    let (mut store, dovecot, mut moves) =
        (Blocking::writing(settings)?, Dovecot(&settings.servers), Moves::default());
    let deeds = store.run(async |store| store.deeds(id, id).await)?;
    for deed in deeds.iter().filter(|deed| deed.deed == Deed::RETRACTED) {
        let place = Place { user: deed.mailbox.clone(), folder: deed.folder.clone() };
        match dovecot.move_back(id, &place) {
            Ok(()) => {
                store.run(async |store| store.drop_deed(deed).await)?;
                moves.moved.push(place.user);
            }
            Err(error) => moves.errors.push(format!("{}: {error:#}", place.user)),
        }
    }
    Ok(moves)
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        Ok(match line.trim_end().split_once(' ') {
            None if line.trim_end() == "held" => Self::Held,
            Some(("release", id)) => Self::Release(id.parse()?),
            Some(("discard", id)) => Self::Discard(id.parse()?),
            Some(("retract", id)) => Self::Retract(id.parse()?),
            Some(("restore", id)) => Self::Restore(id.parse()?),
            _ => {
                bail!("the helper takes held, or release, discard, retract or restore with one id")
            }
        })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held => write!(formatter, "held"),
            Self::Release(id) => write!(formatter, "release {id}"),
            Self::Discard(id) => write!(formatter, "discard {id}"),
            Self::Retract(id) => write!(formatter, "retract {id}"),
            Self::Restore(id) => write!(formatter, "restore {id}"),
        }
    }
}
