//! A period's figures.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use super::moment;
use super::scope::Scope;
use super::waves::{self, Reports, Wave};
use crate::clock::{DAY, HOUR, local_date, now};
use crate::detector::Verdict;
use crate::drift::{Stretch, Trial};
use crate::pipeline::RecordId;
use crate::policy::Who;
use crate::store::{Evidence, Glimpse, Search, Store, StoredRecord, Volume};

const MAX_DAYS: i64 = 400;
/// The length of each ranking.
const TOP: usize = 10;
/// The latest flagged messages among which waves are looked for.
const MAX_GROUPED: usize = 100_000;

#[derive(Serialize)]
pub struct Report {
    /// Seconds since the epoch; `until` is just after the period.
    pub since: i64,
    pub until: i64,
    pub total: Counts,
    /// Each local date of the period.
    pub days: BTreeMap<String, Counts>,
    /// What was done with the flagged incoming mail.
    pub actions: BTreeMap<String, i64>,
    /// Messages that the operator has released, discarded or retracted.
    pub deeds: BTreeMap<String, usize>,
    /// The rate that the daemon aims for.
    pub target: Option<f64>,
    pub false_positives: Vec<Rate>,
    /// The flagged incoming messages that the history still has. The rankings rest on them.
    pub ranked: usize,
    pub waves: Vec<Wave>,
    pub brands: Vec<Rank>,
    pub people: Vec<Rank>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub incoming: i64,
    pub flagged: i64,
    pub unscored: i64,
    pub exempt: i64,
    pub outgoing: i64,
    pub outgoing_flagged: i64,
}

/// The share of one kind of legitimate mail that the model in force at the time has flagged.
#[derive(Serialize)]
pub struct Rate {
    pub evidence: Evidence,
    pub covers: &'static str,
    #[serde(flatten)]
    pub mail: Stretch,
}

#[derive(Serialize)]
pub struct Rank {
    pub name: String,
    pub messages: usize,
}

impl Counts {
    fn add(&mut self, volume: &Volume, messages: i64) {
        let of = |verdict: &str| if volume.verdict == verdict { messages } else { 0 };
        if volume.direction == "incoming" {
            self.incoming += messages;
            self.flagged += of("phish");
            self.unscored += of("unscored");
            self.exempt += of("exempt");
        } else {
            self.outgoing += messages;
            self.outgoing_flagged += of("phish");
        }
    }
}

/// The start and the end of a report. By default it covers the last 30 days.
pub fn period(
    month: Option<(i64, i64)>,
    since: Option<i64>,
    until: Option<i64>,
) -> Result<(i64, i64)> {
    let until = until.unwrap_or(now() + 1);
    // Mail is counted by the hour.
    let since = since
        .map_or_else(|| moment::past(&local_date(until - 1 - 29 * DAY)), |at| Ok(at - at % HOUR))?;
    let (since, until) = month.unwrap_or((since, until));
    ensure!(since < until, "the period must start before it ends");
    ensure!(until - since <= MAX_DAYS * DAY, "a report covers {MAX_DAYS} days at most");
    Ok((since, until))
}

/// The counts of each local date.
pub fn by_day(volumes: &[(Volume, i64)], since: i64, until: i64) -> BTreeMap<String, Counts> {
    let dates = (since..until).step_by(3600).map(local_date).dedup();
    let mut days: BTreeMap<_, _> = dates.map(|date| (date, Counts::default())).collect();
    for (volume, messages) in volumes {
        days.entry(local_date(volume.at)).or_default().add(volume, *messages);
    }
    days
}

impl Report {
    pub async fn of(store: &mut Store, since: i64, until: i64) -> Result<Self> {
        let volumes = store.volumes(since, until).await?;
        let days = by_day(&volumes, since, until);
        let (mut total, mut actions) = (Counts::default(), BTreeMap::new());
        for (volume, messages) in volumes {
            total.add(&volume, messages);
            if volume.direction == "incoming" && volume.verdict == "phish" {
                *actions.entry(volume.action).or_default() += messages;
            }
        }
        let ham = store.ham_between(since, until).await?;
        let rate = |evidence: Evidence| {
            let own = ham
                .iter()
                .filter(|entry| entry.evidence == evidence)
                .map(Trial::from)
                .collect_vec();
            Rate { evidence, covers: evidence.covers(), mail: Stretch::of(&own) }
        };
        let deeds = store.deeds(RecordId::first_at(since), RecordId::first_at(until)).await?;
        let deeds =
            deeds.into_iter().map(|deed| (deed.id, deed.deed)).unique().counts_by(|(_, deed)| deed);

        let (mut ranked, mut brands, mut people) = (0, HashMap::new(), HashMap::new());
        let mut glimpses = store.reported_glimpses(since).await?;
        glimpses.retain(|glimpse| (since..until).contains(&glimpse.id.at()));
        let take = |StoredRecord { id, summary, imprint, .. }| {
            let Some(summary) = summary else { return true };
            ranked += 1;
            if !summary.brand.is_empty() {
                *brands.entry(summary.brand).or_default() += 1;
            }
            for person in
                summary.recipients.iter().map(|own| Who::mailbox(own).to_string()).unique()
            {
                *people.entry(person).or_default() += 1;
            }
            glimpses.extend(
                imprint
                    .filter(|_| ranked <= MAX_GROUPED)
                    .map(|own| Glimpse { id, sketch: own.sketch }),
            );
            true
        };
        let (verdict, direction) = (Some(Verdict::Phish.into()), Some("incoming"));
        let flagged = Search {
            verdict,
            direction,
            since: Some(since),
            until: Some(until),
            ..Search::default()
        };
        store.for_each_record(&flagged, take).await?;
        let reports = Reports::since(store, since).await?;
        Ok(Self {
            since,
            until,
            total,
            days,
            actions,
            deeds: deeds.into_iter().collect(),
            target: store.hosts().await?.first().map(|host| host.target),
            false_positives: Evidence::FAIR.map(rate).into(),
            ranked,
            waves: waves::ranked(store, glimpses, &reports, TOP, &Scope::default()).await?,
            brands: top(brands),
            people: top(people),
        })
    }
}

fn top(counts: HashMap<String, usize>) -> Vec<Rank> {
    let best = counts.into_iter().map(|(name, messages)| (Reverse(messages), name)).k_smallest(TOP);
    best.map(|(Reverse(messages), name)| Rank { name, messages }).collect()
}
