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
    pub needles: Vec<Needle>,
    /// Its near copies. This takes the place of the needles in the index.
    pub near: Option<Sketch>,
}

/// What it takes to group a message with its near copies.
pub struct Glimpse {
    pub id: RecordId,
    pub sketch: Sketch,
}

impl Search {
    fn admits(&self, record: &StoredRecord) -> bool {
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
        let (mut last, mut page, mut wants_more) =
            (None, FIRST_PAGE, self.version >= SINCE_VERSION);
        while wants_more {
            let (sql, values) = self.statement(search, last, page);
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
        Ok(())
    }

    /// The next `page` candidates after `last`: from the index if the search has terms.
    fn statement(
        &self,
        search: &Search,
        last: Option<RecordId>,
        page: usize,
    ) -> (String, Vec<Value>) {
        let (mut tests, mut values) = (vec!["TRUE".to_owned()], Vec::new());
        let mut require = |test: &str, value: Option<Value>| {
            if let Some(value) = value {
                values.push(value);
                tests.push(test.replace('?', &format!("${}", values.len())));
            }
        };
        let mut terms = Terms::new(&self.key);
        match &search.near {
            Some(sketch) => terms.add_bands(sketch),
            None => search.needles.iter().for_each(|needle| terms.add_needle(needle)),
        }
        // Without other terms the records' own index serves, which also has those without a history.
        if !terms.is_empty() && search.near.is_none() {
            let fates = search.verdict.into_iter().chain(search.direction);
            fates.for_each(|word| terms.add_fate(word));
        }
        let (separator, has_terms) = match (self.is_sqlite(), search.near.is_some()) {
            (true, true) => (" OR ", "terms MATCH ?"),
            (true, false) => (" ", "terms MATCH ?"),
            (false, true) => (" ", "string_to_array(words, ' ') && string_to_array(?, ' ')"),
            (false, false) => (" ", "string_to_array(words, ' ') @> string_to_array(?, ' ')"),
        };
        let terms = Some(terms.take(separator)).filter(|terms| !terms.is_empty());
        let is_indexed = terms.is_some();
        let (tables, key) = match is_indexed {
            true => (
                "terms CROSS JOIN history CROSS JOIN records \
                 WHERE history.number = terms.rowid AND records.id = history.id AND",
                "terms.rowid",
            ),
            false => (
                "records LEFT JOIN history ON history.number = records.number AND history.id = records.id WHERE",
                "records.id",
            ),
        };
        let bound =
            |id: RecordId| if is_indexed { Value::from(id.number()) } else { id.bytes().into() };
        require(has_terms, terms.map(Value::from));
        require(&format!("{key} < ?"), last.or(search.until.map(RecordId::first_at)).map(bound));
        require(&format!("{key} >= ?"), search.since.map(RecordId::first_at).map(bound));
        require("records.id = ?", search.id.map(|id| id.bytes().into()));
        require("queue_id = ?", search.queue_id.as_ref().map(Value::from));
        require("direction = ?", search.direction.map(Value::from));
        // The literal lets the database use the index of the verdicts that are rare.
        let rare = if search.verdict == Some("clean") { "" } else { " AND verdict <> 'clean'" };
        require(&format!("verdict = ?{rare}"), search.verdict.map(Value::from));
        let tests = tests.iter().join(" AND ");
        (
            format!(
                "SELECT records.*, imprint, summary FROM {tables} {tests} ORDER BY {key} DESC LIMIT {page}"
            ),
            values,
        )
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
