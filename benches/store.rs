//! The monitor's cost, and its store's size, after ten million messages.
//!
//! `cargo bench --bench store [-- MESSAGES]` feeds the real monitor and SQLite store as fast as
//! they go, so nothing expires by age and only the bounds on counts hold the store. It then starts
//! the daemon on that store and times the scrape and the commands. Needs root, for the harness.

#[path = "../tests/it/support/mod.rs"]
mod support;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use phishd::corpus::Label;
use phishd::daemon::Monitor;
use phishd::detector::{Assessment, Outline, Score, Verdict};
use phishd::drift::{Clues, Operator};
use phishd::mail::{Headers, Message};
use phishd::pipeline::{Context, Record, Setup};
use phishd::policy::Imprint;
use phishd::senders::Sent;
use phishd::settings::Settings;
use phishd::store::{Blocking, Search};
use prometheus::Registry;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use support::{Daemon, Run, Scratch, http_get, wait_until};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SITE: &str = r#"
domains = ["example.org"]
verifiers = [{ authserv_id = "mx.example.org", methods = ["dkim"], exclusive = true }]
"#;

/// Of each hundred messages, these many are outgoing, replies, from correspondents, and from
/// authenticated strangers. The rest are from other strangers.
const MIX: [usize; 4] = [20, 15, 10, 40];

/// So many that the daily caps seldom spare the store a row.
const PARTNERS: usize = 1_000_000;

/// Outgoing messages by which the feed may lead the store. The worker writes once a second, so a
/// smaller lead would measure that pace. A larger one would overflow the daemon's queue.
const AHEAD: usize = 3000;

/// A typical message has this many words; its features take about 3 kB.
const WORDS: usize = 300;

fn cpu(who: UsageWho) -> f64 {
    let usage = getrusage(who).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}

struct Feed {
    monitor: Monitor,
    registry: Registry,
    random: ChaCha8Rng,
    setup: Arc<Setup>,
    /// Clean and flagged.
    records: [Record; 2],
    imprint: Imprint,
    sent: usize,
    messages: usize,
    /// For each hundred messages, the time in the calls that the daemon makes while the MTA waits.
    on_mail_path: Vec<Duration>,
}

impl Feed {
    fn counter(&self, name: &str) -> f64 {
        let families = self.registry.gather();
        let family = families.iter().find(|family| family.name() == name).unwrap();
        family.get_metric().iter().map(|metric| metric.get_counter().get_value()).sum()
    }

    fn hundred(&mut self) {
        let outgoing = (self.sent..self.sent + MIX[0]).map(|n| {
            let headers = format!("From: ann@example.org\nMessage-ID: <{n}@example.org>\n\n");
            ([format!("pat@partner{}.com", n % PARTNERS)], Headers::parse(headers.as_bytes()))
        });
        let outgoing: Vec<_> = outgoing.collect();
        self.sent += MIX[0];
        let incoming: Vec<_> = (0..100 - MIX[0]).map(|place| self.incoming(place)).collect();
        let start = Instant::now();
        for (recipients, headers) in &outgoing {
            self.monitor.outgoing(
                Sent::of(
                    "ann@example.org",
                    recipients,
                    &Message { headers: headers.clone(), ..Message::default() },
                    &self.setup.site,
                )
                .unwrap(),
                phishd::clock::now(),
            );
        }
        for (place, (message, flagged)) in incoming.iter().enumerate() {
            let mut record = self.records[usize::from(*flagged)].clone();
            record.id = self.setup.issuer.issue(phishd::clock::now(), *flagged);
            record.context.queue_id =
                format!("{:010X}", (self.messages + place).wrapping_mul(0x9e37_79b9) % (1 << 40));
            record.context.sender.clone_from(&message.from[0].address);
            record.context.recipients = vec![format!("user{}@example.org", place % 50)];
            let summary = self.setup.summary(message, &Outline::default(), &record.context);
            record.summary = summary.map(Box::new);
            record.imprint = Some(Box::new(self.imprint.clone()));
            let clues = Clues::of(&record, message, &self.setup, self.monitor.lot());
            self.monitor.incoming(record, clues);
        }
        self.on_mail_path.push(start.elapsed());
        self.messages += 100;
    }

