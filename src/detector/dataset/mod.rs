//! Labelled mail from a manifest's sources, grouped into campaigns, for training and measuring.

mod calibration;
pub mod evaluation;
mod manifest;
mod plan;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

pub use self::calibration::{calibrate, shortfall, threshold_for};
pub use self::manifest::{HoldOut, Manifest, Role, Source};
pub use self::plan::{CROSS_VALIDATION_STEPS, Fitted, cross_validate, fit};
use crate::corpus::campaigns::{self, Sketch};
use crate::corpus::{self, Content, Label, batches};
use crate::mail::{Message, domain};

/// Words that a text needs for its campaign to be told without the subject.
const TELLING_WORDS: usize = 20;

/// One message, reduced to `T`.
pub struct Sample<T> {
    pub value: T,
    /// Its source's position in the manifest.
    pub source: usize,
    pub label: Label,
    /// The file that it came from, and its place there.
    pub origin: String,
    pub folder: Option<String>,
    /// The position of the first message, in any source, of which it is a near twin.
    pub campaign: usize,
    /// A hash of the sender's registrable domain.
    pub sender: u64,
    /// False for the bare text that some corpora hold.
    pub has_sender: bool,
}

impl<T> Sample<T> {
    pub fn with<U>(self, value: U) -> Sample<U> {
        let Self { source, label, origin, folder, campaign, sender, has_sender, .. } = self;
        Sample { value, source, label, origin, folder, campaign, sender, has_sender }
    }
}

/// Reads every source, keeping `reduce` of each message and calling `tick` for it.
pub fn load<T: Send>(
    manifest: &Manifest,
    reduce: impl Fn(&Message) -> T + Sync,
    tick: impl Fn(),
) -> Result<Vec<Sample<T>>> {
    let (mut samples, mut sketches) = (Vec::new(), Vec::new());
    for (position, source) in manifest.sources.iter().enumerate() {
        let undo = manifest.undo(source)?;
        let before = samples.len();
        let options = corpus::Options {
            received_only: source.label == Some(Label::Ham),
            ..Default::default()
        };
        // A file that labels its own mail contributes only what has the label asked for.
        let is_asked_for = |label: Option<Label>| {
            label
                .zip(source.label)
                .is_none_or(|(own, asked)| (own == Label::Ham) == (asked == Label::Ham))
        };
        let items = corpus::read(source.path(), &options)
            .filter(|item| item.as_ref().map_or(true, |item| is_asked_for(item.label)));
        let read = |item: corpus::Item| {
            let label = source.label.or(item.label).with_context(|| {
                format!("{} has no label; give its source one in the manifest", item.source)
            })?;
            let message = match &item.content {
                Content::Raw(raw) => Message::parse_edited(raw, &|text| undo.apply(text)),
                Content::Text { subject, body } => {
                    Message::from_text(&undo.apply(subject), &undo.apply(body))
                }
            };
            // Headers that a collector masked would teach the masks.
            let message = if source.text_only {
                Message::from_text(&message.subject, &message.text)
            } else {
                message
            };
            let sender = xxh3_64(
                message
                    .from
                    .first()
                    .map_or("", |from| domain::registrable(from.domain()))
                    .as_bytes(),
            );
            let sample = Sample {
                value: reduce(&message),
                source: position,
                label,
                origin: item.source,
                folder: item.folder,
                campaign: 0,
                sender,
                has_sender: !message.from.is_empty(),
            };
            anyhow::Ok((sample, sketch(&message)))
        };
        batches::for_each(items, read, |outcome| {
            let (sample, sketch) = outcome??;
            samples.push(sample);
            sketches.push(sketch);
            tick();
            Ok(())
        })?;
        let wanted = source.label.map_or("", Label::as_str);
        ensure!(samples.len() > before, "{} holds no {wanted} messages", source.path().display());
    }
    for (sample, campaign) in samples.iter_mut().zip(campaigns::group(&sketches)) {
        sample.campaign = campaign;
    }
    Ok(samples)
}

/// A campaign varies its subjects more than its text, unless the text is a picture.
fn sketch(message: &Message) -> Sketch {
    let text = &message.text[..message.text.floor_char_boundary(4096)];
    if text.split_ascii_whitespace().nth(TELLING_WORDS).is_some() {
        Sketch::of(text)
    } else {
        Sketch::of(&format!("{} {text}", message.subject))
    }
}
