//! The postmaster's jobs at scale, and what a confirmed lure stops. C is the folder of corpora.
//!
//! - `cargo bench --bench postmaster -- history C [RECORDS [postgres]]` fills a history and times the commands and the console.
//! - `-- lists C` times a block list of a million entries.
//! - `-- rules` times the way of a rule to another host.
//! - `-- waves C` replays Phishing Pot by date.

mod history;
mod lists;
mod pages;
mod rules;
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod waves;

use std::path::Path;

use phishd::corpus::{self, Options};
use phishd::mail::Message;
use phishd::pipeline::{Context, Record, Setup};
use phishd::settings::Settings;

const HAM: &str = "spamassassin/ham.mbox.gz";
const PHISH: &str = "phishing-pot/phish.mbox.gz";

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn mail(corpora: &Path, file: &str) -> impl Iterator<Item = Message> + use<> {
    corpus::read(&corpora.join(file), &Options::default()).map(|item| item.unwrap().message())
}

fn setup() -> Setup {
    Setup::load(Settings::default()).unwrap()
}

/// As the daemon would take it, with the authentication that its collector recorded.
fn receive(setup: &Setup, message: Message) -> Record {
    let authentication = Some(phishd::fitting::recorded::authentication(&message.headers));
    let context = Context {
        authentication,
        recipients: vec!["ann@example.org".into()],
        ..Context::default()
    };
    setup.receive(|| message, context).0
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["history", corpora, ref more @ ..] => {
            let records = more.first().map_or(10_000_000, |number| number.parse().unwrap());
            let postgres = more.contains(&"postgres").then(support::Postgres::start);
            history::run(corpora.as_ref(), records, postgres.as_ref());
        }
        ["lists", corpora] => lists::run(corpora.as_ref()),
        ["rules"] => rules::run(),
        ["waves", corpora] => waves::run(corpora.as_ref()),
        _ => eprintln!("give rules; or history, lists or waves, and the folder of corpora"),
    }
}
