//! Waves: incoming messages that are near copies of each other, with their recipients and reports.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::scope::Scope;
use crate::clock::{DAY, now};
use crate::corpus::{Label, campaigns};
use crate::drift::{Operator, Receipt};
use crate::pipeline::{RecordId, Setup};
use crate::policy::{Effect, Imprint, Pattern, Rule};
use crate::settings::RuleSettings;
use crate::store::{Glimpse, Report, Search, Store, StoredRecord};

/// The latest messages among which waves are looked for, besides all that were reported.
const MAX_GROUPED: i64 = 100_000;
/// The same for one recipient domain.
const MAX_OF_A_DOMAIN: usize = 20_000;
/// The latest messages of each wave that a list counts.
const MAX_LISTED: usize = 2000;
/// The latest messages of one wave that are shown or retracted.
pub const MAX_MEMBERS: usize = 50_000;
/// For how long a report counts towards an alert.
const ALERT_DAYS: i64 = 3;

#[derive(Serialize)]
pub struct Wave {
    /// Of the message that stands for it: one that was confirmed, reported or flagged, if there is one.
    pub id: RecordId,
    pub subject: String,
    pub senders: Vec<String>,
    pub recipients: Vec<String>,
    /// Seconds since the epoch.
    pub first: i64,
    pub last: i64,
    pub messages: usize,
    pub flagged: usize,
    /// Users who reported one of its messages.
    pub reports: usize,
    /// The operator's latest label for one of them.
    pub label: Option<String>,
    /// Whether older messages were left out.
    pub has_more: bool,
    /// Newest first.
    #[serde(skip)]
    pub members: Vec<Member>,
}

#[derive(Serialize)]
pub struct Member {
    /// Whether it also shares a link, a number, an attachment or a reply address with the wave's message.
    pub copy: bool,
    pub reports: usize,
    #[serde(flatten)]
    pub record: StoredRecord,
}

/// Reports by their message.
pub struct Reports(HashMap<RecordId, Vec<Report>>);

impl Reports {
    pub async fn since(store: &mut Store, since: i64) -> Result<Self> {
        Ok(Self(store.reports(since).await?.into_iter().into_group_map_by(|report| report.id)))
    }

    fn of(&self, ids: &[RecordId]) -> impl Iterator<Item = &Report> {
        ids.iter().filter_map(|id| self.0.get(id)).flatten()
    }

    /// How many users called one of these messages spam or phishing.
    fn users(&self, ids: &[RecordId]) -> usize {
        let complaints =
            self.of(ids).filter(|own| own.reporter != Report::OPERATOR && own.label != Label::Ham);
        complaints.map(|own| own.reporter).unique().count()
    }

    fn operators(&self, ids: &[RecordId]) -> Option<Report> {
        self.of(ids)
            .filter(|own| own.reporter == Report::OPERATOR)
            .max_by_key(|own| own.at)
            .copied()
    }
}

/// The near copies of one message.
pub async fn around(
    store: &mut Store,
    lead: StoredRecord,
    reports: &Reports,
    most: usize,
    scope: &Scope,
) -> Result<Wave> {
    let mut records = Vec::new();
    if let Some(imprint) = lead.imprint.as_ref().filter(|own| own.sketch.bands().next().is_some()) {
        let near = Some(imprint.sketch.clone());
        records = scope
            .search(store, Search { near, direction: Some("incoming"), ..Search::default() }, most)
            .await?;
    }
    let has_more = records.len() == most;
    records.extend(records.iter().all(|own| own.id != lead.id).then(|| lead.clone()));
    let ids = records.iter().map(|record| record.id).collect_vec();
    let summaries = || records.iter().filter_map(|record| record.summary.as_ref());
    let (first, last) = ids.iter().map(RecordId::at).minmax().into_option().unwrap_or_default();
    let member = |record: &StoredRecord| Member {
        copy: record.id == lead.id
            || record
                .imprint
                .as_ref()
                .zip(lead.imprint.as_ref())
                .is_some_and(|(own, lure)| own.is_copy_of(lure)),
        reports: reports.users(&[record.id]),
        record: record.clone(),
    };
    Ok(Wave {
        id: lead.id,
        subject: lead.summary.as_ref().map(|own| own.subject.clone()).unwrap_or_default(),
        senders: summaries().map(|own| own.from.clone()).unique().collect(),
        recipients: summaries()
            .flat_map(|own| &own.recipients)
            .map(|own| own.to_lowercase())
            .sorted()
            .dedup()
            .collect(),
        first,
        last,
        messages: records.len(),
        flagged: records.iter().filter(|record| record.is_flagged()).count(),
        reports: reports.users(&ids),
        label: reports.operators(&ids).map(|own| own.label.to_string()),
        has_more,
        members: records.iter().map(member).collect(),
    })
}

fn groups(glimpses: Vec<Glimpse>) -> Vec<Vec<RecordId>> {
    let each = glimpses.into_iter().unique_by(|own| own.id).sorted_by_key(|own| own.id);
    let (ids, sketches): (Vec<_>, Vec<_>) = each.map(|own| (own.id, own.sketch)).unzip();
    campaigns::group(&sketches).into_iter().zip(ids).into_group_map().into_values().collect()
}

