//! Mail's text on a page. It is escaped and set apart from the text around it, and each character that
//! hides or poses as another is shown by its number.

use std::sync::LazyLock;

use itertools::Itertools;
use maud::{Markup, html};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_security::skeleton;

/// A word in one other script can look Latin by chance, but hardly if it is this long.
const LONG_WORD: usize = 4;
/// It has the symbol before it drawn in colour.
const COLOUR: char = '\u{fe0f}';

/// Whether it shows as nothing, or as a blank that is no usual space.
fn is_hidden(next: char) -> bool {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        let class = r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Z}\u2800--[ \t\u00a0\u3000]]";
        Regex::new(class).expect("the class is valid")
    });
    !next.is_ascii_graphic() && HIDDEN.is_match(next.encode_utf8(&mut [0; 4]))
}

/// The ASCII that it can be taken for.
fn likeness(next: char) -> Option<String> {
    let like = String::from_iter(skeleton(&String::from_iter(next.nfkc())));
    (!next.is_ascii() && like.bytes().all(|own| own.is_ascii_graphic())).then_some(like)
}

/// The characters between two spaces.
struct Word {
    is_latin: bool,
    /// Whether it reads as an address, a host or a file's name, where an accent or a dash matters too.
    is_name: bool,
}

impl Word {
    fn of(word: &[char]) -> Self {
        let letters = || word.iter().filter(|next| next.is_alphabetic());
        let is_latin = letters().any(char::is_ascii)
            || letters().count() >= LONG_WORD && letters().all(|&next| likeness(next).is_some());
        let joins = |next: char| matches!(&likeness(next).unwrap_or(next.into())[..], "." | "@");
        let is_name =
            word.array_windows().any(|&[_, next, after]| joins(next) && after.is_alphanumeric());
        Self { is_latin, is_name }
    }

    fn is_disguised_by(&self, next: char) -> bool {
        let is_accented = || {
            is_combining_mark(next)
                || !next.is_ascii() && next.nfd().any(|own| own.is_ascii_alphabetic())
        };
        self.is_latin
            && match likeness(next) {
                Some(like) => {
                    next.is_alphanumeric()
                        || self.is_name && ["-", ".", "/", "@"].contains(&&like[..])
                }
                None => self.is_name && is_accented(),
            }
    }
}

pub fn mail(text: &str) -> Markup {
    html! { bdi { @for word in text.split_inclusive([' ', '\t']) {
        @if word.bytes().all(|own| own.is_ascii_graphic() || own == b' ') { (word) } @else {
            @let all = word.chars().collect_vec();
            @let word = Word::of(&all);
            @for (before, &next) in std::iter::once(&' ').chain(&all).zip(&all) {
                @if next == '\t' { " " }
                @else if next == COLOUR && !before.is_ascii() && !before.is_alphanumeric() && !is_hidden(*before) { (next) }
                @else if is_hidden(next) { mark { small { (number(next)) } } }
                @else if word.is_disguised_by(next) { mark { (next) small { (number(next)) } } }
                @else { (next) }
            }
        }
    } } }
}

fn number(next: char) -> String {
    format!("U+{:04X}", u32::from(next))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn disguises_are_marked_and_other_languages_are_not() {
        let marks = |text| mail(text).into_string().matches("<mark>").count();
        for (text, expected) in [
            ("p\u{430}ypal.com", 1),
            ("pay\u{200b}pal", 1),
            ("invoice\u{202e}fdp.exe", 1),
            ("\u{430}\u{440}\u{440}\u{4cf}\u{435}", 5),
            ("pay\u{fe0f}pal\u{fff9}\u{2800}\u{200a}", 4),
            ("paypal\u{2024}com\u{2215}login ann\u{ff20}a\u{2010}b.example", 4),
            ("file.\u{435}\u{445}\u{435} \u{ff57}\u{ff44}f", 5),
            ("pa\u{323}ypal.com p\u{1ea1}ypal.com", 2),
            ("Don’t wait – “sale” ends… \u{2764}\u{fe0f}", 0),
            ("Grüße aus Köln, ça va", 0),
            ("Счёт за январь с приветом", 0),
            ("請求書のご案内", 0),
        ] {
            assert_eq!(marks(text), expected, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_becomes_markup_or_stays_hidden(text in "[<>&\"a/ \u{202e}\u{200b}\u{430}\n\\PC]{0,40}") {
            let mut page = mail(&text).into_string();
            for tag in ["bdi", "mark", "small"] {
                page = page.replace(&format!("<{tag}>"), "").replace(&format!("</{tag}>"), "");
            }
            prop_assert!(!page.contains(['<', '>', '"']) && !page.contains(|next| next != COLOUR && is_hidden(next)), "{page}");
        }
    }
}
