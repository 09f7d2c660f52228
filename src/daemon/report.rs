//! Our two headers. Whatever the mail held, the report is printable ASCII, folded and bounded.

use std::fmt::Write;

use crate::milter::Reply;
use crate::pipeline::Record;

const VERDICT: &str = "X-Phishd-Verdict";
const REPORT: &str = "X-Phishd-Report";
pub const NAMES: &[&str] = &[VERDICT, REPORT];

const MAX_REASONS: usize = 5;
const MAX_REASON_BYTES: usize = 150;
const MAX_NAMES: usize = 5;
const MAX_NAME_BYTES: usize = 40;
const LINE: usize = 78;

pub fn headers(record: &Record) -> [Reply; 2] {
    [
        Reply::AddHeader { name: VERDICT, value: record.decision.verdict.to_string().into() },
        Reply::AddHeader { name: REPORT, value: fold(&report(record)).into() },
    ]
}

fn report(record: &Record) -> String {
    let Record { id, threshold, model, unopened, .. } = record;
    let score = match &record.assessment {
        Ok(assessment) => assessment.score,
        Err(cause) => return format!("id={id}; cause={cause}"),
    };
    let (mut report, limits) = (String::with_capacity(512), record.limit_names());
    write!(report, "id={id}; score={score}; threshold={threshold}; model={model}").ok();
    if let Some(result) = record.dmarc() {
        write!(report, "; dmarc={result}").ok();
    }
    if let Some(hit) = &record.decision.hit {
        write!(report, "; rule={}", hit.name).ok();
        list(&mut report, "matched", [&*hit.matched].into_iter(), MAX_REASON_BYTES);
    }
    if !limits.is_empty() {
        write!(report, "; limits={}", limits.join(",")).ok();
    }
    let more = unopened.len().checked_sub(MAX_NAMES + 1).map(|more| format!("{} more", more + 1));
    let names = unopened.iter().take(MAX_NAMES).chain(&more);
    list(&mut report, "unopened", names.map(String::as_str), MAX_NAME_BYTES);
    list(&mut report, "reasons", record.reasons().take(MAX_REASONS), MAX_REASON_BYTES);
    report
}

/// Adds a field that holds `items` in one pair of quotes, if there are any.
fn list<'a>(report: &mut String, name: &str, items: impl Iterator<Item = &'a str>, bytes: usize) {
    let start = report.len();
    for item in items {
        report.extend(if report.len() == start { ["; ", name, "=\""] } else { ["; ", "", ""] });
        report.extend(quotable(item).take(bytes));
    }
    report.extend((report.len() > start).then_some('"'));
}

/// Printable ASCII, less what would end the quoted string, pass for another field or start an encoded word.
fn quotable(text: &str) -> impl Iterator<Item = char> {
    let safe = |character| match character {
        '"' => '\'',
        ';' => ',',
        '\\' | '=' => '?',
        ' '..='~' => character,
        _ => '?',
    };
    text.chars().map(safe)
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
            let mut field = String::new();
            list(&mut field, "f", [&reason[..]].into_iter(), MAX_REASON_BYTES);
            let text = field.strip_prefix("; f=\"").unwrap().strip_suffix('"').unwrap();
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
