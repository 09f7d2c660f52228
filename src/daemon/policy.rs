//! Policy: which mail is scored, and what the MTA is told about it. Plain functions of the settings.

use std::net::IpAddr;

use super::report;
use super::settings::{Action, Line, Network, Policy, Settings};
use crate::milter::{Envelope, Reply};

/// Why a message is not scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    Outgoing,
    /// A second pass. It is the only mail that keeps the verdict headers it came with.
    Internal,
    Relay,
    Sender,
    Recipient,
}

impl Skip {
    pub const ALL: [Self; 5] =
        [Self::Outgoing, Self::Internal, Self::Relay, Self::Sender, Self::Recipient];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Outgoing => "outgoing",
            Self::Internal => "internal",
            Self::Relay => "relay",
            Self::Sender => "sender",
            Self::Recipient => "recipient",
        }
    }

    /// What the envelope alone decides. The most specific rule wins: a login, then the MTA's name
    /// for its listener, then the narrowest network. A hop that is named or listed by its own address
    /// stays internal if it logs in, or its verdicts would be deleted as those of outgoing mail.
    pub fn of(envelope: &Envelope, settings: &Settings) -> Option<Self> {
        let Settings { internal, exceptions, .. } = settings;
        let is_the_client = |Network(hop): &Network| {
            hop.prefix_len() == hop.max_prefix_len()
                && Some(hop.addr()) == envelope.client
                && !hop.addr().is_loopback()
        };
        let by_listener = Self::of_listener(&envelope.daemon_name, settings);
        if envelope.logged_in {
            let is_hop =
                by_listener == Some(Self::Internal) || internal.networks.iter().any(is_the_client);
            return Some(if is_hop { Self::Internal } else { Self::Outgoing });
        }
        if let Some(skip) = by_listener.or_else(|| Self::of_network(envelope.client?, settings)) {
            return Some(skip);
        }
        // All of them, or a phisher would add abuse@ to the recipients.
        let mut recipients = envelope.recipients().peekable();
        let exempt = |recipient: String| {
            exceptions.recipients.iter().any(|pattern| pattern.matches(&recipient))
        };
        (!exceptions.recipients.is_empty()
            && envelope.has_all_recipients()
            && recipients.peek().is_some()
            && recipients.all(exempt))
        .then_some(Self::Recipient)
    }

    /// What the MTA's name for a listener makes of the mail that it takes.
    pub fn of_listener(name: &str, settings: &Settings) -> Option<Self> {
        let lists = [
            (&settings.internal.daemon_names, Self::Internal),
            (&settings.outgoing.daemon_names, Self::Outgoing),
        ];
        let is_listed =
            |names: &[Line]| names.iter().any(|listed| listed.0.eq_ignore_ascii_case(name));
        lists.into_iter().find_map(|(names, skip)| is_listed(names).then_some(skip))
    }

    /// What the narrowest network that holds `client` makes of its mail.
    pub fn of_network(client: IpAddr, settings: &Settings) -> Option<Self> {
        let lists = [
            (&settings.exceptions.relays, Self::Relay),
            (&settings.outgoing.networks, Self::Outgoing),
            (&settings.internal.networks, Self::Internal),
        ];
        let matches =
            lists.into_iter().filter_map(|(list, skip)| Some((narrowest(list, client)?, skip)));
        matches.max_by_key(|&(prefix, _)| prefix).map(|(_, skip)| skip)
    }
}

/// The longest prefix among the networks that hold `client`.
fn narrowest(networks: &[Network], client: IpAddr) -> Option<u8> {
    networks
        .iter()
        .filter(|network| network.0.contains(&client))
        .map(|network| network.0.prefix_len())
        .max()
}

/// Whether the action falls back to headers, given whether an audit has confirmed an alarm.
pub fn falls_back(policy: &Policy, confirmed: bool) -> bool {
    confirmed && policy.protect && matches!(policy.action, Action::Quarantine | Action::Reject)
}

/// The replies that carry out `action` and give the message our `headers`.
pub fn replies(
    action: Action,
    policy: &Policy,
    subject: Option<&[u8]>,
    headers: report::Headers,
) -> Vec<Reply> {
    let mut replies = Vec::from(headers.into_replies());
    match action {
        Action::Header => {}
        Action::Tag => replies.extend(tag(&policy.subject_tag.0, subject)),
        Action::Quarantine => replies.push(Reply::Quarantine { reason: "phishd: phishing" }),
        Action::Reject => return vec![Reply::Reject { text: policy.reject_text.0.clone() }],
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

    #[test]
    fn only_actions_that_withhold_mail_fall_back() {
        for action in Action::ALL {
            let policy = Policy { action, ..Policy::default() };
            assert_eq!(
                falls_back(&policy, true),
                matches!(action, Action::Quarantine | Action::Reject)
            );
            assert!(
                !falls_back(&policy, false)
                    && !falls_back(&Policy { protect: false, ..policy }, true)
            );
        }
    }
}
