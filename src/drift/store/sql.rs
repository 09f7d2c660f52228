//! Statements with their values, on either database.

use std::fmt::Write;

use anyhow::Result;
use futures_util::TryStreamExt;
use itertools::Itertools;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe, FromRow, SqlSafeStr};

use super::Store;
use crate::drift::id::MessageId;

/// SQLite's time to prepare a statement grows with the square of its parameters.
const PARAMETERS_AT_ONCE: usize = 120;
const ROWS_AT_ONCE: usize = 250;
const HASHES_AT_ONCE: usize = 1000;

/// No column is ever NULL, since the two databases type a bound NULL differently.
pub(super) enum Value {
    Integer(i64),
    Real(f64),
    Text(String),
    Bytes(Vec<u8>),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(i64 => Integer, f64 => Real, &str => Text, String => Text, &[u8] => Bytes, Vec<u8> => Bytes);

impl From<MessageId> for Value {
    fn from(id: MessageId) -> Self {
        Self::Bytes(id.0.into())
    }
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::drift::store::sql::Value::from($value)),*] };
}
pub(super) use values;

fn query(sql: impl SqlSafeStr, values: Vec<Value>) -> Query<'static, Any, AnyArguments> {
    values.into_iter().fold(sqlx::query(sql), |query, value| match value {
        Value::Integer(number) => query.bind(number),
        Value::Real(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
        Value::Bytes(bytes) => query.bind(bytes),
    })
}

/// Only constants of this module's callers and integers go into the text of a statement.
impl Store {
    /// Gives the number of rows changed.
    pub(super) async fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<u64> {
        Ok(query(AssertSqlSafe(sql), values).execute(&mut self.connection).await?.rows_affected())
    }

    /// Holds one row at a time, since a row takes many times the room of what is read from it.
    pub(super) async fn for_each_row(
        &mut self,
        sql: &str,
        values: Vec<Value>,
        mut take: impl FnMut(&AnyRow) -> Result<()>,
    ) -> Result<()> {
        let mut rows = query(AssertSqlSafe(sql), values).fetch(&mut self.connection);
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

    /// Runs `select`, which ends in `IN`, for all of `hashes`.
    pub(super) async fn select_in<T>(&mut self, select: &str, hashes: &[i64]) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, AnyRow>,
    {
        let mut rows = Vec::new();
        for chunk in hashes.chunks(HASHES_AT_ONCE) {
            let sql = AssertSqlSafe(format!("{select} ({})", chunk.iter().format(",")));
            let once = query(sql, Vec::new()).persistent(false);
            rows.extend(once.fetch_all(&mut self.connection).await?);
        }
        Ok(rows.iter().map(T::from_row).try_collect()?)
    }

    /// Inserts whole rows, which must differ in their keys.
    pub(super) async fn insert(
        &mut self,
        table: &str,
        rows: impl IntoIterator<Item = Vec<Value>>,
        on_conflict: &str,
    ) -> Result<()> {
        let mut rows = rows.into_iter().peekable();
        while rows.peek().is_some() {
            let (mut sql, mut bound) = (format!("INSERT INTO {table} VALUES "), Vec::new());
            for row in rows.by_ref().take(ROWS_AT_ONCE) {
                let mut separator = '(';
                for value in row {
                    if let Value::Integer(number) = value {
                        write!(sql, "{separator}{number}")?;
                    } else {
                        bound.push(value);
                        write!(sql, "{separator}${}", bound.len())?;
                    }
                    separator = ',';
                }
                sql.push_str("),");
                if bound.len() >= PARAMETERS_AT_ONCE {
                    break;
                }
            }
            sql.pop();
            write!(sql, " ON CONFLICT {on_conflict}")?;
            query(AssertSqlSafe(sql), bound)
                .persistent(false)
                .execute(&mut self.connection)
                .await?;
        }
        Ok(())
    }
}
