//! Our two headers. Whatever the mail held, the report is printable ASCII, folded and bounded.

use std::fmt::Write;

use super::scanner::Failure;
use crate::detector::{Score, Verdict};
use crate::drift::MessageId;
use crate::milter::Reply;

const VERDICT: &str = "X-Phishd-Verdict";
const REPORT: &str = "X-Phishd-Report";
pub const NAMES: &[&str] = &[VERDICT, REPORT];

const MAX_REASONS: usize = 5;
const MAX_REASON_BYTES: usize = 150;
const LINE: usize = 78;

/// What is kept of a scored message.
pub struct Scored {
    pub id: MessageId,
    pub verdict: Verdict,
    pub score: Score,
    pub threshold: Score,
    /// The limits that kept part of the message from being read.
    pub limits: Vec<String>,
    pub reasons: Vec<String>,
}

pub struct Headers {
    verdict: Verdict,
    report: String,
}

impl Headers {
    pub fn scored(scored: &Scored, model: &str) -> Self {
        let Scored { id, verdict, score, threshold, limits, reasons } = scored;
        let mut report = String::with_capacity(512);
        write!(report, "id={id}; score={score}; threshold={threshold}; model={model}").ok();
        if !limits.is_empty() {
            write!(report, "; limits={}", limits.join(",")).ok();
        }
        for (rank, reason) in reasons.iter().take(MAX_REASONS).enumerate() {
            report.push_str(if rank == 0 { "; reasons=\"" } else { "; " });
            report.extend(quotable(reason));
        }
        report.extend((!reasons.is_empty()).then_some('"'));
        Self { verdict: *verdict, report }
    }

    pub fn unscored(verdict: Verdict, id: &MessageId, failure: Failure) -> Self {
        Self { verdict, report: format!("id={id}; cause={}", failure.as_str()) }
    }

    pub fn into_replies(self) -> [Reply; 2] {
        [
            Reply::AddHeader { name: VERDICT, value: self.verdict.as_str().into() },
            Reply::AddHeader { name: REPORT, value: fold(&self.report).into() },
        ]
    }
}

/// Printable ASCII, less what would end the quoted string, pass for another field or start an encoded word.
fn quotable(reason: &str) -> impl Iterator<Item = char> {
    let safe = |character| match character {
        '"' => '\'',
        ';' => ',',
        '\\' | '=' => '?',
        ' '..='~' => character,
        _ => '?',
    };
    reason.chars().take(MAX_REASON_BYTES).map(safe)
}

fn fold(report: &str) -> String {
    let (mut folded, mut column) = (String::with_capacity(report.len() + 16), REPORT.len() + 1);
    for word in report.split_ascii_whitespace() {
        if !folded.is_empty() {
            if column + 1 + word.len() > LINE {
                folded.push('\n');
                column = 0;
            }
            folded.push(' ');
        }
        folded.push_str(word);
        column += 1 + word.len();
    }
    folded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn text_from_mail_stays_inside_its_quotes(reason in "[a-c \r\n\t\0\"\\\\;=?é\u{202e}]{0,400}") {
            let text: String = quotable(&reason).collect();
            prop_assert!(text.len() <= MAX_REASON_BYTES);
            prop_assert!(text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && !b"\"\\;=".contains(&byte)));
        }

        #[test]
        fn folding_keeps_the_words_and_the_lines_short(report in "[a-z]{1,40}( [a-z]{1,40}){0,30}") {
            let folded = fold(&report);
            prop_assert_eq!(folded.replace('\n', ""), report);
            let header = format!("{REPORT}: {folded}");
            prop_assert!(header.lines().all(|line| line.len() <= LINE));
        }
    }
}
