//! The status page, in Chromium.

use super::*;
use crate::support::{Browser, http_get, http_post};

#[test]
fn the_page_draws_the_evidence_by_itself_and_shows_no_mail() {
    let daemon = start(QUICK);
    converse(&daemon, 0..40, clean_reply);
    converse(&daemon, 40..50, flagged_reply);
    daemon.wait_for_metric(&in_window("reply", "phish"), 10.0);

    daemon.wait_for_metric(r#"phishd_fpr_since_rise{evidence="reply"}"#, 1.0);

    let mut browser = Browser::open(&daemon.url("/"));
    let text = browser.text();
    for expected in ["alarm", "10 of 50", "20%", "10 of 10", "phishd diagnose"] {
        assert!(text.contains(expected), "no {expected} in {text}");
    }
    let curve = browser.eval("(({ width, height }) => [width, height])(document.querySelector('.alarm .curve').getBoundingClientRect())");
    assert!(curve[0].as_f64() > Some(100.0) && curve[1].as_f64() > Some(20.0), "{curve}");
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(browser.problems(), [""; 0]);
    assert!(
        browser.requests().iter().all(|url| *url == daemon.url("/") || url.starts_with("data:"))
    );

    let served = http_get(&daemon.url("/status.json"));
    assert_eq!(served.json()["evidence"], json(&daemon, "status")["evidence"]);
    let everything = http_get(&daemon.url("/")).body + &served.body;
    assert!(["partner", "PayPal", "alice"].iter().all(|word| !everything.contains(word)));
    assert_eq!(http_post(&daemon.url("/")).status, 405);
}
