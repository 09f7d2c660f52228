//! A soak through Postfix, with an upgrade, reloads, `kill -9`, a name server that dies, killed helper
//! processes, a full disk and a locked and a corrupt store. It fails unless every message is delivered
//! once, every acknowledged label is kept and memory is flat. Needs root.
//!
//!     cargo bench --bench soak -- --from RELEASED_PHISHD
//!
//! Faults strike while mail flows, in the first quarter. The last one empties the store, and the
//! monitor's window of replies takes the next quarter to fill. The second half, with reloads alone,
//! shows the memory of one process.

#[allow(dead_code)]
#[path = "../fuzz/src/samples/mod.rs"]
mod samples;
#[path = "../tests/it/support/mod.rs"]
mod support;
#[path = "daemon/usage.rs"]
mod usage;

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Instant;

use clap::Parser;
use itertools::Itertools;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use sqlx::{Connection, SqliteConnection};

use self::samples::pdf::Pdf;
use self::support::{
    CLIENT, Daemon, Mail, Mta, NameServer, Postfix, Run, Signal, SmallDisk, wait_until,
};

/// Every release reads these. The comment keeps look-ups on.
const OLD_SETTINGS: &str = "# [auth]\n[site]\ndomains = ['example.org']\n";
/// Each message is from a new domain, so the memory of senders gets a bound that it reaches early.
const SETTINGS: &str = "[auth]\n[site]\ndomains = ['example.org']\n[memory]\nmax_facts = 10000\n";
/// The run is divided into this many.
const STEPS: usize = 200;
const SESSIONS: usize = 4;
const MESSAGES_PER_SESSION: usize = 50;
/// Growth over the second half that still counts as flat.
const FLAT_MIB: f64 = 8.0;

#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 200_000)]
    messages: usize,
    /// An earlier release, which runs first and is upgraded while mail flows
    #[arg(long)]
    from: Option<PathBuf>,
    /// Another build of phishd to test
    #[arg(long)]
    phishd: Option<PathBuf>,
    #[arg(long, hide = true)]
    bench: bool,
}

fn with_document(n: usize) -> Mail {
    let pdf = Pdf::new("BT /F 12 Tf 50 700 Td (Minutes) Tj ET").bytes();
    let text = format!(
        "From: pat@partner{n}.example\nTo: alice@example.org\nMessage-ID: <file.{n}@partner.example>\n\
         Content-Type: application/pdf; name=minutes.pdf\nContent-Transfer-Encoding: base64\n\n{}",
        data_encoding::BASE64_MIME.encode(&pdf)
    );
    Mail::raw(&format!("pat@partner{n}.example"), "alice@example.org", text)
}

/// Each session starts with mail of ours, and goes on with replies to it and strangers' mail.
fn session(postfix: &Postfix, first: usize) {
    let (mut alice, mut world) = (postfix.smtp_as("alice"), postfix.smtp());
    world.xclient(&format!("ADDR={CLIENT}"));
    for n in (first..first + MESSAGES_PER_SESSION).step_by(5) {
        alice.submit(&Mail::outgoing(n));
        world.submit(&Mail::ham(n).answering(&Mail::outgoing(n)));
        [Mail::ham(n + 1), with_document(n + 2), Mail::phish(n)]
            .iter()
            .for_each(|mail| world.submit(mail));
    }
}

struct Soak<'a> {
    daemon: Daemon,
    postfix: &'a Postfix,
    started: &'a AtomicUsize,
    total: usize,
    /// The ids for which `phishd feedback` answered "recorded".
    labels: Vec<String>,
    refused_labels: usize,
    killed_helpers: usize,
}

