//! Framing: a packet is a big-endian `u32` length, a command letter and a payload.
//!
//! The decoder hands a payload on in the pieces in which it arrives, and keeps only the five bytes
//! that precede it.

use super::Error;

/// Postfix sends a header whole, up to its `header_size_limit`, so libmilter's 64 KiB is too small.
const MAX_PACKET: u32 = 1 << 20;

/// A run of one packet's payload.
pub(super) struct Piece<'a> {
    pub letter: u8,
    pub data: &'a [u8],
    /// Whether the packet ends here.
    pub last: bool,
}

#[derive(Default)]
pub(super) struct Decoder {
    prefix: [u8; 5],
    filled: usize,
    remaining: usize,
}

impl Decoder {
    /// Takes the next piece off `input`, or all of `input` if that holds none.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Piece<'a>>, Error> {
        while self.filled < self.prefix.len() {
            let Some(&byte) = input.split_off_first() else { return Ok(None) };
            self.prefix[self.filled] = byte;
            self.filled += 1;
            if self.filled == 4 {
                let [length @ .., _] = self.prefix;
                self.remaining = match u32::from_be_bytes(length) {
                    length @ 1..=MAX_PACKET => length as usize - 1,
                    length => return Err(Error::Length(length)),
                };
            }
        }
        if input.is_empty() && self.remaining > 0 {
            return Ok(None);
        }
        let (data, rest) = input.split_at(self.remaining.min(input.len()));
        *input = rest;
        self.remaining -= data.len();
        let last = self.remaining == 0;
        if last {
            self.filled = 0;
        }
        Ok(Some(Piece { letter: self.prefix[4], data, last }))
    }

    pub fn is_between_packets(&self) -> bool {
        self.filled == 0
    }
}

/// Appends a packet whose payload is `parts`, joined.
pub(super) fn encode(out: &mut Vec<u8>, letter: u8, parts: &[&[u8]]) {
    let length = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
    out.extend_from_slice(&(length as u32).to_be_bytes());
    out.push(letter);
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

/// The NUL-terminated strings of a payload. An unterminated tail is left out.
pub(super) fn strings(payload: &[u8]) -> impl Iterator<Item = &[u8]> {
    payload.split_inclusive(|&byte| byte == 0).filter_map(|string| string.strip_suffix(&[0]))
}
