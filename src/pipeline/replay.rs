//! Stored mail in the order of its arrival, as a daemon that starts with an empty memory would see it.

use std::sync::Arc;

use super::context::Context;
use super::record::Record;
use super::setup::Setup;
use crate::mail::{Authentication, Message};
use crate::senders::{Book, HashKey, Lesson, Memory, Sent};

pub struct Replay(Setup);

impl Replay {
    pub fn new(setup: &Setup) -> Self {
        let book = Book::new(HashKey([0; 32]), setup.settings.memory.max_facts);
        Self(Setup { memory: Arc::new(Memory::of(book)), ..setup.clone() })
    }

    pub fn send(&self, at: i64, sent: Sent) {
        self.teach(at, Lesson::Sent(sent));
    }

    /// Judges a message, which teaches the memory nothing.
    pub fn try_out(&self, at: i64, message: &Message, authentication: Authentication) -> Record {
        let context = Context { authentication: Some(authentication), ..Context::default() };
        self.0.judge_at(at, message, context)
    }

    pub fn receive(&self, at: i64, message: &Message, authentication: Authentication) -> Record {
        let record = self.try_out(at, message, authentication);
        record.clone().take_lesson().into_iter().for_each(|lesson| self.teach(at, lesson));
        record
    }

    fn teach(&self, at: i64, lesson: Lesson) {
        self.0.memory.learn(lesson, at);
        self.0.memory.change(|book| book.forget(&book.surplus()));
    }
}
