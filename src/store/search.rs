//! Finds records, newest first.

use anyhow::Result;
use itertools::Itertools;
use sea_query::Value;
use sqlx::Row;

use super::connection::{Store, values};
use super::records::StoredRecord;
use super::terms::{Needle, Terms};
use crate::corpus::campaigns::Sketch;
use crate::pipeline::RecordId;
use crate::policy::Imprint;

/// The schema that brought the history.
pub(super) const SINCE_VERSION: i64 = 3;
const FIRST_PAGE: usize = 128;
const LARGEST_PAGE: usize = 8192;
/// With fewer hits than this, sorting them beats reading the history from its end.
const FEW_HITS: i64 = 20_000;
/// Switches the ways in which PostgreSQL reads a whole table.
const WIDE_PLANS: &str = "SELECT set_config('enable_seqscan', $1, false), \
    set_config('enable_mergejoin', $1, false), set_config('enable_hashjoin', $1, false)";

/// What a record must match. Each field that is set narrows the search.
#[derive(Clone, Default)]
pub struct Search {
    pub id: Option<RecordId>,
    pub queue_id: Option<String>,
    pub verdict: Option<&'static str>,
    /// `incoming` or `outgoing`.
    pub direction: Option<&'static str>,
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// The last record of the page before.
    pub before: Option<RecordId>,
    pub needles: Vec<Needle>,
    /// Its near copies. This takes the place of the needles in the index.
    pub near: Option<Sketch>,
}

/// What it takes to group a message with its near copies.
pub struct Glimpse {
    pub id: RecordId,
    pub sketch: Sketch,
}

/// How a statement gets the rows that have some terms, which are its first value.
struct Index {
    table: String,
    test: String,
    terms: String,
}

impl Search {
    /// Whether it passes the tests that the index cannot settle.
    pub fn admits(&self, record: &StoredRecord) -> bool {
        let is_near =
            |sketch| record.imprint.as_ref().is_some_and(|own| own.sketch.is_twin_of(sketch));
        let holds = |needle: &Needle| record.summary.as_ref().is_some_and(|own| needle.is_in(own));
        self.near.as_ref().is_none_or(is_near) && self.needles.iter().all(holds)
    }
}

impl Store {
    pub async fn record(&mut self, id: RecordId) -> Result<Option<StoredRecord>> {
        Ok(self.search(&Search { id: Some(id), ..Search::default() }, 1).await?.pop())
    }

    /// The latest `most` records that match.
    pub async fn search(&mut self, search: &Search, most: usize) -> Result<Vec<StoredRecord>> {
        let mut records = Vec::new();
        self.for_each_record(search, |record| {
            records.extend((records.len() < most).then_some(record));
            records.len() < most
        })
        .await?;
        Ok(records)
    }

    /// Gives `take` the records that match, for as long as it asks for more.
    pub async fn for_each_record(
        &mut self,
        search: &Search,
        mut take: impl FnMut(StoredRecord) -> bool,
    ) -> Result<()> {
        if self.version < SINCE_VERSION {
            return Ok(());
        }
        let index = self.index(search).await?;
        let (mut last, mut page, mut wants_more) = (search.before, FIRST_PAGE, true);
        while wants_more {
            let (sql, values) = statement(search, index.as_ref(), last, page);
            let mut rows = 0;
            self.for_each_row(&sql, values, |row| {
                let record = StoredRecord::read(row)?;
                (last, rows) = (Some(record.id), rows + 1);
                wants_more = wants_more && (!search.admits(&record) || take(record));
                Ok(())
            })
            .await?;
            (wants_more, page) = (wants_more && rows == page, (4 * page).min(LARGEST_PAGE));
        }
        if index.is_some() && !self.is_sqlite() {
            self.execute(WIDE_PLANS, values!["on"]).await?;
        }
        Ok(())
    }

