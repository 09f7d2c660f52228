//! Two daemons on one PostgreSQL.

use super::*;
use crate::support::{Mta, Postfix, Postgres};

#[test]
fn history_rules_waves_and_holds_reach_every_host() {
    let mut postgres = Postgres::start();
    let settings = |host| {
        format!(
            "[policy]\naction = 'quarantine'\n[outgoing]\nhold = true\n[monitor]\nstore = '{}'\nhost = '{host}'\n",
            postgres.url()
        )
    };
    let [first, mut second] = ["mx1", "mx2"].map(|host| start(&settings(host)));
    let postfix = Postfix::plain("");
    second.rewrite_settings(&format!(
        "{}[servers]\npostfix = '{}'",
        settings("mx2"),
        postfix.config_dir().display()
    ));
    let ids = [
        id(&send(&first, &lure(0))),
        id(&send(&second, &lure(1).subject("=?utf-8?q?Notes_=00from_the_workshop?="))),
    ];
    assert_eq!([&shown(&second, &ids[0])["host"], &shown(&first, &ids[1])["host"]], ["mx1", "mx2"]);
    for flags in [
        "--link thief.example",
        "--subject orksho",
        "--subject the",
        "--to example.org --since 1h --verdict clean",
    ] {
        assert_eq!(json(&first, &format!("search {flags}")).len(), 2, "{flags}");
    }
    for user in ["ann", "bob", "cy"] {
        run(&first, &format!("feedback spam {} --user {user}", ids[0])).succeeded();
    }
    second.wait_for_metric("phishd_reported_waves", 1.0);
    assert_eq!(json(&second, "waves")[0]["messages"], 2);

    change(&first, &format!("feedback phish {}", ids[0]));
    change(&first, "block partner1.example");
    let mut thief = first.milter();
    thief.login("alice");
    (0..3).for_each(|n| drop(thief.send(&lure(10 + n).from("alice@example.org"))));
    second.wait_for_metric("phishd_rules", 3.0);
    let mut alice = second.milter();
    alice.login("alice");
    assert!(alice.send(&Mail::outgoing(0)).edits.iter().any(|edit| edit.letter == b'q'));
    drop(alice);
    assert_eq!(
        [lure(2), Mail::ham(1), genuine()].map(|mail| verdict(&second, &mail)),
        ["phish", "phish", "clean"]
    );

    let held = id(&send(&first, &Mail::phish(1)));
    shown(&second, &held);
    refused(&second, &format!("release {held}"), "came in on mx1");
    wait_until("both hosts' counts", || json(&first, "report")[0]["total"]["flagged"] == 3);
    assert_eq!(json(&second, "forget user0@example.org")[0]["erased"], 1);
    assert_eq!(postgres.sql("SELECT count(*) FROM history WHERE summary LIKE '%user0%'"), "0");
    assert_eq!(postfix.held(), 0);

    postgres.stop();
    second.restart();
    assert_eq!(verdict(&second, &lure(3)), "phish", "rules hold while the store is away");
}