    fn incoming(&mut self, place: usize) -> (Message, bool) {
        let answered = self.random.random_range(self.sent.saturating_sub(100_000)..self.sent);
        let (serial, is_known) = (self.messages + place, place < MIX[1] + MIX[2]);
        let domain = if is_known {
            format!("partner{}.com", answered % PARTNERS)
        } else {
            format!("stranger{serial}.com")
        };
        let mut text =
            format!("From: pat@{domain}\nMessage-ID: <{serial}@{domain}>\nSubject: {serial}\n");
        if place < MIX[1] {
            text += &format!("In-Reply-To: <{answered}@example.org>\n");
        }
        if place < MIX[1..].iter().sum() {
            text +=
                &format!("Authentication-Results: mx.example.org; dkim=pass header.d={domain}\n");
        }
        let flagged = self.random.random_bool(if is_known { 0.003 } else { 0.03 });
        (Message::parse(text.as_bytes()), flagged)
    }

    fn wait_until_behind_by(&self, sent: usize) {
        let done =
            || self.counter("phishd_sent_total") + self.counter("phishd_monitor_dropped_total");
        while done() + (sent as f64) < self.sent as f64 {
            sleep(Duration::from_millis(5));
        }
    }

    /// Milliseconds a message for `feed`: the median on the mail path, and the CPU behind it.
    fn cost(&mut self, feed: impl FnOnce(&mut Self)) -> String {
        let background = || cpu(UsageWho::RUSAGE_SELF) - cpu(UsageWho::RUSAGE_THREAD);
        let before = background();
        feed(self);
        self.wait_until_behind_by(0);
        let hundreds = std::mem::take(&mut self.on_mail_path);
        let behind = 10.0 * (background() - before) / hundreds.len() as f64;
        let on_path = median_ms(hundreds) / 100.0;
        format!("{on_path:.4} ms on the mail path, {behind:.4} ms behind it")
    }
}

fn records(setup: &Setup) -> [Record; 2] {
    let word = |n: usize| [n % 26, n / 26].map(|letter| char::from(b'a' + letter as u8));
    let text: String = (0..WORDS).flat_map(|n| word(n).into_iter().chain("ing ".chars())).collect();
    [(Verdict::Clean, 0.0), (Verdict::Phish, 1.0)].map(|(verdict, score)| {
        let mut record = setup.judge(&Message::from_text("Notes", &text), Context::default());
        record.assessment =
            record.assessment.map(|own| Assessment { verdict, score: Score::new(score), ..own });
        record.decision.verdict = verdict;
        record
    })
}

