//! What the signals of `[site] people` do to a verdict. Each signal's own case is in `tests/signals`.

use super::compose::{READER, mail};
use super::scan::{scan, scan_with};
use super::stock::{NOTE, note};
use crate::support::{Mail, project_file};

const IMPERSONATED: &str = "OWN_PERSON_IMPERSONATED";
const SITE: &str = r#"
[site]
domains = ["example.org"]
people = [{ name = "Managing Director", addresses = ["Director.Home@example.net"] }]
"#;

fn errand(from: &'static str) -> (&'static str, Mail) {
    let text = "Hello,\n\nI am in meetings all afternoon and the supplier is waiting for the sum \
                that we agreed on.\nLet me know when it has gone out.\n\nThanks";
    (from, mail(from, "Supplier").body(text))
}

#[test]
fn a_stranger_who_borrows_a_protected_name_is_flagged() {
    let borrowed = || {
        [
            "Managing Director <director@example.com>",
            "\"Director, Managing\" <director@example.com>",
            "MANAGING DIRECTOR (mobile) <director@example.com>",
            "Managing Direct0r <director@example.com>",
            "M\u{430}naging Director <director@example.com>",
            "Managing Director <director.away@example.net>",
        ]
        .map(errand)
    };
    scan_with(SITE, borrowed()).are_phish().raise(IMPERSONATED).mention("one of your people");
    scan(borrowed().into_iter().take(1)).are_clean().never_raise(IMPERSONATED);
}

#[test]
fn a_protected_person_may_write_from_the_site_and_from_a_listed_address() {
    let own = [
        "Managing Director <director@example.org>",
        "Managing Director <director.home@example.net>",
        "Managing Director <DIRECTOR.HOME@EXAMPLE.NET>",
    ];
    scan_with(SITE, own.map(errand)).are_clean().never_raise(IMPERSONATED);
}

#[test]
fn half_of_a_protected_name_is_anyones() {
    let others = ["Art Director <director@example.com>", "Managing Editor <editor@example.com>"];
    scan_with(SITE, others.map(errand)).are_clean().never_raise(IMPERSONATED);
}

#[test]
fn a_list_may_pass_on_a_protected_persons_post() {
    let post = |author: &'static str| {
        let post = note("Managing Director via Users <users@lists.example.net>");
        [(
            author,
            post.header("List-Post", "<mailto:users@lists.example.net>").header("Reply-To", author),
        )]
    };
    scan_with(SITE, post("director@example.org")).are_clean().never_raise(IMPERSONATED);
    scan_with(SITE, post("director@example.com")).raise(IMPERSONATED);
}

#[test]
fn people_are_protected_at_a_site_that_lists_no_domains() {
    let settings = "[site]\npeople = [{ name = \"Managing Director\" }]\n";
    scan_with(settings, [errand("Managing Director <director@example.com>")]).are_phish();
}

#[test]
#[should_panic(expected = "there is no signal OWN_PERSON_IMPERSONATD")]
fn a_misspelt_signal_fails_the_test_that_names_it() {
    scan([errand("Editor <editor@example.com>")]).never_raise("OWN_PERSON_IMPERSONATD");
}

const DECISIVE: [&str; 2] = ["OWN_PERSON_BORROWED_TO_ASK", "OWN_DOMAIN_FORGED_TO_ASK"];
const VERIFIED: &str = r#"
[site]
domains = ["example.org", "harbourline-freight.com"]
people = [{ name = "Martin Hale", addresses = ["m.hale1962@gmail.com"] }]
verifiers = [{ authserv_id = "mx.example.org", methods = ["dkim", "spf", "dmarc"] }]
"#;

fn checked(result: &str, from: &'static str, text: &str) -> (String, Mail) {
    let domain = from.rsplit('@').next().unwrap().trim_end_matches('>');
    let results = format!(
        "mx.example.org; spf={result} smtp.mailfrom={domain}; dkim={result} header.d={domain}; \
         dmarc={result} header.from={domain}"
    );
    let mail = mail(from, "Today").body(text).add_header("Authentication-Results", &results);
    (format!("{from}: {text}"), mail)
}

