//! The MTA's side of the milter protocol, written apart from the daemon's codec so that a mistake
//! in one shows against the other.

use std::fmt;
use std::io::{BufReader, Read, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use socket2::{SockAddr, Type};

use super::{CLIENT, DEADLINE, HOST, Mail};

/// Where a milter listens. It displays in Postfix's spelling.
#[derive(Clone, Debug)]
pub enum Socket {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl Socket {
    pub fn sendmail(&self) -> String {
        match self {
            Self::Tcp(SocketAddr::V4(at)) => format!("inet:{}@{}", at.port(), at.ip()),
            Self::Tcp(SocketAddr::V6(at)) => format!("inet6:{}@{}", at.port(), at.ip()),
            Self::Unix(path) => format!("local:{}", path.display()),
        }
    }
}

impl fmt::Display for Socket {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(out, "inet:{address}"),
            Self::Unix(path) => write!(out, "unix:{}", path.display()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Packet {
    pub letter: u8,
    pub payload: Vec<u8>,
}

impl Packet {
    /// The index, name and value of a header edit. An appended header has index 0.
    pub fn header_edit(&self) -> Option<(u32, String, String)> {
        let (index, rest) = match self.letter {
            b'h' => (0, &self.payload[..]),
            b'i' | b'm' => (word(&self.payload), &self.payload[4..]),
            _ => return None,
        };
        let text = String::from_utf8_lossy(rest);
        let (name, value) = text.strip_suffix('\0')?.split_once('\0')?;
        Some((index, name.to_owned(), value.trim_start().to_owned()))
    }
}

#[derive(Debug, Default, Clone)]
pub struct Agreement {
    pub version: u32,
    pub actions: u32,
    pub flags: u32,
    /// The rest of the answer, unparsed.
    pub macro_lists: Vec<u8>,
}

/// What the milter made of one message.
#[derive(Debug)]
pub struct Outcome {
    pub edits: Vec<Packet>,
    pub reply: Packet,
}

impl Outcome {
    /// The value of a header that the milter added or changed.
    pub fn header(&self, wanted: &str) -> Option<String> {
        let mut edits = self.edits.iter().filter_map(Packet::header_edit);
        let edit =
            edits.find(|(_, name, value)| name.eq_ignore_ascii_case(wanted) && !value.is_empty());
        edit.map(|(_, _, value)| value)
    }

    pub fn verdict(&self) -> Option<String> {
        self.header("X-Phishd-Verdict")
    }

    pub fn deletions(&self) -> Vec<(String, u32)> {
        let edits = self.edits.iter().filter_map(Packet::header_edit);
        edits.filter(|edit| edit.2.is_empty()).map(|(index, name, _)| (name, index)).collect()
    }
}

const LEADING_SPACE: u32 = 0x10_0000;
/// For each command: the flag that declines it, and the flag that waives its reply.
const FLAGS: [(u8, u32, u32); 8] = [
    (b'C', 0x1, 0x1000),
    (b'H', 0x2, 0x2000),
    (b'M', 0x4, 0x4000),
    (b'R', 0x8, 0x8000),
    (b'T', 0x200, 0x1_0000),
    (b'L', 0x20, 0x80),
    (b'N', 0x40, 0x4_0000),
    (b'B', 0x10, 0x8_0000),
];

fn word(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(bytes[..4].try_into().unwrap())
}

pub struct Milter {
    stream: BufReader<socket2::Socket>,
    /// Commands wait here until a reply is due, as they do in an MTA's buffer.
    pending: Vec<u8>,
    agreed: Agreement,
    login: Option<String>,
    messages: u32,
}

impl Milter {
    /// Connects and says nothing.
    #[track_caller]
    pub fn open(socket: &Socket) -> Self {
        let address = match socket {
            Socket::Tcp(address) => SockAddr::from(*address),
            Socket::Unix(path) => SockAddr::unix(path).unwrap(),
        };
        let stream = socket2::Socket::new(address.domain(), Type::STREAM, None).unwrap();
        stream.connect(&address).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        if let Socket::Tcp(_) = socket {
            stream.set_tcp_nodelay(true).unwrap();
        }
        let (stream, agreed) = (BufReader::new(stream), Agreement::default());
        Self { stream, pending: Vec::new(), agreed, login: None, messages: 0 }
    }

    /// Connects as a current MTA does for an SMTP client on the Internet.
    #[track_caller]
    pub fn connect(socket: &Socket) -> Self {
        Self::connect_for(socket, CLIENT)
    }

    #[track_caller]
    pub fn connect_for(socket: &Socket, client: &str) -> Self {
        let mut milter = Self::open(socket);
        milter.negotiate(6, 0x1FF, 0x1F_FFFF);
        milter.macros(b'C', &[("j", HOST), ("{daemon_name}", HOST)]);
        milter.client(client);
        milter
    }

    pub fn negotiate(&mut self, version: u32, actions: u32, flags: u32) -> Agreement {
        self.write(b'O', &[version, actions, flags].map(u32::to_be_bytes).concat());
        let Packet { letter, payload } = self.read().expect("closed while negotiating");
        assert_eq!(letter, b'O');
        let [version, actions, flags] = [0, 4, 8].map(|at| word(&payload[at..]));
        self.agreed = Agreement { version, actions, flags, macro_lists: payload[12..].to_vec() };
        self.agreed.clone()
    }

    /// Announces an SMTP client and its HELO.
    pub fn client(&mut self, address: &str) {
        let family = if address.contains(':') { '6' } else { '4' };
        self.step(b'C', format!("client.example\0{family}\x30\x39{address}\0").as_bytes());
        self.step(b'H', b"client.example\0");
    }

    /// Later messages come from this logged-in user.
    pub fn login(&mut self, user: &str) {
        self.login = Some(user.to_owned());
    }

    /// Defines macros for the command whose letter is `stage`.
    pub fn macros(&mut self, stage: u8, pairs: &[(&str, &str)]) {
        let mut payload = vec![stage];
        for (name, value) in pairs {
            payload.extend(format!("{name}\0{value}\0").bytes());
        }
        self.queue(b'D', &payload);
    }

    #[track_caller]
    pub fn send(&mut self, mail: &Mail) -> Outcome {
        if self.queue_message(mail) {
            return self.end();
        }
        Outcome { edits: Vec::new(), reply: Packet { letter: b'a', payload: Vec::new() } }
    }

    /// Sends all of a message but its end. Queue ids count up from `Q0001`.
    #[track_caller]
    pub fn begin(&mut self, mail: &Mail) {
        self.queue_message(mail);
        self.flush();
    }

    /// False if the milter accepts it on its headers, as OpenDKIM does with one that it cannot sign.
    #[track_caller]
    fn queue_message(&mut self, mail: &Mail) -> bool {
        self.messages += 1;
        let (id, login) = (format!("Q{:04}", self.messages), self.login.clone());
        let mut macros = vec![("i", id.as_str())];
        macros.extend(login.as_deref().map(|user| ("{auth_authen}", user)));
        self.macros(b'M', &macros);
        self.step(b'M', format!("<{}>\0", mail.sender()).as_bytes());
        for recipient in mail.recipients() {
            self.step(b'R', format!("<{recipient}>\0").as_bytes());
        }
        if self.agreed.version >= 4 {
            self.step(b'T', b"");
        }
        let (fields, body) = mail.parts();
        for field in fields {
            let colon = field.iter().position(|&byte| byte == b':').unwrap();
            let mut value = &field[colon + 1..field.len() - 2];
            if self.agreed.flags & LEADING_SPACE == 0 {
                value = value.strip_prefix(b" ").unwrap_or(value);
            }
            let mut payload = [&field[..colon], b"\0"].concat();
            payload.extend(value.iter().filter(|&&byte| byte != b'\r' && byte != 0).chain(&[0]));
            self.step(b'L', &payload);
        }
        if self.step(b'N', b"") == b'a' {
            return false;
        }
        for chunk in body.chunks(65_535) {
            if self.step(b'B', chunk) == b's' {
                break;
            }
        }
        true
    }

    #[track_caller]
    pub fn end(&mut self) -> Outcome {
        self.write(b'E', b"");
        let mut edits = Vec::new();
        loop {
            let reply = self.read().expect("closed before the final reply");
            match reply.letter {
                b'c' | b'a' | b'r' | b't' | b'd' | b'y' => return Outcome { edits, reply },
                b'p' => {}
                _ => edits.push(reply),
            }
        }
    }

    pub fn abort(&mut self) {
        self.write(b'A', b"");
    }

    pub fn quit(mut self) {
        self.write(b'Q', b"");
    }

    /// Sends a command unless it was declined, and reads its reply unless that was waived.
    #[track_caller]
    fn step(&mut self, letter: u8, payload: &[u8]) -> u8 {
        let (_, declined, waived) = FLAGS.into_iter().find(|row| row.0 == letter).unwrap();
        if self.agreed.flags & declined == 0 {
            self.queue(letter, payload);
        }
        if self.agreed.flags & (declined | waived) != 0 {
            return b'c';
        }
        let reply = self.read().expect("closed in mid-session");
        let is_expected = matches!((letter, reply.letter), (_, b'c' | b's') | (b'N', b'a'));
        assert!(is_expected, "{reply:?} answers {}", char::from(letter));
        reply.letter
    }

    fn queue(&mut self, letter: u8, payload: &[u8]) {
        self.pending.extend(u32::try_from(payload.len() + 1).unwrap().to_be_bytes());
        self.pending.push(letter);
        self.pending.extend_from_slice(payload);
    }

    fn flush(&mut self) {
        // If the milter has closed the connection, the next read says so.
        self.stream.get_mut().write_all(&self.pending).ok();
        self.pending.clear();
    }

    pub fn write(&mut self, letter: u8, payload: &[u8]) {
        self.queue(letter, payload);
        self.flush();
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        self.flush();
    }

    /// The next packet, or `None` once the milter has closed the connection.
    #[track_caller]
    pub fn read(&mut self) -> Option<Packet> {
        self.flush();
        let mut head = [0; 5];
        if let Err(error) = self.stream.read_exact(&mut head) {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "the milter is silent");
            return None;
        }
        let mut payload = vec![0; word(&head) as usize - 1];
        self.stream.read_exact(&mut payload).unwrap();
        Some(Packet { letter: head[4], payload })
    }
}
