//! Moves a delivered message between its folder and the junk folder. Such a move makes no user's report.

use std::process::Command;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Deserialize;

use super::program::{output, program};
use crate::clock::DAY;
use crate::pipeline::RecordId;
use crate::policy::Who;
use crate::settings::Servers;

/// doveadm's exit status for a name that is no user's.
const NO_USER: i32 = 67;

/// Where a copy of a message lies.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq)]
pub struct Place {
    pub user: String,
    #[serde(rename = "mailbox")]
    pub folder: String,
}

pub struct Dovecot<'a>(pub &'a Servers);

impl Dovecot<'_> {
    /// One of Dovecot's programs, on the site's settings.
    pub fn command(&self, name: &str) -> Command {
        let mut command = program(name);
        if let Some(file) = &self.0.dovecot {
            command.arg("-c").arg(file);
        }
        command
    }

    /// The copies for these recipients, in any folder. A user is known by his address or by its first
    /// part. If one is neither, as an alias is not, or if none is given, all users are searched.
    /// The sender chose the recipients, so one user's error stops no other's search.
    pub fn find(&self, id: RecordId, recipients: &[String]) -> (Vec<Place>, Vec<String>) {
        let mut errors = Vec::new();
        let (mut places, mut has_alias) = (Vec::new(), recipients.is_empty());
        for who in recipients.iter().map(|address| Who::mailbox(address).to_string()).unique() {
            let names = [who.as_str(), who.rsplit_once('@').map_or("", |(first, _)| first)];
            // doveadm takes these for wildcards.
            let mut names =
                names.into_iter().filter(|name| !name.is_empty() && !name.contains(['*', '?']));
            match names.find_map(|name| self.search(id, &["-u", name]).transpose()) {
                Some(Ok(found)) => places.extend(found),
                Some(Err(error)) => errors.push(format!("{who}: {error:#}")),
                None => has_alias = true,
            }
        }
        if has_alias {
            match self.search(id, &["-A"]) {
                Ok(found) => places.extend(found.into_iter().flatten()),
                Err(error) => errors.push(format!("searching all users: {error:#}")),
            }
        }
        (places.into_iter().unique().collect(), errors)
    }

    /// `None` if there is no such user.
    fn search(&self, id: RecordId, users: &[&str]) -> Result<Option<Vec<Place>>> {
        let mut command = self.command("doveadm");
        command.args(["-f", "json", "fetch"]).args(users).arg("user mailbox").args(query(id));
        let printed = command.output().context("cannot run doveadm")?;
        let places = serde_json::from_slice::<Vec<Place>>(&printed.stdout);
        match (printed.status.code(), places) {
            (Some(0), places) => Ok(Some(places.context("doveadm's answer")?)),
            // Among all users there may be a system account that Dovecot refuses.
            (_, Ok(places)) if !places.is_empty() => Ok(Some(places)),
            (Some(NO_USER), _) => Ok(None),
            _ => bail!("doveadm failed: {}", String::from_utf8_lossy(&printed.stderr).trim()),
        }
    }

    pub fn is_junk(&self, place: &Place) -> bool {
        place.folder == self.0.junk
    }

    pub fn move_to_junk(&self, id: RecordId, Place { user, folder }: &Place) -> Result<()> {
        self.shift(id, user, folder, &self.0.junk)
    }

    pub fn move_back(&self, id: RecordId, Place { user, folder }: &Place) -> Result<()> {
        self.shift(id, user, &self.0.junk, folder)
    }

    fn shift(&self, id: RecordId, user: &str, from: &str, to: &str) -> Result<()> {
        // This fails if the folder exists. Any other cause fails the move too.
        output(self.command("doveadm").args(["mailbox", "create", "-s", "-u", user, "--", to]))
            .ok();
        output(
            self.command("doveadm")
                .args(["move", "-u", user, "--", to, "mailbox", from])
                .args(query(id)),
        )
        .map(drop)
    }
}

/// The date spares Dovecot opening old mail. Mail's text in that header has no `=`, so it cannot match.
fn query(id: RecordId) -> [String; 5] {
    let since = (id.at() - 2 * DAY).to_string();
    ["savedsince", &since, "header", "X-Phishd-Report", &format!("id={id}")].map(str::to_owned)
}
