//! Where is my mail, and why was it flagged?

use super::*;

fn stored_bytes(daemon: &Daemon) -> String {
    let files = ["monitor.db", "monitor.db-wal"]
        .map(|name| std::fs::read(daemon.state.join(name)).unwrap_or_default());
    String::from_utf8_lossy(&files.concat()).into_owned()
}

fn subjects(daemon: &Daemon, flags: &str) -> Vec<String> {
    json(daemon, &format!("search {flags}"))
        .iter()
        .map(|own| own["subject"].as_str().unwrap_or("-").to_owned())
        .collect()
}

#[test]
fn a_message_is_found_by_whatever_the_user_remembers_and_its_body_is_not_kept() {
    let daemon = start("[policy]\naction = 'reject'\n[exceptions]\nrecipients = 'abuse@'");
    let wrapped = "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fwww.oakmere.example%2Fnotes";
    let note = notice("pat@oakmere.example", wrapped).to("bob@example.org, Carol+x@example.org");
    let hostile = "=?utf-8?q?50%_off'=3B_DROP_TABLE_history=3B_--_=1B[2J=E2=80=AE=00_=22OR=22?=";
    let mut milter = daemon.milter();
    milter.send(&note);
    milter.send(&Mail::phish(2).subject("Fwd: is this real?").to("abuse@example.org"));
    let rejection = milter.send(&Mail::phish(1).subject(hostile)).reply.payload;
    let id = String::from_utf8(rejection).unwrap().split("(id ").nth(1).unwrap()[..32].to_owned();

    let rejected = shown(&daemon, &id);
    assert_eq!(
        (&rejected["action"], &rejected["recipients"][0]),
        (&"reject".into(), &"alice@example.org".into())
    );
    assert!(rejected["reasons"].to_string().contains("claims to be PayPal"), "{rejected}");
    assert_eq!(rejected["link_hosts"][0], "203.0.113.2");
    for name in ["Q0003", Mail::phish(1).message_id()] {
        assert_eq!(shown(&daemon, name), rejected);
    }
    for flags in [
        "--from oakmere.example",
        "--from 'PAT MORGAN'",
        "--to carol@example.org --since today",
        "--link https://oakmere.example/other",
        "--subject 'ES FROM the work' --to example.org --verdict clean",
    ] {
        assert_eq!(subjects(&daemon, flags), ["Notes from the workshop"], "{flags}");
    }
    for flags in [
        "--from mere.example",
        "--to bob@example.org --verdict phish",
        "--subject n_tes",
        "--subject '%o'",
    ] {
        assert_eq!(run(&daemon, &format!("search {flags}")).code, 1, "{flags}");
    }
    assert_eq!(subjects(&daemon, "--subject \"off'; drop table\"").len(), 1);
    assert_eq!(json(&daemon, "search --to abuse@")[0]["verdict"], "exempt");
    for line in ["search", "search --json", &format!("show {id}")] {
        let printed = run(&daemon, line).succeeded();
        assert!(
            printed.contains("DROP TABLE") && !printed.contains(['\x1b', '\0', '\u{202e}']),
            "{printed:?}"
        );
    }
    assert!(
        stored_bytes(&daemon).contains("from the workshop")
            && !stored_bytes(&daemon).contains("timber")
    );
}

#[test]
fn an_address_is_erased_or_left_out_and_turning_the_history_off_deletes_it() {
    let daemon = start("[history]\nexclude = 'council@example.org'");
    let to = |to: &str, subject: &str| {
        send(
            &daemon,
            &Mail::ham(1).to(to).subject(subject).header("Reply-To", "council@example.org"),
        )
    };
    to("council+x@example.org", "Excluded");
    to("quentin@example.org", "For him alone");
    to("Quentin@example.org, council@example.org, bob@example.org", "For several");
    send(&daemon, &Mail::ham(2).from("quentin@example.org").subject("From him"));
    shown(&daemon, &id(&to("bob@example.org", "For Bob")));
    assert_eq!(subjects(&daemon, ""), ["For Bob", "From him", "For several", "For him alone", "-"]);

    assert_eq!(
        json(&daemon, "forget QUENTIN@example.org"),
        [serde_json::json!({ "erased": 2, "trimmed": 1 })]
    );
    assert_eq!(subjects(&daemon, ""), ["For Bob", "-", "For several", "-", "-"]);
    assert_eq!(subjects(&daemon, "--to bob@example.org"), ["For Bob", "For several"]);
    let bytes = stored_bytes(&daemon).to_lowercase();
    assert!(!bytes.contains("quentin") && !bytes.contains("council"));
    refused(&daemon, "forget quentin", "no address or domain");

    daemon.rewrite_settings("[history]\nenabled = false");
    wait_until("the deletion", || subjects(&daemon, "") == ["-"; 5]);
    assert!(run(&daemon, "search --to bob@example.org").stderr.contains("the history is off"));
}

#[test]
fn the_oldest_history_goes_when_it_outgrows_its_size() {
    let daemon = start("");
    let crowd = (0..1000)
        .map(|n| format!("{}{n}@example.org", "x".repeat(50)))
        .collect::<Vec<_>>()
        .join(",");
    let mut milter = daemon.milter();
    let outcomes: Vec<_> =
        (0..20).map(|n| milter.send(&Mail::ham(n).to(&crowd).header("To", "all:;"))).collect();
    shown(&daemon, &id(&outcomes[19]));
    daemon.rewrite_settings("[history]\nmax_mib = 1");
    wait_until("the pruning", || shown(&daemon, &id(&outcomes[0])).get("subject").is_none());
    let kept = subjects(&daemon, "");
    assert_eq!(kept.iter().position(|subject| subject == "-"), Some(7), "{kept:?}");
}
