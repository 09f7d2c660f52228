//! One message as the MTA presents it: the envelope, and headers and body joined again.

use std::net::IpAddr;
use std::sync::Arc;

use super::buffer::{Buffer, BufferPool};
use super::codec;

/// How much of the subject is kept for a filter that wants to rewrite it.
const MAX_SUBJECT: usize = 4096;

/// What SMTP and the MTA say about a message.
#[derive(Debug)]
pub struct Envelope {
    pub client: Option<IpAddr>,
    /// The name in the client's latest HELO or EHLO.
    pub helo: String,
    /// `{daemon_name}`: which of the MTA's listeners took the message.
    pub daemon_name: String,
    /// The name under which the client authenticated: `{auth_authen}`.
    pub login: Option<String>,
    pub queue_id: String,
    /// Without angle brackets; empty for a bounce.
    pub sender: String,
    recipients: Buffer,
}

impl Envelope {
    /// Without angle brackets.
    pub fn recipients(&self) -> impl Iterator<Item = String> {
        codec::strings(&self.recipients).map(address)
    }

    /// False if the budget had no room for some of them.
    pub fn has_all_recipients(&self) -> bool {
        self.recipients.len() == self.recipients.offered()
    }
}

/// A message, complete once a session hands it over.
#[derive(Debug)]
pub struct Mail {
    /// It counts the messages of one session, from 1.
    pub number: u64,
    pub envelope: Envelope,
    /// Headers, a blank line and the body, with CRLF line ends.
    pub content: Buffer,
    /// The start of the first Subject header's value, as written.
    pub subject: Option<Vec<u8>>,
    /// How often each header that the session watches occurs, also past the end of `content`.
    pub watched: Vec<(&'static str, u32)>,
    /// How many headers there are in all.
    pub headers: u32,
    /// Their size, once they have ended.
    pub header_bytes: Option<usize>,
    in_subject: bool,
}

impl Mail {
    pub(super) fn new(budget: &Arc<BufferPool>, watched: &[&'static str], number: u64) -> Self {
        let envelope = Envelope {
            client: None,
            helo: String::new(),
            daemon_name: String::new(),
            login: None,
            queue_id: String::new(),
            sender: String::new(),
            recipients: Buffer::new(budget),
        };
        Self {
            number,
            envelope,
            content: Buffer::new(budget),
            subject: None,
            watched: watched.iter().map(|&name| (name, 0)).collect(),
            headers: 0,
            header_bytes: None,
            in_subject: false,
        }
    }

    pub(super) fn push_recipient(&mut self, recipient: &[u8]) {
        self.envelope.recipients.push(recipient);
        self.envelope.recipients.push(b"\0");
    }

    pub(super) fn begin_header(&mut self, name: &[u8], separator: &[u8]) {
        self.content.push(name);
        self.content.push(separator);
        self.headers = self.headers.saturating_add(1);
        let name = name.trim_ascii();
        for (watched, count) in &mut self.watched {
            if name.eq_ignore_ascii_case(watched.as_bytes()) {
                *count = count.saturating_add(1);
            }
        }
        self.in_subject = self.subject.is_none() && name.eq_ignore_ascii_case(b"subject");
        if self.in_subject {
            self.subject = Some(Vec::new());
        }
    }

    /// The protocol folds values with a bare LF.
    pub(super) fn push_header_value(&mut self, mut value: &[u8]) {
        if let Some(subject) = self.subject.as_mut().filter(|_| self.in_subject) {
            subject.extend(value.iter().take(MAX_SUBJECT - subject.len()));
        }
        while let Some(fold) = memchr::memchr(b'\n', value) {
            self.content.push(&value[..fold]);
            self.content.push(if self.content.ends_with(b"\r") { b"\n" } else { b"\r\n" });
            value = &value[fold + 1..];
        }
        self.content.push(value);
    }

    pub(super) fn end_header(&mut self) {
        self.content.push(b"\r\n");
    }

    pub(super) fn push_body(&mut self, chunk: &[u8]) {
        if self.header_bytes.is_none() {
            self.content.push(b"\r\n");
            self.header_bytes = Some(self.content.offered());
        }
        self.content.push(chunk);
    }
}

/// Postfix leaves the angle brackets off mail from sendmail(1).
pub(super) fn address(path: &[u8]) -> String {
    String::from_utf8_lossy(path).trim().trim_start_matches('<').trim_end_matches('>').to_owned()
}