    /// `None` if the search has no terms. The records' own indexes then serve, which also have those
    /// without a history.
    async fn index(&mut self, search: &Search) -> Result<Option<Index>> {
        let mut terms = Terms::new(&self.key);
        match &search.near {
            Some(sketch) => terms.add_bands(sketch),
            None => search.needles.iter().for_each(|needle| terms.add_needle(needle)),
        }
        if terms.is_empty() {
            return Ok(None);
        }
        let takes_any = search.near.is_some();
        let fates = search.verdict.into_iter().chain(search.direction).filter(|_| !takes_any);
        fates.for_each(|word| terms.add_fate(word));
        if self.is_sqlite() {
            let terms = terms.take(if takes_any { " OR " } else { " " });
            return Ok(Some(Index { table: "terms".into(), test: "terms MATCH $1".into(), terms }));
        }
        // PostgreSQL takes a rare term for a common one, and would read all rows from the newest back.
        // So the hits are counted first, and a few are fetched behind an OFFSET, which fences the planner off.
        let (terms, operator) = (terms.take(" "), if takes_any { "&&" } else { "@>" });
        let test = format!("string_to_array(words, ' ') {operator} string_to_array($1, ' ')");
        self.execute(WIDE_PLANS, values!["off"]).await?;
        let hits = format!("(SELECT rowid FROM terms WHERE {test} OFFSET 0) AS hits");
        let table = format!("(SELECT rowid FROM {hits} ORDER BY rowid DESC) AS terms");
        let count = format!("SELECT count(*) FROM (SELECT 1 FROM {hits} LIMIT {FEW_HITS}) AS few");
        Ok(Some(match self.number(&count, values![&terms]).await? < Some(FEW_HITS) {
            true => Index { table, test: "TRUE".into(), terms },
            false => Index { table: "terms".into(), test, terms },
        }))
    }

    /// Of the latest `most` messages in the history since then.
    pub async fn glimpses(&mut self, since: i64, most: i64) -> Result<Vec<Glimpse>> {
        let sql =
            "SELECT id, imprint FROM history WHERE number >= $1 ORDER BY number DESC LIMIT $2";
        self.read_glimpses(sql, values![RecordId::first_at(since).number(), most]).await
    }

    /// Of the messages that the operator has labelled since then, and the clean ones that users have.
    pub async fn reported_glimpses(&mut self, since: i64) -> Result<Vec<Glimpse>> {
        let sql = "SELECT history.id, imprint FROM \
            (SELECT DISTINCT id, reporter = 0 AS by_operator FROM reports WHERE at >= $1) AS reported \
            CROSS JOIN records CROSS JOIN history WHERE records.id = reported.id \
            AND history.number = records.number AND (by_operator OR verdict = 'clean')";
        let glimpses = self.read_glimpses(sql, values![since]).await?;
        Ok(glimpses.into_iter().unique_by(|glimpse| glimpse.id).collect())
    }

    async fn read_glimpses(&mut self, sql: &str, values: Vec<Value>) -> Result<Vec<Glimpse>> {
        let mut glimpses = Vec::new();
        if self.version >= SINCE_VERSION {
            self.for_each_row(sql, values, |row| {
                let (id, imprint) =
                    (RecordId::from_bytes(row.try_get(0)?)?, Imprint::from_bytes(row.try_get(1)?));
                glimpses.extend(imprint.ok().map(|imprint| Glimpse { id, sketch: imprint.sketch }));
                Ok(())
            })
            .await?;
        }
        Ok(glimpses)
    }
}

/// The next `page` candidates after `last`.
fn statement(
    search: &Search,
    index: Option<&Index>,
    last: Option<RecordId>,
    page: usize,
) -> (String, Vec<Value>) {
    let (mut sql, key, mut values) = match index {
        Some(Index { table, test, terms }) => (
            format!(
                "{table} CROSS JOIN history CROSS JOIN records \
                 WHERE {test} AND history.number = terms.rowid AND records.id = history.id"
            ),
            "terms.rowid",
            values![terms],
        ),
        None => (
            "records LEFT JOIN history ON history.number = records.number AND history.id = records.id \
             WHERE TRUE".to_owned(),
            "records.id",
            values![],
        ),
    };
    let mut require = |test: &str, value: Option<Value>| {
        if let Some(value) = value {
            values.push(value);
            sql += &format!(" AND {test} ${}", values.len());
        }
    };
    let bound =
        |id: RecordId| if index.is_some() { Value::from(id.number()) } else { id.bytes().into() };
    require(&format!("{key} <"), last.or(search.until.map(RecordId::first_at)).map(bound));
    require(&format!("{key} >="), search.since.map(RecordId::first_at).map(bound));
    require("records.id =", search.id.map(|id| id.bytes().into()));
    require("queue_id =", search.queue_id.as_ref().map(Value::from));
    require("direction =", search.direction.map(Value::from));
    // The literal lets the database use the index of the verdicts that are rare.
    let verdict = if search.verdict == Some("clean") {
        "verdict ="
    } else {
        "verdict <> 'clean' AND verdict ="
    };
    require(verdict, search.verdict.map(Value::from));
    (
        format!("SELECT records.*, imprint, summary FROM {sql} ORDER BY {key} DESC LIMIT {page}"),
        values,
    )
}
