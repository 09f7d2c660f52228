//! The links, scripts and QR codes of a PDF file (ISO 32000-1).
//!
//! Objects are found by scanning, as viewers do when they repair a file, so a broken
//! cross-reference table hides nothing. Only object streams and square images are inflated.

use std::io::Read;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::attachment::{Attachment, Budget};
use super::body::Body;
use super::limits::{Limit, MAX_URL_BYTES};
use super::link::{Link, Origin};
use super::{picture, qr};

/// Streams that are inflated or searched in one file.
const MAX_STREAMS: usize = 2000;

pub(super) fn read(pdf: &[u8], budget: &mut Budget, wants_qr: bool, file: &mut Attachment) -> Body {
    let mut body = Body::default();
    let mut readable = memmem::find(pdf, b"obj").is_some();
    let (mut rest, mut opened) = (pdf, 0);
    while !rest.is_empty() {
        let (objects, after) = split_at_word(rest, b"stream");
        let (stream, after) = split_at_word(after.trim_ascii_start(), b"endstream");
        rest = after;
        file.encrypted |= has(objects, "/Encrypt");
        search(objects, &mut body);

        let dictionary = memmem::rfind(objects, b"obj").map_or(objects, |at| &objects[at..]);
        let holds_objects = has(dictionary, "/ObjStm");
        if !(holds_objects || (wants_qr && has(dictionary, "/Image"))) {
            continue;
        }
        opened += 1;
        if opened > MAX_STREAMS {
            readable = false;
        } else if !holds_objects {
            body.add_links(codes(dictionary, stream, budget).unwrap_or_default());
        } else if has(dictionary, "/Filter") {
            let (inflated, whole) = inflate(stream, budget);
            search(&inflated, &mut body);
            readable &= whole;
        } else {
            search(stream, &mut body);
        }
    }
    body.limits.extend((!readable || file.encrypted).then_some(Limit::Pdf));
    body
}

fn split_at_word<'a>(bytes: &'a [u8], word: &[u8]) -> (&'a [u8], &'a [u8]) {
    memmem::find(bytes, word).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + word.len()..]))
}

fn has(objects: &[u8], name: &str) -> bool {
    memmem::find(objects, name.as_bytes()).is_some()
}

/// What could be inflated within the budget, and whether that was all.
fn inflate(stream: &[u8], budget: &mut Budget) -> (Vec<u8>, bool) {
    let mut inflated = Vec::new();
    let outcome = flate2::bufread::ZlibDecoder::new(stream)
        .take(budget.inflated as u64)
        .read_to_end(&mut inflated);
    budget.inflated -= inflated.len();
    (inflated, outcome.is_ok() && budget.inflated > 0)
}

/// A URL is any string that spells one after a `URI` or `F` key, or that is an object by itself.
fn search(objects: &[u8], body: &mut Body) {
    static KEYS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(?:/(?:U|#55)(?:R|#52)(?:I|#49)|/F|obj)\s*[(<]").expect("a valid pattern")
    });
    body.markup.scripts += usize::from(has(objects, "/JavaScript"));
    body.markup.redirects += usize::from(has(objects, "/Launch"));
    body.markup.forms += usize::from(has(objects, "/SubmitForm"));
    let mut rest = objects;
    while let Some(key) = KEYS.find(rest).filter(|_| !body.limits.contains(&Limit::Links)) {
        let string = &rest[key.end()..];
        let (bytes, length) = if key.as_bytes().ends_with(b"(") {
            let end = memchr::memchr_iter(b')', string).find(|&at| !string[..at].ends_with(b"\\"));
            let literal = &string[..end.unwrap_or(string.len())];
            let literal = &literal[..literal.len().min(4 * MAX_URL_BYTES)];
            (unescape(literal), end.unwrap_or(string.len()))
        } else {
            let hex = string
                .iter()
                .take_while(|byte| byte.is_ascii_hexdigit() || byte.is_ascii_whitespace());
            let digits: Vec<u8> = hex.clone().copied().filter(u8::is_ascii_hexdigit).collect();
            (data_encoding::HEXLOWER_PERMISSIVE.decode(&digits).unwrap_or_default(), hex.count())
        };
        if bytes.contains(&b'.') {
            body.add_links(Link::parse(&super::decode::text(&bytes, ""), Origin::Attachment));
        }
        rest = &string[length..];
    }
}

/// The bytes of a literal string (7.3.4.2).
fn unescape(literal: &[u8]) -> Vec<u8> {
    let mut pieces = literal.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let digits = piece.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if digits > 0 {
            bytes
                .push(piece[..digits].iter().fold(0, |code: u8, digit| code << 3 | (digit - b'0')));
        }
        bytes.extend_from_slice(&piece[digits..]);
    }
    bytes
}

/// The links in the QR codes of an image that is about square, as a pasted code is.
fn codes(dictionary: &[u8], stream: &[u8], budget: &mut Budget) -> Option<Vec<Link>> {
    let number = |key: &str| -> Option<usize> {
        let value = split_at_word(dictionary, key.as_bytes()).1.trim_ascii_start();
        let digits = value.iter().take_while(|byte| byte.is_ascii_digit()).count();
        str::from_utf8(&value[..digits]).ok()?.parse::<u16>().ok().map(usize::from)
    };
    let (width, height) = (number("/Width")?, number("/Height")?);
    if height < picture::MIN_SIDE || width.abs_diff(height) * 4 > height {
        return None;
    }
    if has(dictionary, "/DCTDecode") {
        return qr::in_file(stream, &mut budget.pixels).ok();
    }
    picture::spend(width as u64 * height as u64, &mut budget.pixels).ok()?;
    let samples = inflate(stream, budget).0;
    let row = samples.len() / height;
    let bits = row * 8 / width;
    if has(dictionary, "/Predictor") || bits == 0 {
        return None;
    }
    let grey = |y: usize, x: usize| match bits {
        ..8 => (samples[y * row + x / 8] >> (7 - x % 8) & 1) * 255,
        _ => samples[y * row + x * (bits / 8)],
    };
    let mut pixels = Vec::with_capacity(width * height);
    (0..height).for_each(|y| pixels.extend((0..width).map(|x| grey(y, x))));
    Some(qr::in_pixels(width, &pixels))
}
