//! The command line: one file for each subcommand, with its arguments, printing and exit code.
//!
//! A command that fails prints one line to standard error and exits with 2. A closed pipe is a
//! quiet success.

mod calibrate;
mod change;
mod check;
mod common;
mod console;
mod contrast;
mod diagnose;
mod evaluate;
mod feedback;
mod forget;
mod held;
mod labelled;
mod learn;
mod listing;
mod manual;
mod model;
mod progress;
mod replay;
mod report;
mod retract;
mod review;
mod rule;
mod rules;
mod scan;
mod search;
mod serve;
mod show;
mod status;
mod study;
mod train;
mod verify;
mod waves;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::mail::{helper, printable};
use crate::postmaster;

#[derive(Parser)]
#[command(name = "phishd", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Score live mail for Postfix or Sendmail, and export the false-positive rate
    Serve(serve::Args),
    /// Check the settings, the model, the running daemon and the mail server's set-up
    Check(check::Args),
    /// Print a link that signs in to the web console
    Console(console::Args),
    /// Score messages from files, folders or standard input
    Scan(scan::Args),
    /// Fill the memory of senders from existing mailboxes
    Learn(learn::Args),
    /// Make a model from labelled mail, or adapt one to your own
    Train(train::Args),
    /// Set a model's threshold on your own legitimate mail
    Calibrate(calibrate::Args),
    /// Measure a model's catch rate and false alarms on labelled mail
    Evaluate(evaluate::Args),
    /// Show, try, install or roll back the daemon's model
    Model(model::Args),
    /// Report a delivered message as ham or phish
    Feedback(feedback::Args),
    /// Label the audit sample, one key for each message
    Review(review::Args),
    /// Find mail by sender, recipient, subject or link
    Search(search::Args),
    /// Say what was decided for one message, and why
    Show(show::Args),
    /// Erase an address from the history
    Forget(forget::Args),
    /// Let a sender's authenticated mail through, or silence one link's signals
    Allow(rule::AllowArgs),
    /// Flag all mail from a sender, or with a link
    Block(rule::Args),
    /// List or remove rules
    Rules(rules::Args),
    /// List near copies of one message, with their recipients and reports
    Waves(waves::Args),
    /// Move the delivered copies of a lure to Junk, or back
    Retract(retract::Args),
    /// List the mail that the mail server holds
    Held(held::Args),
    /// Deliver held mail to the inbox now
    Release(held::Ids),
    /// Delete held mail
    Discard(held::Ids),
    /// Write a period's figures as one HTML file
    Report(report::Args),
    /// Show the false-positive rate, the evidence behind it and the next step
    Status(status::Args),
    /// Say whether to allow a sender, recalibrate, retrain or label more mail
    Diagnose(diagnose::Args),
    /// Rerun the research offline
    Study(study::Args),
    /// Write the man pages and shell completions
    #[command(hide = true)]
    Manual(manual::Args),
    /// Answer one request on standard input as root, for phishd-helper.socket
    #[command(hide = true)]
    Helper(common::Common),
    /// Open documents for another phishd process, shut off from files and the network
    #[command(hide = true, name = helper::COMMAND)]
    Decode,
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    // This name leads to the running program even after an upgrade has replaced its file.
    helper::start_with("/proc/self/exe".into());
    let outcome = match Cli::parse().command {
        Command::Serve(args) => serve::run(args),
        Command::Check(args) => check::run(args),
        Command::Console(args) => console::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Learn(args) => learn::run(args),
        Command::Train(args) => train::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Model(args) => model::run(args),
        Command::Feedback(args) => feedback::run(args),
        Command::Review(args) => review::run(args),
        Command::Search(args) => search::run(args),
        Command::Show(args) => show::run(args),
        Command::Forget(args) => forget::run(args),
        Command::Allow(args) => rule::allow(args),
        Command::Block(args) => rule::block(args),
        Command::Rules(args) => rules::run(args),
        Command::Waves(args) => waves::run(args),
        Command::Retract(args) => retract::run(args),
        Command::Held(args) => held::list(args),
        Command::Release(args) => held::release(args),
        Command::Discard(args) => held::discard(args),
        Command::Report(args) => report::run(args),
        Command::Helper(common) => {
            let (input, output) = (io::stdin().lock(), io::stdout().lock());
            postmaster::helper::serve(common.settings(), input, output).map(|()| ExitCode::SUCCESS)
        }
        Command::Status(args) => status::run(args),
        Command::Diagnose(args) => diagnose::run(args),
        Command::Study(args) => study::run(args),
        Command::Manual(args) => manual::run(args),
        Command::Decode => helper::serve().map(|()| ExitCode::SUCCESS),
    };
    match outcome {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let lines: Vec<_> = format!("{error:#}").lines().map(printable).collect();
            eprintln!("phishd: {}", lines.join("\n"));
            ExitCode::from(2)
        }
    }
}

/// Only a bare write error counts: a broken socket comes with context that names it.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|cause| cause.downcast_ref::<io::Error>());
    outermost.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
