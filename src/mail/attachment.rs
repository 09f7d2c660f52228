//! Attached files, known by their content rather than their name.

use super::body::Markup;
use super::budget::Budget;
use super::part::Part;
use super::{decode, tnef};

/// What a file is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// HTML or SVG.
    Page,
    Pdf,
    Image,
    Zip,
    /// An Office or OpenDocument file that is a ZIP file inside.
    Office,
    RichText,
    Text,
    /// A Windows or Linux program.
    Program,
    Calendar,
    Message,
    /// Outlook's winmail.dat.
    Tnef,
    /// S/MIME content inside its signature, or encrypted.
    Signed,
    /// Sound, video, a signature, a report's fields or a part that is displayed: nothing more to read.
    Wordless,
    #[default]
    Other,
}

/// A part that is not displayed as the message's text.
#[derive(Clone, Debug, Default)]
pub struct Attachment {
    pub name: String,
    /// Other names under which a client may show it.
    pub aliases: Vec<String>,
    pub format: Format,
    /// The start of the visible text.
    pub text: String,
    /// What a page or PDF file does besides showing text.
    pub markup: Markup,
    /// The names of the files in a ZIP archive.
    pub archived: Vec<String>,
    pub encrypted: bool,
    /// A hash of the file as it is encoded in the message.
    pub digest: u64,
}

impl Attachment {
    pub(super) fn of(part: &Part<'_>, format: Format) -> Self {
        let mut names = part.names.iter().cloned();
        let name = names.next().unwrap_or_default();
        let digest = xxhash_rust::xxh3::xxh3_64(&part.content);
        Self { name, aliases: names.collect(), format, digest, ..Self::default() }
    }
}

impl Format {
    /// The format in which most programs open `part`, and another if its name and its content disagree.
    pub(super) fn of(part: &Part<'_>, budget: &Budget) -> (Self, Option<Self>) {
        let start = part.first_bytes(budget);
        let is_called_pdf = part.kind.ends_with("pdf") || part.is_named(|end| end == "pdf");
        // A viewer skips whatever comes before the mark.
        let mark = memchr::memmem::find(&start, b"%PDF-").filter(|&at| at == 0 || is_called_pdf);
        let likeliest = Self::likeliest(part, &start);
        let mut others = mark.map(|_| Self::Pdf).into_iter().chain(Self::by_first_bytes(&start));
        (likeliest, others.find(|&other| other != likeliest))
    }

    fn by_first_bytes(start: &[u8]) -> Option<Self> {
        Some(match *start {
            [0x89, b'P', b'N', b'G', ..]
            | [0xff, 0xd8, 0xff, ..]
            | [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..]
            | [b'B', b'M', _, _, _, _, 0, 0, ..]
            | [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::Image,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [b'M', b'Z', _, 0 | 1, ..] | [0x7f, b'E', b'L', b'F', ..] => Self::Program,
            _ => return tnef::is_tnef(start).then_some(Self::Tnef),
        })
    }

    fn likeliest(part: &Part<'_>, start: &[u8]) -> Self {
        let kind = part.kind.as_str();
        let is_named = |wanted| part.is_named(wanted);
        let text = || decode::text(start, &part.charset).trim_start().to_ascii_lowercase();
        let is_markup = |text: String| {
            let tags = ["<html", "<svg", "<script", "<!doctype html", "<form"];
            text.starts_with('<') && tags.iter().any(|tag| text.contains(tag))
        };
        let is_any = |kinds: &[&str]| kinds.iter().any(|wanted| kind.contains(wanted));
        match Self::by_first_bytes(start) {
            // Web archives are MIME messages.
            _ if is_named(|extension| matches!(extension, "mht" | "mhtml")) => Self::Message,
            // A browser opens a file by its name, whatever its first bytes pretend.
            _ if matches!(kind, "text/html" | "image/svg+xml" | "application/xhtml+xml")
                || is_named(|extension| extension == "svg" || extension.contains("htm")) =>
            {
                Self::Page
            }
            Some(format) => format,
            _ if matches!(kind, "message/rfc822" | "message/global" | "message/news")
                || is_named(|extension| extension == "eml") =>
            {
                Self::Message
            }
            _ if memchr::memmem::find(start, b"%PDF-").is_some()
                || is_named(|extension| extension == "pdf") =>
            {
                Self::Pdf
            }
            _ if start.starts_with(b"{\\rt") => Self::RichText,
            _ if kind.ends_with("pkcs7-mime") || is_named(|extension| extension == "p7m") => {
                Self::Signed
            }
            _ if kind == "text/calendar" || text().starts_with("begin:vcalendar") => Self::Calendar,
            _ if is_markup(text()) => Self::Page,
            _ if kind == "message/external-body"
                || text().starts_with("-----begin pgp message") =>
            {
                Self::Other
            }
            _ if is_any(&[
                "audio/",
                "video/",
                "-signature",
                "pgp-",
                "-status",
                "-notification",
            ]) && !is_named(|extension| extension == "txt") =>
            {
                Self::Wordless
            }
            _ if part.is("text/") || !text().contains(['\0', '\u{fffd}']) => Self::Text,
            _ if is_named(|extension| extension == "txt") => Self::Text,
            _ => Self::Other,
        }
    }
}
