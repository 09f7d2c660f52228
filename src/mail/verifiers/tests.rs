use proptest::prelude::*;

use super::*;
use Alignment::{Aligned, Unaligned, Unchecked, Unknown};

const ALL: &[Method] = &[Method::Dkim, Method::Spf, Method::Dmarc];
const DKIM: &[Method] = &[Method::Dkim];
const PASS: &str = "dkim=pass (2048-bit key; secure) header.d=bank.com";

fn from(client: &str) -> Arrival<'static> {
    Arrival::Smtp { client: client.parse().ok(), helo: "client.example", sender: "a@other.example" }
}

fn stamp(results: &str) -> String {
    format!("Authentication-Results: mx.example.org; {results}\n")
}

fn hop(client: &str, by: &str) -> String {
    format!("Received: from client.example (unknown [{client}]) by {by} (Postfix) with ESMTP\n")
}

fn read(
    methods: &[Method],
    exclusive: bool,
    arrival: Arrival<'_>,
    lines: &[&str],
) -> Authentication {
    let verifier =
        Verifier { authserv_id: "mx.example.org".into(), methods: methods.into(), exclusive };
    let raw = format!("{}From: a@news.bank.com\n\n", lines.concat());
    Authentication::stamped(&[verifier], &Headers::parse(raw.as_bytes()), arrival)
}

fn alignment(methods: &[Method], lines: &[&str]) -> Alignment {
    read(methods, false, from("192.0.2.1"), lines).alignment
}

#[test]
fn only_the_verifiers_own_topmost_result_counts() {
    let pass = &stamp(PASS);
    assert_eq!(alignment(ALL, &[pass]), Aligned);
    let vouched = |lines: &[&str]| read(ALL, true, from("192.0.2.1"), lines).alignment;
    assert_eq!(vouched(&[&stamp("spf=fail"), pass]), Aligned);
    for above in ["dkim=none", "none", "spf=fail; dmarc=none", "dkim=fail (\\"] {
        assert_eq!(vouched(&[&stamp(above), pass]), Unaligned, "{above}");
    }
    assert_eq!(alignment(ALL, &[&stamp("dkim=pass header.d=other.com")]), Unaligned);
    assert_eq!(alignment(ALL, &[&pass.replace("mx.", "other.")]), Unchecked);
}

#[test]
fn a_stamp_counts_only_where_the_verifier_is_sure_to_write_one() {
    let pass = &stamp(PASS);
    assert_eq!(alignment(DKIM, &[pass]), Unchecked);
    assert_eq!(alignment(ALL, &[&stamp("dkim=none; dmarc=none"), pass]), Unaligned);
    assert_eq!(alignment(ALL, &[&stamp("dmarc=pass header.from=bank.com"), pass]), Unchecked);
    for client in ["10.0.0.5", "127.0.0.1", ""] {
        assert_eq!(read(ALL, false, from(client), &[pass]).alignment, Unchecked);
        assert_eq!(read(DKIM, true, from(client), &[pass]).alignment, Aligned);
        assert_eq!(read(DKIM, true, from(client), &[]).alignment, Unchecked);
    }
}

#[test]
fn stored_mail_counts_if_the_verifiers_host_took_it_from_outside() {
    let (pass, mx) = (&stamp("dmarc=pass header.from=bank.com"), "mx.example.org");
    let [entry, filter, gateway] = ["192.0.2.1", "127.0.0.1", "10.0.0.5"].map(|own| hop(own, mx));
    let (earlier, onward) =
        (&hop("192.0.2.1", "gw.example.org"), &hop("10.0.0.2", "imap.example.org"));
    let lmtp = &gateway.replace("ESMTP", "LMTP");
    let stored = |lines: &[&str]| read(ALL, false, Arrival::Stored, lines).alignment;
    for lines in [
        &[lmtp, pass, &entry][..],
        &[&entry, pass],
        &[&filter, pass, &entry],
        &[onward, pass, &entry],
    ] {
        assert_eq!(stored(&lines.iter().map(|line| &line[..]).collect_vec()), Aligned, "{lines:?}");
    }
    for above in [&[&gateway][..], &[&gateway, earlier], &[&filter, earlier], &[onward, earlier]] {
        let above: String = above.iter().map(|line| &line[..]).collect();
        assert_eq!(stored(&[&above, pass, &entry]), Unchecked, "{above}");
    }
    assert_eq!(stored(&[&filter, pass]), Unchecked);
}

#[test]
fn the_policy_the_domains_and_a_failed_look_up_are_read() {
    let results = "dkim=pass header.i=@Mailer.example; spf=pass smtp.mailfrom=\"a@b\"@bounce.example; \
        dmarc=fail reason=\"SPF not aligned (relaxed)\" header.from=bank.com (policy=reject)";
    let Authentication { alignment: found, policy, domains, signers } =
        read(ALL, false, Arrival::Stored, &[&stamp(results)]);
    assert_eq!((found, policy), (Unaligned, DmarcPolicy::Enforce));
    assert_eq!(domains, ["bounce.example", "mailer.example"]);
    assert_eq!(signers, ["mailer.example"]);
    let monitored = stamp("dmarc=pass (p=NONE sp=REJECT) header.from=bank.com");
    assert_eq!(read(ALL, false, Arrival::Stored, &[&monitored]).policy, DmarcPolicy::Monitor);
    assert_eq!(alignment(ALL, &[&stamp("spf=temperror smtp.mailfrom=a@bank.com")]), Unknown);
    assert_eq!(alignment(ALL, &[&stamp("spf=temperror smtp.mailfrom=a@other.com")]), Unaligned);
}

fn injection() -> impl Strategy<Value = String> {
    let pieces = [
        ")",
        "(",
        "\"",
        "\\",
        " ",
        "a",
        "@bank.com ",
        ");",
        ";",
        ";dmarc=pass header.from=bank.com ",
        ";dkim=pass header.d=bank.com ",
        "; spf = pass smtp.mailfrom=bank.com ",
        ") smtp.mailfrom=bank.com (",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..6).prop_map(|all| all.concat())
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 3000, ..crate::seeded() })]

    /// Rspamd quotes the address, escapes only quotes, and writes it in a comment and as a value.
    #[test]
    fn no_address_that_rspamd_copies_makes_a_pass(user in injection(), property in "mailfrom|helo") {
        let copy = format!("\"{}@other.example\"", user.replace('"', "\\\""));
        let results = format!("dkim=none; spf=pass (mx: domain of {copy} designates it) smtp.{property}={copy}");
        let found = read(ALL, true, Arrival::Stored, &[&stamp(&results)]);
        prop_assert!(!found.is_aligned() && !found.vouches_for("bank.com"));
    }

    #[test]
    fn nor_does_one_that_is_copied_without_quotes(user in injection()) {
        let sender = format!("{user}@other.example");
        let copied = stamp(&format!("spf=pass smtp.mailfrom={sender}"));
        let path = format!("Return-Path: <{sender}>\n");
        let live = Arrival::Smtp { client: None, helo: "", sender: &sender };
        prop_assert!(!read(ALL, true, live, &[&copied]).is_aligned());
        prop_assert!(!read(ALL, true, Arrival::Stored, &[&path, &copied]).is_aligned());
    }
}
