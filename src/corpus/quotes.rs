//! Watches a table's bytes go by for quoting that breaks RFC 4180.
//!
//! The CSV reader accepts any quoting, so one missing quote would silently join several rows.

use std::collections::VecDeque;
use std::io::{self, Read};

#[derive(Clone, Copy, PartialEq)]
enum State {
    CellStart,
    Unquoted,
    Quoted,
    /// After a quote that either closes the cell or is the first of a pair.
    Closing,
}

pub struct Quotes<R> {
    input: R,
    /// The bytes that end a cell and a row.
    ends: [u8; 2],
    state: State,
    offset: u64,
    /// The offsets at which text follows a closing quote.
    strays: VecDeque<u64>,
}

impl<R> Quotes<R> {
    pub fn new(input: R, ends: [u8; 2]) -> Self {
        Quotes { input, ends, state: State::CellStart, offset: 0, strays: VecDeque::new() }
    }

    /// Whether text followed a closing quote before `offset`, since the last call.
    pub fn had_stray_before(&mut self, offset: u64) -> bool {
        let before = self.strays.partition_point(|&stray| stray < offset);
        self.strays.drain(..before).len() > 0
    }

    /// Whether a row that ends at `offset` was ended by the end of the input, inside quotes.
    pub fn is_open_at(&self, offset: u64) -> bool {
        self.offset == offset && self.state == State::Quoted
    }
}

impl<R: Read> Read for Quotes<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        for (offset, &byte) in (self.offset..).zip(&buffer[..read]) {
            self.state = match (self.state, byte) {
                (State::Quoted, b'"') => State::Closing,
                (State::Quoted, _) | (State::CellStart | State::Closing, b'"') => State::Quoted,
                _ if self.ends.contains(&byte) => State::CellStart,
                (State::Closing, _) if !byte.is_ascii_whitespace() => {
                    self.strays.push_back(offset);
                    State::Unquoted
                }
                _ => State::Unquoted,
            };
        }
        self.offset += read as u64;
        Ok(read)
    }
}
