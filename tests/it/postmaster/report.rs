//! The report, as figures and in a browser.

use super::*;
use crate::support::Browser;

#[test]
fn it_counts_the_period_and_mails_text_stays_text() {
    let daemon = start("");
    assert!(!run(&daemon, "report").succeeded().contains("NaN"));
    let hostile = "<img src=//thief.example/a><script>document.title = 1</script>";
    let mut alice = daemon.milter();
    alice.login("alice");
    alice.send(&Mail::outgoing(0));
    send(&daemon, &Mail::ham(0).answering(&Mail::outgoing(0)));
    for to in
        ["bob@example.org", "Bob@example.org, cy@example.org", "cy@example.org, bob+x@example.org"]
    {
        send(&daemon, &Mail::phish(1).subject(hostile).to(to));
    }
    let report = wait_for("the counts", || {
        json(&daemon, "report").pop().filter(|own| own["total"]["incoming"] == 4)
    });
    assert_eq!(
        [
            &report["total"]["flagged"],
            &report["total"]["outgoing"],
            &report["waves"][0]["messages"]
        ],
        [3, 1, 3]
    );
    assert_eq!(report["brands"], serde_json::json!([{ "name": "PayPal", "messages": 3 }]));
    assert_eq!(
        report["people"][0],
        serde_json::json!({ "name": "bob@example.org", "messages": 3 })
    );
    assert_eq!(
        (&report["false_positives"][0]["messages"], report["days"].as_object().unwrap().len()),
        (&1.into(), 30)
    );
    assert_eq!(json(&daemon, "report --month 2020-02")[0]["days"].as_object().unwrap().len(), 29);
    assert_eq!(json(&daemon, "report --month 2020-02")[0]["total"]["incoming"], 0);

    let file = daemon.scratch.join("report.html");
    run(&daemon, &format!("report --out {}", file.display())).succeeded();
    let mut browser = Browser::open(&format!("file://{}", file.display()));
    assert!(browser.text().contains(hostile));
    // Three plots, and a bar for the brand and for each of two people.
    assert_eq!(
        browser.eval(
            "[...document.querySelectorAll('svg, img, script, a')].map(own => own.localName).join()"
        ),
        "svg,svg,svg,svg,svg,svg"
    );
    assert_eq!((browser.problems(), browser.requests().len()), (Vec::new(), 1));
}
