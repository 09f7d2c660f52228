//! What authentication makes of a message for the monitor, and for training.

use itertools::Itertools;
use phishd::drift::Operator;
use phishd::settings::Settings;

use super::*;

#[test]
fn only_authenticated_replies_and_the_operators_ham_are_trained_on() {
    let mut dns = NameServer::start();
    dns.authorise((0..7).map(|n| format!("partner{n}.example")));
    let daemon = Daemon::start("[auth]\n[monitor]\naudit_per_day = 0");
    daemon.wait_for_metric("phishd_store_up", 1.0);
    let mut user = daemon.milter();
    user.login("alice");
    (0..8).for_each(|n| drop(user.send(&Mail::outgoing(n))));

    // Partner 7 has no records, and the others reject forgeries.
    let reply = |n| Mail::ham(n).answering(&Mail::outgoing(n));
    assert_eq!(result(&daemon, FORGER, &reply(5)), "fail");
    assert_eq!(result(&daemon, FORGER, &Mail::ham(5)), "fail");
    assert_eq!(result(&daemon, CLIENT, &Mail::ham(6)), "pass");
    let unproven = daemon.milter().send(&reply(7)).header(REPORT).unwrap();
    (0..5).for_each(|n| assert_eq!(result(&daemon, CLIENT, &reply(n)), "pass"));
    daemon.wait_for_metric(r#"phishd_known_good_total{evidence="reply"}"#, 6.0);
    assert_eq!(daemon.metric(r#"phishd_known_good_total{evidence="correspondent"}"#), 1.0);

    let teachers = || {
        let settings = Settings { state: daemon.state.clone(), ..Settings::default() };
        let stored =
            Operator::reading(&settings).unwrap().stored(&Default::default()).unwrap().labelled;
        stored.iter().map(|mail| mail.may_teach).collect_vec()
    };
    assert_eq!(teachers(), [false, false, true, true, true, true, true]);
    let mut train = daemon.command(["train", "--base", "builtin", "--stored"]);
    let printed = train.arg("--out").arg(daemon.scratch.join("site.model")).succeeds();
    assert!(printed.contains("Not fitted to 2 stored messages"), "{printed}");

    let id = &unproven["id=".len()..unproven.find(';').unwrap()];
    daemon.command(["feedback", "ham", id, "--user", "bob"]).succeeds();
    assert!(!teachers()[1]);
    daemon.command(["feedback", "ham", id]).succeeds();
    assert!(teachers()[1]);
}
