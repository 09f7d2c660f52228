//! Tells the MTA of a decision.

use super::report;
use crate::milter::Reply;
use crate::pipeline::Record;
use crate::settings::{Action, Policy};

/// The replies that carry out the record's action and give the message our headers.
pub fn of(record: &Record, policy: &Policy, subject: Option<&[u8]>) -> Vec<Reply> {
    let mut replies = Vec::from(report::headers(record));
    match record.decision.action {
        Action::Header => {}
        Action::Tag => replies.extend(tag(&policy.subject_tag.0, subject)),
        Action::Quarantine => replies.push(Reply::Quarantine { reason: "phishd: phishing" }),
        Action::Reject => {
            return vec![Reply::Reject {
                text: format!("{} (id {})", policy.reject_text.0, record.id),
            }];
        }
    }
    replies.push(Reply::Continue);
    replies
}

fn tag(tag: &str, subject: Option<&[u8]>) -> Option<Reply> {
    /// RFC 5322, section 2.1.1.
    const MAX_LINE: usize = 998 - "Subject: ".len();
    let (name, tag) = ("Subject", tag.as_bytes());
    let Some(subject) = subject.map(<[u8]>::trim_ascii) else {
        return Some(Reply::AddHeader { name, value: tag.to_vec() });
    };
    let first_line = subject.iter().take_while(|&&byte| byte != b'\n').count();
    let gap: &[u8] = if tag.len() + first_line < MAX_LINE { b" " } else { b"\n " };
    let value = [tag, gap, subject].concat().trim_ascii_end().to_vec();
    (!subject.starts_with(tag)).then_some(Reply::ChangeHeader { name, value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_goes_once_before_the_subject_as_written() {
        let changed =
            |value: &[u8]| Some(Reply::ChangeHeader { name: "Subject", value: value.to_vec() });
        assert_eq!(
            tag("[X]", Some(b" =?utf-8?q?a?=\n\t\xff")),
            changed(b"[X] =?utf-8?q?a?=\n\t\xff")
        );
        assert_eq!(tag("[X]", Some(b" ")), changed(b"[X]"));
        assert_eq!(tag("[X]", Some(b" [X] again")), None);
        assert_eq!(
            tag("[X]", None),
            Some(Reply::AddHeader { name: "Subject", value: b"[X]".to_vec() })
        );
        assert_eq!(
            tag("[X]", Some(&[b'a'; 988])),
            changed(&[&b"[X]\n "[..], &[b'a'; 988]].concat())
        );
    }
}
