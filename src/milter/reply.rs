//! What a filter may say at the end of a message, and its encoding.
//!
//! Whatever bytes a value holds, the packet is well formed and writes one header.

use super::codec::encode;
use super::options::{ADD_HEADERS, CHANGE_HEADERS, Options, QUARANTINE};

/// Any number of edits, then exactly one of [`Reply::Continue`] and [`Reply::Reject`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    AddHeader {
        name: &'static str,
        value: Vec<u8>,
    },
    /// Adds a header above all others.
    PrependHeader {
        name: &'static str,
        value: Vec<u8>,
    },
    /// Replaces the first header of that name.
    ChangeHeader {
        name: &'static str,
        value: Vec<u8>,
    },
    /// `index` counts from 1 among headers of that name. Postfix renumbers them after each edit,
    /// so delete the highest first.
    DeleteHeader {
        name: &'static str,
        index: u32,
    },
    Quarantine {
        reason: &'static str,
    },
    Continue,
    /// `550 5.7.1` and one line of text.
    Reject {
        text: String,
    },
}

impl Reply {
    /// Appends the packet, unless it is an edit that the MTA did not offer: that would be fatal.
    pub(super) fn encode(&self, options: Options, out: &mut Vec<u8>) {
        match self {
            Self::AddHeader { name, value } if options.allows(ADD_HEADERS) => {
                encode(out, b'h', &[name.as_bytes(), b"\0", &header_value(value, options)]);
            }
            Self::PrependHeader { name, value } if options.allows(ADD_HEADERS) => {
                let value = header_value(value, options);
                encode(out, b'i', &[&0u32.to_be_bytes(), name.as_bytes(), b"\0", &value]);
            }
            Self::ChangeHeader { name, value } if options.allows(CHANGE_HEADERS) => {
                let value = header_value(value, options);
                encode(out, b'm', &[&1u32.to_be_bytes(), name.as_bytes(), b"\0", &value]);
            }
            Self::DeleteHeader { name, index } if options.allows(CHANGE_HEADERS) => {
                encode(out, b'm', &[&index.to_be_bytes(), name.as_bytes(), b"\0\0"]);
            }
            Self::Quarantine { reason } if options.allows(QUARANTINE) => {
                encode(out, b'q', &[reason.as_bytes(), b"\0"]);
            }
            Self::Continue => encode(out, b'c', &[]),
            Self::Reject { text } => {
                // Both MTAs read the text as a printf format.
                let text = text.replace('%', "%%").replace(char::is_control, " ");
                encode(out, b'y', &[b"550 5.7.1 ", text.as_bytes(), b"\0"]);
            }
            _ => {}
        }
    }
}

/// The terminated value, in which every line break is a fold: a bare LF, then white space.
fn header_value(value: &[u8], options: Options) -> Vec<u8> {
    let mut wire = Vec::with_capacity(value.len() + 2);
    if options.leading_space() {
        wire.push(b' ');
    }
    let lines = value.split(|byte| b"\r\n\0".contains(byte));
    for (number, line) in lines.filter(|line| !line.trim_ascii().is_empty()).enumerate() {
        if number > 0 {
            wire.extend_from_slice(if b" \t".contains(&line[0]) { b"\n" } else { b"\n " });
        }
        wire.extend_from_slice(line);
    }
    wire.push(0);
    wire
}
