//! What the knowledge files say of a host that the operator names in a rule.

use super::knowledge::{HostKind, List};
use super::party::Parties;
use super::site::Site;
use crate::mail::domain;

impl Site {
    /// Whether anyone can get an address at `host`, or have a service send from it.
    pub fn lends_addresses(&self, host: &str) -> bool {
        let party = Parties::new(&self.knowledge).of(host);
        let is_landlord = party.is_hosted && !party.is_tenant();
        party.kinds.has(HostKind::FreeMail)
            || party.sends_for_customers()
            || is_landlord
            || self.knowledge.words.has(List::TenantSigner, host)
    }

    /// Whether one address at `host` writes for many customers.
    pub fn sends_for_customers(&self, host: &str) -> bool {
        Parties::new(&self.knowledge).of(host).sends_for_customers()
    }

    /// Whether `host` is listed as one where the pages are not all one stranger's.
    pub fn has_many_authors(&self, host: &str) -> bool {
        let party = Parties::new(&self.knowledge).of(host);
        party.is_known() || party.is_hosted && !party.has_own_name(&self.knowledge)
    }

    /// Whether a mail service signs with `signer` for one customer alone, who may send from `from`.
    pub fn is_tenants_signature(&self, signer: &str, from: &str) -> bool {
        let mut services = self.knowledge.words.of(List::TenantSigner);
        services.any(|service| signer != service && domain::is_within(signer, service))
            || is_named_after(signer, from)
    }
}

/// Whether the subdomain of `signer` bears the name of the domain `from`.
pub fn is_named_after(signer: &str, from: &str) -> bool {
    let front = signer[..signer.len() - domain::organisation(signer).len()].replace('-', "");
    let own = domain::label(domain::registrable(from)).replace('-', "");
    own.len() > 3 && front.contains(&own)
}
