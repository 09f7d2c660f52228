//! Messages with their envelopes. Those that take a number are the same for the same number, and
//! differ in text, Message-ID and the other party's domain between numbers.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::SITE;

const OFFICE_WORDS: &str = "agenda minutes budget draft figures chapter seminar lunch garden train \
    schedule sketch survey workshop slides notes library kitchen ladder paint timber weather river \
    holiday concert rehearsal thesis referee printer corridor bicycle recipe harvest museum poster \
    compiler patch branch kernel meeting tuesday thursday morning afternoon outline summary \
    appendix diagram estimate lecture students colleague committee proposal review sample shelf";

#[derive(Clone, Debug)]
pub struct Mail {
    sender: String,
    recipients: Vec<String>,
    /// Each field whole, with its line ends.
    fields: Vec<Vec<u8>>,
    body: Vec<u8>,
}

/// Splits a message into whole header fields and the body.
pub(super) fn split(raw: &[u8]) -> (Vec<Vec<u8>>, &[u8]) {
    let (mut fields, mut used) = (Vec::<Vec<u8>>::new(), 0);
    for line in raw.split_inclusive(|&byte| byte == b'\n') {
        match (line, fields.last_mut()) {
            (b"\r\n" | b"\n", _) => return (fields, &raw[used + line.len()..]),
            ([b' ' | b'\t', ..], Some(field)) => field.extend(line),
            _ if line.contains(&b':') => fields.push(line.to_vec()),
            _ => break,
        }
        used += line.len();
    }
    (fields, &raw[used..])
}

/// What follows the colon, if the field has this name.
pub(super) fn value_of<'a>(field: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (start, rest) = field.split_at_checked(name.len())?;
    rest.strip_prefix(b":").filter(|_| start.eq_ignore_ascii_case(name.as_bytes()))
}

fn crlf(text: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(text.len() + 2);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        converted.extend_from_slice(line.strip_suffix(b"\r").unwrap_or(line));
        converted.extend_from_slice(b"\r\n");
    }
    converted
}

/// The address in `Name <address>`, or all of it.
fn address(mailbox: &str) -> String {
    mailbox.rsplit('<').next().unwrap().trim_end_matches('>').to_owned()
}

/// `count` words drawn from a vocabulary, ten to a line.
pub fn prose(vocabulary: &str, seed: usize, count: usize) -> String {
    let vocabulary: Vec<_> = vocabulary.split_whitespace().collect();
    let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
    let words: Vec<_> = (0..count).map(|_| *vocabulary.choose(&mut random).unwrap()).collect();
    words.chunks(10).map(|line| line.join(" ")).collect::<Vec<_>>().join("\n")
}

impl Mail {
    /// Ready-made bytes; line ends become CRLF.
    pub fn raw(sender: &str, recipient: &str, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = crlf(bytes.as_ref());
        let (fields, body) = split(&bytes);
        let recipients = vec![recipient.to_owned()];
        Self { sender: sender.to_owned(), recipients, fields, body: body.to_vec() }
    }

    fn new(id: &str, from: &str, to: &str) -> Self {
        let header = format!(
            "From: {from}\nTo: {to}\nDate: Mon, 2 Mar 2026 09:30:00 +0000\nMessage-ID: <{id}>\n\
             MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n\n"
        );
        Self::raw(&address(from), &address(to), header)
    }

    /// A note from a partner to one of our users.
    pub fn ham(n: usize) -> Self {
        let from = format!("Pat Morgan <pat@partner{n}.example>");
        Self::new(&format!("ham.{n}@partner{n}.example"), &from, &format!("alice@{SITE}"))
            .subject(&format!("Notes on the {}", prose(OFFICE_WORDS, n, 2)))
            .body(&format!(
                "Hi Alice,\n\nI think we talked about this at lunch. My notes:\n\n{}\n\nPat",
                prose(OFFICE_WORDS, n, 50)
            ))
    }

