//! What a corpus's collector recorded of DKIM, SPF and DMARC, in the form of phishd's own result.
//!
//! Old signatures no longer verify, so this is how authentication is measured on stored mail. It
//! believes headers that anyone can write, and so must never judge live mail.

use itertools::Itertools;

use crate::mail::stamps::{Clause, clauses};
use crate::mail::{Alignment, Authentication, DmarcPolicy, Headers, domain};

/// One method's result, and the domain that it is for.
struct Check {
    method: String,
    result: String,
    domain: String,
}

/// The results of the last server that stamped the message.
pub fn authentication(headers: &Headers) -> Authentication {
    let stamps = last_servers_stamps(headers);
    let mut checks =
        stamps.iter().flat_map(|stamp| clauses(stamp)).filter_map(Check::of).collect_vec();
    if checks.iter().all(|check| check.method != "spf") {
        checks.extend(received_spf(headers));
    }
    if checks.is_empty() {
        return Authentication::default();
    }
    let results = |method: &'static str| checks.iter().filter(move |check| check.method == method);
    let dmarc = results("dmarc").next().map_or("", |check| &check.result);
    let from = headers.mailboxes("From");
    let is_senders = |check: &&Check| {
        let owner = domain::registrable(&check.domain);
        matches!(&from[..], [from] if !from.malformed && domain::registrable(from.domain()) == owner)
    };
    let senders_have = |result| checks.iter().filter(is_senders).any(|own| own.result == result);
    // Servers say nothing of DKIM for mail that is not signed.
    let has_run = results("spf").next().is_some()
        && (results("dkim").next().is_some() || headers.first("DKIM-Signature").is_none());
    let alignment = match () {
        () if dmarc == "fail" => Alignment::Unaligned,
        () if senders_have("pass") => Alignment::Aligned,
        () if senders_have("temperror") => Alignment::Unknown,
        () if has_run => Alignment::Unaligned,
        () => Alignment::Untestable,
    };
    let policy = match dmarc {
        "pass" | "fail" if stamps.iter().any(|stamp| is_enforced(stamp)) => DmarcPolicy::Enforce,
        "pass" | "fail" => DmarcPolicy::Monitor,
        _ => DmarcPolicy::Absent,
    };
    let passed = checks.iter().filter(|check| check.result == "pass" && check.method != "dmarc");
    let domains = passed.map(|check| check.domain.clone()).filter(|name| name.contains('.'));
    Authentication { alignment, policy, domains: domains.unique().collect(), signers: Vec::new() }
}

/// Some servers stamp a header for each method. Outlook's one header starts with no server's name.
fn last_servers_stamps(headers: &Headers) -> Vec<String> {
    let server = |stamp: &str| {
        let name = stamp.split([';', ' ']).next().filter(|name| !name.contains('='))?;
        Some(name.to_owned())
    };
    let mut stamps = headers.all("Authentication-Results");
    let Some(top) = stamps.next() else { return Vec::new() };
    let own = server(&top);
    let more = stamps.take_while(|stamp| own.is_some() && server(stamp) == own);
    std::iter::once(top).chain(more).collect()
}

impl Check {
    fn of(clause: Clause) -> Option<Self> {
        let (method, result) = clause.first()?.clone();
        let properties: &[&str] = match &method[..] {
            "dkim" => &["header.d", "header.i"],
            "spf" => &["smtp.mailfrom"],
            "dmarc" => &["header.from"],
            _ => return None,
        };
        let value = |name: &&str| clause.iter().find(|(key, _)| key == name);
        let checked = properties.iter().find_map(value).map_or("", |(_, value)| value);
        Some(Self { method, result, domain: domain_of(checked) })
    }
}

/// The topmost Received-SPF (RFC 7208, 9.1). Many servers name the envelope only in its comment.
fn received_spf(headers: &Headers) -> Option<Check> {
    let value = headers.first("Received-SPF")?.to_lowercase();
    let (_, rest) =
        ["envelope-from=", "domain of "].iter().find_map(|key| value.split_once(key))?;
    let envelope = rest.trim_start_matches("transitioning ").split([' ', ';', ')']).next()?;
    let result = value.split([' ', '(', ';']).next()?.to_owned();
    Some(Check { method: "spf".into(), result, domain: domain_of(envelope) })
}

fn domain_of(address: &str) -> String {
    let host = address.rsplit('@').next().unwrap_or_default();
    domain::to_ascii(host.trim_matches(['"', '<', '>']))
}

/// Gmail and Yahoo give the policy in a comment, and Outlook gives what it did for that policy.
fn is_enforced(stamp: &str) -> bool {
    let stamp = stamp.to_lowercase();
    let mut pairs = stamp.split([' ', '\t', '(', ')', ';', ',']).filter_map(|w| w.split_once('='));
    pairs.any(|(key, value)| {
        matches!(key, "p" | "action")
            && (value.ends_with("reject") || value.ends_with("quarantine"))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of(stamps: &str) -> Authentication {
        let stamps = stamps.replace("AR:", "Authentication-Results:");
        authentication(&Headers::parse(
            format!("{stamps}\nFrom: a@news.example.com\n\n").as_bytes(),
        ))
    }

    #[test]
    fn each_collectors_form_gives_the_same_kind_of_result() {
        use Alignment::*;
        use DmarcPolicy::*;
        for (stamps, alignment, policy) in [
            ("Subject: none", Unchecked, Absent),
            ("AR: mx; auth=pass", Unchecked, Absent),
            ("AR: mx; dkim=pass header.i=@example.com", Aligned, Absent),
            ("AR: mx; dkim=pass header.d=example.net", Untestable, Absent),
            ("AR: mx; spf=pass smtp.mailfrom=b@example.net", Unaligned, Absent),
            (
                "AR: mx; spf=pass smtp.mailfrom=b@example.net\nDKIM-Signature: v=1",
                Untestable,
                Absent,
            ),
            ("AR: mx; spf=temperror smtp.mailfrom=b@example.com", Unknown, Absent),
            ("AR: mx; dmarc=pass (p=REJECT sp=NONE) header.from=example.com", Aligned, Enforce),
            ("AR: mx; dmarc=fail (p=NONE sp=REJECT) header.from=example.com", Unaligned, Monitor),
            (
                "AR: spf=fail smtp.mailfrom=example.com;dmarc=fail action=oreject",
                Unaligned,
                Enforce,
            ),
            ("AR: mx; dkim=none\nAR: mx; spf=pass smtp.mailfrom=example.com", Aligned, Absent),
            (
                "AR: mx; dkim=none\nAR: other; spf=pass smtp.mailfrom=example.com",
                Untestable,
                Absent,
            ),
            ("Received-SPF: Pass (mx: domain of b@example.com designates x)", Aligned, Absent),
            ("Received-SPF: fail (mx) envelope-from=\"b@example.com\"; helo=x", Unaligned, Absent),
        ] {
            let found = of(stamps);
            assert_eq!((found.alignment, found.policy), (alignment, policy), "{stamps}");
        }
    }

    #[test]
    fn every_domain_that_passed_is_kept() {
        let stamp = "AR: mx; dkim=pass header.d=example.net; dkim=fail header.d=example.org; \
                     spf=pass smtp.mailfrom=\"a=b@Bounce.example.com\"";
        assert_eq!(of(stamp).domains, ["example.net", "bounce.example.com"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_is_aligned_without_a_pass(
            stamp in r#"(AR|Received-SPF): (spf=|dkim=|fail|header\.d=|example\.com|domain of |[ ;()"@é]){0,20}"#
        ) {
            prop_assert!(!of(&stamp).is_aligned());
        }
    }
}
