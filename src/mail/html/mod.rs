//! HTML and SVG as a reader sees them: the visible text, and the links that can be clicked.
//!
//! Hidden text and links are mostly filler, and are left out. But clients differ, and only part of
//! CSS is read here, so a page that hides a link to another host is also read with nothing hidden.

mod elements;
mod script;
mod style;
mod tokens;

use html5gum::{State, Tokenizer};

use self::elements::{Elements, Flow};
use self::style::{Look, Sheet, Style};
use self::tokens::{Tag, Tokens};
use super::body::{Body, Text};
use super::decode;
use super::limits::{Limit, MAX_PART_LINKS};
use super::link::{Link, Origin, strip_prefix_ignoring_case};

/// Bytes kept of a link's text.
const MAX_LINK_TEXT: usize = 200;
/// Image hosts and embedded images kept of one part.
const MAX_IMAGES: usize = 16;

pub(super) fn read(html: &str) -> Body {
    let page = Page::default().filled(html);
    let hides_a_link = page.hides_a_link();
    let mut body = page.finish();
    if hides_a_link {
        // Outlook shows what its conditional comments hold.
        let page = Page { ignores_style: true, ..Page::default() };
        body.unstyled = Some(Box::new(page.filled(&html.replace("<!--[if", "<![if")).finish()));
    }
    body
}

/// An element whose content is not text for the reader.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Raw {
    Style,
    Script,
    Unshown,
}

/// The link that is being read.
struct Anchor {
    target: String,
    text_start: usize,
    hidden_start: usize,
    has_image: bool,
}

#[derive(Default)]
struct Page {
    body: Body,
    visible: Text,
    hidden: Text,
    hidden_links: Vec<Link>,
    /// The visible text outside links, where a client makes links of bare URLs.
    unlinked: Vec<std::ops::Range<usize>>,
    unlinked_start: usize,
    elements: Elements,
    sheet: Sheet,
    selector: Vec<u8>,
    raw: Option<(Raw, Vec<u8>)>,
    anchor: Option<Anchor>,
    base: Option<url::Url>,
    /// Whether hidden text came in the middle of the last visible word.
    interrupted: bool,
    ignores_style: bool,
}

impl Page {
    fn filled(mut self, html: &str) -> Self {
        self.visible = Text::with_capacity(html.len() / 4);
        let Ok(()) = Tokenizer::new_with_emitter(html, Tokens::new(&mut self)).finish();
        self.end_raw();
        self.end_anchor();
        self
    }

    /// An empty link does not count: mailing services plant those to catch robots.
    fn hides_a_link(&self) -> bool {
        let mut worded = self.hidden_links.iter().filter(|link| !link.text.is_empty()).take(20);
        worded.any(|hidden| self.body.links.iter().all(|shown| shown.host() != hidden.host()))
    }

    /// Notes the links in a comment that Outlook would show.
    fn comment(&mut self, comment: &[u8]) {
        let links = memchr::memmem::find_iter(comment, "href=").filter_map(|at| {
            let rest = &comment[at..comment.len().min(at + 300)];
            Link::find_in(&decode::utf8(rest), Origin::Anchor).next()
        });
        if comment.starts_with(b"[if") {
            let room = MAX_PART_LINKS - self.hidden_links.len();
            self.hidden_links
                .extend(links.take(room).map(|link| link.with_text("link".to_owned())));
        }
    }

    fn text(&mut self, text: &[u8]) {
        match &mut self.raw {
            Some((Raw::Unshown, _)) => {}
            Some((_, content)) => content.extend_from_slice(text),
            None if self.elements.look().shows_text() => {
                let continues = text.first().is_some_and(u8::is_ascii_alphabetic);
                if std::mem::take(&mut self.interrupted) && continues && self.visible.is_in_word() {
                    self.body.markup.split_words += 1;
                }
                self.visible.push(text);
            }
            None => {
                let letters = text.iter().filter(|byte| byte.is_ascii_alphanumeric()).count();
                self.body.markup.hidden_letters += letters;
                self.interrupted |= letters > 0 && self.visible.is_in_word();
                self.hidden.push(text);
            }
        }
    }

