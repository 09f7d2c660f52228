//! Tells a file's format from its name, its place and its first bytes.
//!
//! What holds mail in a form that is not read is an error that gives the way out, since its bytes
//! would be scored as a harmless message.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::bytes::{Regex, RegexSet};

use super::folder::Place;
use super::{mbox, postcat, table, trec};

/// A header block with a field that mail has. Notes that open with `Licence: ...` have none.
static HEADER_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let field = "from|to|subject|date|received|return-path|message-id|mime-version|content-type";
    Regex::new(&format!(r"(?i-u)\A(?:(?:[!-9;-~]+:|[ \t]).*\n)*?(?:{field})[ \t]*:"))
        .expect("a valid pattern")
});

/// How each such form starts, and what to tell the user.
const REFUSED: [(&str, &str); 6] = [
    (
        r"Dovecot-LZ4\r",
        "Dovecot compressed it with lz4; make a plain copy, on Dovecot 2.3 with \
         `doveadm -o plugin/zlib_save= -o maildir_copy_with_hardlinks=no backup -u USER maildir:NEW_DIR` \
         or on 2.4 with `doveadm -o mail_compress_write_method= -o maildir_copy_with_hardlinks=no \
         backup -u USER maildir:NEW_DIR`",
    ),
    (
        r"CRYPTED\x03\x07",
        "Dovecot's mail_crypt encrypted it; make a plain copy, on Dovecot 2.3 with \
         `doveadm -o plugin/mail_crypt_save_version=0 backup -u USER maildir:NEW_DIR` \
         or on 2.4 with `doveadm -o crypt_write_algorithm= backup -u USER maildir:NEW_DIR`",
    ),
    (
        r"2 M[0-9a-f]+ C[0-9a-f]+\n",
        "it is in Dovecot's dbox format; make a copy, on Dovecot 2.3 with \
         `doveadm backup -u USER maildir:NEW_DIR:LAYOUT=fs` \
         or on 2.4 with `doveadm backup -u USER -p mailbox_list_layout=fs maildir:NEW_DIR`",
    ),
    // The record of sizes that cleanup writes first, or the time that postdrop does.
    (
        r"C.[ \d]{47}|T[\x0a-\x14]\d{10}",
        "it is a Postfix queue file; use `postcat FILE | phishd scan`",
    ),
    (
        r"\*\*\* ENVELOPE RECORDS .*\n[ \d]{2}|[ \d]{3,13} (?:Received|regular_text|pointer_record): ",
        "postcat's -o and -d put numbers before its lines; use `postcat -q ID`",
    ),
    // From classic Mac OS. It would pass for one long message.
    (r"\s*From [^\n]*\r[^\n]*\z", "its lines end in CR alone; convert them to LF"),
];

static REFUSED_STARTS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(REFUSED.map(|(start, _)| format!(r"(?-u)\A(?:{start})"))).expect("valid patterns")
});

pub enum Format {
    Message,
    Mbox,
    Postcat,
    Table,
    TrecIndex,
    NoMail,
}

impl Format {
    /// `name` is in lower case and without a compressor's ending.
    pub fn of(name: &str, place: &Place, head: &[u8]) -> Result<Self> {
        if let Some(form) = REFUSED_STARTS.matches(head).iter().next() {
            bail!(REFUSED[form].1);
        }
        let (head, in_maildir) = (head.trim_ascii_start(), matches!(place, Place::Maildir(_)));
        let is_one_message = in_maildir || name.ends_with(".eml");
        Ok(if !in_maildir && (name.ends_with(".csv") || name.ends_with(".tsv")) {
            Self::Table
        } else if head.is_empty() {
            Self::NoMail
        } else if postcat::opens(head) {
            Self::Postcat
        } else if mbox::opens(head) {
            if is_one_message { Self::Message } else { Self::Mbox }
        } else if HEADER_BLOCK.is_match(head) {
            Self::Message
        } else if !is_one_message && trec::opens(head) {
            Self::TrecIndex
        } else if !is_one_message && *place != Place::Named {
            Self::NoMail
        } else if is_binary(head) {
            bail!("it is not text; unpack it, decrypt it, or export its mail as mbox")
        } else if !is_one_message && table::opens(head) {
            Self::Table
        } else {
            Self::Message
        })
    }
}

/// A tenth of compressed or encrypted bytes are control characters. ISO 2022 text has escapes.
fn is_binary(head: &[u8]) -> bool {
    let is_control = |byte: &&u8| byte.is_ascii_control() && !b"\t\n\r\x1b".contains(byte);
    head.contains(&0) || head.iter().filter(is_control).count() > head.len() / 50
}
