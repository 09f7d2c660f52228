//! Times the console's pages on a filled store, and mail while the console is in heavy use.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::support::{Daemon, Mail, Run, http_request};

const WAITING: u16 = 202;
const VISITORS: usize = 8;
const MESSAGES: usize = 2000;

/// `store` holds the lines that name a PostgreSQL store, if there is one.
pub fn run(state: &Path, store: &str, id: &str) {
    let settings =
        format!("history.max_mib = 1000000\n[monitor]\nmax_records = 1000000000\n{store}");
    let daemon = Daemon::builder().settings(&settings).state(state).start();
    daemon.wait_for_metric("phishd_store_up", 1.0);
    let link = daemon.command(["console"]).succeeds();
    let answer = http_request("GET", link.trim(), &[], "");
    let cookie = answer.header("set-cookie").split(';').next().unwrap();
    let get = |path: &str| {
        let start = Instant::now();
        let status =
            http_request("GET", &daemon.url(&format!("/{path}")), &[("cookie", cookie)], "").status;
        assert!(status <= WAITING, "{path}: {status}");
        (status, start.elapsed())
    };
    let paths = format!(
        "overview messages messages?from=sender1.com messages?to=user1@example.org&verdict=phish \
         messages?subject=payment messages?subject=the+for+and message?id={id} review waves wave?id={id} \
         held rules rule?effect=allow&pattern=sender1.com models remedy report log"
    );
    println!(
        "\n| Page | Until it is first ready | Median answer | Slowest answer |\n|---|--:|--:|--:|"
    );
    for path in paths.split(' ') {
        let (start, mut times) = (Instant::now(), Vec::new());
        let mut status = WAITING;
        while status == WAITING {
            let answer = get(path);
            status = answer.0;
            times.push(answer.1);
        }
        let ready = start.elapsed().as_millis();
        times.extend((0..5).map(|_| get(path).1));
        times.sort();
        let [median, slowest] = [times.len() / 2, times.len() - 1].map(|at| times[at].as_millis());
        println!("| `{path}` | {ready} ms | {median} ms | {slowest} ms |");
    }

    println!("\n| Visitors who never pause | A message: median | 99th percentile |\n|---|--:|--:|");
    for visitors in [0, VISITORS, 0, VISITORS] {
        let is_over = AtomicBool::new(false);
        let times = thread::scope(|scope| {
            for first in 0..visitors {
                let pages = paths
                    .split(' ')
                    .cycle()
                    .skip(first)
                    .take_while(|_| !is_over.load(Ordering::Relaxed));
                scope.spawn(|| {
                    // Browsers would run on other machines.
                    rustix::process::nice(19).unwrap();
                    pages.for_each(|path| _ = get(path));
                });
            }
            let times = mail(&daemon);
            is_over.store(true, Ordering::Relaxed);
            times
        });
        println!(
            "| {visitors} | {:.2?} | {:.2?} |",
            times[MESSAGES / 2],
            times[MESSAGES * 99 / 100]
        );
    }
}

/// How long each message waited for its verdict, at 200 a second at most.
fn mail(daemon: &Daemon) -> Vec<Duration> {
    let mut milter = daemon.milter();
    let time = |mail| {
        thread::sleep(Duration::from_millis(5));
        let start = Instant::now();
        milter.send(&mail);
        start.elapsed()
    };
    (0..MESSAGES).map(Mail::ham).map(time).sorted().collect()
}
