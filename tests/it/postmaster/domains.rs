//! Many recipient domains, and the second threshold.

use super::*;

const DOMAINS: &str = "
[policy]
action = 'reject'
[[domain]]
name = 'oak-mere.example'
action = 'quarantine'
people = [{ name = 'Martin Hale' }]
[[domain]]
name = 'tagged.example'
action = 'tag'
[[domain]]
name = 'out.example'
opt_out = true
";

/// The verdict, and what the MTA is told to do.
fn fate(daemon: &Daemon, mail: &Mail, to: &str) -> String {
    let outcome = send(daemon, &mail.clone().to(to));
    let action = match () {
        () if outcome.reply.letter == b'y' => "reject",
        () if outcome.edits.iter().any(|edit| edit.letter == b'q') => "quarantine",
        () if outcome.header("Subject").is_some() => "tag",
        () => "pass",
    };
    format!("{} {action}", outcome.verdict().unwrap_or("-".into()))
}

#[test]
fn each_domain_has_its_own_action_and_people_and_a_message_for_several_gets_the_mildest() {
    let daemon = start(DOMAINS);
    let boss = Mail::ham(1)
        .from("Martin Hale <mh@kestrel-mail.com>")
        .body("The last invoice is past due. Could you settle it this week?");
    for (mail, to, expected) in [
        (&Mail::phish(1), "a@example.org", "- reject"),
        (&Mail::phish(1), "a@Sales.Oak-Mere.example", "phish quarantine"),
        (&Mail::phish(1), "a@example.org, a@oak-mere.example", "phish quarantine"),
        (&Mail::phish(1), "a@oak-mere.example, a@tagged.example", "phish tag"),
        (&Mail::phish(1), "a@example.org, a@out.example", "phish pass"),
        (&Mail::phish(1), "a@out.example, b@out.example", "- pass"),
        (&boss, "a@oak-mere.example", "phish quarantine"),
        (&boss, "a@example.org", "clean pass"),
        (&boss, "a@example.org, a@out.example", "clean pass"),
        (&boss, "a@example.org, a@oak-mere.example", "phish pass"),
    ] {
        assert_eq!(fate(&daemon, mail, to), expected, "{to}");
    }
    wait_until("the records", || json(&daemon, "search").len() == 10);
    assert!(json(&daemon, "search --to out.example").is_empty());
}

#[test]
fn the_surest_mail_gets_a_stricter_action_with_a_rate_of_its_own() {
    let daemon = start("");
    let mild = Mail::ham(1).html("<p>Hi Alice, the timesheet is due.</p><a href='http://203.0.113.9/'>https://www.paypal.com/signin</a>");
    let [low, high] = [&mild, &Mail::phish(1)]
        .map(|mail| shown(&daemon, &id(&send(&daemon, mail)))["score"].as_f64().unwrap());
    let policy = format!(
        "[policy]\naction = 'tag'\nsure_action = 'reject'\nsure_threshold = {}\n",
        (low + high) / 2.0
    );
    daemon
        .rewrite_settings(&format!("{policy}[[domain]]\nname = 'tagged.example'\naction = 'tag'"));
    daemon.wait_for_log("reloaded");
    assert_eq!(fate(&daemon, &mild, "a@example.org"), "phish tag");
    assert_eq!(fate(&daemon, &Mail::phish(1), "a@example.org"), "- reject");
    assert_eq!(fate(&daemon, &Mail::phish(1), "a@tagged.example"), "phish tag");

    let mut alice = daemon.milter();
    alice.login("alice");
    for (n, reply) in [Mail::phish(1), mild, Mail::ham(2), Mail::ham(3)].into_iter().enumerate() {
        alice.send(&Mail::outgoing(n));
        send(&daemon, &reply.answering(&Mail::outgoing(n)));
    }
    daemon.wait_for_metric(r#"phishd_sure_fpr_estimate{evidence="reply"}"#, 0.25);
    daemon.wait_for_metric(r#"phishd_fpr_estimate{evidence="reply"}"#, 0.5);
    let rate = &json(&daemon, "status")[0]["sure"]["evidence"][0];
    assert!(
        rate["flagged"] == 1
            && rate["lower"].as_f64() < Some(0.01)
            && rate["upper"].as_f64() > Some(0.8),
        "{rate}"
    );
}
