//! How long a rule takes to reach another host through PostgreSQL, from the start of the command. Needs root.

use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::support::{Daemon, Mail, Postgres, Run};

pub fn run() {
    let postgres = Postgres::start();
    let [first, second] = ["mx1", "mx2"].map(|host| {
        let daemon =
            Daemon::start(&format!("[monitor]\nstore = '{}'\nhost = '{host}'", postgres.url()));
        daemon.wait_for_metric("phishd_store_up", 1.0);
        daemon
    });
    let mut milter = second.milter();
    let time = |n: usize| {
        std::thread::sleep(Duration::from_millis(rand::random_range(0..400)));
        let start = Instant::now();
        first.command(["block", &format!("partner{n}.example")]).succeeds();
        while milter.send(&Mail::ham(n)).verdict().unwrap() != "phish" {
            std::thread::sleep(Duration::from_millis(10));
        }
        start.elapsed().as_millis()
    };
    let times = (0..21).map(time).sorted().collect_vec();
    println!(
        "Of 21 rules, the median was in force after {} ms and the slowest after {} ms.",
        times[10], times[20]
    );
}
