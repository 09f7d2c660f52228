//! Let this supplier through, and keep that sender out.

use super::*;
use crate::support::{FORGER, NameServer, OpenDkim, VERIFY};

fn flagged_from(address: &str) -> Mail {
    Mail::phish(1).from(&format!("Billing <{address}>"))
}

#[test]
fn an_allowance_lets_in_its_sender_and_no_forger() {
    let mut dns = NameServer::start();
    dns.authorise(["oakmere.example", "evil.example"]);
    let daemon = start(VERIFY);
    let invoice = flagged_from("billing@oakmere.example");
    let forge = |mail: &Mail| daemon.milter_for(FORGER).send(mail);
    let (first, forged) = (send(&daemon, &invoice), forge(&invoice));
    shown(&daemon, &id(&forged));

    let dry = json(&daemon, "allow oakmere.example --dry-run").remove(0);
    let counts = ["matched", "opposed", "unproven"].map(|name| dry["history"][name].as_u64());
    assert_eq!((counts, json(&daemon, "rules").len()), ([Some(1); 3], 0));
    let printed =
        change(&daemon, &format!("allow {} --expires today --note 'ticket 7'", id(&first)));
    assert!(
        printed.contains("allow mail from billing@oakmere.example")
            && printed.contains(&id(&first)),
        "{printed}"
    );

    let allowed = send(&daemon, &invoice);
    assert_eq!(
        (allowed.verdict().unwrap(), field(allowed.header(REPORT), "rule").unwrap()),
        ("clean".into(), "allow-1".into())
    );
    let score =
        |outcome: &Outcome| field(outcome.header(REPORT), "score").unwrap().parse::<f64>().unwrap();
    assert_eq!(
        (score(&allowed), &shown(&daemon, &id(&allowed))["rule"]),
        (score(&first), &"allow-1".into())
    );
    assert_eq!(forge(&invoice).verdict().unwrap(), "phish");
    for other in [
        invoice.clone().envelope_from("a@evil.example"),
        invoice.clone().add_header("From", "a@evil.example"),
        flagged_from("a@evil.example").envelope_from("billing@oakmere.example"),
        flagged_from("sales@oakmere.example"),
    ] {
        assert_eq!(verdict(&daemon, &other), "phish");
    }

    change(&daemon, "block --link 203.0.113.2");
    assert_eq!(field(send(&daemon, &invoice).header(REPORT), "rule").unwrap(), "block-2");
    change(&daemon, "rules --remove 1 block-2");
    assert_eq!(field(send(&daemon, &invoice).header(REPORT), "rule"), None);
}

#[test]
fn a_tenants_own_signature_is_proof_and_a_services_is_not() {
    const SIGNERS: [&str; 3] = ["oakmere.onmicrosoft.com", "thief.onmicrosoft.com", "sendgrid.net"];
    let (mut dns, dkim) =
        (NameServer::start(), OpenDkim::start_with(&SIGNERS, "SenderHeaders Sender"));
    dns.publish(dkim.records.clone());
    let daemon = start(VERIFY);
    let invoice = flagged_from("billing@oakmere.example");
    let [own, thiefs, services] =
        SIGNERS.map(|signer| dkim.sign(&invoice.clone().header("Sender", &format!("a@{signer}"))));
    let ids = [&own, &services, &invoice].map(|mail| id(&send(&daemon, mail)));
    shown(&daemon, &ids[2]);

    let shared = run(&daemon, &format!("allow {}", ids[1]));
    assert!(shared.code == 1 && shared.stdout.contains("only sendgrid.net vouches"), "{shared:?}");
    refused(&daemon, "allow oakmere.example --signed-by sendgrid.net", "may sign anyone's mail");
    let bare = json(&daemon, &format!("allow {}", ids[2])).remove(0);
    let offer =
        "allow billing@oakmere.example --client 192.0.2.10 --to alice@example.org --expires 7d";
    assert!(
        bare["offer"].as_str().unwrap().contains(offer) && json(&daemon, "rules").is_empty(),
        "{bare}"
    );

    let unlike = id(&send(&daemon, &thiefs));
    shown(&daemon, &unlike);
    assert_eq!(run(&daemon, &format!("allow {unlike}")).code, 1);

    change(&daemon, &format!("allow {}", ids[0]));
    assert_eq!(
        [&own, &thiefs, &services, &invoice].map(|mail| verdict(&daemon, mail)),
        ["clean", "phish", "phish", "phish"]
    );
    change(&daemon, offer);
    assert_eq!(verdict(&daemon, &invoice), "clean");
    assert_eq!(verdict(&daemon, &invoice.clone().to("bob@example.org")), "phish");
    assert_eq!(daemon.milter_for(FORGER).send(&invoice).verdict().unwrap(), "phish");
}

