//! Mail's text on a page. It is escaped and set apart from the text around it, and each character that
//! hides or poses as another is shown by its number.

use itertools::Itertools;
use maud::{Markup, html};
use unicode_security::skeleton;

use crate::mail::fold::is_invisible;

/// A word in one other script can look Latin by chance, but hardly if it is this long.
const LONG_WORD: usize = 4;

fn is_hidden(next: char) -> bool {
    // This selector only has a symbol drawn in colour.
    next != '\u{fe0f}' && is_invisible(next)
        || next.is_control()
        || matches!(next, '\u{ad}' | '\u{2028}' | '\u{2029}')
}

fn poses(next: char) -> bool {
    let own = || skeleton(next.encode_utf8(&mut [0; 4])).all(|like| like.is_ascii_graphic());
    !next.is_ascii() && next.is_alphanumeric() && own()
}

pub fn mail(text: &str) -> Markup {
    let words = text.chars().chunk_by(|&next| next.is_alphanumeric() || is_hidden(next));
    html! { bdi { @for (_, word) in &words {
        @let word = word.collect_vec();
        @let is_latin = word.iter().any(char::is_ascii_alphabetic)
            || word.len() >= LONG_WORD && word.iter().all(|&next| poses(next) || is_hidden(next));
        @for next in word {
            @if next == '\t' { " " }
            @else if is_hidden(next) { mark { small { (number(next)) } } }
            @else if is_latin && poses(next) { mark { (next) small { (number(next)) } } }
            @else { (next) }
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
            prop_assert!(!page.contains(['<', '>', '"']) && !page.contains(is_hidden), "{page}");
        }
    }
}
