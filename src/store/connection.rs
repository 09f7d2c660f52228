//! Statements with their values, on either database.

use anyhow::{Result, bail};
use futures_util::TryStreamExt;
use itertools::Itertools;
use sea_query::{
    Expr, ExprTrait, OnConflict, PostgresQueryBuilder, Query, QueryStatementWriter,
    SqliteQueryBuilder, Value,
};
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Any, AnyConnection, AssertSqlSafe, Connection, FromRow};

use super::location::Location;

const ROWS_AT_ONCE: usize = 250;

pub struct Store {
    pub(super) connection: AnyConnection,
    pub(super) location: Location,
    /// The version of its schema, which only a writer brings up to date.
    pub(super) version: i64,
    /// This writer's number, and the revision of its open transaction.
    pub(super) writer: i64,
    pub(super) revision: i64,
    /// The secret under which addresses and Message-IDs are hashed.
    pub key: [u8; 32],
}

/// No column is ever NULL, since the two databases type a bound NULL differently.
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$(sea_query::Value::from($value)),*] };
}
pub(super) use values;

/// A table, with its key's columns and then the others.
pub(super) struct Table(pub &'static str, pub &'static [&'static str], pub &'static [&'static str]);

fn query(sql: &str, values: Vec<Value>) -> Result<sqlx::query::Query<'static, Any, AnyArguments>> {
    values.into_iter().try_fold(sqlx::query(AssertSqlSafe(sql)), |query, value| {
        Ok(match value {
            Value::BigInt(Some(number)) => query.bind(number),
            Value::BigUnsigned(Some(number)) => query.bind(number.cast_signed()),
            Value::Double(Some(number)) => query.bind(number),
            Value::String(Some(text)) => query.bind(text),
            Value::Bytes(Some(bytes)) => query.bind(bytes),
            other => bail!("the store has no column for {other:?}"),
        })
    })
}

/// Only constants of this module's callers go into the text of a statement.
impl Store {
    pub async fn close(self) {
        self.connection.close().await.ok();
    }

    pub(super) fn is_sqlite(&self) -> bool {
        matches!(self.location, Location::Sqlite(_))
    }

    /// Deletes the rows that have one of `keys` in `column`.
    pub(super) async fn delete(
        &mut self,
        table: &'static str,
        column: &'static str,
        keys: &[impl Clone + Into<Value>],
    ) -> Result<()> {
        for chunk in keys.chunks(4 * ROWS_AT_ONCE) {
            let wanted = Expr::col(column).is_in(chunk.iter().cloned().map(Into::<Value>::into));
            let (sql, values) = self.build(Query::delete().from_table(table).and_where(wanted));
            self.execute(&sql, values).await?;
        }
        Ok(())
    }

    pub(super) fn build(&self, statement: &impl QueryStatementWriter) -> (String, Vec<Value>) {
        let (sql, values) = match self.location {
            Location::Sqlite(_) => statement.build(SqliteQueryBuilder),
            Location::Postgres(_) => statement.build(PostgresQueryBuilder),
        };
        (sql, values.0)
    }

    /// Gives the number of rows changed.
    pub(super) async fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<u64> {
        Ok(query(sql, values)?.execute(&mut self.connection).await?.rows_affected())
    }

    /// Holds one row at a time, since a row takes many times the room of what is read from it.
    pub(super) async fn for_each_row(
        &mut self,
        sql: &str,
        values: Vec<Value>,
        mut take: impl FnMut(&AnyRow) -> Result<()>,
    ) -> Result<()> {
        let mut rows = query(sql, values)?.fetch(&mut self.connection);
        while let Some(row) = rows.try_next().await? {
            take(&row)?;
        }
        Ok(())
    }

    pub(super) async fn select<T>(&mut self, sql: &str, values: Vec<Value>) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, AnyRow>,
    {
        let mut rows = Vec::new();
        self.for_each_row(sql, values, |row| Ok(T::from_row(row).map(|row| rows.push(row))?))
            .await?;
        Ok(rows)
    }

    /// The one number that `sql` gives, if it gives a row.
    pub(super) async fn number(&mut self, sql: &str, values: Vec<Value>) -> Result<Option<i64>> {
        Ok(self.select::<(i64,)>(sql, values).await?.first().map(|row| row.0))
    }

    /// The hash and the next column of the rows with these `hashes`.
    pub(super) async fn by_hash(
        &mut self,
        Table(name, key, rest): Table,
        hashes: &[i64],
    ) -> Result<Vec<(i64, i64)>> {
        let mut rows = Vec::new();
        for chunk in hashes.chunks(4 * ROWS_AT_ONCE) {
            let wanted = Expr::col(key[0]).is_in(chunk.iter().copied());
            let (sql, values) =
                self.build(Query::select().columns([key[0], rest[0]]).from(name).and_where(wanted));
            rows.extend(
                query(&sql, values)?.persistent(false).fetch_all(&mut self.connection).await?,
            );
        }
        Ok(rows.iter().map(FromRow::from_row).try_collect()?)
    }

    /// Inserts whole rows, which must differ in their keys. A row that is there already gets
    /// `updates`, each a column and an expression; in a table with no key, SQLite replaces it.
    pub(super) async fn insert(
        &mut self,
        Table(name, key, rest): Table,
        rows: impl IntoIterator<Item = Vec<Value>>,
        updates: &[(&'static str, &'static str)],
    ) -> Result<()> {
        let mut conflict = OnConflict::columns(key.iter().copied());
        match updates {
            [] => conflict.do_nothing(),
            _ => {
                conflict.values(updates.iter().map(|&(column, value)| (column, Expr::cust(value))))
            }
        };
        let mut rows = rows.into_iter().peekable();
        while rows.peek().is_some() {
            let mut insert = Query::insert();
            insert.into_table(name).columns(key.iter().chain(rest).copied());
            if key.is_empty() {
                insert.replace()
            } else {
                insert.on_conflict(conflict.clone())
            };
            for row in rows.by_ref().take(ROWS_AT_ONCE) {
                insert.values(row.into_iter().map(Expr::from))?;
            }
            let (sql, values) = self.build(&insert);
            // Only a full statement is likely to come again.
            let is_full = rows.peek().is_some();
            query(&sql, values)?.persistent(is_full).execute(&mut self.connection).await?;
        }
        Ok(())
    }
}
