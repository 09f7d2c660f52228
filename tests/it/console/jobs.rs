//! Each job from its start to its end, in Chromium.

use super::*;
use crate::support::{Dovecot, Mta, Postfix, Scratch, model_with_threshold};

#[test]
fn a_message_is_found_explained_and_its_sender_blocked_and_that_is_undone() {
    let daemon = start("");
    receive(&daemon, (0..60).map(Mail::ham).chain([Mail::phish(0)]));
    let mut browser = Browser::open(&link(&daemon, &["--name", "ann"]));
    browser.click("Messages");
    browser.click("Older messages");
    assert_shows(&mut browser, "pat@partner0.example");
    browser.fill("subject", "paypal");
    browser.click("Search");
    browser.click("Your PayPal account");
    for expected in ["laims to be PayPal", "wording", "first in the history"] {
        assert_shows(&mut browser, expected);
    }

    browser.go(&daemon.url("/messages?from=partner7.example"));
    browser.click("Notes on the");
    browser.click("Block the sender");
    assert_shows(&mut browser, "would have matched 1 message");
    browser.click("Add the rule");
    let verdict = || daemon.milter().send(&Mail::ham(7)).verdict().unwrap();
    wait_until("the rule", || verdict() == "phish");
    browser.click("Remove");
    browser.click("Undo");
    assert_shows(&mut browser, "Undid: Removed rule 1");
    assert_shows(&mut browser, "ann, 20");
    assert!(daemon.command(["rules"]).succeeds().contains("block mail from pat@partner7.example"));
}

#[test]
fn review_takes_one_key_hides_the_verdict_and_ends_in_a_remedy_that_can_be_rolled_back() {
    let daemon = start(QUICK);
    let eager = model_with_threshold(&daemon.scratch, 0.0);
    daemon.command(["model", "install"]).arg(eager).succeeds();
    daemon.wait_for_metric("phishd_threshold", 0.0);
    let ids = receive(&daemon, (0..62).map(Mail::ham));
    let mut browser = Browser::open(&link(&daemon, &[]));
    browser.click("Review");
    let first = browser.text();
    let page = browser.eval("document.querySelector('main').outerHTML").to_string();
    assert!(!page.contains('%') && ids.iter().all(|id| !page.contains(id)), "{page}");
    browser.press('p');
    assert_shows(&mut browser, "2 of 20");
    assert_eq!(status(&daemon)["miss_rate"]["messages"], 1);
    browser.press('u');
    assert_eq!((browser.text(), &status(&daemon)["audit_pending"]), (first, &62.into()));
    "nhhhhhhq".chars().for_each(|key| browser.press(key));
    for expected in ["Reviewed 6 samples, 6 as ham", "not known", "alarm", "56 samples to go"] {
        assert_shows(&mut browser, expected);
    }

    let rest: String = ids.iter().map(|id| format!("{id} ham\n")).collect();
    daemon.command(["review", "--labels", "-"]).run_with(rest.as_bytes()).succeeded();
    daemon.wait_for_state("alarm");
    for step in ["Overview", "Find the remedy", "Make the model"] {
        browser.click(step);
    }
    assert_shows(&mut browser, "It would newly get these right");
    browser.click("Install");
    wait_until("the new model", || daemon.metric("phishd_threshold") > 0.0);
    browser.click("Roll back");
    daemon.wait_for_metric("phishd_threshold", 0.0);
    browser.click("Undo");
    wait_until("the new model again", || daemon.metric("phishd_threshold") > 0.0);
}

#[test]
fn a_wave_is_confirmed_and_retracted_and_held_mail_is_released_on_real_servers() {
    let daemon = start("");
    let dovecot = Dovecot::start(Scratch::new(), "", "95-phishd.conf", &daemon.state);
    let postfix = Postfix::start_with(&daemon.socket, &dovecot.transport());
    let (queue, folders) = (postfix.config_dir(), dovecot.scratch.join("dovecot.conf"));
    daemon.rewrite_settings(&format!(
        "[policy]\naction = 'quarantine'\n[servers]\npostfix = {queue:?}\ndovecot = {folders:?}"
    ));
    daemon.wait_for_log("reloaded");
    let mut smtp = postfix.smtp();
    let wanted = Mail::phish(0).subject("Wanted").to("user0@example.org");
    let shared = Mail::phish(1).subject("Shared").to("user1@example.org, user1@sub.example.org");
    for mail in [lure(0), lure(1), wanted, shared] {
        smtp.submit(&mail);
    }
    let mut users = [0, 1].map(|n| dovecot.login(&format!("user{n}@example.org")));
    let mut inboxes = || users.each_mut().map(|imap| imap.count("INBOX"));
    wait_until("the mail", || {
        inboxes() == [1, 1] && daemon.command(["search", "--subject", "Shared"]).run().code == 0
    });

    let mut browser = Browser::open(&link(&daemon, &[]));
    for step in ["Waves", "Notes on the", "Confirm as phishing"] {
        browser.click(step);
    }
    daemon.wait_for_metric(r#"phishd_rules{effect="wave"}"#, 1.0);
    browser.click("Retract");
    assert_eq!(inboxes(), [0, 0]);
    browser.click("Undo");
    assert_eq!(inboxes(), [1, 1]);
    browser.click("Undo");
    daemon.wait_for_metric(r#"phishd_rules{effect="wave"}"#, 0.0);
    assert!(!daemon.command(["waves"]).succeeds().contains("labelled"));

    browser.go(&link(&daemon, &["--domain", "sub.example.org"]));
    browser.click("Held mail");
    assert_shows(&mut browser, "Only the site's postmaster");
    assert!(!browser.text().contains("Wanted") && !browser.text().contains("user1@example.org"));

    browser.go(&link(&daemon, &[]));
    browser.click("Held mail");
    assert_eq!(browser.violations(), [""; 0]);
    browser.eval("document.querySelector('details').open = true");
    browser.click("Delete it for good");
    browser.click("Release");
    wait_until("the release", || inboxes() == [2, 1]);
    assert_shows(&mut browser, "No mail is held");
}