    /// A note from one of our users to the partner of [`Self::ham`].
    pub fn outgoing(n: usize) -> Self {
        let to = format!("pat@partner{n}.example");
        Self::new(&format!("sent.{n}@{SITE}"), &format!("Alice Reed <alice@{SITE}>"), &to)
            .subject(&format!("About the {}", prose(OFFICE_WORDS, !n, 2)))
            .body(&format!("Hi Pat,\n\n{}\n\nAlice", prose(OFFICE_WORDS, !n, 50)))
    }

    /// Blatant phishing from a stranger.
    pub fn phish(n: usize) -> Self {
        const LURE: &str = "account verify suspended password urgent security confirm billing \
            locked unusual activity immediately restore access expire payment identity login \
            unauthorized limited customer update credentials validate alert notice failure \
            deactivation wallet refund pending required final warning unlock reactivate";
        let from = format!("PayPal Security <service@secure-login{n}.example>");
        Self::new(&format!("phish.{n}@secure-login{n}.example"), &from, &format!("alice@{SITE}"))
            .subject(&format!("Your PayPal account is suspended: {}", prose(LURE, n, 3)))
            .html(&format!(
                "<p>Dear customer, verify your account and password within 24 hours.</p>\n\
                 <p>{}</p>\n\
                 <a href=\"http://203.0.113.{}/paypal/login.php\">https://www.paypal.com/signin</a>",
                prose(LURE, n, 50),
                n % 250 + 1
            ))
    }

    pub fn from(self, mailbox: &str) -> Self {
        self.header("From", mailbox).envelope_from(&address(mailbox))
    }

    pub fn to(mut self, mailbox: &str) -> Self {
        self.recipients = mailbox.split(',').map(|one| address(one.trim())).collect();
        self.header("To", mailbox)
    }

    pub fn envelope_from(mut self, address: &str) -> Self {
        self.sender = address.to_owned();
        self
    }

    pub fn subject(self, subject: &str) -> Self {
        self.header("Subject", subject)
    }

    pub fn body(mut self, text: &str) -> Self {
        self.body = crlf(text.as_bytes());
        self.header("Content-Type", "text/plain; charset=utf-8")
    }

    pub fn html(self, html: &str) -> Self {
        self.body(html).header("Content-Type", "text/html; charset=utf-8")
    }

    /// Sets a header, replacing any of that name.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.without(name).add_header(name, value)
    }

    /// Puts a header above all others.
    pub fn add_header(mut self, name: &str, value: &str) -> Self {
        self.fields.insert(0, crlf(format!("{name}: {value}").as_bytes()));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.fields.retain(|field| value_of(field, name).is_none());
        self
    }

    /// Makes this the reply to `sent`, from its first recipient, and keeps the display name.
    pub fn answering(self, sent: &Self) -> Self {
        let name = self.value("From").split_once('<').map_or("", |(name, _)| name);
        let from = format!("{name}<{}>", sent.recipients[0]);
        let id = sent.message_id();
        self.from(&from).to(&sent.sender).header("In-Reply-To", id).header("References", id)
    }

    fn value(&self, name: &str) -> &str {
        let value = self.fields.iter().find_map(|field| value_of(field, name));
        str::from_utf8(value.unwrap_or_else(|| panic!("no {name} header"))).unwrap().trim()
    }

    /// With its angle brackets.
    pub fn message_id(&self) -> &str {
        self.value("Message-ID")
    }

    pub fn sender(&self) -> &str {
        &self.sender
    }

    pub fn recipients(&self) -> &[String] {
        &self.recipients
    }

    pub(super) fn parts(&self) -> (&[Vec<u8>], &[u8]) {
        (&self.fields, &self.body)
    }

    pub fn bytes(&self) -> Vec<u8> {
        [&self.fields.concat()[..], b"\r\n", &self.body].concat()
    }
}

pub fn mbox(messages: impl IntoIterator<Item = Mail>) -> Vec<u8> {
    let mut mbox = Vec::new();
    for mail in messages {
        mbox.extend(b"From MAILER-DAEMON Mon Mar  2 09:30:00 2026\n");
        mbox.extend(mail.bytes().into_iter().filter(|&byte| byte != b'\r'));
        mbox.push(b'\n');
    }
    mbox
}
