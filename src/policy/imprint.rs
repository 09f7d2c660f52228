//! What is kept of a message to know its copies by, and the test for a copy.
//!
//! A lure reads like the mail that it imitates, so wording makes no copy. A copy also shares the lure's
//! means to collect, and the genuine message lacks the one that the thief put in. `docs/rules.md` gives
//! the rules in words.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::page::Page;
use crate::corpus::campaigns::Sketch;
use crate::detector::{Acquaintance, Means, Outline};
use crate::mail::Message;

/// The start of a text that is sketched.
const TEXT_BYTES: usize = 16 << 10;
const MAX_PAGES: usize = 32;
const STARTS_OF_A_PAGE: usize = 4;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
struct Mark {
    means: Means,
    hash: u64,
    /// Whether the site knew its owner when the message arrived.
    is_familiar: bool,
}

/// It holds hashes, and no text.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Imprint {
    pub sketch: Sketch,
    marks: Vec<Mark>,
    sender: u64,
    is_aligned: bool,
    /// A listed firm, or one that the site knows, has proven that it sent it.
    is_established: bool,
    /// And it does nothing that this sender has not long done.
    is_usual: bool,
    /// Of the starts of its first links, to tell what a rule would have matched.
    pages: Vec<u32>,
}

#[derive(Deserialize, Serialize)]
enum Stored<T> {
    V1(T),
}

impl Imprint {
    /// `knows` asks the site's memory about a name.
    pub fn of(
        message: &Message,
        outline: &Outline,
        is_aligned: bool,
        sender: Option<&Acquaintance>,
        knows: impl Fn(&str) -> bool,
    ) -> Self {
        let texts = [&message.subject, &message.text];
        let text = texts.map(|text| &text[..text.floor_char_boundary(TEXT_BYTES)]).join("\n");
        let marks = outline.leads.iter().map(|lead| Mark {
            means: lead.means,
            hash: xxh3_64(lead.what.as_bytes()),
            is_familiar: lead.is_listed || lead.owner.as_deref().is_some_and(&knows),
        });
        let pages = outline
            .main_links
            .iter()
            .chain(message.links.iter().take(MAX_PAGES))
            .map(Page::of)
            .flat_map(|page| {
                let starts = page
                    .starts()
                    .take(STARTS_OF_A_PAGE)
                    .chain([page.without_query(), page.as_str()]);
                starts.map(short).collect_vec()
            });
        let known = sender.filter(|sender| is_aligned && sender.is_known);
        Self {
            sketch: Sketch::of(&text),
            marks: marks.collect(),
            sender: xxh3_64(outline.sender.as_bytes()),
            is_aligned,
            is_established: known.is_some() || is_aligned && outline.is_from_listed,
            is_usual: known.is_some_and(|sender| sender.is_as_usual),
            pages: pages.unique().take(MAX_PAGES).collect(),
        }
    }

    pub fn links_to(&self, page: &Page) -> bool {
        self.pages.contains(&short(page.as_str()))
    }

    /// If it is a lure, the hashes of which any copy has one. Without any, it has no copies.
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.means().into_iter().map(|mark| mark.hash)
    }

    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.marks.iter().map(|mark| mark.hash)
    }

    /// If it is a lure, what it collects by. A forger keeps the address and the home links of the firm
    /// that he imitates, so those count only where there is nothing else.
    fn means(&self) -> Vec<Mark> {
        let mut marks = self.marks.iter().filter(|mark| !mark.is_familiar).copied().collect_vec();
        if marks.iter().any(|mark| mark.means == Means::Link) {
            marks.retain(|mark| mark.means != Means::Home);
        }
        if marks.iter().any(|mark| mark.means != Means::Sender) {
            marks.retain(|mark| mark.means != Means::Sender);
        }
        marks
    }

    pub fn is_copy_of(&self, lure: &Self) -> bool {
        if self.is_usual || !self.sketch.is_twin_of(&lure.sketch) {
            return false;
        }
        let is_own = |mark: &Mark| match mark.means {
            Means::Home | Means::Sender => true,
            Means::Number | Means::Account | Means::File => self.is_established,
            Means::Link | Means::Counted | Means::Reply | Means::Aside => false,
        };
        let is_from_lures_sender = self.sender == lure.sender && self.is_aligned == lure.is_aligned;
        let is_shared = |wanted: &Mark| {
            let mut same = self.marks.iter().filter(|own| own.hash == wanted.hash);
            same.any(|own| is_from_lures_sender || !is_own(own))
        };
        let mut means = lure.means();
        // From the firm's own address, a lure may differ from its usual letter in nothing but one page.
        let is_firms_own =
            |mark: &Mark| matches!(mark.means, Means::Home | Means::Sender | Means::Number);
        let mut asides = lure.marks.iter().filter(|mark| mark.means == Means::Aside);
        if is_from_lures_sender && means.iter().all(is_firms_own) && !asides.all(is_shared) {
            return false;
        }
        let homes = self.marks.iter().filter(|own| own.means == Means::Home);
        if self.is_established || homes.clone().next().is_some() {
            // A copy that forges the imitated firm's address makes the lure's links to that firm its own.
            let is_firms = |mark: &Mark| homes.clone().any(|home| home.hash == mark.hash);
            let leads_away =
                |mark: &Mark| matches!(mark.means, Means::Link | Means::Reply) && !is_firms(mark);
            if !self.is_aligned && means.iter().any(leads_away) {
                means.retain(|mark| !is_firms(mark));
            }
            return !means.is_empty() && means.iter().all(is_shared);
        }
        // A lure keeps some links of the genuine message, so only its main one tells.
        let is_link =
            |mark: &Mark| matches!(mark.means, Means::Link | Means::Counted | Means::Home);
        let main = means.iter().copied().filter(is_link).min_by_key(|mark| mark.means as u8);
        means.retain(|mark| !is_link(mark) || Some(*mark) == main);
        let strays = |own: &Mark| {
            matches!(own.means, Means::Link | Means::Reply)
                && !own.is_familiar
                && lure.hashes().all(|hash| hash != own.hash)
        };
        // Fraud with a new bank account keeps the real telephone number.
        let has_account = means.iter().any(|mark| mark.means == Means::Account);
        let tells = |mark: &Mark| is_shared(mark) && !(has_account && mark.means == Means::Number);
        means.iter().any(tells) && (means.iter().all(is_shared) || self.marks.iter().any(strays))
    }

    /// Whether one person's answer holds for both: each is a copy of the other, or one sender has
    /// sent the same twice.
    pub fn is_alike(&self, other: &Self) -> bool {
        let is_repeated = (self.sender, self.is_aligned) == (other.sender, other.is_aligned)
            && self.hashes().eq(other.hashes());
        self.sketch.is_twin_of(&other.sketch)
            && (is_repeated || self.is_copy_of(other) && other.is_copy_of(self))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_vec(&Stored::V1(self)).expect("plain numbers always serialise")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Stored::V1(imprint) =
            postcard::from_bytes(bytes).context("a stored imprint is damaged")?;
        Ok(imprint)
    }
}

fn short(page: &str) -> u32 {
    xxh3_64(page.as_bytes()) as u32
}
