//! Transfer encodings and encoded words, read as forgivingly as mail clients read them.
//!
//! A strict decoder gives up at one stray byte, and the reader would then see a text that the
//! filter did not. Nothing here fails: whatever can be recovered is returned.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{self, GeneralPurposeConfig};
use charset::Charset;

use super::budget::Budget;

const FORGIVING: GeneralPurposeConfig =
    engine::general_purpose::NO_PAD.with_decode_allow_trailing_bits(true);

// The crate has its vector engine only on these processors.
cfg_select! {
    any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => {
        static UNPADDED: std::sync::LazyLock<engine::Simd> =
            std::sync::LazyLock::new(|| engine::Simd::standard(FORGIVING));
    }
    _ => {
        static UNPADDED: engine::GeneralPurpose =
            engine::GeneralPurpose::new(&base64::alphabet::STANDARD, FORGIVING);
    }
}

/// A Content-Transfer-Encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    #[default]
    None,
    Base64,
    QuotedPrintable,
    Uuencode,
}

impl Encoding {
    pub fn named(name: &str) -> Self {
        match name {
            "base64" => Self::Base64,
            "quoted-printable" => Self::QuotedPrintable,
            "x-uuencode" | "uuencode" | "x-uue" | "uue" => Self::Uuencode,
            _ => Self::None,
        }
    }

    /// Decodes as much as the budget pays for. Line ends and equals signs cost the most.
    pub fn decode<'a>(self, encoded: &'a [u8], budget: &Budget) -> Cow<'a, [u8]> {
        type Decoder = fn(&[u8]) -> Vec<u8>;
        let (decode, byte_price, stop_price): (Decoder, _, _) = match self {
            Self::None => return Cow::Borrowed(encoded),
            Self::Base64 => (base64, 2, 30),
            Self::QuotedPrintable => (quoted_printable, 1, 15),
            Self::Uuencode => (uuencoded, 4, 100),
        };
        let is_paid = |block: &&[u8]| {
            let count = |stop| memchr::memchr_iter(stop, block).count();
            budget.spend(byte_price * block.len() + stop_price * (count(b'\n') + count(b'=')))
        };
        let paid = encoded.chunks(1 << 16).take_while(is_paid).map(<[u8]>::len).sum();
        Cow::Owned(decode(&encoded[..paid]))
    }
}

/// Decodes base64, skipping foreign bytes (RFC 2045, 6.8) and starting afresh after padding.
pub fn base64(encoded: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::new();
    let mut symbols = Vec::with_capacity(encoded.len());
    for block in split(encoded, b'=') {
        symbols.clear();
        for line in split(block, b'\n').map(<[u8]>::trim_ascii_end) {
            // Without a short circuit the test runs on many bytes at once.
            if line.iter().fold(true, |clean, byte| clean & is_symbol(byte)) {
                symbols.extend_from_slice(line);
            } else {
                symbols.extend(line.iter().copied().filter(is_symbol));
            }
        }
        if symbols.len() % 4 == 1 {
            symbols.pop();
        }
        UNPADDED.decode_vec(&symbols, &mut decoded).ok();
    }
    decoded
}

fn is_symbol(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() | (*byte == b'+') | (*byte == b'/')
}

/// Decodes quoted-printable, keeping eight-bit bytes and any `=` that starts no escape.
pub fn quoted_printable(encoded: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(encoded.len());
    let mut pieces = split(encoded, b'=');
    decoded.extend_from_slice(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digit = |index: usize| char::from(*piece.get(index)?).to_digit(16);
        let padding = piece.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
        let used = if let (Some(high), Some(low)) = (digit(0), digit(1)) {
            decoded.push((high * 16 + low) as u8);
            2
        } else if piece.get(padding) == Some(&b'\n') {
            padding + 1
        } else {
            decoded.push(b'=');
            0
        };
        decoded.extend_from_slice(&piece[used..]);
    }
    decoded
}

/// Decodes the lines between `begin` and `end`, or all lines if there is no `begin`.
pub fn uuencoded(encoded: &[u8]) -> Vec<u8> {
    let begin = split(encoded, b'\n').position(|line| line.starts_with(b"begin "));
    let lines = split(encoded, b'\n').skip(begin.map_or(0, |line| line + 1));
    let value = |symbol: &u8| symbol.wrapping_sub(b' ') & 63;
    let mut decoded = Vec::new();
    for line in
        lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).take_while(|line| line != b"end")
    {
        let Some((count, symbols)) = line.split_first() else { continue };
        let bytes = symbols.chunks(4).flat_map(|group| {
            let [a, b, c, d] = std::array::from_fn(|at| group.get(at).map_or(0, value));
            [a << 2 | b >> 4, b << 4 | c >> 2, c << 6 | d]
        });
        decoded.extend(bytes.take(value(count).into()));
    }
    decoded
}

