//! What the store's rows hold.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::corpus::Label;
use crate::pipeline::{RecordId, Setup};
use crate::policy::Imprint;
use crate::stats::threshold::Weights;

/// A revision is its writer's number, then a count in this many bits.
pub const WRITER_SHIFT: u32 = 40;

/// How a message came to be known as legitimate.
#[derive(
    Clone,
    Copy,
    Debug,
    Deserialize,
    Eq,
    Hash,
    Ord,
    PartialEq,
    PartialOrd,
    Serialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// It answers a message that we sent, and its sender was a recipient of that.
    Reply,
    /// Its sender is authenticated, and our users have written to him.
    Correspondent,
    /// It was drawn at random, and the operator labelled it.
    Audit,
    /// Someone reported it. People report what was misjudged, so this gives only a floor.
    Report,
    /// Its sender is authenticated and has long been sending. Flagged mail of this kind awaits a label.
    Regular,
}

/// The parts into which incoming mail falls, by what was known of it before it was scored.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    Deserialize,
    Eq,
    PartialEq,
    Serialize,
    Display,
    EnumString,
    VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// All that is in neither of the others, and so all mail that is not authenticated.
    #[default]
    Stranger,
    Regular,
    /// From someone whom the site has written to.
    Conversation,
}

impl Evidence {
    /// The kinds that measure the rate, being picked without the score or at a recorded chance.
    pub const FAIR: [Self; 3] = [Self::Reply, Self::Correspondent, Self::Audit];

    /// Those, and the kind that measures it once its flagged mail has labels.
    pub const MEASURED: [Self; 4] = [Self::Reply, Self::Correspondent, Self::Regular, Self::Audit];

    /// Whether its labels are people's.
    pub fn is_by_hand(self) -> bool {
        matches!(self, Self::Audit | Self::Report)
    }

    /// The mail that this kind speaks for.
    pub fn covers(self) -> &'static str {
        match self {
            Self::Reply => "replies to your own mail",
            Self::Correspondent => "authenticated mail from people you write to",
            Self::Audit => "all incoming mail",
            Self::Report => "what users report",
            Self::Regular => "mail from regular senders",
        }
    }
}

/// What the store holds of one message as one kind of evidence.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Entry {
    pub id: RecordId,
    pub evidence: Evidence,
    pub fingerprint: i64,
    pub score: f64,
    pub domain: i64,
    pub weights: Weights,
    /// `None` while it awaits review.
    pub label: Option<Label>,
    /// Whether it is an authenticated reply, or the operator gave the label.
    #[serde(default)]
    pub is_vouched: bool,
    #[serde(default)]
    pub part: Part,
    /// One over its chance of being drawn, unless `weights` has that for its verdict.
    pub own_weight: Option<f64>,
    /// The near copies that took one answer, itself included.
    #[serde(default = "one")]
    pub copies: u32,
    /// The number of the rule that let it through.
    pub allowed_by: Option<i64>,
}

fn one() -> u32 {
    1
}

impl Entry {
    /// What stands for the score while a rule lets the message through. No threshold flags it.
    pub const ALLOWED: f64 = -1.0;

    /// With no more known of the message than its id.
    pub fn bare(id: RecordId, evidence: Evidence, fingerprint: i64) -> Self {
        Self {
            id,
            evidence,
            fingerprint,
            score: 0.0,
            domain: 0,
            weights: Weights::EQUAL,
            label: None,
            is_vouched: false,
            part: Part::Stranger,
            own_weight: None,
            copies: 1,
            allowed_by: None,
        }
    }

    pub fn weight(&self) -> f64 {
        self.own_weight.unwrap_or(self.weights.of(self.id.flagged()))
    }

    pub fn is_allowed(&self) -> bool {
        self.score == Self::ALLOWED
    }
}

/// What a model makes of evidence that was gathered under another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rescore {
    Score(f64),
    /// The store has no features for it, or the model cannot use them.
    Lacking,
    /// The model was fitted or calibrated on it.
    Seen,
}

impl Rescore {
    pub(super) fn column(self) -> f64 {
        match self {
            Self::Score(score) => score,
            Self::Lacking => -1.0,
            Self::Seen => -2.0,
        }
    }

    pub(super) fn of(column: f64) -> Self {
        let mut others = [Self::Lacking, Self::Seen].into_iter();
        others.find(|other| other.column() == column).unwrap_or(Self::Score(column))
    }
}

/// A host that has been silent this long is taken to be gone.
const HOST_SECONDS: i64 = 600;

/// A daemon, as it last described itself.
#[derive(Clone, Debug, Serialize)]
pub struct Host {
    pub name: String,
    pub model: String,
    /// Of the model and of the settings that affect scores.
    #[serde(serialize_with = "hexadecimal")]
    pub fingerprint: i64,
    pub threshold: f64,
    pub target: f64,
    /// The share of its own held-out phishing that the model catches.
    pub catch_rate: f64,
    /// Seconds since the epoch.
    pub seen: i64,
}

/// JSON readers round numbers this large.
fn hexadecimal<S: serde::Serializer>(number: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{number:016x}"))
}

impl Host {
    pub fn of(setup: &Setup, now: i64) -> Self {
        Self {
            name: setup.settings.monitor.host_name(),
            model: setup.model.id().to_owned(),
            fingerprint: setup.fingerprint(),
            threshold: setup.model.threshold().get(),
            target: setup.target(),
            catch_rate: setup.model.catch_rate(),
            seen: now,
        }
    }

    pub fn is_live(&self, now: i64) -> bool {
        self.seen >= now - HOST_SECONDS
    }
}

/// An alarm that the audit confirmed.
#[derive(Clone)]
pub struct Confirmation {
    pub fingerprint: i64,
    pub model: String,
    /// The last message that confirmed it.
    pub id: RecordId,
}

/// What a person needs to label a message. All of it is mail's text: escape it before showing it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Excerpt {
    pub sender: String,
    pub subject: String,
    pub recipients: Vec<String>,
    pub reply_to: Vec<String>,
    /// Whether From is proven, in words.
    pub authentication: String,
    /// What the site's memory knew of the sender, in words.
    pub known: String,
    pub link_hosts: Vec<String>,
    pub links: Vec<LinkExcerpt>,
    /// The hosts that there was no room for.
    pub more_hosts: usize,
    pub attachments: Vec<String>,
    /// Empty unless the settings ask for it.
    pub text: String,
    /// By which near copies are found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imprint: Option<Imprint>,
}

impl Excerpt {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let lists = [&self.recipients, &self.reply_to, &self.link_hosts, &self.attachments];
        let links = self.links.iter().flat_map(|link| [&link.text, &link.target]);
        let lines = [&self.sender, &self.subject, &self.authentication, &self.text];
        let texts = lists.into_iter().flatten().chain(links).chain(lines);
        size_of::<Self>() + texts.map(|text| size_of::<String>() + text.len()).sum::<usize>()
    }
}

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct LinkExcerpt {
    pub text: String,
    /// The host and the start of the path. The rest may be a secret, as in a link to reset a password.
    pub target: String,
}
