//! Fills a month's history with real messages under made-up senders and recipients, and times each
//! command from its start to its exit.

use std::path::Path;
use std::time::Instant;

use itertools::Itertools;
use phishd::clock::{DAY, now};
use phishd::detector::Verdict;
use phishd::settings::{MonitorSettings, Settings};
use phishd::store::{Blocking, Search, StoredRecord};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::{Postgres, Run, Scratch, phishd};

const BATCH: usize = 5000;
const RECIPIENTS: f64 = 20_000.0;
const SENDERS: f64 = 1_000_000.0;
/// One message in this many is phishing.
const ONE_IN: u32 = 30;

fn fill(corpora: &Path, records: usize, store: &mut Blocking) {
    let (setup, mut random) = (crate::setup(), ChaCha8Rng::seed_from_u64(1));
    let [ham, phish] = [crate::HAM, crate::PHISH].map(|file| {
        let stored = |message| StoredRecord::take(&mut crate::receive(&setup, message));
        crate::mail(corpora, file).map(stored).collect_vec()
    });
    let (start, first) = (Instant::now(), now() - 29 * DAY);
    for batch in &(0..records).chunks(BATCH) {
        let batch = batch.map(|place| {
            let pool = if random.random_ratio(1, ONE_IN) { &phish } else { &ham };
            let mut record = pool.choose(&mut random).unwrap().clone();
            // A few names are very common, and most are rare.
            let [to, from] = [RECIPIENTS, SENDERS].map(|most| most.powf(random.random()) as u32);
            record.at = first + (place as i64 * 29 * DAY) / records as i64;
            record.id = setup.issuer.issue(record.at, record.is_flagged());
            record.queue_id = format!("{:010X}", place.wrapping_mul(0x9e37_79b9) % (1 << 40));
            let summary = record.summary.as_mut().unwrap();
            summary.from = format!("{}@sender{from}.com", summary.from.split('@').next().unwrap());
            (summary.sender, summary.message_id) =
                (summary.from.clone(), format!("{place}@sender{from}.com"));
            summary.recipients = vec![format!("user{to}@example.org")];
            summary.link_hosts.push(format!("www.sender{from}.com"));
            record
        });
        let batch = batch.collect_vec();
        let write = async |store: &mut phishd::store::Store| {
            store.begin().await?;
            store.put_records(&batch).await?;
            store.commit().await
        };
        store.run(write).unwrap();
    }
    println!("| Written a second | {:.0} | | |", records as f64 / start.elapsed().as_secs_f64());
}

/// With STATE set to a folder, the store is kept there, and is filled only once.
pub fn run(corpora: &Path, records: usize, postgres: Option<&Postgres>) {
    let scratch = Scratch::new();
    let state = std::env::var_os("STATE").map_or(scratch.join("state"), Into::into);
    let monitor =
        MonitorSettings { store: postgres.map(Postgres::url), ..MonitorSettings::default() };
    let settings = Settings { state, monitor, ..Settings::default() };
    let mut store = Blocking::creating(&settings).unwrap();
    let early = Search {
        verdict: Some(Verdict::Phish.into()),
        until: Some(now() - 28 * DAY),
        ..Search::default()
    };
    let sample = |store: &mut Blocking| {
        store.run(async |store| store.search(&early, 1).await).unwrap().pop()
    };
    println!("| On {records} records | Lines | Median of 5 | Slowest |\n|---|---|---|---|");
    if sample(&mut store).is_none() {
        fill(corpora, records, &mut store);
    }
    let sample = sample(&mut store);
    drop(store);
    // As its autovacuum would have done over a month.
    if let Some(postgres) = postgres {
        postgres.sql("VACUUM ANALYZE");
    }
    if let Ok(file) = settings.state.join("monitor.db").metadata() {
        println!("| Bytes a record | {} | | |", file.len() / records as u64);
    }

    let url = postgres.map(|own| format!("store = '{}'", own.url())).unwrap_or_default();
    let config = scratch.write("phishd.toml", format!("[monitor]\n{url}"));
    let StoredRecord { id, queue_id, summary, .. } = sample.unwrap();
    let (id, summary) = (id.to_string(), summary.unwrap());
    for line in [
        &["show", &id][..],
        &["show", &queue_id],
        &["show", &summary.message_id],
        &["search", "--from", &summary.from],
        &["search", "--from", "sender1.com"],
        &["search", "--from", "nobody@sender1.com"],
        &["search", "--to", "user1@example.org"],
        &["search", "--to", "user19000@example.org"],
        &["search", "--from", "sender2.com", "--to", "user9000@example.org"],
        &["search", "--to", "user1@example.org", "--verdict", "phish"],
        &["search", "--to", "user1@example.org", "--verdict", "unscored"],
        &["search", "--link", "sourceforge.net"],
        &["search", "--link", "sender900000.com"],
        &["search", "--link", "nowhere.example"],
        &["search", "--subject", "payment"],
        &["search", "--subject", "account has been"],
        &["search", "--subject", "the for and"],
        &["search", "--subject", "been has account your"],
        &["search", "--subject", "qz"],
        &["allow", "sender1.com", "--dry-run"],
        &["waves", &id],
        &["waves"],
        &["report", "--json"],
    ] {
        let mut lines = 0;
        let time = |_| {
            let start = Instant::now();
            let ran = phishd()
                .args(line)
                .arg("--config")
                .arg(&config)
                .arg("--state")
                .arg(&settings.state)
                .run();
            assert!(ran.code < 2, "{}", ran.stderr);
            lines = ran.stdout.lines().count();
            start.elapsed().as_millis()
        };
        let times = (0..5).map(time).sorted().collect_vec();
        println!("| `{}` | {lines} | {} ms | {} ms |", line.join(" "), times[2], times[4]);
    }
    crate::pages::run(&settings.state, &url, &id);
}