    /// Returns the tokenizer's next state if the element's content is not HTML.
    fn open(&mut self, tag: &Tag) -> Option<State> {
        let name = tag.name.as_slice();
        let raw = match name {
            b"style" => Some((Raw::Style, State::RawText)),
            b"script" => Some((Raw::Script, State::ScriptData)),
            b"title" => Some((Raw::Unshown, State::RcData)),
            b"noembed" | b"noframes" => Some((Raw::Unshown, State::RawText)),
            _ => None,
        };
        if let Some((raw, state)) = raw {
            // Structured data for mail clients is no program.
            let is_data = tag.get("type").is_some_and(|kind| kind.ends_with(b"json"));
            self.raw = Some((if is_data { Raw::Unshown } else { raw }, Vec::new()));
            self.body.markup.redirects +=
                usize::from(raw == Raw::Script && tag.get("src").is_some());
            if tag.self_closing {
                self.end_raw();
            }
            return (!tag.self_closing).then_some(state);
        }
        self.elements.close_implied(name);
        let look = if self.ignores_style {
            Look::PAGE
        } else {
            self.elements.look().child(self.style_of(tag))
        };
        self.separate(name, look);
        self.note(tag, look);
        // Sloppy generators leave thousands of inline tags open, but never as many blocks.
        let is_tracked = elements::is_void(name) || self.elements.open(name, look);
        if !is_tracked && matches!(name, b"div" | b"table") {
            self.note_excess();
        }
        None
    }

    fn close(&mut self, name: &[u8]) {
        if self.raw.is_some() {
            return self.end_raw();
        }
        if name == b"a" {
            self.end_anchor();
        }
        self.separate(name, self.elements.look());
        self.elements.close(name);
    }

    fn note_excess(&mut self) {
        self.body.limits.insert(Limit::Nesting);
    }

    fn style_of(&mut self, tag: &Tag) -> Style {
        let mut presented = Style::default();
        if tag.name == b"a" {
            // A link has its own colour unless a style gives it another.
            presented.declare(b"color", b"#00e");
        }
        let mut selected = self.sheet.select(b"", &tag.name, &mut self.selector);
        let mut inline = Style::default();
        for (name, value) in tag.attributes() {
            match name {
                b"style" => inline.declare_all(value),
                b"class" => {
                    selected = selected.under(self.sheet.select(b".", value, &mut self.selector))
                }
                b"id" => {
                    selected = selected.under(self.sheet.select(b"#", value, &mut self.selector))
                }
                b"hidden" => presented.undisplayed = Some(true),
                b"color" | b"text" => presented.declare(b"color", value),
                b"bgcolor" | b"background" => presented.declare(b"background", value),
                _ => {}
            }
        }
        presented.under(selected).under(inline)
    }

    fn separate(&mut self, name: &[u8], look: Look) {
        let text = if look.shows_images() { &mut self.visible } else { &mut self.hidden };
        match elements::flow(name) {
            Flow::Inline => {}
            Flow::Cell => text.separate(b' '),
            Flow::Block => text.separate(b'\n'),
        }
    }

    /// Records the links, images, forms and redirects that `tag` makes.
    fn note(&mut self, tag: &Tag, look: Look) {
        let value = |name: &str| tag.get(name).map(decode::utf8);
        let is = |name: &str, word: &str| {
            tag.get(name).is_some_and(|value| value.eq_ignore_ascii_case(word.as_bytes()))
        };
        match tag.name.as_slice() {
            b"a" => {
                self.end_anchor();
                if let Some(target) = value("href").or_else(|| value("xlink:href")) {
                    let text_start = self.visible.bytes.len();
                    let has_image = value("style").is_some_and(|style| style.contains("url("));
                    if self.unlinked_start < text_start {
                        self.unlinked.push(self.unlinked_start..text_start);
                    }
                    self.anchor = Some(Anchor {
                        target: target.into_owned(),
                        text_start,
                        hidden_start: self.hidden.bytes.len(),
                        has_image,
                    });
                }
            }
            b"area" => {
                self.add_link(&value("href").unwrap_or_default(), Origin::Image, String::new())
            }
            b"img" | b"image" if look.shows_images() => self.note_image(tag),
            b"form" => {
                self.body.markup.forms += 1;
                self.add_link(&value("action").unwrap_or_default(), Origin::Form, String::new());
            }
            b"input" => self.body.markup.password_fields += usize::from(is("type", "password")),
            b"base" => self.base = value("href").and_then(|base| base.parse().ok()),
            b"meta" if is("http-equiv", "refresh") => {
                let content = value("content").unwrap_or_default();
                let target = Link::find_in(&content, Origin::Attachment).next();
                self.body.markup.redirects += usize::from(target.is_some());
                self.body.add_links(target);
            }
            b"iframe" | b"frame" => {
                self.body.markup.redirects += 1;
                self.add_link(&value("src").unwrap_or_default(), Origin::Attachment, String::new());
            }
            _ => {}
        }
        if let Some(handler) = tag.get("onload").or_else(|| tag.get("onerror")) {
            script::inspect(handler, &mut self.body);
        }
    }

