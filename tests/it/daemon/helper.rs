//! The helper process that opens documents: its bounds, and what its failure does to a verdict.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::REPORT;
use crate::stack::targets::samples::pdf::{self, Pdf};
use crate::stack::targets::samples::wrappings::{Content, OF_TEXT};
use crate::support::{Daemon, Mail, wait_until};

const PATIENT: &str = "[limits]\nscan_seconds = 90";
const LURE: &str = "Your PayPal account is suspended. Verify your password within 24 hours.";

fn from_supplier(entity: &str) -> Mail {
    let head = "From: Accounts <accounts@example.com>\nTo: office@example.org\nSubject: Notice";
    Mail::raw("accounts@example.com", "office@example.org", format!("{head}\n{entity}"))
}

fn lure_in_pdf() -> Mail {
    let content =
        Content { html: String::new(), text: LURE.into(), url: "http://203.0.113.9/in".into() };
    from_supplier(&OF_TEXT.iter().find(|(name, _)| *name == "PDF").unwrap().1(&content))
}

fn with_pdf(text: &str, pdf: &Pdf) -> Mail {
    from_supplier(&format!(
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n\n{text}\n--b\n\
         Content-Type: application/pdf; name=notice.pdf\nContent-Transfer-Encoding: base64\n\n{}--b--\n",
        data_encoding::BASE64_MIME.encode(&pdf.bytes())
    ))
}

fn verdict_and_report(daemon: &Daemon, mail: &Mail) -> (String, String) {
    let outcome = daemon.milter().send(mail);
    (outcome.verdict().unwrap(), outcome.header(REPORT).unwrap().replace('\n', ""))
}

/// The daemon's one helper, after it has opened a document.
fn helper_of(daemon: &Daemon) -> Pid {
    assert_eq!(verdict_and_report(daemon, &lure_in_pdf()).0, "phish");
    let threads = fs::read_dir(format!("/proc/{}/task", daemon.pid())).unwrap();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok());
    Pid::from_raw(String::from_iter(lists).trim().parse().unwrap())
}

fn proc(helper: Pid, name: &str) -> String {
    let text = fs::read_to_string(format!("/proc/{helper}/{name}")).unwrap_or_default();
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn a_helper_is_shut_in_and_ends_with_the_daemon() {
    let mut daemon = Daemon::builder().env("PGPASSWORD", "secret").settings(PATIENT).start();
    let helper = helper_of(&daemon);
    assert!(proc(helper, "status").contains("Seccomp: 2"));
    assert!(proc(helper, "limits").contains("Max open files 0 0"));
    assert!(proc(helper, "limits").contains(&format!("Max data size {}", 112 << 20)));
    assert!(!proc(helper, "environ").contains("secret"));
    let held = fs::read_dir(format!("/proc/{helper}/fd")).unwrap();
    let mut held = Vec::from_iter(held.map(|entry| fs::read_link(entry.unwrap().path()).unwrap()));
    held.sort();
    held.dedup();
    assert_eq!(held.len(), 2, "only /dev/null and its socket: {held:?}");
    daemon.kill();
    wait_until("the helper to end", || proc(helper, "cmdline").is_empty());
}

#[test]
fn a_killed_helper_is_replaced() {
    let daemon = Daemon::start(PATIENT);
    let first = helper_of(&daemon);
    kill(first, Signal::SIGKILL).unwrap();
    wait_until("the helper to end", || proc(first, "stat").contains(") Z "));
    assert_ne!(helper_of(&daemon), first);
    assert_eq!(daemon.metric("phishd_helper_failures_total"), 0.0);
}

#[test]
fn a_hung_helper_costs_only_its_document_and_counts_against_no_one() {
    let daemon = Daemon::start(PATIENT);
    let invoice = with_pdf("Our invoice for January is attached.", &Pdf::default());
    let score = |report: &str| report.split("; ").nth(1).unwrap().to_owned();
    let whole = verdict_and_report(&daemon, &invoice).1;
    kill(helper_of(&daemon), Signal::SIGSTOP).unwrap();
    let (verdict, report) = verdict_and_report(&daemon, &invoice);
    assert_eq!((verdict.as_str(), score(&report)), ("clean", score(&whole)));
    assert!(report.contains("limits=helper; unopened=\"notice.pdf\""), "{report}");
    assert_eq!(daemon.metric("phishd_helper_failures_total"), 1.0);
    daemon.wait_for_log("helper_failed");
    helper_of(&daemon);
}

#[test]
fn a_message_that_cannot_be_read_whole_in_time_keeps_its_first_verdict() {
    let daemon = Daemon::start("[limits]\nscan_seconds = 4");
    let helper = helper_of(&daemon);
    kill(helper, Signal::SIGSTOP).unwrap();
    let lure = with_pdf(&format!("{LURE} http://203.0.113.9/in"), &Pdf::default());
    let (verdict, report) = verdict_and_report(&daemon, &lure);
    // A stopped process would outlive the test.
    kill(helper, Signal::SIGKILL).ok();
    // An optimised build gives the helper up before the deadline.
    let cause = if cfg!(debug_assertions) { "busy" } else { "helper" };
    assert!(verdict == "phish" && report.contains(&format!("limits={cause}")), "{report}");
    assert_eq!(daemon.metric("phishd_busy_total"), f64::from(cause == "busy"));
}

fn inflating_to(mebibytes: usize) -> Pdf {
    let twice = pdf::stream(
        "/Subtype/Form/BBox[0 0 1 1]/Filter[/FlateDecode/RunLengthDecode]",
        &crate::stack::targets::samples::filters::flate(&[129, b' '].repeat(mebibytes << 13)),
    );
    Pdf::new("/X4 Do").with(twice)
}

#[test]
fn an_idle_helper_gives_back_the_memory_of_its_last_document() {
    let daemon = Daemon::start(PATIENT);
    let helper = helper_of(&daemon);
    let kibibytes = |key| -> usize {
        let status = proc(helper, "status");
        status.split(' ').skip_while(|word| *word != key).nth(1).unwrap().parse().unwrap()
    };
    verdict_and_report(&daemon, &with_pdf("See the notice.", &inflating_to(16)));
    wait_until("the memory to return", || kibibytes("RssAnon:") < 12 << 10);
    assert!(kibibytes("VmHWM:") > kibibytes("VmRSS:") + (12 << 10));
}

#[test]
fn a_document_that_takes_all_the_memory_is_stopped_and_its_link_kept() {
    let daemon = Daemon::start(PATIENT);
    let bomb = inflating_to(384).link("http://203.0.113.9/in");
    let (verdict, report) =
        verdict_and_report(&daemon, &with_pdf("Open the attached notice.", &bomb));
    assert!(report.contains("limits=work") && report.contains("203.0.113.9"), "{report}");
    assert_eq!((verdict.as_str(), daemon.metric("phishd_helper_failures_total")), ("phish", 0.0));
    helper_of(&daemon);
}
