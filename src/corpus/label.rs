//! What a message is known to be, and the words that corpora use for it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    Ham,
    Phish,
    Spam,
}

impl Label {
    pub const ALL: [Label; 3] = [Label::Ham, Label::Phish, Label::Spam];

    pub fn as_str(self) -> &'static str {
        match self {
            Label::Ham => "ham",
            Label::Phish => "phish",
            Label::Spam => "spam",
        }
    }

    /// Reads a table's cell. Published tables write 1 for spam and phishing alike.
    pub(super) fn from_cell(cell: &str) -> Option<Label> {
        let cell = cell.trim().to_lowercase();
        if let Ok(number) = cell.replace(',', ".").parse::<f64>() {
            return [(0.0, Label::Ham), (1.0, Label::Phish)]
                .into_iter()
                .find_map(|(value, label)| (number == value).then_some(label));
        }
        match cell.trim_end_matches("email").trim_end_matches([' ', '_']) {
            "ham" | "safe" | "legitimate" | "legit" | "benign" | "clean" | "false" => {
                Some(Label::Ham)
            }
            "phish" | "phishing" | "fraud" | "true" => Some(Label::Phish),
            "spam" => Some(Label::Spam),
            _ => None,
        }
    }

    /// The label whose name is `word`, in any case.
    pub(super) fn named(word: &str) -> Option<Label> {
        Label::ALL.into_iter().find(|label| label.as_str().eq_ignore_ascii_case(word))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
