//! All rules, indexed so that a message costs a few look-ups however many there are.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use itertools::Itertools;

use super::block_list::BlockList;
use super::imprint::Imprint;
use super::page::Page;
use super::rule::{Effect, Pattern, Rule};
use super::who::Who;
use crate::mail::{Authentication, Link, domain};

/// Of a message's addresses in From, the most that are looked up.
const MAX_SENDERS: usize = 16;

/// What rules see of a message.
pub struct Subject<'a> {
    pub at: i64,
    pub from: Vec<&'a str>,
    /// Whether every reader sees the same one address in From.
    pub is_sole: bool,
    pub envelope_sender: &'a str,
    pub client: Option<IpAddr>,
    pub authentication: &'a Authentication,
    pub links: Vec<&'a Link>,
    pub imprint: &'a Imprint,
}

/// The rule or the block list that settles a message for one recipient.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Hit {
    pub effect: Effect,
    /// 0 for a block list, and for a rule that is not saved yet.
    pub number: i64,
    /// As in `allow-12`, or `list`.
    pub name: String,
    /// In words.
    pub matched: String,
}

impl From<&Rule> for Hit {
    fn from(Rule { effect, number, pattern, .. }: &Rule) -> Self {
        let name = if *number == 0 { effect.to_string() } else { format!("{effect}-{number}") };
        Self { effect: *effect, number: *number, name, matched: pattern.to_string() }
    }
}

#[derive(Default)]
pub struct Rulebook {
    pub rules: Vec<Rule>,
    /// By their sender, account or link.
    named: HashMap<String, Vec<usize>>,
    /// Those that have a rule for links.
    hosts: HashSet<String>,
    lures: HashMap<u64, Vec<usize>>,
}

/// All that matches one message, for any recipient.
#[derive(Default)]
pub struct Matches<'a> {
    senders: Vec<&'a Rule>,
    /// For each link that matches anything.
    links: Vec<(Vec<&'a Rule>, Option<Hit>)>,
    lure: Option<&'a Rule>,
    /// Whether an allowance names the sender, but its proof is missing.
    pub is_unproven: bool,
}

impl Rulebook {
    pub fn new(rules: Vec<Rule>) -> Self {
        let mut book = Self::default();
        for (place, rule) in rules.iter().enumerate() {
            let name = match &rule.pattern {
                Pattern::Sender(who) => who.as_str(),
                Pattern::Link(page) => {
                    book.hosts.insert(page.host().to_owned());
                    page.as_str()
                }
                Pattern::Account(name) => name,
                Pattern::Lure { imprint, .. } => {
                    imprint.keys().for_each(|key| book.lures.entry(key).or_default().push(place));
                    continue;
                }
            };
            book.named.entry(name.to_owned()).or_default().push(place);
        }
        Self { rules, ..book }
    }

