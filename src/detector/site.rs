//! The operator's own organisation, and the knowledge in force.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::ensure;

use super::knowledge::Knowledge;
use super::passage::Passage;
use super::people::{PersonName, Resemblance, ShownName};
use crate::mail::{Arrival, Authentication, Headers, MAX_MESSAGE_BYTES, Message, domain};
use crate::settings::{DomainSettings, Person, SiteSettings};

/// Everything besides the model and the message that a score depends on.
#[derive(Clone)]
pub struct Site {
    pub(super) settings: SiteSettings,
    pub(super) knowledge: Arc<Knowledge>,
    names: Vec<PersonName>,
    /// The recipient domains that have people of their own.
    tenants: Arc<BTreeMap<String, Tenant>>,
}

struct Tenant {
    people: Vec<Person>,
    names: Vec<PersonName>,
}

impl Tenant {
    fn of(people: &[Person], knowledge: &Knowledge) -> Self {
        let mut people = people.to_vec();
        for address in people.iter_mut().flat_map(|person| &mut person.addresses) {
            *address = address.trim().to_lowercase();
        }
        let names = people.iter().map(|person| PersonName::new(&person.name, &knowledge.words));
        Self { names: names.collect(), people }
    }
}

impl Default for Site {
    fn default() -> Self {
        Self::bare(Knowledge::built_in())
    }
}

impl Site {
    fn bare(knowledge: Arc<Knowledge>) -> Self {
        let (settings, names, tenants) = Default::default();
        Self { settings, knowledge, names, tenants }
    }

    pub fn new(settings: &SiteSettings) -> anyhow::Result<Self> {
        let mut settings = settings.clone();
        for name in settings.domains.iter_mut().chain(&mut settings.third_parties) {
            *name = domain::to_ascii(name.trim().trim_start_matches(['@', '*', '.']));
            ensure!(
                !name.is_empty() && !name.contains([' ', ',', ';', '@', '/']),
                "[site] lists {name:?} as a domain; write each one alone, as in \"example.org\""
            );
        }
        settings.domains.sort();
        settings.third_parties.sort();
        let knowledge = match settings.knowledge.take() {
            Some(folder) => Arc::new(Knowledge::extended(&folder)?),
            None => Knowledge::built_in(),
        };
        let Tenant { people, names } = Tenant::of(&settings.people, &knowledge);
        Ok(Self { settings: SiteSettings { people, ..settings }, names, ..Self::bare(knowledge) })
    }

    pub fn with_domains(self, domains: &[DomainSettings]) -> Self {
        let tenant = |domain: &DomainSettings| {
            Some((domain.name.0.clone(), Tenant::of(domain.people.as_ref()?, &self.knowledge)))
        };
        Self { tenants: Arc::new(domains.iter().filter_map(tenant).collect()), ..self }
    }

    /// The recipient domain with people of its own that `host` lies in.
    pub fn tenant(&self, host: &str) -> Option<&str> {
        domain::parents(host).find_map(|name| Some(self.tenants.get_key_value(name)?.0.as_str()))
    }

    /// The site with the people of these tenants alone. `None` stands for all other recipients.
    pub fn of_tenants(&self, tenants: &[Option<&str>]) -> Cow<'_, Self> {
        if tenants == [None] {
            return Cow::Borrowed(self);
        }
        let mut site = self.clone();
        if !tenants.contains(&None) {
            (site.settings.people, site.names) = Default::default();
        }
        for (name, tenant) in tenants.iter().filter_map(|&name| self.tenants.get_key_value(name?)) {
            site.settings.domains.push(name.clone());
            site.settings.people.extend_from_slice(&tenant.people);
            site.names.extend_from_slice(&tenant.names);
        }
        Cow::Owned(site)
    }

    /// Another site with the same knowledge, such as gets this one's mail.
    pub fn elsewhere(&self) -> Self {
        Self::bare(self.knowledge.clone())
    }

    /// A hash that changes whenever the operator changes what a score depends on.
    pub fn fingerprint(&self) -> u64 {
        let mut settings = postcard::to_vec(&self.settings).unwrap_or_default();
        for (name, tenant) in self.tenants.iter() {
            settings.extend(postcard::to_vec(&(name, &tenant.people)).unwrap_or_default());
        }
        xxhash_rust::xxh3::xxh3_64_with_seed(&settings, self.knowledge.fingerprint)
    }

    /// Whether `host` is one of the site's domains or lies below one.
    pub fn owns(&self, host: &str) -> bool {
        self.settings.domains.iter().any(|own| domain::is_within(host, own))
    }

    /// Whether `address` is listed for one of the site's people.
    pub(super) fn lists(&self, address: &str) -> bool {
        self.settings.people.iter().flat_map(|person| &person.addresses).any(|own| own == address)
    }

    /// How closely `name` follows that of any of the site's people.
    pub(super) fn resemblance(&self, name: &Passage<'_>) -> Option<Resemblance> {
        let shown = ShownName::new(name, &self.knowledge.words);
        self.names.iter().filter_map(|person| person.resemblance(&shown)).max()
    }

    /// Whether a decoded subject marks its message as a forward, in any language of `words.txt`.
    pub fn is_forward(&self, subject: &str) -> bool {
        self.knowledge.words.is_forward(subject)
    }

    /// What the site's verifiers have stamped on stored mail.
    pub fn stamped(&self, headers: &Headers) -> Authentication {
        Authentication::stamped(&self.settings.verifiers, headers, Arrival::Stored)
    }

    /// What they have stamped on a message that is arriving. They may pass over a very large one.
    pub fn stamped_on(&self, raw: &[u8], arrival: Arrival<'_>) -> Authentication {
        let verifiers = &self.settings.verifiers;
        if verifiers.is_empty() || raw.len() > MAX_MESSAGE_BYTES {
            return Authentication::default();
        }
        Authentication::stamped(verifiers, &Headers::parse(raw), arrival)
    }

    /// Of stored mail: phishd's own result if it has one, or else the verifiers'.
    pub fn authentication(&self, message: &Message) -> Authentication {
        message.verified.clone().unwrap_or_else(|| self.stamped(&message.headers))
    }
}
