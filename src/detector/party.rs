//! A host that sends a message or that a link leads to, with all that is known of it.

use std::cell::RefCell;
use std::net::Ipv4Addr;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::knowledge::{BrandId, HostKind, HostKinds, Knowledge, List, Standing, loose};
use crate::mail::domain;
use crate::mail::fold::fold;

/// The hosts of one message, which names most of them many times. Each is looked up once.
pub struct Parties<'a> {
    knowledge: &'a Knowledge,
    by_host: RefCell<FxHashMap<String, Rc<Party>>>,
}

impl<'a> Parties<'a> {
    pub fn new(knowledge: &'a Knowledge) -> Self {
        Self { knowledge, by_host: RefCell::default() }
    }

    pub fn of(&self, host: &str) -> Rc<Party> {
        let mut by_host = self.by_host.borrow_mut();
        by_host.get(host).cloned().unwrap_or_else(|| {
            let party = Rc::new(Party::new(host, self.knowledge));
            by_host.insert(host.to_owned(), Rc::clone(&party));
            party
        })
    }

    /// The domain of a mail address.
    pub fn of_address(&self, address: &str) -> Rc<Party> {
        self.of(&domain::to_ascii(address.rsplit('@').next().unwrap_or_default()))
    }
}

/// A label as a reader sees it: out of punycode, and with look-alike letters made ASCII.
pub fn apparent(label: &str) -> String {
    match label.strip_prefix("xn--").and_then(idna::punycode::decode_to_string) {
        Some(unicode) => fold(&unicode).text.replace(' ', "-"),
        None => label.to_owned(),
    }
}

pub struct Party {
    pub host: String,
    /// Where the registrable domain starts in `host`.
    registered: usize,
    pub kinds: HostKinds,
    pub standing: Option<Standing>,
    /// The brands that own it.
    pub brands: Vec<BrandId>,
    /// Whether anyone can get such a host for nothing.
    pub is_hosted: bool,
    has_internal_suffix: bool,
    /// Whether its subdomains, if any, are all of those that a provider keeps for itself.
    has_providers_labels: bool,
}

impl Party {
    fn new(host: &str, knowledge: &Knowledge) -> Self {
        let host = &host[host.ceil_char_boundary(host.len().saturating_sub(253))..];
        let registered = domain::registrable(host);
        let kinds = knowledge.host(host);
        let standing = knowledge.standing(host);
        let is_hosted =
            kinds.has(HostKind::FreeHosting) || (kinds.is_empty() && domain::is_shared(host));
        let (words, front) = (&knowledge.words, &host[..host.len() - registered.len()]);
        let is_kept =
            |label| words.has(List::WebLabel, label) || words.has(List::ProviderLabel, label);

        Self {
            registered: front.len(),
            kinds,
            standing,
            brands: knowledge.brands.owners(
                host,
                registered,
                standing == Some(Standing::Established),
                words,
            ),
            is_hosted,
            has_internal_suffix: words.is_internal(host),
            has_providers_labels: front.split_terminator('.').all(is_kept),
            host: host.to_owned(),
        }
    }

    /// The brand that owns it. A brand's own name under an established suffix is taken for a regional
    /// domain that is not listed.
    pub fn brand(&self, knowledge: &Knowledge) -> Option<BrandId> {
        let is_plain =
            self.standing == Some(Standing::Established) && !self.is_hosted && !self.is_free_mail();
        let regional = || {
            let name = knowledge.brands.named(&loose(self.label())).filter(|_| is_plain)?;
            knowledge.brands.imitated(self.label()).is_none().then_some(name.brand)
        };
        self.brands.first().copied().filter(|_| !self.is_tenant()).or_else(regional)
    }

    pub fn is_of(&self, brand: BrandId, knowledge: &Knowledge) -> bool {
        !self.is_tenant() && (self.brands.contains(&brand) || self.brand(knowledge) == Some(brand))
    }