impl Soak<'_> {
    /// Labels a fresh message, then lets mail flow up to this step.
    fn flow_until(&mut self, step: usize) {
        let marker = Mail::ham(self.total + self.labels.len() + self.refused_labels);
        let report = self.daemon.milter().send(&marker).header("X-Phishd-Report").unwrap();
        let id = report.split(['=', ';']).nth(1).unwrap();
        match self.daemon.command(["feedback", "ham", id]).run().stdout.trim() {
            "recorded" => self.labels.push(id.to_owned()),
            _ => self.refused_labels += 1,
        }
        for count in
            (self.started.load(Relaxed)..=self.total * step / STEPS).step_by(MESSAGES_PER_SESSION)
        {
            wait_until("mail to flow", || self.started.load(Relaxed) >= count);
        }
    }

    /// Reporting a label again is a duplicate only if the store still has it.
    fn lost_labels(&self) -> usize {
        assert!(!self.labels.is_empty(), "no label was acknowledged");
        self.daemon.wait_for_metric("phishd_store_up", 1.0);
        let answers = self.daemon.command(["feedback", "ham"]).args(&self.labels).run().stdout;
        self.labels.len() - answers.matches("duplicate").count()
    }

    fn upgrade(&mut self, program: Option<PathBuf>) {
        self.flow_until(2);
        self.flow_until(3);
        self.daemon.stop();
        self.daemon.rewrite_settings(SETTINGS);
        self.daemon.upgrade(program);
        assert_eq!(self.lost_labels(), 0, "in the upgrade");
    }

    fn lose_helpers_and_names(&mut self, names: &NameServer) {
        for step in 46..49 {
            for helper in usage::helpers(self.daemon.pid()) {
                let killed = kill(Pid::from_raw(helper.cast_signed()), Signal::SIGKILL);
                self.killed_helpers += usize::from(killed.is_ok());
            }
            self.flow_until(step);
        }
        names.stall(&[""]);
        self.daemon.wait_for_metric("phishd_resolver_up", 0.0);
        self.flow_until(50);
        names.stall(&[]);
        self.daemon.wait_for_metric("phishd_resolver_up", 1.0);
    }

    fn suffer_faults(&mut self, disk: &SmallDisk) {
        let store = self.daemon.state.join("monitor.db");
        for step in [5, 8, 11] {
            self.flow_until(step);
            self.daemon.rewrite_settings("[site");
            self.daemon.wait_for_metric("phishd_last_reload_successful", 0.0);
            self.daemon.rewrite_settings(SETTINGS);
            self.flow_until(step + 1);
            self.daemon.kill();
            self.daemon.restart();
        }
        self.flow_until(15);
        disk.fill();
        self.flow_until(20);
        self.flow_until(25);
        disk.free();
        self.flow_until(27);

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut lock =
            runtime.block_on(SqliteConnection::connect(store.to_str().unwrap())).unwrap();
        runtime.block_on(sqlx::query("BEGIN EXCLUSIVE").execute(&mut lock)).unwrap();
        self.flow_until(37);
        runtime.block_on(lock.close()).unwrap();
        self.flow_until(40);
        assert_eq!(self.lost_labels(), 0, "before the corruption");

        self.daemon.kill();
        for file in [store.clone(), store.with_extension("db-wal")] {
            OpenOptions::new().write(true).open(file).unwrap().write_all(&[0x55; 8192]).unwrap();
        }
        self.daemon.restart();
        self.flow_until(45);
    }

    /// Resident memory at each tenth of the second half.
    fn watch_memory(&mut self) -> Vec<f64> {
        let sample = |step| {
            self.daemon.signal(Signal::SIGHUP);
            self.flow_until(step);
            self.daemon.resident_bytes() as f64 / f64::from(1 << 20)
        };
        (STEPS / 2..=STEPS).step_by(STEPS / 20).map(sample).collect()
    }
}

fn main() {
    let Args { messages, from, phishd, .. } = Args::parse();
    let total = messages.next_multiple_of(MESSAGES_PER_SESSION);
    let (disk, names) = (SmallDisk::new(512), NameServer::start());
    let daemon = Daemon::builder().program(from.or(phishd.clone())).settings(OLD_SETTINGS);
    let daemon = daemon.state(disk.path().join("state")).start();
    let (postfix, started, start) =
        (Postfix::start(&daemon.socket), AtomicUsize::new(0), Instant::now());
    let mut soak = Soak {
        daemon,
        postfix: &postfix,
        started: &started,
        total,
        labels: Vec::new(),
        refused_labels: 0,
        killed_helpers: 0,
    };
    let memory = thread::scope(|scope| {
        for _ in 0..SESSIONS {
            scope.spawn(|| {
                let firsts =
                    std::iter::repeat_with(|| started.fetch_add(MESSAGES_PER_SESSION, Relaxed));
                firsts
                    .take_while(|&first| first < total)
                    .for_each(|first| session(&postfix, first));
            });
        }
        soak.upgrade(phishd);
        soak.suffer_faults(&disk);
        soak.lose_helpers_and_names(&names);
        soak.watch_memory()
    });

    let delivered = soak.postfix.sink().wait(total);
    let distinct: HashSet<_> =
        delivered.iter().map(|message| message.header("Message-ID")).collect();
    let unfiltered = delivered
        .iter()
        .filter(|message| !message.sender.starts_with("alice") && message.verdict().is_none());
    let (lost_labels, growth) = (soak.lost_labels(), memory[memory.len() - 1] - memory[0]);
    println!("| Soak | |\n|---|--:|");
    println!("| Messages sent, in {:.0} s | {total} |", start.elapsed().as_secs_f64());
    println!("| Delivered; distinct | {}; {} |", delivered.len(), distinct.len());
    println!("| Passed without a verdict, because phishd was down | {} |", unfiltered.count());
    println!(
        "| Labels acknowledged; refused; lost | {}; {}; {lost_labels} |",
        soak.labels.len(),
        soak.refused_labels
    );
    println!("| Helper processes killed | {} |", soak.killed_helpers);
    println!("| Resident MiB over the second half | {:.0} |", memory.iter().format(" "));
    assert_eq!((delivered.len(), distinct.len(), lost_labels), (total, total, 0));
    assert_eq!(soak.daemon.metric("phishd_unscored_total"), 0.0);
    assert!(soak.killed_helpers > 0, "no document was opened");
    assert!(growth < FLAT_MIB, "memory grew by {growth:.0} MiB");
}
