//! The stack of open elements, which says how the text at this point looks.

use super::style::Look;
use crate::mail::limits::MAX_HTML_DEPTH;

/// How far down the stack an end tag looks for its start, which keeps stray end tags cheap.
const SEARCH_DEPTH: usize = 64;

/// How an element takes part in the flow of text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Inline,
    Cell,
    Block,
}

pub fn flow(name: &[u8]) -> Flow {
    match name {
        b"td" | b"th" | b"img" | b"input" | b"button" | b"option" => Flow::Cell,
        b"p" | b"div" | b"br" | b"tr" | b"table" | b"li" | b"ul" | b"ol" | b"dd" | b"dt"
        | b"hr" | b"h1" | b"h2" | b"h3" | b"h4" | b"h5" | b"h6" | b"blockquote" | b"center"
        | b"pre" | b"section" | b"article" | b"header" | b"footer" | b"form" | b"address" => {
            Flow::Block
        }
        _ => Flow::Inline,
    }
}

pub fn is_void(name: &[u8]) -> bool {
    matches!(
        name,
        b"br"
            | b"img"
            | b"hr"
            | b"meta"
            | b"link"
            | b"input"
            | b"area"
            | b"base"
            | b"col"
            | b"embed"
            | b"source"
            | b"wbr"
            | b"param"
            | b"track"
    )
}

#[derive(Default)]
pub struct Elements(Vec<(u64, Look)>);

impl Elements {
    pub fn look(&self) -> Look {
        self.0.last().map_or(Look::PAGE, |&(_, look)| look)
    }

    /// Closes the sibling that starting `name` ends, as in `<p>one<p>two`.
    pub fn close_implied(&mut self, name: &[u8]) {
        let (sibling, parents): (&[u8], &[&[u8]]) = match name {
            b"td" | b"th" => (name, &[b"tr", b"table"]),
            b"tr" => (name, &[b"table", b"tbody"]),
            b"li" => (name, &[b"ul", b"ol"]),
            b"a" | b"option" => (name, &[b"div", b"td", b"p"]),
            _ if name != b"br" && flow(name) == Flow::Block => (b"p", &[b"div", b"td", b"li"]),
            _ => return,
        };
        let open = self.0.iter().rev().take(SEARCH_DEPTH).map(|&(open, _)| open);
        let mut within = open.take_while(|&open| parents.iter().all(|parent| id(parent) != open));
        if within.any(|open| open == id(sibling)) {
            self.close(sibling);
        }
    }

    /// Returns false if the stack is full.
    pub fn open(&mut self, name: &[u8], look: Look) -> bool {
        let has_room = self.0.len() < MAX_HTML_DEPTH;
        if has_room {
            self.0.push((id(name), look));
        }
        has_room
    }

    pub fn close(&mut self, name: &[u8]) {
        let id = id(name);
        let above = self.0.iter().rev().take(SEARCH_DEPTH).position(|&(open, _)| open == id);
        if let Some(above) = above {
            self.0.truncate(self.0.len() - above - 1);
        }
    }
}

fn id(name: &[u8]) -> u64 {
    name.iter().fold(0, |id, &byte| id.rotate_left(7) ^ u64::from(byte))
}