const REQUESTS: [&str; 5] = [
    "Could you get the deposit paid before three? I will explain later.",
    "Are you at your desk?",
    "I need you to handle something for me. Send me your WhatsApp.",
    "Please look at https://files.example/q4 when you can.",
    "From next month my salary should go to another bank. Let me know what you need.",
];

#[test]
fn a_borrowed_name_or_a_forged_domain_that_asks_for_something_is_decisive() {
    let names = [
        "Martin Hale <office7@gmail.com>",
        "\"Hale, Martin\" <martin.hale@example.com>",
        "Mr M. Hale <office7@gmail.com>",
        "Matrin Hale <office7@gmail.com>",
        "martin.hale@example.net",
    ];
    let borrowed = names.iter().flat_map(|from| REQUESTS.map(|text| checked("pass", from, text)));
    scan_with(VERIFIED, borrowed).are_phish().raise(DECISIVE[0]);
    let failing = |from| REQUESTS.map(|text| checked("fail", from, text));
    scan_with(VERIFIED, failing("Martin Hale <m.hale1962@gmail.com>"))
        .are_phish()
        .raise(DECISIVE[0]);
    scan_with(VERIFIED, failing("Martin Hale <martin@example.org>")).are_phish().raise(DECISIVE[1]);
}

#[test]
fn a_listed_address_is_no_stranger() {
    let own = REQUESTS.map(|text| checked("pass", "Martin Hale <m.hale1962@gmail.com>", text));
    scan_with(VERIFIED, own)
        .are_clean()
        .never_raise("SENDER_FREE_MAIL")
        .never_raise("SENDER_NUMBERED");
}

#[test]
fn a_list_header_that_nothing_vouches_for_excuses_no_forgery() {
    let posted = |list: &str| {
        let (name, mail) = checked("fail", "Martin Hale <martin@example.org>", REQUESTS[0]);
        (name, mail.to(list).header("List-Post", &format!("<mailto:{list}>")))
    };
    scan_with(VERIFIED, [posted(READER), posted("users@lists.example.net")])
        .raise("OWN_DOMAIN_FORGED_TO_ASK");
}

#[test]
fn a_sender_who_calls_himself_a_list_may_not_borrow_a_name() {
    let own = "mh@kestrel-mail.com";
    let posted = |to: &str| {
        let (name, mail) = checked("pass", "Martin Hale <mh@kestrel-mail.com>", REQUESTS[0]);
        (name, mail.to(to).header("List-Post", &format!("<mailto:{own}>")))
    };
    scan_with(VERIFIED, [posted(READER), posted(own)]).raise("OWN_PERSON_BORROWED_TO_ASK");
}

#[test]
fn namesakes_notifiers_bounces_and_posts_are_not_decisive() {
    let chat = "Hi, thanks again for last week. Are you free on Wednesday to go over the rates? \
                I think an hour will do.\n\nCheers, Martin";
    let invoice =
        "Hello, could you check when our invoice will be paid?\n\nMartin Hale, Oakmere Foods";
    let review = "Please review the change at https://github.com/example/example/pull/7";
    let (name, post) =
        checked("fail", "Martin Hale <martin@example.org>", &format!("{NOTE}\n{}", REQUESTS[3]));
    let post =
        post.to("users@lists.example.net").header("List-Post", "<mailto:users@lists.example.net>");
    let relayed = "mx.example.org; spf=pass smtp.mailfrom=lists.example.net; dkim=none; dmarc=fail header.from=example.org";
    let post = post.header("Authentication-Results", relayed);
    let bounce = std::fs::read(project_file("tests/it/detection/cases/site-own-bounce.ham.eml"));
    let forms = [
        checked("pass", "Martin Hale <mhale@oakmere.example>", chat),
        checked("pass", "Martin Hale <mhale@oakmere.example>", invoice),
        checked("pass", "Martin Hall <mhall@example.com>", REQUESTS[0]),
        checked("pass", "Martin Hale <notifications@github.com>", review),
        (name, post),
        ("bounce".into(), Mail::raw("", READER, bounce.unwrap())),
    ];
    scan_with(VERIFIED, forms).never_raise(DECISIVE[0]).never_raise(DECISIVE[1]).are_clean();
}
