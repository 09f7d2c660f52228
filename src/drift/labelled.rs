//! Stored mail with its labels, for training.

use crate::corpus::Label;
use crate::detector::Features;
use crate::pipeline::RecordId;
use crate::store::{Entry, Evidence};

/// A stored message with its latest label.
pub struct Labelled {
    pub id: RecordId,
    pub features: Features,
    /// Ham or phish.
    pub label: Label,
    /// Whether it is known-good mail or an audit sample, rather than a report.
    pub picked_without_score: bool,
    /// Whether a model may be fitted to it. Ham must be an authenticated reply or have the operator's
    /// label, since a forger, a stolen account or a fooled user can make the other kinds.
    pub may_teach: bool,
    /// How many messages it stands for.
    pub weight: f64,
    /// A keyed hash of the sender's domain, or 0 if that is not known.
    pub domain: i64,
}

impl Labelled {
    /// `None` unless the message is ham or phish.
    pub(super) fn of(entries: &[Entry], features: Features) -> Option<Self> {
        let latest = entries.iter().max_by_key(|entry| precedence(entry))?;
        let label = latest.label.filter(|&label| label != Label::Spam)?;
        let fair =
            entries.iter().filter(|e| e.evidence != Evidence::Report && e.label == Some(label));
        let weight = fair.map(Entry::weight).reduce(f64::min);
        let is_sure =
            |e: &Entry| e.label == Some(label) && (e.is_vouched || e.evidence == Evidence::Audit);
        Some(Labelled {
            id: latest.id,
            features,
            label,
            picked_without_score: weight.is_some(),
            may_teach: label == Label::Phish || entries.iter().any(is_sure),
            weight: weight.unwrap_or(1.0),
            domain: latest.domain,
        })
    }
}

/// Whose label a message is trained with. The operator's reach every entry, so entries differ only
/// after a user's report. That yields to the audit, and a move into Junk says too little to undo
/// that mail is known-good.
fn precedence(entry: &Entry) -> u8 {
    match (entry.evidence, entry.label) {
        (Evidence::Audit, _) => 3,
        (Evidence::Report, Some(Label::Spam)) => 0,
        (Evidence::Report, _) => 2,
        (Evidence::Reply | Evidence::Correspondent | Evidence::Regular, _) => 1,
    }
}