/// Searches until `done`, and gives each search's time.
fn search(settings: &Settings, done: &AtomicBool) -> Vec<Duration> {
    wait_until("the store", || {
        Operator::reading(settings).is_ok_and(|mut store| store.host().is_ok())
    });
    let (mut store, mut times) = (Blocking::reading(settings).unwrap(), Vec::new());
    let mut find =
        |search, most| store.run(async |store| store.search(&search, most).await).unwrap();
    while !done.load(Relaxed) {
        let start = Instant::now();
        let mut found =
            find(Search { verdict: Some(Verdict::Phish.into()), ..Search::default() }, 100);
        find(
            Search { queue_id: found.pop().map(|record| record.queue_id), ..Search::default() },
            10,
        );
        times.push(start.elapsed() / 2);
        sleep(Duration::from_millis(100));
    }
    times
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// The median time of `work`, and the CPU time of any command that it runs.
fn timed(mut work: impl FnMut()) -> (f64, f64) {
    const RUNS: u32 = 11;
    let before = cpu(UsageWho::RUSAGE_CHILDREN);
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    let median = median_ms((0..RUNS).map(time).collect());
    (median, 1e3 * (cpu(UsageWho::RUSAGE_CHILDREN) - before) / f64::from(RUNS))
}

fn main() {
    let messages = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(10_000_000);
    let state = Scratch::new();
    let settings = Settings {
        state: state.path().into(),
        site: toml::from_str(SITE).unwrap(),
        ..Settings::default()
    };
    let setup = Arc::new(Setup::load(settings.clone()).unwrap());
    let mut feed = Feed {
        records: records(&setup),
        imprint: setup.imprint_of(b"From: pat@partner.com\n\nSome notes on the budget."),
        monitor: Monitor::start(&Arc::new(ArcSwap::new(setup.clone()))).unwrap(),
        setup,
        registry: Registry::new(),
        random: ChaCha8Rng::seed_from_u64(1),
        sent: 0,
        messages: 0,
        on_mail_path: Vec::new(),
    };
    feed.monitor.register(&feed.registry).unwrap();
    let size = || {
        let files = fs::read_dir(state.path()).unwrap().flatten();
        files.filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>() >> 20
    };

    println!("| After {messages} messages | |\n|---|---|");
    let mut sizes = Vec::new();
    let (done, start) = (Arc::new(AtomicBool::new(false)), Instant::now());
    let searcher = std::thread::spawn({
        let (settings, done) = (settings.clone(), done.clone());
        move || search(&settings, &done)
    });
    let flat_out = feed.cost(|feed| {
        while feed.messages < messages {
            feed.hundred();
            if feed.messages % 500 == 0 {
                feed.wait_until_behind_by(AHEAD);
            }
            if feed.messages % (messages / 5) == 0 {
                sizes.push(size().to_string());
            }
        }
    });
    let rate = (messages * (100 - MIX[0]) / 100) as f64 / start.elapsed().as_secs_f64();
    done.store(true, Relaxed);
    let searches = searcher.join().unwrap();
    let slowest = searches.iter().max().unwrap().as_secs_f64() * 1e3;
    println!("| Records stored a second, flat out | {rate:.0} |");
    println!(
        "| A search meanwhile: median; slowest | {:.1} ms; {slowest:.0} ms |",
        median_ms(searches)
    );
    println!("| CPU a message, flat out | {flat_out} |");
    let paced = feed.cost(|feed| {
        for _ in 0..150 {
            feed.hundred();
            sleep(Duration::from_millis(200));
        }
    });
    println!("| CPU a message, 500 a second on the full store | {paced} |");
    let (known_good, dropped) = ("phishd_known_good_total", "phishd_monitor_dropped_total");
    println!("| Known-good; dropped | {}; {} |", feed.counter(known_good), feed.counter(dropped));
    println!("| Store at each fifth of the way | {} MiB |", sizes.join(", "));
    println!(
        "| Peak memory, generator included | {} MiB |",
        getrusage(UsageWho::RUSAGE_SELF).unwrap().max_rss() >> 10
    );
    feed.monitor.stop();

    let mut operator = Operator::labelling(&settings).unwrap();
    for sample in operator.questions().unwrap().iter().flatten().take(200) {
        operator.review(&[sample.id], Label::Ham).unwrap();
    }
    let daemon = Daemon::builder().settings(&format!("[site]{SITE}")).state(state.path()).start();
    wait_until("the store", || daemon.metric("phishd_store_up") == 1.0);
    assert!(daemon.metric("phishd_evidence_messages") > 0.0);
    println!("| Memory of a daemon on that store | {} MiB |", daemon.resident_bytes() >> 20);
    for path in ["/metrics", "/"] {
        let (median, _) = timed(|| drop(http_get(&daemon.url(path))));
        println!("| `GET {path}` | {median:.1} ms |");
    }
    for command in ["status", "diagnose", "search"] {
        let (median, cpu) = timed(|| drop(daemon.command([command]).succeeds()));
        println!("| `phishd {command}` | {median:.0} ms; {cpu:.0} ms of CPU |");
    }
}