/// The named charset, which is UTF-8 unless the name is another's.
pub fn charset(label: &str) -> Charset {
    let named = Charset::for_label_no_replacement(label.as_bytes());
    named.unwrap_or(Charset::for_encoding(encoding_rs::UTF_8))
}

/// The text of `bytes` in the charset with this label.
pub fn text<'a>(bytes: &'a [u8], label: &str) -> Cow<'a, str> {
    match charset(label) {
        charset::UTF_7 => Cow::Owned(utf7(bytes)),
        named => named.decode(bytes).0,
    }
}

/// Whether a client may take `bytes` for UTF-16 or UTF-32.
pub(super) fn is_wide(bytes: &[u8], label: &str) -> bool {
    let named = Charset::for_bom(bytes).map_or_else(|| charset(label), |(marked, _)| marked);
    named.name().starts_with("UTF-16") || memchr::memchr(0, &bytes[..bytes.len().min(16)]).is_some()
}

/// Whether `bytes` start with what is mostly printable ASCII, apart from NULs.
pub(super) fn is_legible(bytes: &[u8]) -> bool {
    let start = bytes.iter().take(1500).filter(|&&byte| byte != 0);
    let odd = start.clone().filter(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace());
    odd.count() * 5 <= start.count()
}

/// RFC 2152. The library's decoder takes quadratic time.
fn utf7(mut rest: &[u8]) -> String {
    let mut text = String::new();
    while let Some(shift) = memchr::memchr(b'+', rest) {
        text.push_str(&utf8(&rest[..shift]));
        rest = &rest[shift + 1..];
        let (run, after) = rest.split_at(rest.iter().take_while(|byte| is_symbol(byte)).count());
        let bytes = base64(run);
        let units = bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair));
        text.extend(char::decode_utf16(units).map(|unit| unit.unwrap_or('\u{fffd}')));
        text.extend(run.is_empty().then_some('+'));
        rest = after.strip_prefix(b"-").unwrap_or(after);
    }
    text + &utf8(rest)
}

/// Like [`String::from_utf8_lossy`], but it checks many bytes at once.
pub fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// Decodes RFC 2047 encoded words wherever they stand, even where a character spans two.
pub fn encoded_words(value: &str) -> String {
    if !value.contains("=?") {
        return value.to_owned();
    }
    let mut decoded = String::new();
    let (mut charset, mut pending) = ("", Vec::new());
    let mut copied = 0;
    for (start, _) in value.match_indices("=?") {
        if start < copied {
            continue;
        }
        let Some((word_charset, mut bytes, length)) = encoded_word(&value[start + 2..]) else {
            continue;
        };
        let gap = &value[copied..start];
        let adjacent = copied > 0 && gap.trim().is_empty();
        if !adjacent || word_charset != charset {
            decoded.push_str(&text(&std::mem::take(&mut pending), charset));
        }
        if !adjacent {
            decoded.push_str(gap);
        }
        pending.append(&mut bytes);
        (charset, copied) = (word_charset, start + 2 + length);
    }
    decoded + &text(&pending, charset) + &value[copied..]
}

/// The charset, bytes and length of the `charset?B?text?=` that starts `word`.
fn encoded_word(word: &str) -> Option<(&str, Vec<u8>, usize)> {
    let mut fields = word.splitn(4, '?');
    let (charset, scheme, encoded) = (fields.next()?, fields.next()?, fields.next()?);
    let bytes = match scheme {
        "B" | "b" => base64(encoded.as_bytes()),
        "Q" | "q" => quoted_printable(encoded.replace('_', " ").as_bytes()),
        _ => return None,
    };
    let rest = fields.next().map_or(0, |rest| rest.strip_prefix('=').unwrap_or(rest).len());
    Some((charset.split('*').next()?, bytes, word.len() - rest))
}

/// The pieces of `bytes` between copies of `separator`.
pub fn split(bytes: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memchr_iter(separator, bytes).chain([bytes.len()]);
    ends.scan(0, |start, end| Some(&bytes[std::mem::replace(start, end + 1)..end]))
}

/// A stored message with the CRLF line ends that it was sent and signed with.
pub fn as_sent(stored: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr_iter(b'\n', stored).all(|end| stored[..end].ends_with(b"\r")) {
        return Cow::Borrowed(stored);
    }
    let lines = stored.split(|&byte| byte == b'\n');
    let lines: Vec<_> = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
    Cow::Owned(lines.join(&b"\r\n"[..]))
}