    fn named(&self, name: &str, at: i64) -> impl Iterator<Item = &Rule> + use<'_> {
        let places = self.named.get(name).into_iter().flatten();
        places.map(|&place| &self.rules[place]).filter(move |rule| rule.is_live(at))
    }

    pub fn of_account(&self, account: &str, at: i64) -> Option<&Rule> {
        self.named(account, at).find(|rule| rule.effect == Effect::Stolen)
    }

    fn of_link(&self, link: &Link, at: i64) -> Vec<&Rule> {
        if !domain::parents(Page::host_of(link)).any(|host| self.hosts.contains(host)) {
            return Vec::new();
        }
        let page = Page::of(link);
        let matches = |rule: &&Rule| match &rule.pattern {
            // Whoever adds to an allowed link may make it lead elsewhere.
            Pattern::Link(own) if rule.effect == Effect::Allow => {
                !own.is_left_by(link) && (own.without_query() == own.as_str() || *own == page)
            }
            pattern => matches!(pattern, Pattern::Link(_)),
        };
        page.covers().flat_map(|cover| self.named(cover, at)).filter(matches).collect()
    }

    /// Whether the link is allowed for each of `recipients`.
    pub fn silences(&self, link: &Link, recipients: &[&str], at: i64) -> bool {
        let rules = self.of_link(link, at);
        let is_allowed = |recipient: &&str| {
            deciding(&rules, recipient).is_some_and(|rule| rule.effect == Effect::Allow)
        };
        !rules.is_empty() && recipients.iter().all(is_allowed)
    }

    /// A block holds for any address that a message gives as its sender's, and an allowance only for a
    /// proven one in From.
    pub fn matches<'a>(&'a self, subject: &Subject<'_>, lists: &[Arc<BlockList>]) -> Matches<'a> {
        let (mut found, at) = (Matches::default(), subject.at);
        let from = subject.from.iter().take(MAX_SENDERS).map(|address| (*address, subject.is_sole));
        for (address, may_be_allowed) in from.chain([(subject.envelope_sender, false)]) {
            let covers = Who::covering(address);
            let rules = covers.iter().flat_map(|cover| self.named(cover, at));
            for rule in rules.filter(|rule| matches!(rule.pattern, Pattern::Sender(_))) {
                let is_proven = || rule.proof.is_given(subject.authentication, subject.client);
                if rule.effect == Effect::Block || may_be_allowed && is_proven() {
                    found.senders.push(rule);
                } else {
                    found.is_unproven |= may_be_allowed;
                }
            }
        }
        let has_any = !self.hosts.is_empty() || !lists.is_empty();
        for link in subject.links.iter().filter(|_| has_any) {
            let listed = lists.iter().find(|list| list.holds(link)).map(|list| Hit {
                number: 0,
                effect: Effect::Block,
                name: "list".to_owned(),
                matched: format!("a link to {} in {}", link.host(), list.name),
            });
            let both = (self.of_link(link, at), listed);
            if (!both.0.is_empty() || both.1.is_some()) && found.links.last() != Some(&both) {
                found.links.push(both);
            }
        }
        let lures = subject.imprint.hashes().filter_map(|hash| self.lures.get(&hash)).flatten();
        found.lure = lures.map(|&place| &self.rules[place]).find(|rule| {
            rule.is_live(at)
                && matches!(&rule.pattern, Pattern::Lure { imprint, .. } if subject.imprint.is_copy_of(imprint))
        });
        found
    }
}

impl Matches<'_> {
    /// Which recipients the rules tell apart: those with equal answers get the same from all of them.
    pub fn scopes(&self) -> Vec<&Who> {
        let rules = self.senders.iter().chain(self.links.iter().flat_map(|(rules, _)| rules));
        rules.filter_map(|rule| rule.to.as_ref()).unique_by(|who| who.as_str()).collect()
    }

    /// An allowed sender's account can be stolen, so a blocked link or a known lure beats him.
    pub fn settling(&self, recipient: &str) -> Option<Hit> {
        self.hazard(recipient).or_else(|| deciding(&self.senders, recipient).map(Hit::from))
    }

    /// What blocks the message whoever sent it.
    pub fn hazard(&self, recipient: &str) -> Option<Hit> {
        let blocked_link = self.links.iter().find_map(|(rules, listed)| {
            deciding(rules, recipient)
                .filter(|rule| !rule.is_delegated || listed.is_none())
                .map_or_else(
                    || listed.clone(),
                    |rule| (rule.effect == Effect::Block).then(|| rule.into()),
                )
        });
        blocked_link.or_else(|| self.lure.map(Hit::from))
    }

    pub fn allowed_link(&self, recipient: &str) -> Option<Hit> {
        let mut rules = self.links.iter().filter_map(|(rules, _)| deciding(rules, recipient));
        rules.find(|rule| rule.effect == Effect::Allow).map(Hit::from)
    }
}

fn deciding<'a>(rules: &[&'a Rule], recipient: &str) -> Option<&'a Rule> {
    let holding = rules.iter().copied().filter(|rule| rule.holds_for(recipient));
    let sites =
        holding.clone().filter(|rule| !rule.is_delegated).max_by_key(|rule| rule.precedence());
    let block = sites.filter(|rule| rule.effect == Effect::Block);
    block.or_else(|| holding.max_by_key(|rule| rule.precedence()))
}
