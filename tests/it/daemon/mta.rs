//! Behind real Postfix and real Sendmail, set up from `deploy/`. Each test runs on both.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::{REPORT, VERDICT, forged, padded};
use crate::support::{
    Daemon, Delivered, Mail, Mta, OpenDkim, Postfix, Scratch, Sendmail, Signal, Smtp, Socket,
    wait_until,
};

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod postfix {
            $(#[test] fn $test() { super::$test::<super::Postfix>() })*
        }
        mod sendmail {
            $(#[test] fn $test() { super::$test::<super::Sendmail>() })*
        }
    };
}

on_both!(
    only_our_headers_change_and_signatures_still_verify,
    each_action_does_what_it_says,
    a_session_outlives_aborts_and_reloads,
    mail_flows_while_phishd_is_down,
    a_unix_socket_works,
);

trait Server: Mta + Sized {
    fn behind(milter: &Socket) -> Self;
    fn alone() -> Self;
}

impl Server for Postfix {
    fn behind(milter: &Socket) -> Self {
        Self::start(milter)
    }

    fn alone() -> Self {
        Self::plain("")
    }
}

impl Server for Sendmail {
    fn behind(milter: &Socket) -> Self {
        Self::start(milter)
    }

    fn alone() -> Self {
        Self::plain()
    }
}

fn only_our_headers_change_and_signatures_still_verify<M: Server>() {
    let (daemon, dkim) = (Daemon::start(""), OpenDkim::start(&["partner2.example"]));
    let (filtered, plain) = (M::behind(&daemon.socket), M::alone());
    let odd = Mail::ham(1)
        .add_header("X-Folded", "  one\n\ttwo \n three")
        .add_header("X-Empty", "")
        .body(".\n..dots\nFrom here\ntrailing \t\n\n\n");
    let signed = dkim.sign(&Mail::ham(2));
    for (mail, verdict) in
        [(odd, "clean"), (signed.clone(), "clean"), (padded(Mail::phish(1), 300), "phish")]
    {
        let delivered = filtered.deliver(&forged(mail.clone()));
        assert_eq!(delivered.headers(VERDICT), [verdict]);
        assert!(matches!(&delivered.headers(REPORT)[..], [report] if report.contains("score=")));
        let text = |delivered: Delivered| {
            String::from_utf8(delivered.without(&["Received", VERDICT, REPORT])).unwrap()
        };
        assert_eq!(text(delivered), text(plain.deliver(&mail)));
    }
    assert!(dkim.verifies(&filtered.sink().wait_for(&signed).bytes));

    let outgoing = forged(Mail::outgoing(1));
    Smtp::connect(filtered.submission()).submit(&outgoing);
    let delivered = filtered.sink().wait_for(&outgoing);
    assert_eq!((delivered.verdict(), delivered.header(REPORT)), (None, None));
    daemon.wait_for_log("skipped=outgoing");
    assert!(!daemon.log().contains("NOQUEUE"));
}

fn each_action_does_what_it_says<M: Server>() {
    let daemon = Daemon::start("[policy]\naction = 'tag'");
    let mta = M::behind(&daemon.socket);
    let switch = |policy: &str| {
        let reloads = daemon.metric("phishd_reloads_total");
        daemon.rewrite_settings(&format!("[policy]\n{policy}"));
        daemon.wait_for_metric("phishd_reloads_total", reloads + 1.0);
    };
    let ham_passes =
        |n| assert_eq!(mta.deliver(&Mail::ham(n).subject("Lunch")).headers("Subject"), ["Lunch"]);

    let tagged = mta.deliver(&Mail::phish(1).subject("PayPal account\n suspended"));
    assert_eq!(tagged.headers("Subject"), ["[PHISHING] PayPal account suspended"]);
    assert_eq!(mta.deliver(&Mail::phish(2).without("Subject")).headers("Subject"), ["[PHISHING]"]);
    ham_passes(1);

    switch("action = 'quarantine'");
    mta.smtp().submit(&Mail::phish(3));
    wait_until("a held message", || mta.held() == 1);
    ham_passes(2);

    switch("action = 'reject'\nreject_text = '100% phishing'");
    let refusal = mta.smtp().send(&Mail::phish(4));
    assert!(refusal.text.starts_with("550 5.7.1 100% phishing (id "), "{}", refusal.text);
    ham_passes(3);
    assert_eq!((mta.sink().count(), mta.held()), (5, 1));
}

