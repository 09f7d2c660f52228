//! One person's place in a batch of review. Each answer is saved at once; this only keeps the order,
//! the way back, and the figures from before the first answer.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::drift::{Question, Snapshot, Status};
use crate::pipeline::RecordId;
use crate::postmaster::words::count;

pub const QUESTIONS: usize = 20;

#[derive(Default)]
pub struct Place {
    pub batch: Option<Batch>,
    /// The samples that this person could not tell, which are asked last.
    pub skipped: HashSet<RecordId>,
}

pub struct Batch {
    pub questions: Vec<Question>,
    /// For each question so far, the way back from its label, unless it was skipped.
    pub answers: Vec<Option<Snapshot>>,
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
        let answered = self.answers.iter().flatten();
        let labels = answered
            .flat_map(|own| vec![own.label.to_string(); own.ids().len()])
            .sorted()
            .collect_vec();
        let each =
            labels.iter().dedup_with_count().map(|(times, label)| format!(", {times} as {label}"));
        format!("Reviewed {}{}", count(labels.len(), "sample"), each.format(""))
    }
}
