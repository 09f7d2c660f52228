//! From the answers of the DNS and the message's bytes to its [`Authentication`].

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use itertools::Itertools;

use super::claims::Claims;
use super::dkim::{self, Key};
use super::dmarc::{Policy, aligns};
use super::resolver::{Failed, Resolver};
use crate::mail::{Alignment, Authentication, DmarcPolicy};

/// Whether a domain vouches for the message.
pub(super) type Check<D> = (D, Result<bool, Failed>);

pub(super) struct Answers {
    pub resolver: Arc<Resolver>,
    pub claims: Arc<Claims>,
    /// `None` without the client's address.
    pub spf: Option<Check<String>>,
    /// One for each signature of the claims.
    pub keys: Vec<Result<Key, Failed>>,
    /// One for each of their authors.
    pub policies: Vec<Result<Policy, Failed>>,
}

/// All that was looked up for one message, or nothing if our resolver was down.
pub struct Findings(pub(super) Option<Answers>);

impl Findings {
    pub fn is_resolver_down(&self) -> bool {
        self.0.is_none()
    }

    /// Checks the signatures of `whole`, the message that the claims came from, if all of it is at hand.
    pub fn authentication(&self, whole: Option<&[u8]>) -> Authentication {
        match &self.0 {
            Some(answers) => answers.authentication(whole),
            None => Authentication { alignment: Alignment::Unknown, ..Authentication::default() },
        }
    }
}

impl Answers {
    pub fn has_failures(&self) -> bool {
        self.spf.iter().any(|(_, passed)| passed.is_err())
            || self.keys.iter().any(Result::is_err)
            || self.policies.iter().any(Result::is_err)
    }

    fn authentication(&self, whole: Option<&[u8]>) -> Authentication {
        let Claims { authors, is_sole, has_all_authors, .. } = &*self.claims;
        let dkim = whole.map_or_else(Vec::new, |raw| self.signatures(raw));
        let spf = self.spf.iter().map(|(domain, passed)| (domain.as_str(), *passed)).collect_vec();
        let is_testable = whole.is_some() && self.spf.is_some() && self.claims.was_read;
        let unproven = if is_testable { Alignment::Unaligned } else { Alignment::Untestable };
        let each = authors.iter().zip(&self.policies).map(|(author, policy)| {
            let Ok(policy) = policy else { return (Alignment::Unknown, DmarcPolicy::Absent) };
            let checks = (dkim.iter().filter(|own| aligns(own.0, author, policy.is_dkim_strict)))
                .chain(spf.iter().filter(|own| aligns(own.0, author, policy.is_spf_strict)));
            let checks = checks.map(|&(_, passed)| passed).collect_vec();
            let alignment = match (checks.contains(&Ok(true)), checks.contains(&Err(Failed))) {
                (true, _) if *is_sole => Alignment::Aligned,
                // No check can say which of several senders a reader is shown.
                (true, _) => Alignment::Untestable,
                (false, true) => Alignment::Unknown,
                (false, false) => unproven,
            };
            (alignment, policy.own)
        });
        let unseen = (unproven, DmarcPolicy::Absent);
        let worst = each.chain((!has_all_authors).then_some(unseen)).max_by_key(gravity);
        let (alignment, policy) = worst.unwrap_or(unseen);
        let passed = |checks: &[Check<&str>]| {
            let passed = checks.iter().filter(|(_, passed)| *passed == Ok(true));
            passed.map(|&(domain, _)| domain.to_owned()).sorted().dedup().collect()
        };
        let (signers, domains) = (passed(&dkim), passed(&[dkim, spf].concat()));
        Authentication { alignment, policy, domains, signers }
    }

    /// A signature that makes the library panic vouches for nothing, and the message is still scored.
    fn signatures(&self, raw: &[u8]) -> Vec<Check<&str>> {
        let Claims { headers, body_at, signatures, .. } = &*self.claims;
        let verify =
            || dkim::verify(&self.resolver, (raw, headers, *body_at), signatures, &self.keys);
        let outcomes = catch_unwind(AssertUnwindSafe(verify)).unwrap_or_default();
        signatures.iter().map(dkim::Signed::domain).zip(outcomes).collect()
    }
}

/// Of several senders the worst counts, so a forger's second address cannot hide a failure.
fn gravity(result: &(Alignment, DmarcPolicy)) -> u8 {
    match result {
        (Alignment::Unaligned, DmarcPolicy::Enforce) => 4,
        (Alignment::Unaligned, DmarcPolicy::Monitor) => 3,
        (Alignment::Unaligned, DmarcPolicy::Absent) => 2,
        (Alignment::Unknown, _) => 1,
        _ => 0,
    }
}
