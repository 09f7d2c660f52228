//! All that the experiments need of one message, worked out when it is parsed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

use super::manifest::{Manifest, Role};
use crate::corpus::duplicates;
use crate::detector::paper;
use crate::detector::{Features, Site};
use crate::mail::{Message, domain};

static HEADER_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)^[ *]*(?:(?:from|to|cc|bcc|reply-to|date|sent)\**:.{0,200}$|subject\**:)")
        .expect("a valid pattern")
});
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<<[^<>\n]{1,80}>>|\[[^\[\]\n]{1,80}\]").expect("a valid pattern")
});

pub struct Mail {
    /// Its place in the pool's sources.
    pub source: usize,
    pub is_phish: bool,
    /// Its file and its number there.
    pub origin: String,
    pub subject: String,
    /// A hash of the sender's registrable domain.
    pub domain: Option<i64>,
    /// The URL count, the urgency score, and the count of only those URLs that are written out.
    pub metadata: [f32; 3],
    pub has_credential_term: bool,
    pub has_vocabulary: bool,
    pub has_link_placeholder: bool,
    /// Equal for messages that differ only in URLs, addresses and numbers.
    pub template: u128,
    /// Equal for those that also differ in punctuation.
    pub letters: u128,
    /// For phishd's own learner, if it runs.
    pub features: Option<Features>,
}

/// A change to the text of machine-written mail, to see whether a result rests on its form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    NoHeaderLines,
    NoPlaceholders,
}

impl Edit {
    pub const ALL: [Edit; 2] = [Edit::NoHeaderLines, Edit::NoPlaceholders];

    /// `None` if the edit changes nothing.
    pub fn apply(self, message: &Message) -> Option<Message> {
        let pattern = match self {
            Edit::NoHeaderLines => &HEADER_LINE,
            Edit::NoPlaceholders => &PLACEHOLDER,
        };
        match [&message.subject, &message.text].map(|text| pattern.replace_all(text, " ")) {
            [Cow::Borrowed(_), Cow::Borrowed(_)] => None,
            [subject, text] => Some(Message::from_text(&subject, &text)),
        }
    }
}

/// Turns the messages of one source into [`Mail`].
pub struct Reader<'a> {
    pub manifest: &'a Manifest,
    pub role: &'a Role,
    pub source: usize,
    /// Set if phishd's own learner runs.
    pub site: Option<&'a Site>,
}

impl Reader<'_> {
    /// The mail, and its text for TF-IDF.
    pub fn read(&self, message: &Message, origin: &str, is_phish: bool) -> (Mail, String) {
        let mut text = paper::text(message);
        text.shrink_to_fit();
        let lower_case = text.to_lowercase();
        let has_any = |terms: &[String]| terms.iter().any(|term| lower_case.contains(term));
        let placeholder = self.role.link_placeholder.as_ref();
        let placeholders = placeholder.map_or(0, |placeholder| text.matches(placeholder).count());
        let [urls, urgency] = paper::metadata(message, &lower_case, &self.manifest.urgency);
        let is_url = |word: &&str| word.contains("://") || word.contains("www.");
        let written = lower_case.split_ascii_whitespace().filter(is_url).count();
        let sender = message.from.first().map(|from| domain::registrable(from.domain()));
        let mail = Mail {
            source: self.source,
            is_phish,
            origin: origin.to_owned(),
            subject: message.subject.clone(),
            domain: sender.map(|domain| xxh3_64(domain.as_bytes()).cast_signed()),
            metadata: [urls + placeholders as f32, urgency, (written + placeholders) as f32],
            has_credential_term: is_phish && has_any(&self.manifest.credential),
            has_vocabulary: !is_phish && has_any(&self.manifest.vocabulary),
            has_link_placeholder: placeholders > 0,
            template: duplicates::template(&text),
            letters: duplicates::letters(&text),
            features: self.site.map(|site| Features::of(message, site)),
        };
        (mail, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(edit: Edit, text: &str) -> Option<String> {
        let message = edit.apply(&Message::from_text("", text))?;
        Some(message.text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn header_lines_go_and_the_subjects_words_stay() {
        let text = "**Subject:** Pay now\nFrom: ann@a.example\nTo: You\n\nSent from home: hi";
        assert_eq!(edited(Edit::NoHeaderLines, text).unwrap(), "** Pay now Sent from home: hi");
        assert_eq!(edited(Edit::NoHeaderLines, "A note from: me"), None);
    }

    #[test]
    fn both_kinds_of_placeholder_go() {
        let text = "Open <<link>> or [Attachment: a.pdf] if 1 < 2";
        assert_eq!(edited(Edit::NoPlaceholders, text).unwrap(), "Open or if 1 < 2");
    }
}
