//! A message reduced to numbers: hashed words, and the values of its signals.
//!
//! Features hold no text. The store keeps them so that a later model can rescore and learn from
//! mail that is gone, which makes their encoding a stored format.

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::acquaintance::{Acquaintance, Traits};
use super::authors::Byline;
use super::background::Background;
use super::facts::{Facts, Texts};
use super::knowledge::word_hash;
use super::outline::Outline;
use super::signals::Findings;
use super::{Site, authors, excerpts, traits};
use crate::mail::Message;

/// The message itself, then each message that it forwards or has attached.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Features(pub(crate) Vec<Observation>);

#[derive(Serialize, Deserialize)]
enum Stored<T> {
    V1(T),
}

/// The features of one message, apart from those attached to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Hashes of words and word pairs, each once, in no order that tells the text.
    pub words: Vec<u32>,
    /// Signal ids with their values.
    pub signals: Vec<(u32, f32)>,
    /// Whether there was a From header, without which most signals mean nothing.
    pub has_sender: bool,
}

/// A message's features with the words for its findings. Any number of models can score it.
pub struct Observed<'a> {
    pub(super) message: &'a Message,
    pub(super) features: Features,
    pub(super) findings: Vec<Findings>,
    /// What the memory was asked of each reading, and what it said.
    pub recalled: Vec<(Traits, Acquaintance)>,
    /// It has the means that only traits give if the background had a memory.
    pub outline: Outline,
}

impl<'a> Observed<'a> {
    /// With no more background than stored mail has.
    pub fn of(message: &'a Message, site: &Site) -> Self {
        Self::with(message, site, Background::of(&site.authentication(message)))
    }

    pub fn with(message: &'a Message, site: &Site, background: Background<'_>) -> Self {
        let mut observed = Self {
            message,
            features: Features::default(),
            findings: Vec::new(),
            recalled: Vec::new(),
            outline: Outline::default(),
        };
        for (place, letter) in std::iter::once(message).chain(&message.attached).enumerate() {
            for reading in std::iter::once(letter).chain(&letter.readings) {
                for (rank, byline) in authors::bylines(reading, site).enumerate() {
                    observed.add(reading, &byline, site, background, place + rank > 0);
                }
            }
        }
        observed
    }

    /// One way to read the message, or one that it passes on: its top, and then its excerpts.
    fn add(
        &mut self,
        reading: &Message,
        byline: &Byline,
        site: &Site,
        mut background: Background<'_>,
        is_passed_on: bool,
    ) {
        if is_passed_on {
            background =
                Background { is_silenced: background.is_silenced, ..Background::default() };
        }
        let texts = Texts::of(reading, byline);
        let mut facts = Facts::new(reading, byline, &texts, site, background);
        let recalled = background
            .recall
            .and_then(|recall| traits::of(&facts).map(|traits| (recall(&traits), traits)));
        self.outline.add(&mut facts, recalled.as_ref().map(|(_, traits)| traits), is_passed_on);
        if let Some((acquaintance, traits)) = recalled {
            facts.acquaintance = acquaintance.clone();
            self.recalled.push((traits, acquaintance));
        }
        let mut note = |facts: &Facts<'_>| {
            let findings = Findings { is_passed_on, ..Findings::of(facts) };
            if let (None, Some(brand)) = (&self.outline.brand, findings.imitated) {
                self.outline.brand = Some(site.knowledge.brands.title(brand).to_owned());
            }
            self.features.0.push(Observation::of(facts, &findings));
            self.findings.push(findings);
        };
        note(&facts);
        let excerpts = excerpts::of(&facts);
        for excerpt in &excerpts {
            facts.read(excerpt);
            note(&facts);
        }
    }
}

impl Features {
    pub fn of(message: &Message, site: &Site) -> Self {
        // A copy has no spare capacity, which would double what training holds.
        Observed::of(message, site).features.clone()
    }

    /// About how much memory they hold.
    pub fn bytes(&self) -> usize {
        self.0
            .iter()
            .map(|each| size_of_val(&each.words[..]) + size_of_val(&each.signals[..]))
            .sum()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let observations: Vec<Observation> = self.0.iter().map(Observation::sorted).collect();
        postcard::to_vec(&Stored::V1(observations)).expect("plain numbers always serialise")
    }

    pub fn from_bytes(bytes: &[u8]) -> anyhow::Result<Self> {
        let Stored::V1(observations) =
            postcard::from_bytes(bytes).context("the stored features are damaged")?;
        Ok(Self(observations))
    }

    /// Names the message by its words, which neither its route nor the site's settings change.
    pub fn digest(&self) -> u32 {
        let mixed = self.own().words.iter().map(|&word| (pair(word.into(), 0) >> 32) as u32);
        mixed.fold(0, u32::wrapping_add)
    }

    /// The message's own observation.
    pub fn own(&self) -> &Observation {
        static EMPTY: Observation =
            Observation { words: Vec::new(), signals: Vec::new(), has_sender: false };
        self.0.first().unwrap_or(&EMPTY)
    }
}

impl Observation {
    fn of(facts: &Facts<'_>, findings: &Findings) -> Self {
        let signals = findings.list.iter().map(|finding| (finding.signal.id, finding.value));
        Self {
            words: words(facts),
            signals: signals.collect(),
            has_sender: !facts.message.from.is_empty(),
        }
    }

    /// This observation with the order of its words forgotten.
    pub(crate) fn sorted(&self) -> Self {
        let mut observation = self.clone();
        observation.words.sort_unstable();
        observation
    }
}

/// Numbers and marks of replying tell when and where mail was collected, so they are left out.
fn words(facts: &Facts<'_>) -> Vec<u32> {
    let is_wording = |(word, _): &&(&str, u64)| {
        word.len() <= 24
            && !word.bytes().any(|byte| byte.is_ascii_digit())
            && !matches!(*word, "re" | "fw" | "fwd")
    };
    let mut seen = rustc_hash::FxHashSet::with_capacity_and_hasher(
        2 * facts.lead.words.len() + 64,
        Default::default(),
    );
    let mut hashes = Vec::with_capacity(seen.capacity());
    let mut add = |hash: u64| {
        let short = (hash >> 32) as u32;
        if seen.insert(short) {
            hashes.push(short);
        }
    };
    for passage in [&facts.name, &facts.subject, &facts.lead] {
        let mut previous = None;
        for &(_, hash) in passage.words.iter().filter(is_wording) {
            add(hash);
            if let Some(previous) = previous.replace(hash) {
                add(pair(previous, hash));
            }
        }
    }
    // Which sender links to which host is what a site's own mail can teach.
    if let Some(sender) = &facts.sender {
        let target = facts.main_target().map_or("", |target| target.party.domain());
        add(pair(word_hash(sender.domain()), word_hash(target)));
    }
    hashes
}

fn pair(first: u64, second: u64) -> u64 {
    (first.rotate_left(23) ^ second).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