/// The `most` weightiest waves among these messages: by their reports, their flagged mail and their size.
pub async fn ranked(
    store: &mut Store,
    glimpses: Vec<Glimpse>,
    reports: &Reports,
    most: usize,
    scope: &Scope,
) -> Result<Vec<Wave>> {
    let weight = |ids: &[RecordId]| {
        let is_confirmed = reports.operators(ids).is_some_and(|own| own.label == Label::Phish);
        (reports.users(ids), is_confirmed, ids.iter().filter(|id| id.flagged()).count(), ids.len())
    };
    let mut groups = groups(glimpses);
    groups.retain(|ids| ids.len() > 1 || reports.of(ids).any(|own| own.label != Label::Ham));
    groups.sort_by_cached_key(|ids| Reverse((weight(ids), ids.last().copied())));
    let (mut waves, mut listed) = (Vec::new(), HashSet::new());
    for ids in groups {
        if waves.len() == most {
            break;
        }
        let rank = |id: &&RecordId| {
            let (users, is_confirmed, flagged, _) = weight(&[**id]);
            Reverse((is_confirmed, users, flagged))
        };
        let Some(&lead) = ids.iter().min_by_key(rank).filter(|lead| !listed.contains(*lead)) else {
            continue;
        };
        if let Some(lead) = scope.record(store, lead).await?.filter(StoredRecord::is_incoming) {
            let mut wave = around(store, lead, reports, MAX_LISTED, scope).await?;
            listed.extend(wave.members.drain(..).map(|member| member.record.id));
            waves.push(wave);
        }
    }
    // The index may have found more than the glimpses showed.
    let is_confirmed = |wave: &Wave| wave.label == Some(Label::Phish.to_string());
    waves.sort_by_key(|wave| {
        Reverse((wave.reports, is_confirmed(wave), wave.flagged, wave.messages))
    });
    Ok(waves)
}

/// The weightiest waves with mail since then.
pub async fn list(store: &mut Store, since: i64, most: usize, scope: &Scope) -> Result<Vec<Wave>> {
    let mut glimpses = Vec::new();
    if scope.is_whole() {
        glimpses.extend(store.glimpses(since, MAX_GROUPED).await?);
        glimpses.extend(store.reported_glimpses(since).await?);
    } else {
        let own = scope
            .search(store, Search { since: Some(since), ..Search::default() }, MAX_OF_A_DOMAIN)
            .await?;
        glimpses.extend(
            own.into_iter()
                .filter_map(|own| Some(Glimpse { id: own.id, sketch: own.imprint?.sketch })),
        );
    }
    let reports = Reports::since(store, 0).await?;
    ranked(store, glimpses, &reports, most, scope).await
}

/// A message of each wave that enough users have reported, and that the operator has yet to judge. His
/// label answers for the mail that had arrived by then.
pub async fn awaiting(
    store: &mut Store,
    settings: &RuleSettings,
    now: i64,
) -> Result<Vec<RecordId>> {
    let since = now - ALERT_DAYS * DAY;
    let reports = Reports::since(store, since).await?;
    let awaits = |mut ids: Vec<RecordId>| {
        let judged = reports.operators(&ids).map_or(0, |own| own.at);
        ids.retain(|id| id.at() > judged);
        ids.first().copied().filter(|_| reports.users(&ids) >= settings.reports_for_alert as usize)
    };
    Ok(groups(store.reported_glimpses(since).await?).into_iter().filter_map(awaits).collect())
}

/// The operator's label for some messages, and then the rules that follow from it.
pub struct Labelling {
    label: Label,
    /// The messages that have got it.
    pub imprinted: Vec<(RecordId, Imprint)>,
    /// Those of which there was only an id that the history lacks.
    pub unimprinted: usize,
}

impl Labelling {
    pub fn new(label: Label) -> Self {
        Self { label, imprinted: Vec::new(), unimprinted: 0 }
    }

    /// Labels `input`, a delivered message or an id.
    pub fn add(&mut self, operator: &mut Operator, input: &[u8], setup: &Setup) -> Result<Receipt> {
        let id = RecordId::find(input);
        let receipt = operator.feedback(id, self.label, || setup.features_of(input))?;
        if let Some(id) = id.filter(|_| receipt.is_accepted()) {
            let stored = operator.run(async |store| store.record(id).await)?;
            let read = || input.contains(&b':').then(|| setup.imprint_of(input));
            match stored.and_then(|record| record.imprint).or_else(read) {
                Some(imprint) => self.imprinted.push((id, imprint)),
                None => self.unimprinted += 1,
            }
        }
        Ok(receipt)
    }

    /// A lure gets a rule that flags its copies. Ham ends each rule that would flag it. Gives the rules that
    /// were added, and those removed.
    pub fn follow(
        &self,
        operator: &mut Operator,
        settings: &RuleSettings,
    ) -> Result<(Vec<Rule>, Vec<Rule>)> {
        let (label, messages, now) = (self.label, &self.imprinted, now());
        let lures =
            messages.iter().filter(|(_, own)| label == Label::Phish && own.keys().next().is_some());
        let rule = |(id, imprint): &(RecordId, Imprint)| {
            let pattern = Pattern::Lure { id: id.to_string(), imprint: Box::new(imprint.clone()) };
            Rule {
                expires: Some(now + i64::from(settings.wave_days) * DAY),
                ..Rule::new(Effect::Wave, pattern, now)
            }
        };
        let ids: HashSet<_> = messages.iter().map(|(id, _)| id.to_string()).collect();
        let is_gone = |rule: &Rule| match &rule.pattern {
            Pattern::Lure { id, imprint } => {
                ids.contains(id)
                    || label == Label::Ham
                        && messages.iter().any(|(_, own)| own.is_copy_of(imprint))
            }
            _ => false,
        };
        let added = lures.unique_by(|(id, _)| *id).map(rule).collect();
        operator.run(async |store| store.change_rules(added, is_gone).await)
    }
}
