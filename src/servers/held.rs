//! A message in the mail server's quarantine.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use nix::fcntl::OFlag;
use serde::{Deserialize, Serialize};

use crate::mail::Headers;
use crate::pipeline::RecordId;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Held {
    /// `None` if phishd did not see it.
    pub id: Option<RecordId>,
    pub queue_id: String,
    /// When it arrived, in seconds since the epoch.
    pub at: i64,
    pub sender: String,
    pub recipients: Vec<String>,
    pub from: String,
    pub subject: String,
    pub verdict: String,
    /// What the operator's rule matched, and then the model's reasons.
    pub reasons: Vec<String>,
}

impl Held {
    /// Takes the rest from its headers, so that it needs no history.
    pub(super) fn with_headers(self, raw: &[u8]) -> Self {
        let headers = Headers::parse(raw);
        let header = |name| headers.first(name).unwrap_or_default().trim().to_owned();
        let report = header("X-Phishd-Report").split_whitespace().collect::<Vec<_>>().join(" ");
        let list = |name: &str| report.split_once(&format!("; {name}=\""))?.1.split('"').next();
        let reasons =
            ["matched", "reasons"].into_iter().filter_map(list).flat_map(|list| list.split("; "));
        Self {
            id: RecordId::in_headers(&headers),
            from: headers
                .mailboxes("From")
                .into_iter()
                .next()
                .map(|from| from.address)
                .unwrap_or_default(),
            subject: header("Subject"),
            verdict: header("X-Phishd-Verdict"),
            reasons: reasons.map(str::to_owned).collect(),
            ..self
        }
    }
}

/// Makes the verdict in a held message's queue file `clean`, so that no delivery rule files it as junk.
///
/// Neither MTA can edit a queued message, and sending it anew would lose its envelope and pass the
/// filters again. Both keep a header as plain text, and the two words are equally long, so nothing else
/// in the file moves. Our verdict is the one next to our id, which no sender knew.
pub(super) fn clear_verdict(path: &Path, id: RecordId) -> Result<()> {
    const NAME: &str = "X-Phishd-Verdict: ";
    let edit = || {
        // The folder belongs to the MTA's user, who must not lead root to another file.
        let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
        let mut file = File::options().read(true).write(true).custom_flags(flags).open(path)?;
        let about = file.metadata()?;
        ensure!(about.is_file() && about.nlink() == 1, "it is no ordinary file");
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let report = memmem::rfind(&bytes, format!("X-Phishd-Report: id={id}").as_bytes());
        let report = report.context("it does not show the id")?;
        let verdict = memmem::find_iter(&bytes, NAME).min_by_key(|at| at.abs_diff(report));
        let word = verdict.context("it has no verdict")? + NAME.len();
        if bytes[word..].starts_with(b"phish") {
            file.write_all_at(b"clean", word as u64)?;
        }
        Ok(file.sync_data()?)
    };
    edit().with_context(|| format!("cannot change the verdict in {}", path.display()))
}
