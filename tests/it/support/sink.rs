//! The next hop of the test MTAs: an SMTP server that keeps every message as it arrived.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{mem, thread};

use socket2::SockRef;

use super::mail::{split, value_of};
use super::{Mail, free_port, wait_for, wait_until};

#[derive(Clone, Debug, Default)]
pub struct Delivered {
    pub sender: String,
    pub recipients: Vec<String>,
    pub bytes: Vec<u8>,
}

impl Delivered {
    /// Every value of that header, unfolded, from the top.
    pub fn headers(&self, name: &str) -> Vec<String> {
        let (fields, _) = split(&self.bytes);
        let values = fields.iter().filter_map(|field| value_of(field, name));
        values.map(|value| String::from_utf8_lossy(value).trim().replace("\r\n", "")).collect()
    }

    pub fn header(&self, name: &str) -> Option<String> {
        self.headers(name).into_iter().next()
    }

    pub fn verdict(&self) -> Option<String> {
        self.header("X-Phishd-Verdict")
    }

    /// The exact bytes, less the headers of these names.
    pub fn without(&self, names: &[&str]) -> Vec<u8> {
        let (mut fields, _) = split(&self.bytes);
        let rest = &self.bytes[fields.iter().map(Vec::len).sum()..];
        fields.retain(|field| names.iter().all(|name| value_of(field, name).is_none()));
        [&fields.concat(), rest].concat()
    }
}

type Inbox = Arc<Mutex<Vec<Delivered>>>;

pub struct Sink {
    listener: TcpListener,
    inbox: Inbox,
}

impl Sink {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind(("127.0.0.1", free_port())).unwrap();
        let sink = Self { listener: listener.try_clone().unwrap(), inbox: Inbox::default() };
        let inbox = sink.inbox.clone();
        thread::spawn(move || {
            while let Ok((stream, _)) = listener.accept() {
                let inbox = inbox.clone();
                thread::spawn(move || serve(&stream, &inbox));
            }
        });
        sink
    }

    pub(super) fn port(&self) -> u16 {
        self.listener.local_addr().unwrap().port()
    }

    pub fn count(&self) -> usize {
        self.inbox.lock().unwrap().len()
    }

    /// In order of delivery, which need not be the order of sending.
    pub fn all(&self) -> Vec<Delivered> {
        self.inbox.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait(&self, count: usize) -> Vec<Delivered> {
        wait_until(&format!("{count} deliveries"), || self.count() >= count);
        self.all()
    }

    #[track_caller]
    pub fn wait_for(&self, mail: &Mail) -> Delivered {
        self.wait_after(0, mail)
    }

    /// Looks past the first `skip` deliveries only.
    #[track_caller]
    pub(super) fn wait_after(&self, skip: usize, mail: &Mail) -> Delivered {
        let id = mail.message_id();
        wait_for(&format!("the delivery of {id}"), || {
            let inbox = self.inbox.lock().unwrap();
            let mut latest_first = inbox[skip..].iter().rev();
            latest_first.find(|one| one.header("Message-ID").as_deref() == Some(id)).cloned()
        })
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        SockRef::from(&self.listener).shutdown(Shutdown::Both).ok();
    }
}

fn serve(mut stream: &TcpStream, inbox: &Inbox) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.write_all(b"220 sink.example ESMTP\r\n")?;
    let mut lines = BufReader::new(stream).split(b'\n');
    let mut message = Delivered::default();
    while let Some(line) = lines.next().transpose()? {
        let line = String::from_utf8_lossy(&line);
        let address = line.split(['<', '>']).nth(1).unwrap_or_default().to_owned();
        let mut reply = "250 ok\r\n";
        match line.get(..4).unwrap_or_default() {
            "EHLO" => reply = "250-sink.example\r\n250-8BITMIME\r\n250 SMTPUTF8\r\n",
            "MAIL" => message = Delivered { sender: address, ..Delivered::default() },
            "RCPT" => message.recipients.push(address),
            "QUIT" => return stream.write_all(b"221 bye\r\n"),
            "DATA" => {
                stream.write_all(b"354 go on\r\n")?;
                loop {
                    let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
                    if line == b".\r" {
                        break;
                    }
                    message.bytes.extend_from_slice(line.strip_prefix(b".").unwrap_or(&line));
                    message.bytes.push(b'\n');
                }
                inbox.lock().unwrap().push(mem::take(&mut message));
            }
            _ => {}
        }
        stream.write_all(reply.as_bytes())?;
    }
    Ok(())
}
