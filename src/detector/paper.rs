//! The detectors of the fragility paper: a classifier on TF-IDF, a URL count and an urgency score.
//!
//! `phishd study` trains them, and measures them on what [`text`] and [`metadata`] give, so a saved
//! one scores a message as it did in the study.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::learn::{Classifier, Matrix, Tfidf};
use crate::mail::{Message, Origin};

/// The columns that follow the terms: the URL count and the urgency score.
pub const METADATA_COLUMNS: usize = 2;

/// Each term costs a pass over the text.
pub const MAX_URGENCY_TERMS: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detector {
    pub terms: Tfidf,
    /// In lower case.
    pub urgency: Vec<String>,
    pub classifier: Classifier,
}

impl Detector {
    /// The probability of phishing.
    pub fn score(&self, message: &Message) -> f64 {
        let text = text(message);
        let terms = Matrix::from_rows(self.terms.columns(), [self.terms.transform(&text)]);
        let metadata = metadata(message, &text.to_lowercase(), &self.urgency);
        let row = terms.beside(&Matrix::from_dense(METADATA_COLUMNS, [metadata]));
        self.classifier.probabilities(&row)[0]
    }

    /// Whether a detector from a file is safe to run.
    pub fn validate(&self) -> Result<()> {
        ensure!(self.urgency.len() <= MAX_URGENCY_TERMS, "it has too many urgency terms");
        self.terms.validate()?;
        self.classifier.validate(self.terms.columns() + METADATA_COLUMNS)
    }
}

/// The subject, a line feed and the visible text.
pub fn text(message: &Message) -> String {
    format!("{}\n{}", message.subject, message.text)
}

/// The number of links in the body, written out or behind HTML, and the share of the `urgency`
/// terms that occur anywhere in the message's `lower_case` text, also within a word.
pub fn metadata(
    message: &Message,
    lower_case: &str,
    urgency: &[String],
) -> [f32; METADATA_COLUMNS] {
    let in_body = |origin| !matches!(origin, Origin::Attachment | Origin::QrCode);
    let urls = message.links.iter().filter(|link| in_body(link.origin)).count();
    let terms = urgency.iter().filter(|term| lower_case.contains(term.as_str())).count();
    [urls as f32, terms as f32 / urgency.len().max(1) as f32]
}