    fn note_image(&mut self, tag: &Tag) {
        let is_pixel = |side: &str| matches!(tag.get(side), Some(b"0" | b"1" | b"0px" | b"1px"));
        if is_pixel("width") || is_pixel("height") {
            return;
        }
        self.body.markup.images += 1;
        if let Some(anchor) = &mut self.anchor {
            anchor.has_image = true;
        }
        let source = tag.get("src").unwrap_or_default();
        let mut fields = source.splitn(2, |&byte| byte == b',');
        if source.starts_with(b"data:image") && self.body.embedded_images.len() < MAX_IMAGES {
            self.body.embedded_images.extend(fields.nth(1).map(<[u8]>::to_vec));
        }
        let hosts = &mut self.body.markup.image_hosts;
        let host =
            source.split(|&byte| byte == b'/').nth(2).filter(|_| source.starts_with(b"http"));
        if let Some(host) = host.filter(|host| hosts.len() < MAX_IMAGES && host.len() < 254)
            && !hosts.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(host))
        {
            hosts.push(decode::utf8(host).to_lowercase());
        }
    }

    fn end_raw(&mut self) {
        match self.raw.take() {
            Some((Raw::Style, css)) => self.sheet.read(&css),
            Some((Raw::Script, code)) => script::inspect(&code, &mut self.body),
            _ => {}
        }
    }

    fn end_anchor(&mut self) {
        let Some(anchor) = self.anchor.take() else { return };
        self.unlinked_start = self.visible.bytes.len();
        let text = clipped(&self.visible.bytes[anchor.text_start..]);
        if !text.is_empty() {
            self.add_link(&anchor.target, Origin::Anchor, text);
        } else if anchor.has_image {
            self.add_link(&anchor.target, Origin::Image, text);
        } else if self.hidden_links.len() < MAX_PART_LINKS {
            let text = clipped(&self.hidden.bytes[anchor.hidden_start..]);
            self.hidden_links.extend(
                Link::parse(&anchor.target, Origin::Anchor).map(|link| link.with_text(text)),
            );
        }
    }

    fn add_link(&mut self, target: &str, origin: Origin, text: String) {
        if self.body.limits.contains(&Limit::Links) {
            return;
        }
        if let Some(recipient) = strip_prefix_ignoring_case(target.trim(), "mailto:") {
            let address = recipient.split(['?', ',', '&']).next().unwrap_or_default();
            if address.contains('@') && self.body.mail_links.len() < MAX_PART_LINKS {
                self.body.mail_links.push(address.trim().to_lowercase());
            }
            return;
        }
        let relative = || {
            let base = self.base.as_ref().filter(|base| base.as_str().len() < 2048)?;
            Link::parse(base.join(target).ok()?.as_str(), origin)
        };
        let link = Link::parse(target, origin).or_else(relative);
        self.body.add_links(link.map(|link| link.with_text(text)));
    }

    fn finish(mut self) -> Body {
        self.unlinked.push(self.unlinked_start..self.visible.bytes.len());
        for range in &self.unlinked {
            let text = &self.visible.bytes[range.clone()];
            if text.len() > "www.a.bc".len() && memchr::memchr(b'.', text).is_some() {
                self.body.add_links(Link::find_in(&decode::utf8(text), Origin::Text));
            }
        }
        if self.body.links.is_empty() && self.body.mail_links.is_empty() {
            self.body.add_links(self.hidden_links);
        }
        let shows_nothing = self.visible.bytes.is_empty() && self.body.markup.images == 0;
        self.body.set_text(if shows_nothing { self.hidden } else { self.visible });
        self.body
    }
}

fn clipped(text: &[u8]) -> String {
    let text = text.trim_ascii();
    decode::utf8(&text[..text.len().min(MAX_LINK_TEXT)]).into_owned()
}
