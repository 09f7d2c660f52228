//! Transfer encodings and encoded words, read as forgivingly as mail clients read them.
//!
//! A strict decoder gives up at one stray byte, and the reader would then see a text that the
//! filter did not. Nothing here fails: whatever can be recovered is returned.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{self, GeneralPurposeConfig};
use charset::Charset;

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

/// Decodes base64, skipping foreign bytes (RFC 2045, 6.8) and starting afresh after padding.
pub fn base64(encoded: &[u8]) -> Vec<u8> {
    let is_symbol = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'+') | (*byte == b'/');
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

/// The text of `bytes` in the named charset, which is UTF-8 unless it names another.
pub fn text<'a>(bytes: &'a [u8], charset: &str) -> Cow<'a, str> {
    let named = Charset::for_label_no_replacement(charset.as_bytes());
    named.unwrap_or(Charset::for_encoding(encoding_rs::UTF_8)).decode(bytes).0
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
