//! Postfix's hold queue.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Deserialize;
use walkdir::WalkDir;

use super::held::Held;
use super::program::{output, program};

const MESSAGES_AT_ONCE: usize = 200;

/// A line of `postqueue -j`.
#[derive(Deserialize)]
struct Queued {
    queue_name: String,
    queue_id: String,
    arrival_time: i64,
    sender: String,
    recipients: Vec<Recipient>,
}

#[derive(Deserialize)]
struct Recipient {
    address: String,
}

fn command(name: &str, settings: &Path) -> Command {
    let mut command = program(name);
    command.arg("-c").arg(settings);
    command
}

pub fn held(settings: &Path) -> Result<Vec<Held>> {
    let listing = output(command("postqueue", settings).arg("-j"))?;
    let listing = String::from_utf8_lossy(&listing);
    let queued = listing.lines().map(serde_json::from_str::<Queued>);
    let queued: Vec<_> = queued.filter_ok(|mail| mail.queue_name == "hold").try_collect()?;
    let mut held = Vec::new();
    for chunk in queued.chunks(MESSAGES_AT_ONCE) {
        let ids = chunk.iter().map(|mail| &mail.queue_id);
        let printed = output(command("postcat", settings).args(["-ehq", "--"]).args(ids))?;
        let headers = sections(&printed);
        held.extend(chunk.iter().map(|mail| {
            let envelope = Held {
                queue_id: mail.queue_id.clone(),
                at: mail.arrival_time,
                sender: mail.sender.clone(),
                recipients: mail.recipients.iter().map(|own| own.address.clone()).collect(),
                ..Held::default()
            };
            envelope.with_headers(headers.get(mail.queue_id.as_bytes()).map_or(&[], Vec::as_slice))
        }));
    }
    Ok(held)
}

/// Each message's headers by its queue id. No header's line can start as postcat's own do.
fn sections(printed: &[u8]) -> HashMap<&[u8], Vec<u8>> {
    let (mut sections, mut current) = (HashMap::<_, Vec<u8>>::new(), None);
    for line in printed.split_inclusive(|&byte| byte == b'\n') {
        if let Some(title) =
            line.strip_prefix(b"*** ").and_then(|rest| rest.strip_suffix(b" ***\n"))
        {
            let path = title.strip_prefix(b"MESSAGE CONTENTS ");
            current = path.and_then(|path| path.rsplit(|&byte| byte == b'/').next());
        } else if let Some(queue_id) = current {
            sections.entry(queue_id).or_default().extend_from_slice(line);
        }
    }
    sections
}

pub fn file(settings: &Path, queue_id: &str) -> Result<PathBuf> {
    let folder = output(command("postconf", settings).args(["-xh", "queue_directory"]))?;
    let files = WalkDir::new(Path::new(String::from_utf8(folder)?.trim()).join("hold"))
        .follow_root_links(false);
    let file = files.into_iter().flatten().find(|file| file.file_name() == queue_id);
    Ok(file.context("it has left the hold queue")?.into_path())
}

pub fn release(settings: &Path, queue_id: &str) -> Result<()> {
    output(command("postsuper", settings).args(["-H", queue_id]))?;
    let delivery = output(command("postqueue", settings).args(["-i", queue_id]));
    delivery.map(drop).context("it is released, but waits for Postfix's next run of the queue")
}

pub fn discard(settings: &Path, queue_id: &str) -> Result<()> {
    output(command("postsuper", settings).args(["-d", queue_id, "hold"])).map(drop)
}
