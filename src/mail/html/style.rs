//! The part of CSS that decides whether text can be seen.
//!
//! Style sheets are read for simple selectors only, and `@media` blocks are skipped, which leaves
//! what a desktop client shows.

use rustc_hash::FxHashMap;

/// Rules kept of a message's style sheets.
const MAX_RULES: usize = 10_000;

/// A colour; `None` is one that is set but unknown, such as an image or a rare name.
type Colour = Option<[u8; 3]>;

/// What one element or rule declares.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Style {
    pub undisplayed: Option<bool>,
    invisible: Option<bool>,
    tiny: Option<bool>,
    transparent: Option<bool>,
    colour: Option<Colour>,
    background: Option<Colour>,
    /// Faded out or moved off the screen.
    removed: bool,
    collapsed: bool,
    clipped: bool,
}

impl Style {
    /// Applies a list of declarations, as in a `style` attribute.
    pub fn declare_all(&mut self, declarations: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr_iter(b';', declarations).chain([declarations.len()]) {
            let declaration = &declarations[start..end];
            if let Some(colon) = declaration.iter().position(|&byte| byte == b':') {
                self.declare(declaration[..colon].trim_ascii(), &declaration[colon + 1..]);
            }
            start = end + 1;
        }
    }

    pub fn declare(&mut self, property: &[u8], value: &[u8]) {
        let mut lower = [0; 16];
        let Some(name) = lower.get_mut(..property.len()) else { return };
        name.copy_from_slice(property);
        name.make_ascii_lowercase();
        let word = || value.split(|&byte| byte == b'!').next().unwrap_or(value).trim_ascii();
        let is = |keyword: &str| word().eq_ignore_ascii_case(keyword.as_bytes());
        match &*name {
            b"display" => self.undisplayed = Some(is("none")),
            b"visibility" => self.invisible = Some(is("hidden") || is("collapse")),
            b"opacity" => self.removed |= number(word()).is_some_and(|(share, _)| share < 0.1),
            b"left" | b"top" | b"text-indent" | b"margin-left" => {
                self.removed |=
                    word().starts_with(b"-") && pixels(word()).is_some_and(|at| at < -900.0);
            }
            b"height" | b"max-height" | b"width" | b"max-width" => {
                self.collapsed |= number(word()).is_some_and(|(size, _)| size <= 1.0)
                    && pixels(word()).is_some_and(|size| size <= 1.0);
            }
            b"overflow" => self.clipped = is("hidden"),
            b"font-size" if !is("inherit") => self.tiny = font_is_tiny(word()).or(self.tiny),
            b"font" => self.tiny = Some(font_is_tiny(word()) == Some(true)),
            b"color" if !is("inherit") => {
                self.transparent = Some(is_transparent(word()));
                self.colour = Some(colour(word()));
            }
            b"background" | b"background-color" | b"background-image"
                if !is("none") && !is("inherit") && !is_transparent(word()) =>
            {
                self.background = Some(colour(word()));
            }
            _ => {}
        }
    }

    /// This style with `stronger` laid over it.
    pub fn under(self, stronger: Self) -> Self {
        Self {
            undisplayed: stronger.undisplayed.or(self.undisplayed),
            invisible: stronger.invisible.or(self.invisible),
            tiny: stronger.tiny.or(self.tiny),
            transparent: stronger.transparent.or(self.transparent),
            colour: stronger.colour.or(self.colour),
            background: stronger.background.or(self.background),
            removed: stronger.removed || self.removed,
            collapsed: stronger.collapsed || self.collapsed,
            clipped: stronger.clipped || self.clipped,
        }
    }
}

/// How an element's content looks, given everything around it.
#[derive(Clone, Copy)]
pub struct Look {
    gone: bool,
    invisible: bool,
    tiny: bool,
    transparent: bool,
    colour: Colour,
    background: Colour,
}

impl Look {
    pub const PAGE: Self = Self {
        gone: false,
        invisible: false,
        tiny: false,
        transparent: false,
        colour: Some([0; 3]),
        background: Some([255; 3]),
    };

    /// The look of a child element. Layouts set a font size of zero and reset it further in.
    pub fn child(self, style: Style) -> Self {
        let cut_away = style.removed || (style.collapsed && style.clipped);
        Self {
            gone: self.gone || cut_away || style.undisplayed == Some(true),
            invisible: style.invisible.unwrap_or(self.invisible),
            tiny: style.tiny.unwrap_or(self.tiny),
            transparent: style.transparent.unwrap_or(self.transparent),
            colour: style.colour.unwrap_or(self.colour),
            background: style.background.unwrap_or(self.background),
        }
    }

    pub fn shows_images(self) -> bool {
        !self.gone && !self.invisible
    }

