//! A confirmed lure flags its copies, and never the genuine mail that it imitates.

use phishd::pipeline::Setup;
use phishd::settings::Settings;

use super::*;

const HOME: &str = "https://www.oakmere.example/notes";
const OURS: &str = "Call us on +1 202 555 0143.";
const THEIRS: &str = "Call us on +1 202 555 0199.";
const SURVEY: &str = "https://survey.example/s";

fn with_file(mail: Mail, content: &str) -> Mail {
    let text =
        String::from_utf8(mail.bytes()).unwrap().split_once("\r\n\r\n").unwrap().1.to_owned();
    let file = format!("Content-Type: application/octet-stream; name=notes.bin\n\n\0{content}");
    mail.body(&format!("--b\n\n{text}\n--b\n{file}\n--b--"))
        .header("Content-Type", "multipart/mixed; boundary=b")
}

#[test]
fn a_copy_shares_the_lures_means_and_the_genuine_message_does_not() {
    let setup = Setup::load(Settings::default()).unwrap();
    let from = |host: &str, rest: &[&str]| notice(&format!("pat@{host}"), &rest.join("\n"));
    let thief = |n: u8, rest: &[&str]| from(&format!("sender{n}.example"), rest);
    let own = |rest: &[&str]| from("oakmere.example", rest);
    let replying = |mail: Mail| mail.header("Reply-To", "pat.oakmere@gmail.com");
    let (evil, form) =
        ("https://thief.example/a", "https://docs.google.com/forms/d/e/1FAI23/viewform");
    let cases = [
        (
            "a link among the firm's own",
            thief(1, &[evil, HOME, OURS]),
            vec![thief(2, &["https://x.thief.example/b", HOME, OURS]), own(&[evil, HOME, OURS])],
            vec![
                own(&[HOME, OURS]),
                own(&[HOME, SURVEY, OURS]),
                from("mailer.example", &[HOME, OURS]),
                own(&[OURS]),
            ],
        ),
        (
            "a forged sender",
            own(&[evil, HOME, OURS]),
            vec![thief(2, &[evil, OURS])],
            vec![own(&[HOME, OURS]), own(&[HOME, SURVEY])],
        ),
        (
            "a number",
            thief(1, &[HOME, THEIRS]),
            vec![
                thief(2, &[HOME, THEIRS]),
                from("gmail.com", &[HOME, THEIRS]),
                thief(3, &[evil, THEIRS]),
            ],
            vec![own(&[HOME, OURS]), from("mailer.example", &[HOME, OURS])],
        ),
        (
            "a page on a shared host",
            thief(1, &[form]),
            vec![thief(2, &[&format!("{form}?to=bob")])],
            vec![thief(1, &[&form.replace("1FAI", "2FAI")])],
        ),
        (
            "a reply address",
            replying(own(&[HOME])),
            vec![replying(thief(2, &[HOME]))],
            vec![own(&[HOME])],
        ),
        (
            "an attachment",
            with_file(thief(1, &[OURS]), "lure"),
            vec![with_file(thief(2, &[OURS]), "lure")],
            vec![with_file(own(&[OURS]), "notes")],
        ),
        (
            "the thief's own domain",
            from("thief.example", &[evil]),
            vec![thief(2, &[evil])],
            vec![own(&[HOME])],
        ),
        (
            "a stolen account's page on a reputable host",
            own(&["https://github.com/thief/a/releases", HOME, OURS]),
            vec![own(&["https://github.com/thief/a/releases", HOME, OURS])],
            vec![own(&[HOME, OURS])],
        ),
        (
            "a bank account",
            thief(1, &["Pay to IBAN DE89 3704 0044 0532 0130 00.", OURS]),
            vec![thief(2, &["Pay to IBAN DE89 3704 0044 0532 0130 00.", OURS])],
            vec![from("gmail.com", &["Pay to IBAN DE02 1203 0000 0000 2020 51.", SURVEY, OURS])],
        ),
        ("words alone", from("gmail.com", &[]), vec![from("gmail.com", &[])], vec![own(&[])]),
        (
            "a brand's link",
            thief(1, &["https://www.paypal.com/help"]),
            vec![],
            vec![thief(2, &["https://www.paypal.com/help"])],
        ),
        (
            "other words",
            thief(1, &[evil]),
            vec![],
            vec![Mail::ham(2).body(&format!("Do not open {evil}, it is a lure."))],
        ),
    ];
    for (name, lure, copies, others) in cases {
        let lure = setup.imprint_of(&lure.bytes());
        let are_copies = |all: &[Mail]| {
            Vec::from_iter(all.iter().map(|own| setup.imprint_of(&own.bytes()).is_copy_of(&lure)))
        };
        assert_eq!(
            (are_copies(&copies), are_copies(&others)),
            (vec![true; copies.len()], vec![false; others.len()]),
            "{name}"
        );
    }
}

/// If this fails, imprints that are stored no longer match new mail.
#[test]
fn the_stored_form_of_an_imprint_stays_as_it_is() {
    let imprint = Setup::load(Settings::default()).unwrap().imprint_of(&lure(1).bytes());
    assert_eq!(blake3::hash(&imprint.to_bytes()).to_hex()[..16], *"3255b88f029db6bf");
}
