//! Damaged transfer encodings, which mail clients display all the same.

use data_encoding::{BASE64_MIME, BASE64_NOPAD};

use super::compose::anchor;
use super::scan::scan;
use super::stock::*;
use crate::support::Mail;

/// `html` as the body of `mail`, first in sound base64 and then damaged in each way.
fn damaged(mail: &Mail, html: &str) -> Vec<(&'static str, Mail)> {
    let encode = |text: &str| BASE64_MIME.encode(text.as_bytes());
    // One byte past a multiple of three ends in "==", with four bits to spare.
    let html = format!("{html}{}", " ".repeat(4 - html.len() % 3));
    let sound = encode(&html);
    let bare = BASE64_NOPAD.encode(html.as_bytes());
    let (start, rest) = html.split_at(10);
    let quoted = html.replace('=', "=3D").replace("<p>", "<p>=\n");
    let forms = [
        ("sound", "base64", sound.clone()),
        ("no padding, one line", "base64", bare.clone()),
        ("too much padding", "base64", format!("{bare}====")),
        ("spare bits set", "base64", format!("{}B==", bare.strip_suffix('A').unwrap())),
        ("two blocks", "base64", encode(start) + &encode(rest)),
        ("stray characters", "base64", sound.replace("\r\n", " !*\r\n")),
        ("blank lines", "BASE64 ", sound.replace("\r\n", "\r\n\r\n")),
        ("lower-case escapes", "quoted-printable", quoted.replace("=3D", "=3d")),
        ("unescaped equals signs", "quoted-printable", quoted.replace("=3D", "=")),
        ("unknown encoding", "8-bits", html.clone()),
    ];
    let forms = forms.map(|(name, encoding, body)| {
        (name, mail.clone().html(&body).header("Content-Transfer-Encoding", encoding))
    });
    forms.into()
}

#[test]
fn a_damaged_encoding_hides_no_lure() {
    let html = bank_html(&anchor(TRAP, "www.wellsfargo.com"));
    scan(damaged(&bank_lure(""), &html)).are_phish().mention(TRAP_HOST).score_alike();
}

#[test]
fn a_damaged_encoding_does_not_convict() {
    let html = newsletter_html("our journal", str::to_owned);
    scan(damaged(&plain_newsletter(), &html)).are_clean().score_alike();
}

#[test]
fn a_footer_that_a_list_appends_to_base64_is_harmless() {
    let footer = "\n-- \nUsers mailing list\nhttps://lists.example.net/listinfo/users\n";
    let encode = |text: &str| BASE64_MIME.encode(text.as_bytes());
    let forms = [("encoded", encode(footer)), ("left plain", footer.to_owned())];
    scan(forms.map(|(name, footer)| {
        let post = note("build@example.com").body(&(encode(NOTE) + &footer));
        (name, post.header("Content-Transfer-Encoding", "base64"))
    }))
    .are_clean();
}
