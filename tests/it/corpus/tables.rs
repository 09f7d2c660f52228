//! CSV corpora.

use phishd::corpus::Label::{Ham, Phish};
use phishd::corpus::{Content, Label};
use phishd::mail::MAX_MESSAGE_BYTES;

use super::{first_error, gzip, read};
use crate::support::Scratch;

const CLEAN: &str = "subject,body,label\nLunch,\"At one,\nin the café\",0\nAlert,Sign in,1\n";

fn rows(bytes: impl AsRef<[u8]>) -> Vec<(Option<Label>, Content)> {
    let folder = Scratch::new();
    let items = read(&folder.write("mail.CSV", bytes.as_ref()));
    items.into_iter().map(|item| (item.label, item.content)).collect()
}

fn text(subject: &str, body: &str) -> Content {
    Content::Text { subject: subject.into(), body: body.into() }
}

#[test]
fn every_published_layout_is_read() {
    for (table, label, subject) in [
        ("sender,receiver,date,subject,body,label,urls\na,b,c,Hi,Text,0,1\n", Ham, "Hi"),
        ("sender,receiver,date,subject,body,urls,label\na,b,c,Hi,Text,0,1\n", Phish, "Hi"),
        ("subject,body,label\r\nHi\rthere,Text,0\r\n", Ham, "Hi\rthere"),
        ("content,label\nText,1\n", Phish, ""),
        ("Email Text,Email Type\nText,Safe Email\n", Ham, ""),
        (",Email Text,Email Type\n7,Text,Phishing Email\n", Phish, ""),
        ("text_combined,label\nText,0\n", Ham, ""),
    ] {
        assert_eq!(rows(table), [(Some(label), text(subject, "Text"))], "{table}");
    }
}

#[test]
fn a_table_reads_alike_however_it_was_saved() {
    let expected = [
        (Some(Ham), text("Lunch", "At one,\nin the café")),
        (Some(Phish), text("Alert", "Sign in")),
    ];
    let separated = |by: &str| CLEAN.replace(',', by).replace(&format!("one{by}"), "one,");
    let utf16 = format!("\u{feff}{}", separated("\t"));
    let saved = [
        CLEAN.into(),
        gzip(CLEAN.as_bytes()),
        CLEAN.replace('\n', "\r\n").into_bytes(),
        CLEAN.replace('\n', "\r").replace("one,\r", "one,\n").into_bytes(),
        format!("\u{feff}{CLEAN}").into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("sep=;\n{}", separated(";")).into_bytes(),
        format!("Message\nExported on Monday,,\n\n{CLEAN},,\nTotal,,1\n\n").into_bytes(),
        CLEAN.replace("subject,body,label", " Subject ,BODY,Label").into_bytes(),
        CLEAN.replace("Alert", "subject,body,label\nAlert").into_bytes(),
        CLEAN.replace(",0", ",HAM").replace(",1", ",1.0").into_bytes(),
    ];
    for (index, bytes) in saved.iter().enumerate() {
        assert_eq!(rows(bytes), expected, "variant {index}");
    }
}

#[test]
fn a_table_that_cannot_be_read_safely_names_the_line_and_the_cause() {
    let endless = format!("body,label\n\"{}", "x".repeat(MAX_MESSAGE_BYTES + 100_000));
    let folder = Scratch::new();
    for (table, cause) in [
        (CLEAN.replace(",1", ",maybe").as_bytes(), "line 4: unknown label \"maybe\""),
        (CLEAN.replace("Sign in", "Sign, in").as_bytes(), "line 4: it has 4 cells"),
        (
            CLEAN.replace("Sign in", "\"Sign in").as_bytes(),
            "line 4: its opening quote is never closed",
        ),
        (b"body,label\n\"one,0\n\"two\",1\n", "line 2: text follows a closing quote"),
        (b"body,label\ncaf\xe9,0\n", "line 2: it is not UTF-8"),
        (b"Lunch,At one,0\n", "no header row"),
        (endless.as_bytes(), "line 2: it is over 16 MiB"),
    ] {
        let error = first_error(&folder.write("mail.csv", table));
        assert!(error.contains("mail.csv") && error.contains(cause), "{error}");
    }
}
