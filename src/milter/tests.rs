//! The session, driven with the bytes that an MTA would send.

use proptest::collection::vec;
use proptest::prelude::*;

use super::codec::encode;
use super::*;

const V6: [u32; 3] = [6, 0x1FF, 0x1F_FFFF];
const V2: [u32; 3] = [2, 0x3F, 0x7F];

fn wire(offer: [u32; 3], commands: &[(u8, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(&mut bytes, b'O', &[&offer.map(u32::to_be_bytes).concat()]);
    commands.iter().for_each(|(letter, payload)| encode(&mut bytes, *letter, &[payload]));
    bytes
}

fn session() -> Session {
    Session::new(BufferPool::new(1 << 20, 4094, 1), &["X-Watched"])
}

/// The messages and the replies, when the input arrives `cut` bytes at a time.
fn run(bytes: &[u8], cut: usize) -> Result<(Vec<Mail>, Vec<u8>), Error> {
    let (mut session, mut mails, mut out) = (session(), Vec::new(), Vec::new());
    for mut input in bytes.chunks(cut) {
        while let Step::Message(mail) = session.feed(&mut input, &mut out)? {
            mails.push(*mail);
        }
    }
    Ok((mails, out))
}

fn packets(mut bytes: &[u8]) -> Vec<(u8, &[u8])> {
    let mut all = Vec::new();
    while let Some((length, rest)) = bytes.split_first_chunk() {
        let (packet, rest) = rest.split_at(u32::from_be_bytes(*length) as usize);
        all.push((packet[0], &packet[1..]));
        bytes = rest;
    }
    all
}

fn encoded(offer: [u32; 3], reply: &Reply) -> Vec<u8> {
    let (mut session, mut out) = (session(), Vec::new());
    session.feed(&mut &wire(offer, &[])[..], &mut Vec::new()).unwrap();
    session.reply(reply, &mut out);
    out
}

const MESSAGE: [(u8, &[u8]); 9] = [
    (b'D', b"C{daemon_name}\0MSA\0"),
    (b'C', b"host\x006\x00\x19IPv6:::ffff:192.0.2.1\0"),
    (b'D', b"Mi\0Q1\0{auth_authen}\0ann\0"),
    (b'M', b"<ann@example.org>\0SIZE=9\0"),
    (b'R', b"bob@example.net\0"),
    (b'D', b"L"),
    (b'L', b"Subject\0 one\n\ttwo\0"),
    (b'B', b"bo"),
    (b'E', b"dy\r\n"),
];

#[test]
fn a_message_comes_back_with_its_envelope() {
    let (mails, out) = run(&wire(V6, &MESSAGE), 1000).unwrap();
    let Mail { envelope, content, subject, .. } = &mails[0];
    assert_eq!(&content[..], b"Subject: one\r\n\ttwo\r\n\r\nbody\r\n");
    assert_eq!(subject.as_deref(), Some(&b" one\n\ttwo"[..]));
    assert_eq!(envelope.client, "192.0.2.1".parse().ok());
    assert_eq!(
        [&envelope.daemon_name, &envelope.queue_id, &envelope.sender],
        ["MSA", "Q1", "ann@example.org"]
    );
    assert_eq!(envelope.login.as_deref(), Some("ann"));
    assert_eq!(envelope.recipients().collect::<Vec<_>>(), ["bob@example.net"]);
    assert_eq!(packets(&out).len(), 1, "version 6 needs no reply before the end of the message");
}

#[test]
fn version_2_gets_one_reply_for_each_command_but_macros() {
    let (_, out) = run(&wire(V2, &MESSAGE), 1000).unwrap();
    assert_eq!(packets(&out).iter().map(|packet| packet.0).collect::<Vec<_>>(), b"Occccc");
}

#[test]
fn nothing_of_one_message_leaks_into_the_next() {
    let next: [(u8, &[u8]); 2] = [(b'M', b"<>\0"), (b'E', b"")];
    for ending in *b"AEK" {
        let commands = [&MESSAGE[..8], &[(ending, &b""[..])], &next].concat();
        let mail = run(&wire(V6, &commands), 1000).unwrap().0.pop().unwrap();
        assert_eq!((&mail.content[..], &mail.subject), (&b"\r\n"[..], &None));
        assert!(mail.envelope.login.is_none() && mail.envelope.queue_id.is_empty());
        assert_eq!(mail.envelope.recipients().count(), 0);
        assert_eq!(mail.envelope.client.is_some(), ending != b'K');
    }
}

#[test]
fn watched_headers_are_counted_past_the_end_of_the_buffer() {
    let padding = [&b"Pad\0"[..], &[b'x'; 9000], b"\0"].concat();
    let commands: [(u8, &[u8]); 4] =
        [(b'L', b"x-WATCHED\0\0"), (b'L', &padding), (b'L', b"X-Watched \0a\0"), (b'E', b"")];
    let mail = run(&wire(V6, &commands), 1000).unwrap().0.remove(0);
    assert_eq!((mail.content.len(), mail.watched[0].1), (4096, 2));
}

#[test]
fn breaches_of_the_protocol_are_named() {
    let error = |bytes: &[u8]| run(bytes, 1000).err();
    assert_eq!(error(&[0; 4]), Some(Error::Length(0)));
    assert_eq!(error(b"GET "), Some(Error::Length(0x4745_5420)));
    assert_eq!(error(b"\0\0\0\x01E"), Some(Error::NotNegotiated('E')));
    assert_eq!(error(&wire([1, 0, 0], &[])), Some(Error::Version(1)));
    assert_eq!(error(&wire(V6, &[(b'Z', b"")])), Some(Error::Unknown('Z')));
    for letter in *b"OCLMR" {
        assert_eq!(error(&wire(V6, &[(letter, b"cut")])), Some(Error::Malformed(letter.into())));
    }
}

#[test]
fn an_edit_that_was_not_offered_is_not_sent() {
    assert_eq!(encoded([2, 0x1, 0], &Reply::Quarantine { reason: "why" }), b"");
    assert_eq!(encoded(V2, &Reply::Quarantine { reason: "why" }), b"\0\0\0\x05qwhy\0");
}

#[test]
fn a_rejection_escapes_percent_signs() {
    let reply = encoded(V6, &Reply::Reject { text: "100%\r\nsure".into() });
    assert_eq!(packets(&reply), [(b'y', &b"550 5.7.1 100%%  sure\0"[..])]);
}

fn commands() -> impl Strategy<Value = Vec<(u8, Vec<u8>)>> {
    let byte = prop::sample::select(&b"\0\0\r\n 46Mia<>\xff"[..]);
    let any = (prop::sample::select(&b"ABCDEHKLMNRTU"[..]), vec(byte, 0..30));
    let valid =
        prop::sample::select(&MESSAGE[..]).prop_map(|(letter, data)| (letter, data.to_vec()));
    vec(prop_oneof![1 => any, 5 => valid], 0..30)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn where_the_input_is_cut_changes_nothing(commands in commands(), cut in 1..40usize, old: bool) {
        let commands: Vec<_> = commands.iter().map(|(letter, data)| (*letter, &data[..])).collect();
        let bytes = wire(if old { V2 } else { V6 }, &commands);
        prop_assert_eq!(format!("{:?}", run(&bytes, cut)), format!("{:?}", run(&bytes, bytes.len())));
    }

    #[test]
    fn the_answer_asks_for_nothing_that_was_not_offered(version in 2..9u32, actions: u32, flags: u32) {
        let (_, out) = run(&wire([version, actions, flags], &[]), 1000).unwrap();
        let word = |at: usize| u32::from_be_bytes(out[5 + 4 * at..][..4].try_into().unwrap());
        prop_assert_eq!((word(0), word(1) & !actions, word(2) & !flags), (version.min(6), 0, 0));
    }

    #[test]
    fn no_value_can_start_another_header(value in vec(prop::sample::select(&b"\0\r\n \ta:"[..]), 0..40)) {
        let reply = encoded(V6, &Reply::AddHeader { name: "X", value });
        let value = packets(&reply)[0].1.strip_prefix(b"X\0").unwrap().strip_suffix(b"\0").unwrap();
        prop_assert!(!value.contains(&0) && !value.contains(&b'\r'));
        for line in value.split(|&byte| byte == b'\n').skip(1) {
            prop_assert!(b" \t".contains(&line[0]) && !line.trim_ascii().is_empty());
        }
    }
}