    /// Whether a brand lists this very domain, and not just its suffix, as a government does. Any
    /// town hall sends from such a suffix, with suppliers of its own and staff who can be phished.
    pub fn is_one_brands(&self, knowledge: &Knowledge) -> bool {
        let suffix = self.domain().split_once('.').map_or("", |(_, suffix)| suffix);
        self.brands.len() > knowledge.brands.owners(suffix, "", false, &knowledge.words).len()
    }

    /// Whether it can be reached only from inside a network.
    pub fn is_internal(&self) -> bool {
        let is_private = |address: Ipv4Addr| {
            address.is_private() || address.is_loopback() || address.is_unspecified()
        };
        !self.host.contains(['.', '['])
            || self.host.parse().is_ok_and(is_private)
            || self.has_internal_suffix
    }

    /// The registrable domain.
    pub fn domain(&self) -> &str {
        &self.host[self.registered..]
    }

    /// The label that its owner chose.
    pub fn label(&self) -> &str {
        domain::label(self.domain())
    }

    /// The labels in front of the registrable domain.
    pub fn subdomains(&self) -> impl Iterator<Item = &str> {
        self.host[..self.registered].split_terminator('.')
    }

    pub fn apparent_label(&self) -> String {
        apparent(self.label())
    }

    pub fn is_free_mail(&self) -> bool {
        self.kinds.has(HostKind::FreeMail) && self.brands.is_empty()
    }

    /// Whether it is a service that sends other people's mail.
    pub fn sends_for_customers(&self) -> bool {
        self.kinds.has(HostKind::Notifier) || self.kinds.has(HostKind::Tracker)
    }

    /// Whether it is an unknown name that was bought under a much-abused suffix.
    pub fn is_cheap_name(&self) -> bool {
        self.standing == Some(Standing::Abused) && !self.is_known() && !self.is_hosted
    }

    /// Whether the knowledge files name it as anything but a place for anyone's pages.
    pub fn is_known(&self) -> bool {
        let is_listed = !self.brands.is_empty() || !self.kinds.is_empty();
        is_listed && !self.is_hosted
    }

    /// Whether it is known, and for more than free mailboxes.
    pub fn is_known_firm(&self) -> bool {
        self.is_known() && !self.is_free_mail()
    }

    /// Whether its name is its user's, and not lent by a provider of free mail or hosting.
    pub fn has_own_domain(&self) -> bool {
        !self.is_free_mail() && !self.is_tenant()
    }

    /// Whether it is a provider of free hosting itself, such as `www.` or its mail hosts, not a tenant.
    pub fn is_provider(&self) -> bool {
        self.has_providers_labels && domain::organisation(&self.host) == self.domain()
    }

    /// Whether it is some customer of a provider of free hosting.
    pub fn is_tenant(&self) -> bool {
        self.is_hosted && !self.is_provider()
    }

    /// Whether a tenant has this host to himself, and not just a path on one that is listed.
    pub fn has_own_name(&self, knowledge: &Knowledge) -> bool {
        let parent = domain::parents(&self.host).nth(1).unwrap_or_default();
        let is_listed_itself = self.kinds.has(HostKind::FreeHosting)
            && !knowledge.host(parent).has(HostKind::FreeHosting);
        self.is_tenant()
            && !is_listed_itself
            && !self.kinds.has(HostKind::Forms)
            && domain::suffix(&self.host) != Some(&self.host)
    }

    /// Whether the two seem to belong to one organisation.
    pub fn is_related(&self, other: &Self) -> bool {
        if self.domain() == other.domain()
            || self.brands.iter().any(|brand| other.brands.contains(brand))
        {
            return true;
        }
        // Organisations send from names such as example-mail.com. Imitators do the same to brands.
        let is_plain = |party: &Self| {
            party.standing == Some(Standing::Established)
                && !party.is_hosted
                && party.kinds.is_empty()
        };
        let (short, long) =
            if self.label().len() < other.label().len() { (self, other) } else { (other, self) };
        is_plain(self)
            && is_plain(other)
            && (short.label() == long.label()
                || (short.brands.is_empty()
                    && (short.label().len() >= 5 && long.label().contains(short.label())
                        || short.label().len() == 4 && long.label().starts_with(short.label()))))
    }
}
