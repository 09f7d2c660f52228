//! This host's mail server, and the mail that it holds.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::held::{Held, clear_verdict};
use super::{postfix, sendmail};
use crate::pipeline::RecordId;
use crate::settings::Servers;

/// With the path of its settings.
pub enum Queue {
    Postfix(PathBuf),
    Sendmail(PathBuf),
}

impl Queue {
    /// The one that the settings name, or else the one that is installed.
    pub fn find(servers: &Servers) -> Option<Self> {
        let named = servers
            .postfix
            .clone()
            .map(Self::Postfix)
            .or(servers.sendmail.clone().map(Self::Sendmail));
        let postfix = std::env::var_os("MAIL_CONFIG").map_or("/etc/postfix".into(), PathBuf::from);
        let sendmail = PathBuf::from("/etc/mail/sendmail.cf");
        named
            .or_else(|| postfix.join("main.cf").exists().then_some(Self::Postfix(postfix)))
            .or_else(|| sendmail.exists().then_some(Self::Sendmail(sendmail)))
    }

    /// Whoever had it held, newest first.
    pub fn held(&self) -> Result<Vec<Held>> {
        let mut held = match self {
            Self::Postfix(settings) => postfix::held(settings),
            Self::Sendmail(settings) => sendmail::held(settings),
        }?;
        held.sort_by_key(|mail| std::cmp::Reverse((mail.at, mail.id)));
        // A copy of an id in later mail is a forgery that passed while phishd was down.
        let mut seen = HashSet::new();
        held.iter_mut().rev().for_each(|mail| mail.id = mail.id.filter(|&id| seen.insert(id)));
        Ok(held)
    }

    pub fn holding(&self, id: RecordId) -> Result<Held> {
        let held = self.held()?.into_iter().find(|held| held.id == Some(id));
        held.with_context(|| {
            format!("this host holds no message with the id {id}; see phishd held")
        })
    }

    /// Fails if the message has left since it was listed.
    fn file(&self, queue_id: &str) -> Result<PathBuf> {
        match self {
            Self::Postfix(settings) => postfix::file(settings, queue_id),
            Self::Sendmail(settings) => sendmail::file(settings, queue_id),
        }
    }

    /// Has it delivered now, with the verdict `clean`.
    pub fn release(&self, id: RecordId, queue_id: &str) -> Result<()> {
        clear_verdict(&self.file(queue_id)?, id)?;
        match self {
            Self::Postfix(settings) => postfix::release(settings, queue_id),
            Self::Sendmail(settings) => sendmail::release(settings, queue_id),
        }
    }

    pub fn discard(&self, queue_id: &str) -> Result<()> {
        self.file(queue_id)?;
        match self {
            Self::Postfix(settings) => postfix::discard(settings, queue_id),
            Self::Sendmail(settings) => sendmail::discard(settings, queue_id),
        }
    }
}
