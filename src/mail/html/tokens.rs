//! Feeds html5gum's tokens to a [`Page`] without allocating for each one.

use html5gum::{Emitter, Error, State};

use super::Page;

/// Attributes kept of one tag.
const MAX_ATTRIBUTES: usize = 256;

/// A start or end tag. Names are in lower case.
#[derive(Default)]
pub struct Tag {
    pub name: Vec<u8>,
    pub self_closing: bool,
    bytes: Vec<u8>,
    /// Where each attribute starts in `bytes`, and where its name ends.
    attributes: Vec<(usize, usize)>,
    full: bool,
}

impl Tag {
    /// Names and values, last first, so that a repeated attribute ends on the copy that counts.
    pub fn attributes(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.attributes.iter().rev().scan(self.bytes.len(), |end, &(start, middle)| {
            let end = std::mem::replace(end, start);
            Some((&self.bytes[start..middle], &self.bytes[middle..end]))
        })
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        let is_named =
            |&(start, middle): &(usize, usize)| self.bytes[start..middle] == *name.as_bytes();
        let at = self.attributes.iter().position(is_named)?;
        let end = self.attributes.get(at + 1).map_or(self.bytes.len(), |&(next, _)| next);
        Some(&self.bytes[self.attributes[at].1..end])
    }

    fn clear(&mut self) {
        self.name.clear();
        self.bytes.clear();
        self.attributes.clear();
        (self.self_closing, self.full) = (false, false);
    }
}

pub struct Tokens<'a> {
    page: &'a mut Page,
    tag: Tag,
    is_end: bool,
    last_start: Vec<u8>,
    comment: Vec<u8>,
}

impl<'a> Tokens<'a> {
    pub fn new(page: &'a mut Page) -> Self {
        Self {
            page,
            tag: Tag {
                bytes: Vec::with_capacity(1024),
                attributes: Vec::with_capacity(16),
                ..Tag::default()
            },
            is_end: false,
            last_start: Vec::new(),
            comment: Vec::new(),
        }
    }
}

impl Emitter for Tokens<'_> {
    type Token = std::convert::Infallible;

    fn emit_string(&mut self, text: &[u8]) {
        self.page.text(text);
    }

    fn init_start_tag(&mut self) {
        self.tag.clear();
        self.is_end = false;
    }

    fn init_end_tag(&mut self) {
        self.tag.clear();
        self.is_end = true;
    }

    fn push_tag_name(&mut self, name: &[u8]) {
        self.tag.name.extend_from_slice(name);
    }

    fn init_attribute(&mut self) {
        let tag = &mut self.tag;
        tag.full = tag.attributes.len() == MAX_ATTRIBUTES;
        if tag.full {
            self.page.note_excess();
        } else {
            tag.attributes.push((tag.bytes.len(), tag.bytes.len()));
        }
    }

    fn push_attribute_name(&mut self, name: &[u8]) {
        if let (false, Some((_, end))) = (self.tag.full, self.tag.attributes.last_mut()) {
            self.tag.bytes.extend_from_slice(name);
            *end = self.tag.bytes.len();
        }
    }

    fn push_attribute_value(&mut self, value: &[u8]) {
        if !self.tag.full {
            self.tag.bytes.extend_from_slice(value);
        }
    }

    fn set_self_closing(&mut self) {
        self.tag.self_closing = true;
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        if self.is_end {
            self.page.close(&self.tag.name);
            return None;
        }
        let state = self.page.open(&self.tag)?;
        self.last_start.clone_from(&self.tag.name);
        Some(state)
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.is_end && self.tag.name == self.last_start
    }

    fn init_comment(&mut self) {
        self.comment.clear();
    }

    fn push_comment(&mut self, text: &[u8]) {
        self.comment.extend_from_slice(text);
    }

    fn emit_current_comment(&mut self) {
        self.page.comment(&self.comment);
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn pop_token(&mut self) -> Option<Self::Token> {
        None
    }

    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn emit_eof(&mut self) {}
    fn emit_error(&mut self, _: Error) {}

    fn init_doctype(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn set_force_quirks(&mut self) {}
    fn emit_current_doctype(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
