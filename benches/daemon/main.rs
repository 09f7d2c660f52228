//! phishd beside Rspamd on the same real mail: CPU, latency and memory over the milter protocol,
//! rates behind Postfix, and start-up. Needs root and the `rspamd` package.
//!
//!     cargo bench --bench daemon -- ham.mbox phish.mbox

mod direct;
mod postfix;
mod rspamd;
mod signing;
mod startup;
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod usage;

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use phishd::corpus::{self, Content, Options};
use rand::SeedableRng;
use rand::seq::{IteratorRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use self::support::{Daemon, Mail, Scratch, Socket};

#[derive(Parser)]
struct Args {
    /// Raw mail; each path gives an equal share of the sample
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Size of the sample
    #[arg(long, default_value_t = 1000)]
    messages: usize,
    /// Times that each case is measured, in turn with the others; the median is shown
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Length of one measurement
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// Run one part alone
    #[arg(long, value_parser = ["milter", "postfix", "startup"])]
    only: Option<String>,
    /// Sign the sample, and have both filters verify DKIM, SPF and DMARC at one name server
    #[arg(long)]
    verify: bool,
    /// Another build of phishd to measure
    #[arg(long)]
    phishd: Option<PathBuf>,
    /// The root of the system whose Rspamd runs, such as one that debootstrap has made
    #[arg(long, default_value = "/")]
    rspamd_root: PathBuf,
    #[arg(long, hide = true)]
    bench: bool,
}

/// What every part measures with.
struct Plan {
    mail: Vec<Mail>,
    rounds: usize,
    span: Duration,
}

/// A running filter.
struct Filter {
    name: &'static str,
    pid: u32,
    tcp: Socket,
    unix: Socket,
}

fn main() {
    let args = Args::parse();
    let mut mail = sample(&args);
    let _names = args.verify.then(|| signing::sign(&mut mail));
    let plan = Plan { mail, rounds: args.rounds, span: Duration::from_secs_f64(args.seconds) };
    let bytes: usize = plan.mail.iter().map(|mail| mail.bytes().len()).sum();
    println!(
        "{} messages, mean {:.1} KB",
        plan.mail.len(),
        bytes as f64 / 1e3 / plan.mail.len() as f64
    );
    let only = args.only.as_deref();
    let wanted = |part| only.is_none_or(|only| only == part);
    if wanted("startup") {
        startup::run(&plan);
    }
    if wanted("milter") || wanted("postfix") {
        let folder = Scratch::new();
        let unix = Socket::Unix(folder.join("phishd.sock"));
        let settings = format!(
            "listen = ['inet:127.0.0.1:8897', '{unix}']\n[socket]\nmode = '0666'\n[auth]\nverify = {}",
            args.verify
        );
        let daemon = Daemon::builder().program(args.phishd).settings(&settings).start();
        let (_rspamd, peer) = rspamd::start(&folder, &args.rspamd_root, args.verify);
        let filters =
            [Filter { name: "phishd", pid: daemon.pid(), tcp: daemon.socket.clone(), unix }, peer];
        if wanted("milter") {
            direct::run(&plan, &filters);
        }
        if args.verify {
            signing::report([daemon.log(), rspamd::log(&folder)]);
        }
        if wanted("postfix") {
            postfix::run(&plan, &filters);
        }
        assert_eq!(daemon.metric("phishd_store_up"), 1.0);
        assert_eq!(
            daemon.metric("phishd_unscored_total") + daemon.metric("phishd_skipped_total"),
            0.0
        );
    }
}

fn sample(args: &Args) -> Vec<Mail> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut mail = Vec::new();
    for path in &args.paths {
        let raw = corpus::read(path, &Options::default()).filter_map(|item| {
            match item.unwrap().content {
                Content::Raw(bytes) => {
                    Some(Mail::raw("sender@client.example", "alice@example.org", bytes))
                }
                Content::Text { .. } => None,
            }
        });
        mail.extend(raw.sample(&mut random, args.messages / args.paths.len()));
    }
    mail.shuffle(&mut random);
    mail
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

/// Measures each case once a round, so that a slow spell of the machine falls on all of them alike.
fn in_turn<C, R>(plan: &Plan, cases: &[C], measure: impl Fn(&C) -> R) -> Vec<Vec<R>> {
    let mut results: Vec<_> = cases.iter().map(|_| Vec::new()).collect();
    for _ in 0..plan.rounds {
        cases.iter().zip(&mut results).for_each(|(case, rounds)| rounds.push(measure(case)));
    }
    results
}
