//! Gives both filters something to verify: each domain in From gets a key, an SPF record and a DMARC policy.

use itertools::Itertools;
use phishd::mail::Message;
use phishd::senders::domain_of;

use super::support::{Mail, NameServer, OpenDkim};

/// A message whose From names no usual domain stays unsigned.
pub fn sign(mail: &mut [Mail]) -> NameServer {
    let domain = |mail: &Mail| {
        Some(domain_of(&Message::parse(&mail.bytes()).from.first()?.address).to_lowercase())
    };
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let domains = mail.iter().filter_map(domain).filter(|name| name.split('.').all(is_label));
    let (domains, mut names) = (domains.unique().collect_vec(), NameServer::start());
    // OpenDKIM reads only short lines of settings.
    for some in domains.chunks(30) {
        let signer = OpenDkim::start(&some.iter().map(String::as_str).collect_vec());
        for mail in
            mail.iter_mut().filter(|mail| domain(mail).is_some_and(|own| some.contains(&own)))
        {
            *mail = signer.try_sign(mail).unwrap_or_else(|| mail.clone());
        }
        names.publish(signer.records.clone());
    }
    names.authorise(domains.iter().map(String::as_str).chain(["client.example"]));
    names
}

/// Shows from their logs that both did the work.
pub fn report(logs: [String; 2]) {
    let words = [("dmarc=pass", " verdict="), ("DMARC_POLICY_ALLOW(", "rspamd_task_write_log")];
    let shares = logs.iter().zip(words).map(|(log, (pass, any))| {
        100.0 * log.matches(pass).count() as f64 / log.matches(any).count() as f64
    });
    println!("| Passed DMARC, % | {:.0} | |", shares.format(" | "));
}
