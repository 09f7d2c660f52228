//! The state of one milter connection: `O C H (M R+ T L* N B* E)* Q`, with macros and aborts between.
//!
//! Every command but end of message is answered here, with "continue" or with the agreed silence.
//! Nothing is accepted early, because headers can be edited only at the end of a message.

use std::net::IpAddr;
use std::sync::Arc;

use itertools::Itertools;

use super::codec::{self, Decoder, Piece};
use super::message::{self, Mail};
use super::options::Options;
use super::{BufferPool, Error, Reply};

/// How much is read of a command other than a header's value or the body. Sendmail and Postfix
/// limit an SMTP command to half of this.
const MAX_COMMAND: usize = 8 << 10;
/// Twice what a name can have (RFC 5321, 4.5.3.1.2), so that one that is cut stays impossible.
const MAX_HELO: usize = 512;

/// Why [`Session::feed`] returned.
#[derive(Debug)]
pub enum Step {
    /// The input is used up.
    NeedInput,
    /// A message ended, and the MTA waits for [`Session::reply`].
    Message(Box<Mail>),
    Quit,
}

/// The macros of one message. They may precede MAIL, which starts it.
#[derive(Default)]
struct MessageMacros {
    login: Option<String>,
    queue_id: String,
}

/// How far the current header packet has got.
#[derive(PartialEq)]
enum HeaderPart {
    Name,
    Value,
    Done,
}

pub struct Session {
    budget: Arc<BufferPool>,
    watched: &'static [&'static str],
    decoder: Decoder,
    options: Option<Options>,
    /// The current command's payload, or the current header's name.
    command: Vec<u8>,
    header: HeaderPart,
    client: Option<IpAddr>,
    helo: String,
    daemon_name: String,
    macros: MessageMacros,
    messages: u64,
    mail: Option<Box<Mail>>,
}

