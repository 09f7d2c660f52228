//! Bounces and receipts, and phishing that dresses as one.

use super::compose::{READER, anchor, mail, multipart, part, plain, source};
use super::scan::scan;
use super::stock::*;
use crate::support::Mail;

const DAEMON: &str = "Mail Delivery System <MAILER-DAEMON@mx.example.net>";
const EXPLANATION: &str = "This is the mail system at mx.example.net.\n\n\
    Your message could not be delivered to one or more recipients. It is attached below.\n\n\
    <sales@example.com>: host mail.example.com said: 552 5.2.2 Mailbox full, quota exceeded";

fn status() -> String {
    part(
        "message/delivery-status",
        "Reporting-MTA: dns; mx.example.net\n\nFinal-Recipient: rfc822; sales@example.com\n\
         Action: failed\nStatus: 5.2.2\n",
    )
}

fn report(from: &str, explanation: String, returned: String) -> Mail {
    let outer = mail(from, "Undelivered Mail Returned to Sender")
        .header("Return-Path", "<>")
        .header("Auto-Submitted", "auto-replied");
    multipart(outer, "report; report-type=delivery-status", &[explanation, status(), returned])
}

#[test]
fn bounces_and_receipts_are_clean() {
    let sent = source(&note(READER).to("sales@example.com").header("Reply-To", "desk@example.net"));
    let (sent_headers, _) = sent.split_once("\r\n\r\n").unwrap();
    let bounce = |from, kind, returned| report(from, plain(EXPLANATION), part(kind, returned));
    let receipt = multipart(
        mail("Sales <sales@example.com>", "Read: slow start after the upgrade"),
        "report; report-type=disposition-notification",
        &[
            plain("Your message was displayed on Tuesday, 15 December at 10:02."),
            part(
                "message/disposition-notification",
                "Final-Recipient: rfc822; sales@example.com\n\
                 Disposition: manual-action/MDN-sent-manually; displayed\n",
            ),
        ],
    );
    let inline = mail(DAEMON, "failure notice")
        .body(&format!("{EXPLANATION}\n\n--- Below this line is a copy of the message.\n\n{sent}"));
    scan([
        ("whole message returned", bounce(DAEMON, "message/rfc822", &sent)),
        ("headers returned", bounce(DAEMON, "text/rfc822-headers", sent_headers)),
        ("returned message cut short", bounce(DAEMON, "message/rfc822", &sent[..70])),
        ("sender without a domain", bounce("MAILER-DAEMON", "message/rfc822", &sent)),
        ("empty sender", bounce("Mail Delivery Subsystem <>", "message/rfc822", &sent)),
        ("postmaster", bounce("postmaster@example.com", "message/rfc822", &sent)),
        ("copy in the text", inline),
        ("read receipt", receipt),
    ])
    .are_clean()
    .never_raise("SENDER_MALFORMED")
    .never_raise("SENDER_REPEATED")
    .never_raise("REPLY_TO_ELSEWHERE");
}

#[test]
fn a_returned_messages_headers_are_not_the_bounces() {
    let forms = [READER, "PayPal <service@example.org>"].map(|from| {
        let returned = part("text/rfc822-headers", &source(&mail(from, "Your receipt")));
        (from, report(DAEMON, plain(EXPLANATION), returned))
    });
    scan(forms).are_clean().never_raise("BRAND_IN_NAME").never_raise("SENDER_REPEATED");
}

#[test]
fn a_lure_dressed_as_a_bounce_is_flagged() {
    let from = format!("Mail Delivery System <{STRANGER}>");
    let lure = format!(
        "<p>Your mail server has held 6 incoming messages for office@example.org.</p>\n\
         <p>Sign in to your mailbox within 24 hours to release them, or they will be deleted.</p>\n{}",
        anchor(&format!("{TRAP}#office@example.org"), "Release pending messages")
    );
    let returned = part("message/rfc822", &source(&note(READER)));
    scan([
        ("only the name", mail(&from, "Undelivered mail").html(&lure).header("Return-Path", "<>")),
        ("the whole form", report(&from, part("text/html", &lure), returned)),
    ])
    .are_phish();
}
