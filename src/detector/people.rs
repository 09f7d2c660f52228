//! The site's people, and the display names that a reader would take for theirs.

use itertools::Itertools;

use super::knowledge::{List, Meaning, Role, Words, loose, one_slip_apart};
use super::passage::Passage;
use crate::mail::fold::fold;

/// The shortest name in which a changed letter is a slip. Hale and Hall are two names.
const MIN_MISSPELT: usize = 6;

/// How closely a display name follows a person's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resemblance {
    /// By an initial or a slip of spelling, or without a title, a middle name or the spaces.
    Near,
    /// It holds every word.
    Whole,
}

/// A name in the settings, by its [`loose`] words.
#[derive(Clone)]
pub struct PersonName {
    words: Vec<String>,
    /// The first and the last word that are no title and no initial.
    ends: Option<(String, String)>,
}

impl PersonName {
    pub fn new(name: &str, lists: &Words) -> Self {
        let folded = fold(name);
        let proper = folded.words().filter(|word| word.len() > 1 && !lists.has(List::Title, word));
        // Each character of a Chinese or Japanese name is a word, and none can be left out.
        let is_spaced = name.split_whitespace().nth(1).is_some() || name.is_ascii();
        let mut proper = proper.filter(|_| is_spaced).map(loose).collect_vec();
        if name.contains(',') {
            proper.reverse();
        }
        let ends = match &proper[..] {
            [first, .., last] => Some((first.clone(), last.clone())),
            _ => None,
        };
        Self { words: folded.words().map(loose).collect(), ends }
    }

    pub fn resemblance(&self, shown: &ShownName) -> Option<Resemblance> {
        if !self.words.is_empty() && self.words.iter().all(|word| shown.words.contains(word)) {
            return Some(Resemblance::Whole);
        }
        let (given, family) = self.ends.as_ref()?;
        let is_middle = |word: &&str| {
            word != given && word != family && self.words.iter().any(|own| own == word)
        };
        let mut proper = shown.proper.iter().map(String::as_str).collect_vec();
        proper.retain(|word| !is_middle(word));
        if proper.iter().filter(|word| word.len() > 1).count() > 1 {
            proper.retain(|word| word.len() > 1);
        }
        let is_initial = |word: &str, of: &str| word.len() == 1 && of.starts_with(word);
        // Maria is not Mario, nor Daniela Daniel.
        let is_other_name = |word: &str| {
            word.trim_end_matches(['a', 'e', 'o']) == given.trim_end_matches(['a', 'e', 'o'])
        };
        let are_names = |first: &str, last: &str| {
            (first == given && (last == family || is_misspelt(last, family)))
                || (last == family
                    && (is_initial(first, given)
                        || is_misspelt(first, given) && !is_other_name(first)))
        };
        let is_near = match proper[..] {
            [joined] => joined.strip_prefix(given.as_str()) == Some(family),
            [first, last] => are_names(first, last) || are_names(last, first),
            [first, middle, last] if middle.len() == 1 => are_names(first, last),
            _ => false,
        };
        is_near.then_some(Resemblance::Near)
    }
}

fn is_misspelt(word: &str, real: &str) -> bool {
    let is_changed = || word.bytes().sorted().dedup().ne(real.bytes().sorted().dedup());
    one_slip_apart(word.as_bytes(), real.as_bytes())
        && (real.len() >= MIN_MISSPELT || !is_changed())
}

/// A display name, by its [`loose`] words.
pub struct ShownName {
    words: Vec<String>,
    /// Without titles and words such as "office" or "mobile".
    proper: Vec<String>,
}

impl ShownName {
    pub fn new(name: &Passage<'_>, lists: &Words) -> Self {
        let is_proper = |(index, (word, _)): &(usize, &(&str, u64))| {
            let is_role = name.meanings_at(*index).any(|of| of == Meaning::Role(Role::Generic));
            word.len() == 1 || !(is_role || lists.has(List::Title, word))
        };
        let proper = name.words.iter().enumerate().filter(is_proper);
        Self {
            words: name.words.iter().map(|(word, _)| loose(word)).collect(),
            proper: proper.map(|(_, (word, _))| loose(word)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detector::knowledge::Knowledge;

    fn resemblance(person: &str, shown: &str) -> Option<Resemblance> {
        let (knowledge, shown) = (Knowledge::built_in(), fold(shown));
        let shown = ShownName::new(&Passage::new(&shown, &knowledge), &knowledge.words);
        PersonName::new(person, &knowledge.words).resemblance(&shown)
    }

    #[test]
    fn a_name_is_known_in_the_forms_that_a_reader_takes_for_it() {
        for shown in ["Hale, Martin", "Dr. Martin J. Hale (CEO)", "M\u{430}rtin HaIe"] {
            assert_eq!(resemblance("Martin Hale", shown), Some(Resemblance::Whole), "{shown}");
        }
        for person in ["Martin Hale", "Dr Martin J. Hale", "Martin James Hale", "Hale, Martin"] {
            for shown in [
                "M. Hale",
                "M. J. Hale",
                "Hale, M.",
                "Mr M Hale, CEO",
                "MartinHale",
                "Matrin Hale",
                "Marten Hale (office)",
                "Martin Halle",
            ] {
                assert_eq!(
                    resemblance(person, shown),
                    Some(Resemblance::Near),
                    "{person}: {shown}"
                );
            }
        }
        assert_eq!(resemblance("Dr Martin J. Hale", "Martin Hale"), Some(Resemblance::Near));
    }

    #[test]
    fn other_peoples_names_are_not() {
        for shown in
            ["", "Hale", "Martin Hall", "Martina Hale", "Mary M. Hale", "J. Hale", "Matrin Halle"]
        {
            assert_eq!(resemblance("Martin Hale", shown), None, "{shown}");
        }
        assert_eq!(resemblance("Chief Financial Officer", "Chief Technical Officer"), None);
        assert_eq!(resemblance("王小明", "王明"), None);
        assert_eq!(resemblance("", "Martin Hale"), None);
    }
}
