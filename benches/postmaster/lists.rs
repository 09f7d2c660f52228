//! What a block list of a million entries costs: memory in the daemon, and time for real mail's links.
//! A tenth of the entries lie on hosts that this mail links to, which is the costly case. Needs root.

use std::fmt::Write;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use itertools::Itertools;
use phishd::policy::BlockList;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::{Daemon, Scratch};

const ENTRIES: usize = 1_000_000;

pub fn run(corpora: &Path) {
    let mail = [crate::HAM, crate::PHISH].into_iter().flat_map(|file| crate::mail(corpora, file));
    let links = mail.map(|message| message.links).collect_vec();
    let (site, mut random, mut text) =
        (crate::setup().site, ChaCha8Rng::seed_from_u64(1), String::new());
    let shared =
        links.iter().flatten().map(|link| link.host()).filter(|host| site.has_many_authors(host));
    let shared = shared.unique().collect_vec();
    for place in 0..ENTRIES {
        let own = format!("lure{place}.example.com");
        let host = if place % 10 == 0 { shared.choose(&mut random).unwrap() } else { &*own };
        writeln!(text, "https://{host}/{:x}/login.php?id={place}", random.random::<u64>()).unwrap();
    }
    let scratch = Scratch::new();
    let (file, start) = (scratch.write("list.txt", text), Instant::now());
    let list = BlockList::read(&file, &site).unwrap();
    println!(
        "| {} entries | |\n|---|---|\n| Reading | {:.1} s |",
        list.len(),
        start.elapsed().as_secs_f64()
    );
    let time = |_| {
        let start = Instant::now();
        black_box(links.iter().flatten().filter(|link| list.holds(link)).count());
        start.elapsed().as_secs_f64() * 1e6 / links.len() as f64
    };
    let times = (0..5).map(time).collect_vec();
    let each = links.iter().flatten().count() as f64 / links.len() as f64;
    println!(
        "| A message, of {each:.1} links: first pass; fifth | {:.2} µs; {:.2} µs |",
        times[0], times[4]
    );
    let [without, with] = [String::new(), format!("[rules]\nblock_lists = '{}'", file.display())]
        .map(|settings| {
            let daemon = Daemon::start(&settings);
            (daemon.resident_bytes() >> 20, daemon.peak_bytes() >> 20)
        });
    println!(
        "| The daemon's memory grows by; at its peak | {} MiB; {} MiB |",
        with.0 - without.0,
        with.1 - without.1
    );
}
