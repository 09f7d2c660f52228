//! Display names, Reply-To, list headers, the site's own domain and repeated From headers.

use super::compose::{anchor, encoded_word, mail};
use super::scan::{scan, scan_with};
use super::stock::*;
use crate::support::Mail;

const SITE: &str = r#"
[site]
domains = ["example.org"]
third_parties = ["example.net"]
verifiers = [{ authserv_id = "mx.example.org", methods = ["dkim", "dmarc"] }]
"#;

fn through_list(mail: Mail, list: &str) -> Mail {
    mail.header("Reply-To", list)
        .header("List-Id", "Users <users.lists.example.net>")
        .header("List-Post", "<mailto:users@lists.example.net>")
        .header("List-Unsubscribe", "<mailto:users-leave@lists.example.net>")
        .header("Precedence", "list")
}

fn stamped(mail: Mail, results: &str) -> Mail {
    mail.add_header("Authentication-Results", &format!("mx.example.org; {results}"))
}

fn passing(mail: Mail, domain: &str) -> Mail {
    stamped(mail, &format!("dkim=pass header.d={domain}; dmarc=pass header.from={domain}"))
}

fn failing(mail: Mail) -> Mail {
    stamped(mail, "dkim=none; dmarc=fail header.from=example.org")
}

fn inheritance() -> Mail {
    mail("Estates Office <office@chambers.example>", "Regarding your late relative").body(
        "Dear Friend,\n\nI am the attorney of a late client who shared your surname and left \
         8.5 million dollars\nwith a bank here, with no next of kin. I propose to present you as \
         the beneficiary,\nand we share the fund equally. Kindly reply with your full name and \
         telephone number.\nThis is strictly confidential.",
    )
}

#[test]
fn a_list_may_set_reply_to_to_itself() {
    let list = "users@lists.example.net";
    let post = || note("Build Engineer <build@example.com>");
    scan([
        ("bare address", through_list(post(), list)),
        ("named, in capitals", through_list(post(), "Users <USERS@Lists.Example.Net>")),
        ("list and author", through_list(post(), &format!("{list}, build@example.com"))),
        (
            "From rewritten for DMARC",
            through_list(note(&format!("Build Engineer via Users <{list}>")), "build@example.com"),
        ),
    ])
    .are_clean()
    .never_raise("REPLY_TO_ELSEWHERE");
}

#[test]
fn forged_list_headers_excuse_nothing() {
    let list = "users@lists.example.net";
    scan([
        ("bank", through_list(bank_lure_to(TRAP), list)),
        ("mailbox", through_list(mailbox_lure(&format!("IT Helpdesk <{STRANGER}>"), TRAP), list)),
        ("replies go elsewhere", through_list(inheritance(), "claims@private-desk.example")),
        ("replies go to the list", through_list(inheritance(), list)),
    ])
    .are_phish();
}

#[test]
fn the_sites_own_mailing_is_clean_when_something_vouches_for_it() {
    let route =
        |url: &str| format!("https://site.us4.list-manage.com/track/click?id={}", url.len());
    let mailing = || newsletter("www.example.org", route).from("Staff News <news@example.org>");
    let notice = mailbox_lure("IT Helpdesk <it@example.org>", "https://login.example.org/password");
    scan_with(
        SITE,
        [
            ("signed by the site", passing(mailing(), "example.org")),
            ("signed by a subdomain", stamped(mailing(), "dkim=pass header.d=news.example.org")),
            (
                "signed by a listed third party",
                stamped(mailing(), "dkim=pass header.d=example.net; dmarc=fail"),
            ),
            ("the real helpdesk", passing(notice, "example.org")),
        ],
    )
    .are_clean()
    .raise("OWN_DOMAIN_AUTHENTICATED");
}

#[test]
fn a_stranger_who_writes_as_the_site_is_flagged() {
    let forged = || mailbox_lure("IT Helpdesk <it@example.org>", TRAP);
    let elsewhere = "relay.example; dkim=pass header.d=example.org";
    scan_with(
        SITE,
        [
            ("fails authentication", failing(forged())),
            ("signed by another domain", stamped(forged(), "dkim=pass header.d=bulk.example")),
            ("brings its own pass", failing(passing(forged(), "example.org"))),
            ("unknown verifier", failing(forged().add_header("Authentication-Results", elsewhere))),
            ("look-alike domain", mailbox_lure("IT Helpdesk <it@examp1e-org.example>", TRAP)),
            ("domain as name", mailbox_lure(&format!("\"example.org\" <{STRANGER}>"), TRAP)),
        ],
    )
    .are_phish()
    .never_raise("OWN_DOMAIN_AUTHENTICATED");
}

