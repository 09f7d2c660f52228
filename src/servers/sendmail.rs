//! Sendmail's quarantine. Appendix B of its operations guide gives the format of the `hf` files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::held::Held;
use super::program::{output, program};

/// The files of the queue whose names start with `prefix`, with the rest of the name.
fn files(
    settings: &Path,
    prefix: &'static str,
) -> Result<impl Iterator<Item = (String, PathBuf)> + use<>> {
    let text = fs::read(settings).with_context(|| format!("cannot read {}", settings.display()))?;
    let text = String::from_utf8_lossy(&text);
    let folder = text.lines().rev().find_map(|line| line.strip_prefix("O QueueDirectory="));
    let folder =
        Path::new(folder.with_context(|| format!("{} names no queue", settings.display()))?.trim());
    // `mqueue/q*` stands for several folders.
    let is_pattern = folder.as_os_str().as_encoded_bytes().ends_with(b"*");
    let folder = folder.parent().filter(|_| is_pattern).unwrap_or(folder);
    fs::read_dir(folder).with_context(|| format!("cannot read the queue {}", folder.display()))?;
    let files =
        WalkDir::new(folder).into_iter().flatten().filter(|file| file.file_type().is_file());
    Ok(files.filter_map(move |file| {
        Some((file.file_name().to_str()?.strip_prefix(prefix)?.to_owned(), file.into_path()))
    }))
}

pub fn held(settings: &Path) -> Result<Vec<Held>> {
    // A file that cannot be read has just been released.
    let read = |(queue_id, path)| Some(parse(queue_id, &fs::read(path).ok()?));
    Ok(files(settings, "hf")?.filter_map(read).collect())
}

fn parse(queue_id: String, file: &[u8]) -> Held {
    let (mut held, mut headers, mut is_header) =
        (Held { queue_id, ..Held::default() }, Vec::new(), false);
    let text = |bytes| String::from_utf8_lossy(bytes).trim().trim_matches(['<', '>']).to_owned();
    let after =
        |bytes: &'_ [u8], mark| bytes.iter().position(|&byte| byte == mark).map_or(0, |at| at + 1);
    for line in file.split_inclusive(|&byte| byte == b'\n') {
        match line {
            [b' ' | b'\t', ..] if is_header => headers.extend_from_slice(line),
            [b'H', b'?', rest @ ..] => headers.extend_from_slice(&rest[after(rest, b'?')..]),
            [b'T', time @ ..] => held.at = text(time).parse().unwrap_or_default(),
            [b'S', sender @ ..] => held.sender = text(sender),
            [b'R', rest @ ..] => held.recipients.push(text(&rest[after(rest, b':')..])),
            _ => {}
        }
        is_header = line.starts_with(b"H") || is_header && line[0].is_ascii_whitespace();
    }
    held.with_headers(&headers)
}

pub fn file(settings: &Path, queue_id: &str) -> Result<PathBuf> {
    let file = files(settings, "hf")?.find(|(own, _)| own == queue_id);
    Ok(file.context("it has left the quarantine")?.1)
}

pub fn release(settings: &Path, queue_id: &str) -> Result<()> {
    let sendmail = |more: &[&str]| {
        output(program("sendmail").arg("-C").arg(settings).arg(format!("-qI{queue_id}")).args(more))
    };
    sendmail(&["-qQ", "-Q"])?;
    // It would otherwise leave alone what was queued within MinQueueAge.
    let delivery = sendmail(&["-OMinQueueAge=0"]);
    delivery.map(drop).context("it is released, but waits for Sendmail's next run of the queue")
}

/// Sendmail has no command for this.
pub fn discard(settings: &Path, queue_id: &str) -> Result<()> {
    let both = files(settings, "hf")?.chain(files(settings, "df")?);
    both.filter(|(own, _)| own == queue_id).try_for_each(|(_, path)| Ok(fs::remove_file(path)?))
}
