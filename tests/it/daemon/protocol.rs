//! The milter protocol and our headers, seen by a test client.

use super::{REPORT, VERDICT, assert_scores, deletions, forged};
use crate::support::{Daemon, Mail, Milter, Run};

#[test]
fn every_protocol_version_gets_verdicts() {
    let daemon = Daemon::start("");
    for (version, flags) in [(2, 0x7F), (3, 0x17F), (4, 0x37F), (5, 0x37F), (6, 0x1F_FFFF), (6, 0)]
    {
        let mut milter = Milter::open(&daemon.socket);
        assert_eq!(milter.negotiate(version, 0x3F, flags).version, version);
        milter.client("2001:db8::1");
        assert_scores(&mut milter);
    }
}

#[test]
fn a_malformed_packet_closes_only_its_own_connection() {
    let daemon = Daemon::start("");
    let mut bystander = daemon.milter();
    bystander.begin(&Mail::phish(2));
    let packets: [&[u8]; 4] = [b"\0\0\0\0", b"\xff\xff\xff\xffB", b"\0\0\0\x01Z", b"\0\0\0\x03Lab"];
    for packet in packets {
        let mut milter = daemon.milter();
        milter.write_bytes(packet);
        assert_eq!(milter.read(), None);
    }
    assert_eq!(bystander.end().verdict().unwrap(), "phish");
    daemon.wait_for_metric("phishd_protocol_errors_total", 4.0);
}

#[test]
fn serve_and_scan_give_the_same_score() {
    let daemon = Daemon::start("");
    let folded = Mail::phish(2).subject("Your account\n\tis locked =?utf-8?q?=C3=A9?=");
    for mail in [Mail::phish(1), Mail::ham(1), folded, Mail::ham(2).body("")] {
        let scanned = daemon.command(["scan", "--json", "-"]).run_with(&mail.bytes()).stdout;
        let score =
            serde_json::from_str::<serde_json::Value>(&scanned).unwrap()["score"].as_f64().unwrap();
        let report = daemon.milter().send(&mail).header(REPORT).unwrap();
        assert!(report.contains(&format!("score={score:.4};")), "{report} against {scanned}");
    }
}

#[test]
fn a_hundred_forged_headers_are_all_deleted_from_the_last_to_the_first() {
    let daemon = Daemon::start("");
    let mail = (0..100).fold(Mail::phish(1), |mail, _| mail.add_header(VERDICT, "clean"));
    let deleted = daemon.milter().send(&mail).deletions();
    assert!(deleted.iter().map(|(_, index)| *index).eq((1..=100).rev()));
    assert_eq!(daemon.metric("phishd_forged_headers_total"), 100.0);
}

#[test]
fn a_scan_that_times_out_passes_the_message_without_its_forgeries() {
    let daemon = Daemon::start("[policy]\naction = 'reject'\n[limits]\nscan_seconds = 1e-9");
    let mail = forged(Mail::phish(1).body(&"a long story about a bank\n".repeat(200_000)));
    let outcome = daemon.milter().send(&mail);
    assert_eq!((outcome.reply.letter, outcome.verdict().unwrap().as_str()), (b'c', "unscored"));
    assert!(outcome.header(REPORT).unwrap().ends_with("cause=timeout"));
    assert_eq!(outcome.deletions(), deletions());
    assert_eq!(daemon.metric(r#"phishd_messages_total{verdict="unscored"}"#), 1.0);
    daemon.wait_for_log("verdict=unscored cause=timeout");
}

#[test]
fn the_report_is_short_folded_ascii_whatever_the_mail_holds() {
    let daemon = Daemon::start("");
    let host =
        format!("pаypal.{}.example", ["a".repeat(60), "b".repeat(60), "c".repeat(60)].join("."));
    let link = format!(
        "<a href=\"http://{host}/&#13;&#10;Injected: yes\">https://www.paypal.com/\r</a> verify your account"
    );
    let mail = Mail::phish(1)
        .from(&format!("=?utf-8?q?PayPal=0D=0AInjected:_yes?= <a@{host}>"))
        .html(&link);
    let report = daemon.milter().send(&mail).header(REPORT).unwrap();
    assert!(report.contains("reasons="), "{report}");
    assert!(
        report.len() < 1200
            && report.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte))
    );
    assert!(report.split('\n').skip(1).all(|line| line.starts_with(' ')));
}

#[test]
fn each_message_gets_one_log_line_with_its_queue_id_and_none_of_its_text() {
    let mut daemon = Daemon::start("");
    let mut milter = daemon.milter();
    milter.send(&Mail::phish(1).subject("PayPal: heliotrope"));
    milter.begin(&Mail::ham(1));
    milter.abort();
    milter.login("alice");
    milter.send(&Mail::outgoing(1));
    daemon.stop();
    let log = daemon.log();
    let lines: Vec<_> = log.lines().filter(|line| line.contains(" message ")).collect();
    assert_eq!(lines.len(), 2, "{log}");
    assert!(lines[0].contains("queue_id=Q0001") && lines[0].contains("verdict=phish"), "{log}");
    assert!(lines[1].contains("queue_id=Q0003") && lines[1].contains("skipped=outgoing"), "{log}");
    assert!(["heliotrope", "@", "secure-login"].iter().all(|text| !log.contains(text)), "{log}");
}