fn billing_notice(from: &str, url: &str) -> Mail {
    mail(from, "We could not renew your membership").html(&format!(
        "<p>Hello,</p>\n<p>We had trouble with your last payment. Please update your payment \
         details to keep watching.</p>\n<p>{}</p>",
        anchor(url, "Update payment method")
    ))
}

#[test]
fn a_brand_in_the_display_name_must_match_the_domain() {
    let names = [
        "Netflix".to_owned(),
        "NETFLIX Billing Team".to_owned(),
        "\"Netflix.com\"".to_owned(),
        "\"info@netflix.com\"".to_owned(),
        "\"Netflix <info@netflix.com>\"".to_owned(),
        "N e t f l i x".to_owned(),
        "NetfIix".to_owned(),
        encoded_word("Nеtflіх"),
        encoded_word("Net\u{200b}flix"),
        encoded_word("𝐍𝐞𝐭𝐟𝐥𝐢𝐱"),
    ];
    let forms =
        names.iter().map(|name| (name, billing_notice(&format!("{name} <{STRANGER}>"), TRAP)));
    scan(forms).are_phish().raise("BRAND_IN_NAME").mention("Netflix");
}

#[test]
fn a_brand_may_write_from_its_own_domains() {
    let senders = ["Netflix <info@netflix.com>", "Netflix <info@account.netflix.com>"];
    scan(senders.map(|from| (from, billing_notice(from, "https://www.netflix.com/YourAccount"))))
        .are_clean()
        .never_raise("BRAND_IN_NAME");
}

#[test]
fn an_ordinary_word_in_a_name_is_no_brand() {
    let names =
        ["Apple Tree Nursery", "Orange County Choir", "Visa Advice Clinic", "Cannock Chase"];
    scan(names.map(|name| (name, note(&format!("{name} <hello@example.com>")))))
        .are_clean()
        .never_raise("BRAND_IN_NAME");
}

#[test]
fn a_notification_service_may_send_in_a_users_name() {
    let accepted = mail(
        "\"planner@example.com\" <calendar-notification@google.com>",
        "Accepted: Budget review @ Thu 17 Dec 2026 14:00",
    )
    .header("Reply-To", "planner@example.com")
    .html(&format!(
        "<p>planner@example.com has accepted this invitation.</p>\n<p>Budget review, Thursday 17 \
         December, 14:00 to 15:00</p>\n<p>{}</p>\n<p>You are receiving this email because you are \
         subscribed to calendar notifications.</p>",
        anchor("https://calendar.google.com/calendar/event?action=VIEW&eid=N2k0", "View event")
    ));
    let review = note("\"release@example.com\" <notifications@github.com>")
        .header("Reply-To", "reply+a41f@reply.github.com");
    scan_with(
        SITE,
        [
            ("calendar", passing(accepted, "google.com")),
            ("code forge", passing(review, "github.com")),
            ("own address as name", note("\"build@example.com\" <build@example.com>")),
        ],
    )
    .are_clean()
    .never_raise("ADDRESS_IN_NAME");
}

#[test]
fn a_second_from_address_lends_no_trust() {
    let bank = "Wells Fargo <alerts@wellsfargo.com>";
    let lure = || bank_lure_to(TRAP);
    let forms = [
        ("bank's header first", lure().from(STRANGER).add_header("From", bank)),
        ("bank's header last", lure().from(bank).add_header("From", STRANGER)),
        ("another letter case", lure().from(bank).add_header("FROM", STRANGER)),
        ("bank's address first", lure().header("From", &format!("{bank}, <{STRANGER}>"))),
        ("bank's address last", lure().header("From", &format!("<{STRANGER}>, {bank}"))),
        (
            "the site's address",
            mailbox_lure("IT Helpdesk <it@example.org>", TRAP).add_header("From", STRANGER),
        ),
    ];
    let forms = forms.map(|(name, mail)| (name, passing(mail, "account-review.example")));
    scan_with(SITE, forms)
        .are_phish()
        .raise("SENDER_REPEATED")
        .never_raise("OWN_DOMAIN_AUTHENTICATED")
        .never_raise("BRAND_LEADS_HOME");
}

#[test]
fn two_authors_or_a_comma_in_a_name_do_not_convict() {
    let authors = note("build@example.com")
        .header("From", "Build <build@example.com>, Release <release@example.com>")
        .header("Sender", "build@example.com");
    scan([("two authors", authors), ("comma", note("\"Engineer, Build\" <build@example.com>"))])
        .are_clean();
}
