//! What the history keeps of a message: enough to find it and to say why it was flagged, and no body.

use std::net::IpAddr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::context::Context;
use crate::detector::Outline;
use crate::mail::{Link, Message};

/// Characters of one field.
const LINE: usize = 256;
const LIST_ITEMS: usize = 20;

/// All of it is mail's text: escape it before showing it. The store keeps it as JSON.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Summary {
    /// The address in From.
    pub from: String,
    pub from_name: String,
    /// The envelope's sender; empty for a bounce.
    pub sender: String,
    pub reply_to: Vec<String>,
    /// Those of the envelope.
    pub recipients: Vec<String>,
    pub subject: String,
    pub message_id: String,
    pub link_hosts: Vec<String>,
    pub attachments: Vec<String>,
    /// The phishd host that saw it, and the SMTP client.
    pub host: String,
    pub client: Option<IpAddr>,
    /// Of outgoing mail.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub account: String,
    /// Whether From is proven.
    pub aligned: bool,
    /// The domains that passed DKIM or SPF, and those of them that passed DKIM.
    pub passed: Vec<String>,
    pub signers: Vec<String>,
    pub reasons: Vec<String>,
    /// What the operator's rule matched.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub matched: String,
    /// The brand that it imitates.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub brand: String,
}

fn line(text: &str) -> String {
    text.chars().take(LINE).collect()
}

pub(super) fn list<'a>(items: impl Iterator<Item = &'a str>) -> Vec<String> {
    items.filter(|item| !item.is_empty()).unique().take(LIST_ITEMS).map(line).collect()
}

impl Summary {
    /// With no reasons yet.
    pub fn of(message: &Message, outline: &Outline, context: &Context, host: &str) -> Self {
        let (from, proof) = (message.from.first(), context.authentication.as_ref());
        let names = |names: &[String]| list(names.iter().map(String::as_str));
        Self {
            from: from.map(|from| line(&from.address)).unwrap_or_default(),
            from_name: from.map(|from| line(&from.name)).unwrap_or_default(),
            sender: line(&context.sender),
            reply_to: list(message.reply_to.iter().take(2).map(|reply| &*reply.address)),
            recipients: context.recipients.iter().map(|address| line(address)).collect(),
            subject: line(&message.subject),
            message_id: line(&message.headers.message_id().unwrap_or_default()),
            link_hosts: list(outline.main_links.iter().chain(&message.links).map(Link::host)),
            attachments: list(message.attachments.iter().map(|file| &*file.name)),
            host: host.to_owned(),
            client: context.client,
            account: line(context.account.as_deref().unwrap_or_default()),
            aligned: proof.is_some_and(|proof| proof.is_aligned()),
            passed: proof.map(|proof| names(&proof.domains)).unwrap_or_default(),
            signers: proof.map(|proof| names(&proof.signers)).unwrap_or_default(),
            brand: outline.brand.clone().unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Every address that it was sent or is answered under.
    pub fn senders(&self) -> impl Iterator<Item = &str> {
        let all = [&self.from, &self.sender, &self.account].into_iter().chain(&self.reply_to);
        all.map(String::as_str).filter(|address| !address.is_empty())
    }

    /// What may stay once these addresses are left out: nothing, if one wrote it or none else got it.
    /// Anyone can name such an address, so that alone does not hide a message.
    pub fn without(mut self, is_left_out: impl Fn(&str) -> bool, is_forged: bool) -> Option<Self> {
        let count = self.recipients.len();
        self.recipients.retain(|address| !is_left_out(address));
        self.reply_to.retain(|address| !is_left_out(address));
        let is_theirs = count > 0 && self.recipients.is_empty()
            || is_left_out(&self.account)
            || is_left_out(&self.from) && !is_forged;
        if is_left_out(&self.from) {
            (self.from, self.from_name) = Default::default();
        }
        if is_left_out(&self.sender) {
            self.sender.clear();
        }
        (!is_theirs).then_some(self)
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let lists = [&self.recipients, &self.link_hosts, &self.attachments, &self.reasons];
        let texts =
            lists.into_iter().flatten().chain([&self.subject, &self.from_name, &self.message_id]);
        size_of::<Self>() + texts.map(|text| size_of::<String>() + text.len()).sum::<usize>()
    }
}
