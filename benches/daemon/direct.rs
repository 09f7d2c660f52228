//! One client on TCP sends the sample over and over, a message at a time. CPU time is the filter's
//! alone, with its log and its store; latency runs from MAIL to the final reply.

use std::time::Instant;

use super::support::Milter;
use super::{Filter, Plan, in_turn, quantile, usage};

struct Round {
    per_cpu_second: f64,
    p50: f64,
    p99: f64,
    mebibytes: f64,
}

pub fn run(plan: &Plan, filters: &[Filter; 2]) {
    println!(
        "\n| Over the milter protocol | {} | {} | Ratio |\n|---|--:|--:|--:|",
        filters[0].name, filters[1].name
    );
    // To warm their caches.
    for filter in filters {
        measure(plan, filter, false);
    }
    let [kept, fresh] = [false, true]
        .map(|reconnect| in_turn(plan, filters, |filter| measure(plan, filter, reconnect)));
    let row = |name: &str, results: &[Vec<Round>], decimals: usize, figure: fn(&Round) -> f64| {
        let [ours, theirs] =
            [0, 1].map(|at| quantile(results[at].iter().map(figure).collect(), 0.5));
        println!("| {name} | {ours:.decimals$} | {theirs:.decimals$} | {:.2} |", ours / theirs);
    };
    row("Messages per CPU-second, one connection", &kept, 0, |round| round.per_cpu_second);
    row("The same, a connection for each message", &fresh, 0, |round| round.per_cpu_second);
    row("Median latency, ms", &fresh, 2, |round| round.p50);
    row("99th percentile latency, ms", &fresh, 2, |round| round.p99);
    row("Memory of all processes (PSS), MiB", &fresh, 0, |round| round.mebibytes);
}

/// Whole passes over the sample, so that every round has the same mix of mail.
fn measure(plan: &Plan, filter: &Filter, reconnect: bool) -> Round {
    let (start, cpu_before) = (Instant::now(), usage::cpu_seconds(filter.pid));
    let (mut milter, mut latencies) = (Milter::connect(&filter.tcp), Vec::new());
    while start.elapsed() < plan.span {
        for mail in &plan.mail {
            if reconnect {
                std::mem::replace(&mut milter, Milter::connect(&filter.tcp)).quit();
            }
            let sent = Instant::now();
            milter.send(mail);
            latencies.push(sent.elapsed().as_secs_f64() * 1e3);
        }
    }
    Round {
        per_cpu_second: latencies.len() as f64 / (usage::cpu_seconds(filter.pid) - cpu_before),
        p50: quantile(latencies.clone(), 0.5),
        p99: quantile(latencies, 0.99),
        mebibytes: usage::mebibytes(filter.pid),
    }
}
