//! Which corpora the study reads and the role of each. `conf/study.toml` explains the keys.

use anyhow::{Result, ensure};
use itertools::{Itertools, iproduct};
use serde::Deserialize;

use crate::corpus::Label;
use crate::detector::paper::MAX_URGENCY_TERMS;
use crate::study::sources::Source;

pub const BUILTIN: &str = include_str!("../../../conf/study.toml");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub urgency: Vec<String>,
    pub credential: Vec<String>,
    pub vocabulary: Vec<String>,
    #[serde(rename = "source")]
    pub roles: Vec<Role>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    #[serde(flatten)]
    pub source: Source,
    pub dataset: String,
    pub take: Take,
    pub stands_in_for: Option<String>,
    pub note: Option<String>,
    pub link_placeholder: Option<String>,
    #[serde(default)]
    pub split_by_subject: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Take {
    Ham,
    Phish,
    Both,
}

impl Take {
    /// Whether a message with `label` is taken as phishing or as ham; `None` if it is left out.
    pub fn is_phish(self, label: Option<Label>) -> Option<bool> {
        match (self, label) {
            (Take::Ham, None) | (Take::Ham | Take::Both, Some(Label::Ham)) => Some(false),
            (Take::Phish, None) | (Take::Phish | Take::Both, Some(Label::Phish)) => Some(true),
            _ => None,
        }
    }
}

impl Manifest {
    /// Checks the manifest, and puts its terms and dataset names in lower case.
    pub fn checked(mut self) -> Result<Manifest> {
        let terms = [&mut self.urgency, &mut self.credential, &mut self.vocabulary];
        let datasets = self.roles.iter_mut().map(|role| &mut role.dataset);
        for word in terms.into_iter().flatten().chain(datasets) {
            ensure!(!word.trim().is_empty(), "the manifest has an empty term or dataset name");
            *word = word.to_lowercase();
        }
        ensure!(
            self.urgency.len() <= MAX_URGENCY_TERMS,
            "the manifest has over {MAX_URGENCY_TERMS} urgency terms"
        );
        for (credential, urgency) in iproduct!(&self.credential, &self.urgency) {
            ensure!(
                !credential.contains(urgency),
                "the credential term {credential:?} holds the urgency term {urgency:?}, so it would \
                 pick phishing by a feature of the detector; remove one of them"
            );
        }
        for (index, role) in self.roles.iter().enumerate() {
            let name = &role.source.name;
            let above = self.roles[..index].iter().map(|role| &role.source.name).collect_vec();
            ensure!(!above.contains(&name), "the manifest lists the source {name} twice");
            ensure!(
                role.stands_in_for.as_ref().is_none_or(|other| above.contains(&other)),
                "{name} stands in for a source that the manifest does not list above it"
            );
            ensure!(
                role.link_placeholder.as_deref() != Some(""),
                "{name} has an empty placeholder"
            );
        }
        Ok(self)
    }
}
