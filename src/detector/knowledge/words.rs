//! The short lists of `words.txt`: single words and pieces of names that a rule looks for.

use anyhow::ensure;
use serde::Deserialize;

use crate::mail::domain;
use crate::mail::fold::{fold, fold_words};

/// Words at the start of a subject among which a forward's prefix stands, as in "[list] Fwd:".
const PREFIX_WORDS: usize = 3;

/// The sections of `words.txt`. There is room for 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    ForwardPrefix,
    ReplyPrefix,
    EmptySubject,
    FromLabel,
    Attribution,
    AccountLabel,
    BankCodeLabel,
    Via,
    Title,
    BounceSender,
    MachineMailbox,
    DomainAffix,
    HiddenRecipients,
    DotlessProvider,
    WebLabel,
    ProviderLabel,
    ApplicationLabel,
    SuffixAsLabel,
    InternalSuffix,
    ReservedSuffix,
    MaskingSuffix,
    GenericCountrySuffix,
    HijackedPath,
    HijackedEnding,
    UnsubscribePath,
    ClickPath,
    DecoyExtension,
    TenantSigner,
}

/// Each list is a handful of entries, so a search in order beats hashing the word.
#[derive(Clone, Default)]
pub struct Words([Vec<String>; 32]);

impl Words {
    /// Keeps `line` in the form of the text that its list is compared with.
    pub(super) fn add(&mut self, list: List, line: &str) -> anyhow::Result<()> {
        use List::*;
        let entry = match list {
            FromLabel | Attribution | HijackedPath | HijackedEnding | UnsubscribePath
            | ClickPath => line.to_owned(),
            BounceSender | MachineMailbox | DomainAffix | HiddenRecipients => line.to_lowercase(),
            ForwardPrefix | ReplyPrefix | EmptySubject | Via | Title | AccountLabel
            | BankCodeLabel => {
                let word = fold(line).text;
                ensure!(!word.contains(' '), "{line:?} is several words; write one a line");
                word
            }
            DotlessProvider | WebLabel | ProviderLabel | ApplicationLabel | SuffixAsLabel
            | InternalSuffix | ReservedSuffix | MaskingSuffix | GenericCountrySuffix
            | DecoyExtension | TenantSigner => {
                domain::to_ascii(line.trim_start_matches(['*', '.']))
            }
        };
        ensure!(!entry.is_empty(), "{line:?} holds no word; remove the line");
        self.0[list as usize].push(entry);
        Ok(())
    }

    pub fn of(&self, list: List) -> impl Iterator<Item = &str> {
        self.0[list as usize].iter().map(String::as_str)
    }

    pub fn has(&self, list: List, word: &str) -> bool {
        self.of(list).any(|entry| entry == word)
    }

    /// Whether an entry occurs anywhere in `text`.
    pub fn occur_in(&self, list: List, text: &str) -> bool {
        self.of(list).any(|entry| text.contains(entry))
    }

    /// Whether a decoded subject marks its message as a forward. A reply to a forward is none.
    pub fn is_forward(&self, subject: &str) -> bool {
        let start = fold_words(subject, PREFIX_WORDS);
        start.words().any(|word| self.has(List::ForwardPrefix, word))
            && !start.words().next().is_some_and(|first| self.has(List::ReplyPrefix, first))
    }

    /// Whether `host` lies under a suffix of private networks.
    pub fn is_internal(&self, host: &str) -> bool {
        self.of(List::InternalSuffix).any(|suffix| domain::is_within(host, suffix))
    }

    /// Whether `host` lies under a suffix where no stranger can register a name.
    pub fn is_reserved(&self, host: &str) -> bool {
        self.is_internal(host)
            || self.of(List::ReservedSuffix).any(|suffix| domain::is_within(host, suffix))
    }

    /// Whether `label.*` covers the registrable domain `registered`, which has that label.
    pub(super) fn is_worldwide(&self, registered: &str, is_established: bool) -> bool {
        let Some((_, suffix)) = registered.split_once('.') else { return false };
        let is_country = is_established
            && !self.has(List::GenericCountrySuffix, suffix)
            && suffix.rsplit('.').next().is_some_and(|last| last.len() == 2);
        (suffix == "com" || is_country) && domain::organisation(registered) == registered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_could_match_nothing_or_everything_is_refused() {
        let mut words = Words::default();
        assert!(words.add(List::ForwardPrefix, "passed on").is_err());
        assert!(words.add(List::ForwardPrefix, ":").is_err());
        assert!(words.add(List::InternalSuffix, "*.").is_err());
    }
}