#[test]
fn an_allowed_link_silences_its_own_signals_and_no_others() {
    let daemon = start("");
    let linking = |link: &str| {
        Mail::ham(1).html(&format!("<p>Hi Alice, the timesheet is due.</p><a href='{link}'>https://www.paypal.com/signin</a>"))
    };
    let portal = "http://203.0.113.9/portal";
    shown(&daemon, &id(&send(&daemon, &linking(&format!("{portal}/a")))));
    assert!(
        change(&daemon, &format!("allow {portal}"))
            .contains("matched 1 message, 1 of them flagged")
    );
    assert_eq!(
        json(&daemon, "allow http://203.0.113.9/other --dry-run")[0]["history"]["matched"],
        0
    );

    let allowed = send(&daemon, &linking(&format!("{portal}/b?c")));
    assert_eq!(allowed.verdict().unwrap(), "clean");
    let record = shown(&daemon, &id(&allowed));
    assert!(
        record["rule"] == "allow-1" && record["score"].as_f64() > record["threshold"].as_f64(),
        "{record}"
    );
    for link in [
        format!("{portal}x"),
        format!("{portal}/../x"),
        format!("{portal}/go?to=https://thief.example"),
    ] {
        assert_eq!(verdict(&daemon, &linking(&link)), "phish", "{link}");
    }
    let counted = linking(&format!("https://u1.ct.sendgrid.net/ls/click?upn=TOKEN&x={portal}"));
    let counted =
        shown(&daemon, &id(&send(&daemon, &counted.from("PayPal <a@account-review.example>"))));
    assert_eq!((&counted["verdict"], &counted["rule"]), (&"phish".into(), &"threshold".into()));
    let lure = String::from_utf8(Mail::phish(1).bytes()).unwrap()
        + &format!("<a href='{portal}'>Help</a>");
    assert_eq!(verdict(&daemon, &Mail::raw("a@b.example", "alice@example.org", lure)), "phish");
}

#[test]
fn the_narrowest_rule_decides_and_rules_outlast_the_store() {
    let mut daemon = start("[policy]\naction = 'reject'");
    let is_rejected = |daemon: &Daemon, mail: &Mail| send(daemon, mail).reply.letter == b'y';
    change(&daemon, "block Partner1.example --to alice@example.org");
    change(&daemon, "block https://forms.gle/Abc123 --expires 7d");
    let wrapped = "https://www.google.com/url?q=https://forms.gle/Abc123%3Fx";
    let blocked = [
        Mail::ham(1),
        Mail::ham(2).envelope_from("a@mail.partner1.example"),
        notice("a@b.example", wrapped),
    ];
    assert!(blocked.iter().all(|mail| is_rejected(&daemon, mail)));
    assert_eq!(verdict(&daemon, &Mail::ham(1).to("bob@example.org")), "clean");
    assert_eq!(verdict(&daemon, &notice("a@b.example", "https://forms.gle/Abc1234")), "clean");
    assert_eq!(verdict(&daemon, &Mail::ham(1).to("alice@example.org, bob@example.org")), "phish");

    daemon.stop();
    std::fs::write(daemon.state.join("monitor.db"), [7; 8192]).unwrap();
    daemon.restart();
    assert!(is_rejected(&daemon, &Mail::ham(1)));
    daemon.wait_for_metric("phishd_store_up", 1.0);
    assert!(
        change(&daemon, "block partner1.example --to alice@example.org --expires 2s")
            .contains("Added rule 3")
    );
    wait_until("the expiry", || !is_rejected(&daemon, &Mail::ham(1)));
    assert_eq!(json(&daemon, "rules").len(), 1);
}

#[test]
fn a_bad_pattern_or_an_unknown_id_changes_nothing() {
    let daemon = start("");
    let unknown = "0".repeat(32);
    change(&daemon, "block partner1.example");
    for (line, cause) in [
        ("block '*'", "no address or domain"),
        ("block \"a'; DROP TABLE rules; --\"", "no address or domain"),
        ("block https://", "no link"),
        ("block https://a.example/#/thief", "what follows #"),
        ("allow a@b.example --client 10.0.0.1 --to a@example.org --expires 1d", "your own hosts"),
        ("block co.uk", "anyone can get a name"),
        ("allow github.io", "anyone can get a name"),
        ("allow gmail.com", "allow one address"),
        ("allow onmicrosoft.com", "anyone can"),
        ("allow --link sites.google.com", "many authors"),
        ("allow --link google.com", "many authors"),
        ("allow a@b.example --expires 2020-01-01", "expired already"),
        ("allow a@b.example --client 192.0.2.1", "--to"),
        (&format!("allow {unknown}"), "no record has the id"),
        (&format!("retract {unknown}"), "no record has the id"),
        ("retract Q0001", "is no id"),
        ("rules --remove 1 2", "there is no rule 2"),
    ] {
        refused(&daemon, line, cause);
    }
    assert_eq!(json(&daemon, "rules").len(), 1);
}
