//! `phishd review`: label the audit sample, and regular senders' flagged mail.
//!
//! Each label is saved as its key is pressed, so a review can stop anywhere and go on later. The
//! screen leaves out the verdict, the score and its reasons, which would sway the label.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use console::{Key, Term, style, truncate_str};
use itertools::Itertools;

use super::common::Common;
use crate::corpus::Label;
use crate::drift::{self, Operator, Question, Receipt};
use crate::mail::{json_line, printable};
use crate::pipeline::RecordId;
use crate::postmaster::words;
use crate::settings::Settings;

const KEYS: &str = "h ham (wanted)   p phish   s spam   space cannot tell   b back   q quit";
const SPLIT_KEY: &str = "   o one by one";
const NAME_WIDTH: usize = 9;

#[derive(clap::Args)]
pub struct Args {
    /// Print the samples that await a label, one JSON object a line, in the order of review
    #[arg(long, conflicts_with = "labels")]
    list: bool,
    /// Take labels from lines of "ID ham|phish|spam", with several ids for near copies; - is standard input
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let settings = args.common.settings()?;
    let mut operator = if args.list { Operator::reading } else { Operator::labelling }(&settings)?;
    if let Some(file) = &args.labels {
        return take_labels(&mut operator, file, &settings);
    }
    let (questions, mut out) = (operator.questions()?, io::stdout());
    if args.list {
        for sample in questions.iter().flatten() {
            writeln!(out, "{}", json_line(sample)?)?;
        }
    } else if questions.is_empty() {
        writeln!(out, "No sample awaits a label.")?;
    } else {
        let term = Term::stdout();
        ensure!(
            term.is_term() && io::stdin().is_terminal(),
            "review needs a terminal; without one, use --list and --labels"
        );
        let labelled = review(&mut operator, questions, &term)?;
        let status = operator.status()?;
        term.clear_screen()?;
        writeln!(out, "Labelled {labelled}; {} to go.", status.audit_pending)?;
        writeln!(out, "{}: {}", status.state, status.summary)?;
        writeln!(out, "Next: {}", super::status::next_step(&status, &args.common))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives the number of samples that got a label.
fn review(operator: &mut Operator, questions: Vec<Question>, term: &Term) -> Result<usize> {
    let (mut questions, mut position) =
        (questions.into_iter().map(|own| (own, None)).collect_vec(), 0);
    while let Some((question, given)) = questions.get(position) {
        let given = given.map(|label| format!(", labelled {label}")).unwrap_or_default();
        let copies = if question.len() > 1 {
            format!(": {} near copies", question.len())
        } else {
            String::new()
        };
        term.clear_screen()?;
        let title = format!("Audit sample {} of {}{copies}{given}", position + 1, questions.len());
        term.write_line(&screen(&title, question, term.size()))?;
        let key = match term.read_key_raw()? {
            Key::Char(letter) => Key::Char(letter.to_ascii_lowercase()),
            other => other,
        };
        let label = match key {
            Key::Char('h') => Label::Ham,
            Key::Char('p') => Label::Phish,
            Key::Char('s') => Label::Spam,
            Key::Char('q') | Key::Escape | Key::CtrlC => break,
            Key::Char('o') => {
                let apart =
                    question.iter().map(|sample| (vec![sample.clone()], None)).collect_vec();
                questions.splice(position..=position, apart);
                continue;
            }
            other => {
                position = match other {
                    Key::Char(' ' | 'n') | Key::ArrowRight => position + 1,
                    Key::Char('b' | 'u') | Key::ArrowLeft | Key::Backspace => {
                        position.saturating_sub(1)
                    }
                    _ => position,
                };
                continue;
            }
        };
        let receipts =
            operator.review(&question.iter().map(|sample| sample.id).collect_vec(), label)?;
        questions[position].1 = receipts.into_iter().any(Receipt::is_accepted).then_some(label);
        position += 1;
    }
    Ok(questions.iter().filter(|(_, given)| given.is_some()).map(|(own, _)| own.len()).sum())
}

fn screen(title: &str, question: &Question, (rows, columns): (u16, u16)) -> String {
    let width = usize::from(columns).max(40) - NAME_WIDTH - 1;
    let fields = words::question(question);
    let lines = fields.iter().flat_map(|(name, values)| {
        let rows =
            values.iter().flat_map(|value| wrapped(&printable(&value.replace('\t', " ")), width));
        rows.enumerate().map(move |(row, text)| {
            format!("{:NAME_WIDTH$} {text}", style(if row == 0 { name } else { "" }).dim())
        })
    });
    let (mut lines, room) = (lines.collect_vec(), usize::from(rows).max(12) - 5);
    if lines.len() > room {
        let hidden = lines.drain(room - 1..).count();
        lines.push(
            style(format!("{hidden} more lines do not fit; make the window taller"))
                .red()
                .to_string(),
        );
    }
    let lines = lines.join("\n");
    let keys = KEYS.to_owned() + if question.len() > 1 { SPLIT_KEY } else { "" };
    format!("{}\n\n{lines}\n\n{}", style(title).bold(), style(keys).cyan())
}

/// Folds rather than cuts, since the end of a long name or host is what gives phishing away.
fn wrapped(mut text: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    while !text.is_empty() {
        let row = truncate_str(text, width, "");
        text = &text[row.len()..];
        rows.push(row.into_owned());
    }
    rows
}

/// Checks every line before it records any.
fn take_labels(operator: &mut Operator, file: &Path, settings: &Settings) -> Result<ExitCode> {
    let name = file.display();
    let text = if file == "-" {
        io::read_to_string(io::stdin())
    } else {
        settings.touching(file, || fs::read_to_string(file))
    };
    let text = text.with_context(|| format!("cannot read {name}"))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let labels: Vec<_> = lines
        .filter_map(|(line, number)| {
            parse(line).with_context(|| format!("{name}:{number}")).transpose()
        })
        .try_collect()?;
    let mut receipts = Vec::new();
    for (ids, label) in labels {
        receipts.extend(operator.review(&ids, label)?);
    }
    let count = |wanted| receipts.iter().filter(|&&receipt| receipt == wanted).count();
    let counts = [Receipt::Recorded, Receipt::Duplicate, Receipt::Unknown];
    writeln!(io::stdout(), "{}", counts.map(|each| format!("{} {each}", count(each))).join(", "))?;
    Ok(if count(Receipt::Unknown) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// `None` for a line with nothing on it.
fn parse(line: &str) -> Result<Option<(Vec<RecordId>, Label)>> {
    let words = line.split([' ', '\t', ',', ';', '"']).filter(|word| !word.is_empty());
    match words.collect_vec()[..] {
        [] => Ok(None),
        [ref ids @ .., label] if !ids.is_empty() => Ok(Some((
            ids.iter().unique().map(|id| id.parse()).try_collect()?,
            drift::parse_label(label)?,
        ))),
        _ => anyhow::bail!("expected an id and one of ham, phish or spam"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_folded_with_nothing_lost() {
        let text = "paypal.com.日本語のドメイン.example.net";
        let rows = wrapped(text, 12);
        assert!(rows.iter().all(|row| console::measure_text_width(row) <= 12));
        assert_eq!(rows.concat(), text);
    }
}
