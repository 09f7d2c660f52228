//! From bytes to a [`Message`]: what a reader would see, where its links lead and what is attached.
//!
//! Parsing never fails. Damage is read past as a mail client would, and where clients differ each
//! reading is kept. Work is bounded by one [`Budget`] and by [`limits`]. LF and CRLF line ends are
//! alike, except in unencoded UTF-16.

mod address;
mod attachment;
mod authentication;
mod bidi;
mod body;
mod budget;
mod calendar;
pub mod decode;
pub mod document;
pub mod domain;
mod drawn;
mod field;
mod files;
pub mod fold;
mod headers;
pub mod helper;
mod html;
pub mod limits;
mod link;
mod mime;
mod multipart;
mod part;
mod plain;
mod printable;
mod progress;
mod qr;
mod reader;
mod received;
mod rtf;
mod signed;
pub(crate) mod stamps;
mod text;
mod tnef;
mod verifiers;

use std::borrow::Cow;
use std::collections::BTreeSet;

pub use address::Mailbox;
pub use attachment::{Attachment, Format};
pub use authentication::{Alignment, Authentication, Dmarc, DmarcPolicy};
pub use body::Markup;
pub use budget::Budget;
pub use headers::Headers;
pub use limits::{Limit, MAX_MESSAGE_BYTES};
pub use link::{Link, Origin};
pub use printable::{json_line, printable};
pub use received::{Hop, is_public};
pub use stamps::Method;
pub use text::NUMBER;
pub use verifiers::{Arrival, Verifier};

/// One message, decoded.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub headers: Headers,
    pub subject: String,
    /// The mailboxes of every From header.
    pub from: Vec<Mailbox>,
    pub reply_to: Vec<Mailbox>,
    /// The visible text, with runs of white space reduced to one space or line feed.
    pub text: String,
    /// Web links in reading order, those of the body before those of attachments.
    pub links: Vec<Link>,
    /// The addresses that `mailto:` links write to.
    pub mail_links: Vec<String>,
    pub markup: Markup,
    pub attachments: Vec<Attachment>,
    /// Attached and returned messages at any depth, each kept apart from this one.
    pub attached: Vec<Message>,
    /// The same message as other clients show it, and with each file's text in turn.
    pub readings: Vec<Message>,
    /// Whether this is a bounce or another `multipart/report`.
    pub is_report: bool,
    /// Why part of the message was not read.
    pub limits: BTreeSet<Limit>,
    /// The names, or else the media types, of the documents that were not opened.
    pub unopened: Vec<String>,
    /// What it took of its [`Budget`].
    pub work: usize,
    /// What a command found by verifying its bytes, if it was asked to.
    pub verified: Option<Authentication>,
}

/// An edit to each piece of decoded text, made before anything is read from it.
pub type Edit<'a> = &'a dyn Fn(&str) -> Cow<'_, str>;

impl Message {
    /// Reads a message in RFC 5322 form, with or without an mbox `From ` line.
    pub fn parse(raw: &[u8]) -> Self {
        Self::parse_edited(raw, &|text| Cow::Borrowed(text))
    }

    /// Like [`Self::parse`], for corpora whose collector defanged links or masked names.
    pub fn parse_edited(raw: &[u8], edit: Edit<'_>) -> Self {
        reader::read(raw, edit, false)
    }

    /// Like [`Self::parse`], with a small budget and no documents opened. The result is the same,
    /// unless it has [`Limit::Busy`].
    pub fn glance(raw: &[u8]) -> Self {
        reader::read(raw, &|text| Cow::Borrowed(text), true)
    }

    /// A message from a corpus that kept only subjects and plain text.
    pub fn from_text(subject: &str, text: &str) -> Self {
        let mut body = body::Body::from_plain(text, &Budget::default());
        let limits = std::mem::take(&mut body.limits);
        Self { subject: subject.to_owned(), limits, ..Self::default() }.with_body(body)
    }

    fn with_body(self, body: body::Body) -> Self {
        let body::Body { text, links, mail_links, markup, .. } = body;
        Self { text, links, mail_links, markup, ..self }
    }
}

#[cfg(test)]
mod tests;