    pub fn shows_text(self) -> bool {
        let blends = self.colour.zip(self.background).is_some_and(|(ink, paper)| {
            ink.iter().zip(paper).all(|(ink, paper)| ink.abs_diff(paper) <= 12)
        });
        self.shows_images() && !self.tiny && !self.transparent && !blends
    }
}

/// Rules by selector: `.class`, `#id` or a tag name.
#[derive(Default)]
pub struct Sheet(FxHashMap<Vec<u8>, Style>);

impl Sheet {
    pub fn read(&mut self, css: &[u8]) {
        let (mut depth, mut start) = (0_usize, 0);
        let mut selectors: &[u8] = &[];
        for at in memchr::memchr2_iter(b'{', b'}', css) {
            if css[at] == b'{' {
                selectors = if depth == 0 { &css[start..at] } else { &[] };
                depth += 1;
            } else {
                self.add(std::mem::take(&mut selectors), &css[start..at]);
                depth = depth.saturating_sub(1);
            }
            start = at + 1;
        }
    }

    fn add(&mut self, selectors: &[u8], declarations: &[u8]) {
        // Comments, `<!--` and `@import` lines can precede a selector.
        let selectors = selectors.rsplit(|byte| b"/;".contains(byte)).next().unwrap_or_default();
        let selectors = selectors.trim_ascii();
        let selectors = selectors.strip_prefix(b"<!--").unwrap_or(selectors);
        let mut declared = None;
        for selector in selectors.split(|&byte| byte == b',').map(<[u8]>::trim_ascii) {
            let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
            let tag = selector.iter().take_while(|byte| is_name(byte)).count();
            let key = match &selector[tag..] {
                [] if tag > 0 => selector,
                [b'.' | b'#', name @ ..] if name.iter().all(is_name) => &selector[tag..],
                _ => continue,
            };
            let style = *declared.get_or_insert_with(|| {
                let mut style = Style::default();
                style.declare_all(declarations);
                style
            });
            if style != Style::default() && self.0.len() < MAX_RULES {
                let rule = self.0.entry(key.to_vec()).or_default();
                *rule = rule.under(style);
            }
        }
    }

    /// The rules for the names in `names`, each after `sigil`; `key` is scratch space.
    pub fn select(&self, sigil: &[u8], names: &[u8], key: &mut Vec<u8>) -> Style {
        if self.0.is_empty() {
            return Style::default();
        }
        names.split(u8::is_ascii_whitespace).fold(Style::default(), |style, name| {
            key.clear();
            key.extend_from_slice(sigil);
            key.extend_from_slice(name);
            self.0.get(key).map_or(style, |rule| style.under(*rule))
        })
    }
}

/// The number that starts `value`, and what follows it.
fn number(value: &[u8]) -> Option<(f32, &[u8])> {
    let digits = value.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')).count();
    Some((str::from_utf8(&value[..digits]).ok()?.parse().ok()?, &value[digits..]))
}

fn pixels(value: &[u8]) -> Option<f32> {
    let (size, unit) = number(value)?;
    match unit.first().map(u8::to_ascii_lowercase) {
        Some(b'e' | b'r') => Some(size * 16.0),
        Some(b'%') => Some(size * 0.16),
        None | Some(b'p' | b'/' | b' ') => Some(size),
        _ => None,
    }
}

fn font_is_tiny(value: &[u8]) -> Option<bool> {
    match pixels(value) {
        Some(size) => Some(size <= 2.0),
        None => (!value.is_empty()).then_some(false),
    }
}

fn is_transparent(value: &[u8]) -> bool {
    value.eq_ignore_ascii_case(b"transparent")
        || (value.starts_with(b"rgba") && channels(value).nth(3).is_some_and(|alpha| alpha < 0.1))
}

fn channels(value: &[u8]) -> impl Iterator<Item = f32> {
    value.split(|byte| b"(, /".contains(byte)).filter_map(|field| Some(number(field)?.0))
}

fn colour(value: &[u8]) -> Colour {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let pair = |high: u8, low: u8| Some(digit(high)? * 16 + digit(low)?);
    match *value.strip_prefix(b"#").unwrap_or(value) {
        [r, g, b] => Some([pair(r, r)?, pair(g, g)?, pair(b, b)?]),
        [r, rr, g, gg, b, bb] => Some([pair(r, rr)?, pair(g, gg)?, pair(b, bb)?]),
        [b'r', b'g', b'b', ..] => {
            let mut channels = channels(value).map(|channel| channel as u8);
            Some([channels.next()?, channels.next()?, channels.next()?])
        }
        _ if value.eq_ignore_ascii_case(b"white") => Some([255; 3]),
        _ if value.eq_ignore_ascii_case(b"black") => Some([0; 3]),
        _ => None,
    }
}