fn a_session_outlives_aborts_and_reloads<M: Server>() {
    let daemon = Daemon::start("");
    let mta = M::behind(&daemon.socket);
    let mut hung_up = mta.smtp();
    for command in ["MAIL FROM:<a@stranger.example>", "RCPT TO:<alice@example.org>", "DATA"] {
        assert!(hung_up.command(command).code < 400);
    }
    hung_up.write(&Mail::phish(999).bytes());
    drop(hung_up);

    let (mut smtp, reloaded) = (mta.smtp(), AtomicBool::new(false));
    let mut sent = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            for reloads in 1..=3 {
                daemon.signal(Signal::SIGHUP);
                daemon.wait_for_metric(r#"phishd_reloads_total{result="ok"}"#, reloads.into());
            }
            reloaded.store(true, Relaxed);
        });
        for n in (0..500).take_while(|&n| n < 4 || !reloaded.load(Relaxed)) {
            for command in ["MAIL FROM:<a@stranger.example>", "RCPT TO:<alice@example.org>", "RSET"]
            {
                assert_eq!(smtp.command(command).code, 250);
            }
            sent.push(if n % 2 == 0 { (Mail::phish(n), "phish") } else { (Mail::ham(n), "clean") });
            smtp.submit(&sent[n].0);
        }
    });
    smtp.quit();
    for (mail, verdict) in &sent {
        assert_eq!(mta.sink().wait_for(mail).headers(VERDICT), [*verdict]);
    }
    assert_eq!(daemon.metric("phishd_messages_total"), sent.len() as f64);
    assert_eq!(daemon.metric("phishd_protocol_errors_total"), 0.0);
}

fn mail_flows_while_phishd_is_down<M: Server>() {
    let mut daemon = Daemon::start("[policy]\naction = 'reject'");
    let mta = M::behind(&daemon.socket);
    let mut open_session = mta.smtp();
    open_session.submit(&Mail::ham(1));
    daemon.kill();
    open_session.submit(&Mail::phish(1));
    assert_eq!(mta.deliver(&Mail::phish(2)).verdict(), None);
    daemon.restart();
    assert_eq!(mta.smtp().send(&Mail::phish(3)).code, 550);
    assert_eq!(mta.sink().wait(3).len(), 3);
}

fn a_unix_socket_works<M: Server>() {
    let folder = Scratch::new();
    let socket = Socket::Unix(folder.join("milter.sock"));
    let daemon = Daemon::builder().settings("[socket]\ngroup = 'postfix'").listen(socket).start();
    assert_eq!(M::behind(&daemon.socket).deliver(&Mail::phish(1)).verdict().unwrap(), "phish");
}

#[test]
fn a_second_hop_keeps_the_first_verdict_and_is_not_counted() {
    let daemon = Daemon::start("[internal]\nnetworks = ['127.0.0.9']");
    let postfix = Postfix::start(&daemon.socket);
    let first = postfix.deliver(&forged(Mail::phish(1)));
    Smtp::connect_from("127.0.0.9", postfix.address()).submit(&Mail::raw(
        &first.sender,
        &first.recipients[0],
        &first.bytes,
    ));
    let second = postfix.sink().wait(2).remove(1);
    assert_eq!(second.without(&["Received"]), first.without(&["Received"]));
    assert_eq!(
        (second.verdict().unwrap().as_str(), daemon.metric("phishd_messages_total")),
        ("phish", 1.0)
    );
}

#[test]
fn a_flood_of_forged_headers_is_phishing_and_costs_postfix_few_edits() {
    let daemon = Daemon::start("");
    let flood = format!("{VERDICT}: clean\n").repeat(20_000)
        + str::from_utf8(&Mail::ham(1).bytes()).unwrap();
    let mail = Mail::raw("pat@partner1.example", "alice@example.org", flood);
    assert!(daemon.milter().send(&mail).edits.len() < 300);
    let delivered = Postfix::start(&daemon.socket).deliver(&mail);
    assert_eq!(delivered.verdict().unwrap(), "phish");
    assert!(delivered.header(REPORT).unwrap().contains("forgeries"));
}

#[test]
fn postfix_shows_logins_and_local_programs_mail() {
    let daemon = Daemon::start("");
    let postfix = Postfix::start(&daemon.socket);
    let (user, local) = (forged(Mail::phish(1)), forged(Mail::phish(2)));
    postfix.smtp_as("alice").submit(&user);
    postfix.sendmail(&local);
    assert_eq!(postfix.sink().wait_for(&user).verdict(), None);
    assert_eq!(postfix.sink().wait_for(&local).headers(VERDICT), ["phish"]);
}
