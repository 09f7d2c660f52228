//! Messages a second through Postfix, which queues and then discards them, with each filter and with
//! none. The client, Postfix and the filter share the machine's cores.

use std::thread;
use std::time::Instant;

use super::support::{Daemon, Mta, Postfix, wait_until};
use super::{Filter, Plan, in_turn, quantile};

/// A dead milter must fail the run, not speed it up.
const SETTINGS: &str =
    "default_transport = discard\nrelay_transport = discard\nmilter_default_action = tempfail\n";

pub fn run(plan: &Plan, filters: &[Filter]) {
    // What Postfix spends on any milter: this daemon takes the client for an internal hop.
    let idle = Daemon::start("[internal]\nnetworks = ['0.0.0.0/0']");
    let settings = |milter| Postfix::plain(&format!("{SETTINGS}smtpd_milters = {milter}"));
    let mut cases = vec![
        ("A milter that scores nothing, TCP".to_owned(), settings(&idle.socket)),
        ("No milter".to_owned(), Postfix::plain(SETTINGS)),
    ];
    for filter in filters {
        for (kind, socket) in [("TCP", &filter.tcp), ("unix socket", &filter.unix)] {
            cases.push((format!("{}, {kind}", filter.name), settings(socket)));
        }
    }
    let results =
        [1, 20].map(|sessions| in_turn(plan, &cases, |(_, postfix)| rate(plan, postfix, sessions)));
    println!(
        "\n| Behind Postfix, messages a second | 1 session | Share | 20 sessions | Share |\n|---|--:|--:|--:|--:|"
    );
    for (at, (name, _)) in cases.iter().enumerate() {
        let cells = results.each_ref().map(|rates| {
            let shares = rates[at].iter().zip(&rates[0]).map(|(rate, idle)| 100.0 * rate / idle);
            format!(
                "{:.0} | {:.0}%",
                quantile(rates[at].clone(), 0.5),
                quantile(shares.collect(), 0.5)
            )
        });
        println!("| {name} | {} |", cells.join(" | "));
    }
}

/// The clock runs until the queue is empty again.
fn rate(plan: &Plan, postfix: &Postfix, sessions: usize) -> f64 {
    let clients: Vec<_> = (0..sessions).map(|_| postfix.smtp()).collect();
    let start = Instant::now();
    let answered: usize = thread::scope(|scope| {
        let threads = clients.into_iter().enumerate().map(|(first, mut smtp)| {
            scope.spawn(move || {
                let mail = plan.mail.iter().cycle().skip(first).step_by(sessions);
                let codes = mail
                    .take_while(|_| start.elapsed() < plan.span)
                    .map(|mail| smtp.send(mail).code);
                // Rspamd rejects some phishing, which spares Postfix a delivery.
                codes
                    .inspect(|code| assert!(matches!(code, 250 | 550..), "Postfix answered {code}"))
                    .count()
            })
        });
        threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    let queue = postfix.config_dir().with_file_name("queue");
    let is_empty = |name| queue.join(name).read_dir().unwrap().next().is_none();
    wait_until("an empty queue", || ["incoming", "active"].into_iter().all(is_empty));
    answered as f64 / start.elapsed().as_secs_f64()
}
