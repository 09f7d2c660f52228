//! The whole story on real Postfix, Prometheus and Alertmanager: the mail changes, an alert fires,
//! `diagnose` names the remedy, the operator pastes its commands, and the alert resolves.

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use phishd::stats::interval::clopper_pearson;
use serde_json::Value;

use crate::support::{
    CLIENT, Daemon, Mail, Mta, NameServer, Postfix, Prometheus, Run, Smtp, mbox, prose, wait_until,
};

/// A loose target lets a hundred messages do the work of a thousand.
const SETTINGS: &str = "[auth]\n[site]\ndomains = ['example.org']\n[monitor]\ntarget_fpr = 0.05\n";
const ALERT: &str = "PhishdFalseAlarmsRising";

/// Our partners' billing desks. They sound more like phishing than a colleague, but far less than
/// phishing does.
fn invoice(n: usize) -> Mail {
    const WORDS: &str = "invoice balance statement due receipt amount reference order quarter \
        credit remittance reminder contract renewal total tax purchase ledger supplier freight \
        quote rate hours travel postage discount deposit pallet rent fee";
    Mail::ham(n).subject(&format!("Invoice: {}", prose(WORDS, n, 3))).body(&format!(
        "Hi Alice,\n\nI think we talked about this. Your payment is for:\n\n{}\n\nPat",
        prose(WORDS, n, 50)
    ))
}

/// Our partners' shops send payment requests through one careless program. They have every mark of
/// phishing, so no threshold can set them apart; only their words do.
fn payment_request(n: usize) -> Mail {
    const WORDS: &str = "sourdough rye baguette croissant brioche ciabatta focaccia pretzel bagel \
        scone muffin loaves trays dozen flour yeast oven crates bakery wholesale pastry spelt \
        seeded glazed almond cinnamon walnut rolls tarts crust";
    Mail::phish(n).subject(&format!("PayPal request: {}", prose(WORDS, n, 3))).html(&format!(
        "<p>Dear customer, verify your account and password within 24 hours.</p>\n<p>{}</p>\n\
         <a href=\"http://198.51.100.7/till/{n}\">https://www.paypal.com/signin</a>",
        prose(WORDS, n, 50)
    ))
}

struct Site {
    prometheus: Prometheus,
    postfix: Postfix,
    daemon: Daemon,
    _dns: NameServer,
}

impl Site {
    /// A site that has set the threshold on familiar mail, as docs/guide/first-hour.md advises.
    fn open() -> Self {
        let mut dns = NameServer::start();
        dns.authorise((0..900).map(|n| format!("partner{n}.example")));
        let daemon = Daemon::start(SETTINGS);
        let prometheus = Prometheus::start(&[daemon.http]);
        let site = Self { prometheus, postfix: Postfix::start(&daemon.socket), daemon, _dns: dns };
        let Self { daemon, .. } = &site;
        let archive = daemon.scratch.write("archive.mbox", mbox((1000..1200).map(Mail::ham)));
        let model = daemon.scratch.join("site.model");
        daemon.command(["calibrate"]).arg("--ham").arg(archive).arg("--out").arg(&model).succeeds();
        daemon.command(["model", "install"]).arg(model).succeeds();
        daemon.wait_for_metric(r#"phishd_reloads_total{result="ok"}"#, 1.0);
        site
    }

    /// Our user writes to each of these partners, and each replies. Returns how many are flagged.
    fn converse(&self, partners: Range<usize>, reply: fn(usize) -> Mail) -> usize {
        let known_good = r#"phishd_known_good_total{evidence="reply"}"#;
        let expected = self.daemon.metric(known_good) + partners.len() as f64;
        let mut ours = self.postfix.smtp_as("alice");
        let mut theirs = Smtp::connect_from(CLIENT, self.postfix.address());
        let earlier = self.postfix.sink().count();
        for n in partners.clone() {
            ours.submit(&Mail::outgoing(n));
            theirs.submit(&reply(n).answering(&Mail::outgoing(n)));
        }
        self.daemon.wait_for_metric(known_good, expected);
        let delivered = self.postfix.sink().wait(earlier + 2 * partners.len());
        delivered[earlier..]
            .iter()
            .filter(|mail| mail.verdict().as_deref() == Some("phish"))
            .count()
    }

    /// Converses until the replies show a rate under twice the target, and the monitor agrees.
    fn converse_until_ok(&self, first_partner: usize, reply: fn(usize) -> Mail) {
        let mut flagged = 0;
        let is_shown = (1..=8).any(|batch| {
            let end = first_partner + 50 * batch;
            flagged += self.converse(end - 50..end, reply);
            clopper_pearson(flagged as u64, 50 * batch as u64).upper < 0.1
        });
        assert!(is_shown, "{flagged} of 400 replies were flagged");
        self.wait_for_state("ok");
        wait_until("no alert", || !self.is_alerting());
    }

    fn wait_for_state(&self, state: &str) {
        self.daemon.wait_for_state(state);
        self.prometheus.wait_for(&format!("phishd_drift_state{{state='{state}'}} == 1"));
    }

    fn is_alerting(&self) -> bool {
        self.prometheus.alerts().iter().any(|alert| alert == ALERT)
    }

    fn diagnose(&self) -> Value {
        serde_json::from_str(&self.daemon.command(["diagnose", "--json"]).succeeds()).unwrap()
    }

    /// Runs printed commands in a shell, word for word.
    fn paste(&self, commands: &Value) {
        let binaries = Path::new(env!("CARGO_BIN_EXE_phishd")).parent().unwrap();
        for command in commands.as_array().unwrap() {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", command.as_str().unwrap()]).env("PATH", binaries);
            shell.current_dir(self.daemon.scratch.path()).succeeds();
        }
    }
}

fn live_through(unfamiliar: fn(usize) -> Mail, remedy: &str) {
    let site = Site::open();
    site.converse_until_ok(0, Mail::ham);

    assert!(site.converse(400..500, unfamiliar) > 50);
    wait_until("the alert", || site.is_alerting());

    let diagnosis = site.diagnose();
    assert_eq!(diagnosis["remedy"], remedy, "{diagnosis:#}");
    site.paste(&diagnosis["commands"]);
    site.daemon.wait_for_metric(r#"phishd_evidence_messages{evidence="reply"}"#, 0.0);
    assert_eq!(site.daemon.drift_state(), "alarm");

    site.converse_until_ok(500, unfamiliar);
    assert_eq!(site.diagnose()["remedy"], "healthy");
    for n in 0..5 {
        assert_eq!(site.postfix.deliver(&Mail::phish(n)).verdict().unwrap(), "phish");
    }
    // Counters start again with the process, so this shows that it never restarted.
    let seen =
        ["phishd_messages_total", "phishd_skipped_total"].map(|name| site.daemon.metric(name));
    assert_eq!(seen[0] + seen[1], site.postfix.sink().count() as f64);
}

#[test]
fn shifted_scores_raise_an_alert_that_recalibrating_resolves() {
    live_through(invoice, "recalibrate");
}

#[test]
fn a_collapsed_ranking_raises_an_alert_that_retraining_resolves() {
    live_through(payment_request, "retrain");
}
