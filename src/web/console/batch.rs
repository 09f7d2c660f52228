//! One person's place in a batch of review. Each answer is saved at once; this only keeps the order,
//! the way back, and the figures from before the first answer.

use std::sync::Arc;

use itertools::Itertools;

use crate::corpus::Label;
use crate::drift::{Question, Snapshot, Status};
use crate::postmaster::words::count;

pub const QUESTIONS: usize = 20;

pub struct Batch {
    pub questions: Vec<Question>,
    /// For each question so far, its label and the way back, unless it was skipped.
    pub answers: Vec<Option<(Label, Snapshot)>>,
    /// Its line in the log.
    pub logged: Option<i64>,
    pub before: Arc<Status>,
}

impl Batch {
    pub fn current(&self) -> Option<&Question> {
        self.questions.get(self.answers.len())
    }

    /// Names the screen that is showing. An id would give the verdict away.
    pub fn step(&self) -> String {
        let showing = self.current().map(|question| (question[0].id.lot(), question.len()));
        format!("{} {showing:?}", self.answers.len())
    }

    /// The labels that it has given, in words.
    pub fn account(&self) -> String {
        let answered = self.questions.iter().zip(&self.answers).filter_map(|(question, answer)| {
            Some(std::iter::repeat_n(answer.as_ref()?.0.to_string(), question.len()))
        });
        let labels = answered.flatten().sorted().collect_vec();
        let each =
            labels.iter().dedup_with_count().map(|(times, label)| format!(", {times} as {label}"));
        format!("Reviewed {}{}", count(labels.len(), "sample"), each.format(""))
    }
}