impl Session {
    /// A session that counts each message's copies of the `watched` headers.
    pub fn new(budget: Arc<BufferPool>, watched: &'static [&'static str]) -> Self {
        Self {
            budget,
            watched,
            decoder: Decoder::default(),
            options: None,
            command: Vec::new(),
            header: HeaderPart::Name,
            client: None,
            helo: String::new(),
            daemon_name: String::new(),
            macros: MessageMacros::default(),
            messages: 0,
            mail: None,
        }
    }

    /// Consumes `input` up to the next event, and appends to `out` what the MTA must be sent.
    pub fn feed(&mut self, input: &mut &[u8], out: &mut Vec<u8>) -> Result<Step, Error> {
        while let Some(piece) = self.decoder.next(input)? {
            self.take(&piece)?;
            if piece.last {
                let step = self.finish(piece.letter, out);
                self.command.clear();
                if let Some(step) = step? {
                    return Ok(step);
                }
            }
        }
        Ok(Step::NeedInput)
    }

    /// Appends one part of the answer to a [`Step::Message`].
    pub fn reply(&self, reply: &Reply, out: &mut Vec<u8>) {
        reply.encode(self.options.unwrap_or_default(), out);
    }

    /// Whether closing now would cut a message or a command short.
    pub fn is_busy(&self) -> bool {
        self.mail.is_some() || !self.decoder.is_between_packets()
    }

    /// What has come of the message in progress.
    pub fn arriving(&self) -> Option<&Mail> {
        self.mail.as_deref()
    }

    fn mail(&mut self) -> &mut Mail {
        self.mail.get_or_insert_with(|| {
            self.messages += 1;
            let mut mail = Box::new(Mail::new(&self.budget, self.watched, self.messages));
            mail.envelope.client = self.client;
            mail.envelope.helo.clone_from(&self.helo);
            mail.envelope.daemon_name.clone_from(&self.daemon_name);
            mail.envelope.login.clone_from(&self.macros.login);
            mail
        })
    }

    fn take(&mut self, piece: &Piece) -> Result<(), Error> {
        match (piece.letter, self.options) {
            (b'O' | b'Q', _)
            | (b'A' | b'C' | b'D' | b'H' | b'K' | b'M' | b'N' | b'R' | b'T' | b'U', Some(_)) => {
                self.keep(piece.data);
            }
            (b'L', Some(options)) => self.take_header(piece.data, options),
            (b'B' | b'E', Some(_)) => self.mail().push_body(piece.data),
            (letter, Some(_)) => return Err(Error::Unknown(letter.into())),
            (letter, None) => return Err(Error::NotNegotiated(letter.into())),
        }
        Ok(())
    }

    fn keep(&mut self, data: &[u8]) {
        let room = MAX_COMMAND - self.command.len();
        self.command.extend_from_slice(&data[..data.len().min(room)]);
    }

    fn take_header(&mut self, mut data: &[u8], options: Options) {
        if self.header == HeaderPart::Name {
            let Some(end) = memchr::memchr(0, data) else { return self.keep(data) };
            self.keep(&data[..end]);
            let name = std::mem::take(&mut self.command);
            self.mail().begin_header(&name, if options.leading_space() { b":" } else { b": " });
            (self.command, self.header, data) = (name, HeaderPart::Value, &data[end + 1..]);
        }
        if self.header == HeaderPart::Value {
            let end = memchr::memchr(0, data);
            self.mail().push_header_value(&data[..end.unwrap_or(data.len())]);
            if end.is_some() {
                self.mail().end_header();
                self.header = HeaderPart::Done;
            }
        }
    }

    fn finish(&mut self, letter: u8, out: &mut Vec<u8>) -> Result<Option<Step>, Error> {
        let malformed = Error::Malformed(letter.into());
        match letter {
            b'O' => self.options = Some(Options::negotiate(&self.command, out)?),
            b'D' => self.define_macros().ok_or(malformed)?,
            b'C' => self.client = client_address(&self.command).ok_or(malformed)?,
            b'H' => {
                let name = self.path().unwrap_or_default();
                self.helo = String::from_utf8_lossy(&name[..name.len().min(MAX_HELO)]).into_owned();
            }
            b'M' => {
                let sender = message::address(self.path().ok_or(malformed)?);
                self.mail = None;
                self.mail().envelope.sender = sender;
            }
            b'R' => {
                let recipient = self.path().ok_or(malformed)?.to_vec();
                self.mail().push_recipient(&recipient);
            }
            b'L' if self.header != HeaderPart::Done => return Err(malformed),
            b'L' => self.header = HeaderPart::Name,
            b'N' => self.mail().push_body(b""),
            b'E' => return Ok(self.end_message().map(Step::Message)),
            b'A' => drop(self.end_message()),
            b'K' => {
                drop(self.end_message());
                (self.client, self.helo, self.daemon_name) = Default::default();
            }
            b'Q' => return Ok(Some(Step::Quit)),
            _ => {}
        }
        if self.options.is_some_and(|options| options.awaits_continue(letter)) {
            self.reply(&Reply::Continue, out);
        }
        Ok(None)
    }

    /// The address of MAIL or RCPT, or the name of HELO. One that overran [`MAX_COMMAND`] is cut, not refused.
    fn path(&self) -> Option<&[u8]> {
        let cut = (self.command.len() == MAX_COMMAND).then_some(&self.command[..]);
        codec::strings(&self.command).next().or(cut)
    }

    fn define_macros(&mut self) -> Option<()> {
        let (&stage, pairs) = self.command.split_first()?;
        if stage == b'M' {
            self.macros = MessageMacros::default();
        }
        for (name, value) in codec::strings(pairs).tuples().filter(|(_, value)| !value.is_empty()) {
            let text = || String::from_utf8_lossy(value).into_owned();
            match name {
                b"i" | b"{i}" => self.macros.queue_id = text(),
                b"daemon_name" | b"{daemon_name}" => self.daemon_name = text(),
                b"auth_authen" | b"{auth_authen}" => self.macros.login = Some(text()),
                _ => {}
            }
        }
        Some(())
    }

    fn end_message(&mut self) -> Option<Box<Mail>> {
        let macros = std::mem::take(&mut self.macros);
        let mut mail = self.mail.take()?;
        // Macros may also come after MAIL.
        mail.envelope.daemon_name.clone_from(&self.daemon_name);
        mail.envelope.login = macros.login;
        mail.envelope.queue_id = macros.queue_id;
        Some(mail)
    }
}

/// Reads a connect command: host name, family, then port and address. `None` if it is malformed,
/// and `Some(None)` for a client with no IP address.
fn client_address(payload: &[u8]) -> Option<Option<IpAddr>> {
    let host = codec::strings(payload).next()?;
    let (family, rest) = payload[host.len() + 1..].split_first()?;
    if !b"46".contains(family) {
        return Some(None);
    }
    let text = String::from_utf8_lossy(codec::strings(rest.get(2..)?).next()?);
    let address = text.trim_start_matches("IPv6:").parse::<IpAddr>();
    Some(address.ok().map(|address| address.to_canonical()))
}
