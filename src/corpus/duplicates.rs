//! Keys that are equal for copies of one text, from the strictest to the loosest.
//!
//! All of them ignore letter case and white space.

use std::sync::LazyLock;

use regex::Regex;
use xxhash_rust::xxh3::xxh3_128;

static URL_OR_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u:https?://|ftp://|www\.)[!-~]*|(?-u:[\w.+=-]+@[\w.-]+)")
        .expect("a valid pattern")
});

pub fn exact(text: &str) -> u128 {
    key([text], |c| !c.is_whitespace())
}

/// Also ignores URLs, addresses and numbers: what a template fills in.
pub fn template(text: &str) -> u128 {
    key(URL_OR_ADDRESS.split(text), |c| !c.is_whitespace() && !c.is_numeric())
}

/// Also ignores punctuation, which corpora treat in different ways.
pub fn letters(text: &str) -> u128 {
    key(URL_OR_ADDRESS.split(text), char::is_alphabetic)
}

fn key<'a>(pieces: impl IntoIterator<Item = &'a str>, counts: impl Fn(char) -> bool) -> u128 {
    let kept: String = pieces.into_iter().flat_map(str::chars).filter(|&c| counts(c)).collect();
    xxh3_128(kept.to_lowercase().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_ignores_only_what_it_says() {
        let text = "Dear ann@a.example, pay 25 at http://a.example/x now.";
        for (other, equal) in [
            ("DEAR ann@a.example,\n pay 25 at http://a.example/x now.", [true, true, true]),
            ("Dear bo@b.example, pay 990 at www.b.example now.", [false, true, true]),
            ("dear bo@b.example pay 9 at www.b.example now !", [false, false, true]),
            ("Dear ann@a.example, pay 25 at http://a.example/x later.", [false, false, false]),
        ] {
            assert_eq!([exact, template, letters].map(|key| key(text) == key(other)), equal);
        }
    }
}
