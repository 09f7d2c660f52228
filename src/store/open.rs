//! Connects to the store. A writer migrates it; a reader takes it as it is, and cannot change it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::{AccessFlags, faccessat};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, SqlSafeStr};

use super::connection::{Store, values};
use super::location::Location;

/// In order. A new release appends to this list and changes nothing in it.
const MIGRATIONS: [&str; 5] = [
    include_str!("migrations/0001.sql"),
    include_str!("migrations/0002.sql"),
    include_str!("migrations/0003.sql"),
    include_str!("migrations/0004.sql"),
    include_str!("migrations/0005.sql"),
];

/// What each database makes of the marks in a migration.
const SQLITE_MARKS: [(&str, &str); 2] = [
    ("/* clustered */", "WITHOUT ROWID"),
    ("/* history */", include_str!("migrations/0003.sqlite.sql")),
];
const POSTGRES_MARKS: [(&str, &str); 2] =
    [("/* clustered */", ""), ("/* history */", include_str!("migrations/0003.postgres.sql"))];

const SQLITE_READER: &str = "PRAGMA busy_timeout = 10000";
const SQLITE_WRITER: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; \
    PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608";
const POSTGRES_READER: &str =
    "SET lock_timeout = '10s'; SET jit = off; SET default_transaction_read_only = on";
/// A host that hangs in a transaction must not stop the others for good.
const POSTGRES_WRITER: &str = "SET lock_timeout = '10s'; SET jit = off; SET client_min_messages = warning; \
    SET idle_in_transaction_session_timeout = '30s'; \
    SET default_transaction_isolation = 'read committed'";

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);

impl Store {
    pub async fn open_to_read(location: &Location) -> Result<Self> {
        let mut store = match location {
            Location::Postgres(url) => Self::connect(location, url, POSTGRES_READER).await?,
            Location::Sqlite(file) => {
                // SQLite makes files beside the store even to read it, unless it is told that nobody writes.
                let is_frozen = !is_writable(&file.with_file_name("."))
                    && !file.with_extension("db-wal").exists();
                let url = format!("{}?mode=ro&immutable={is_frozen}", sqlite_url(file)?);
                Self::connect(location, &url, SQLITE_READER).await?
            }
        };
        let latest = "SELECT version FROM _sqlx_migrations ORDER BY version DESC LIMIT 1";
        store.version = store.number(latest, values![]).await?.unwrap_or_default();
        ensure!(store.version <= MIGRATIONS.len() as i64, too_new(store.version));
        store.key = store.stored_key().await?.unwrap_or_default();
        Ok(store)
    }

    /// Writers with different names do not wait for each other. An empty store gets the journal's labels back.
    pub async fn open_to_write(location: &Location, name: &str) -> Result<Self> {
        let (mut store, marks) = match location {
            Location::Postgres(url) => {
                (Self::connect(location, url, POSTGRES_WRITER).await?, POSTGRES_MARKS)
            }
            Location::Sqlite(file) => {
                (Self::connect(location, &sqlite_url(file)?, SQLITE_WRITER).await?, SQLITE_MARKS)
            }
        };
        migrate(&mut store.connection, marks).await?;
        store.writer = 1 + (xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 42).cast_signed();
        if store.stored_key().await?.is_none() {
            store.begin().await?;
            let first = "INSERT INTO store VALUES (1, $1) ON CONFLICT DO NOTHING";
            if store.execute(first, values![&rand::random::<[u8; 32]>()[..]]).await? == 1 {
                store.refill().await?;
            }
            store.commit().await?;
        }
        store.key = store.stored_key().await?.context("the store has no hash key")?;
        Ok(store)
    }

    async fn connect(location: &Location, url: &str, setup: &'static str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let connecting = tokio::time::timeout(TIME_TO_CONNECT, AnyConnection::connect(url));
        let mut connection = connecting.await.context("the database does not answer")??;
        sqlx::raw_sql(setup).execute(&mut connection).await?;
        let (location, version) = (location.clone(), MIGRATIONS.len() as i64);
        Ok(Self { connection, location, version, writer: 0, revision: 0, key: [0; 32] })
    }

    async fn stored_key(&mut self) -> Result<Option<[u8; 32]>> {
        let keys: Vec<(Vec<u8>,)> = self.select("SELECT hash_key FROM store", values![]).await?;
        Ok(keys.into_iter().find_map(|(key,)| key.try_into().ok()))
    }
}

/// By this thread's rights to files, where `access` and `eaccess` would answer for root.
fn is_writable(folder: &Path) -> bool {
    faccessat(AT_FDCWD, folder, AccessFlags::W_OK, AtFlags::AT_EACCESS).is_ok()
}

fn sqlite_url(file: &Path) -> Result<String> {
    let url = url::Url::from_file_path(std::path::absolute(file)?);
    Ok(format!("sqlite://{}", url.ok().context("not a usable path")?.path()))
}

fn too_new(version: i64) -> anyhow::Error {
    anyhow!("a newer phishd has moved it to schema {version}; upgrade this one")
}

/// Each migration is one transaction, so one that is cut off leaves the store as it was.
async fn migrate(connection: &mut AnyConnection, marks: [(&str, &str); 2]) -> Result<()> {
    let migrations = MIGRATIONS.iter().zip(1..).map(|(sql, version)| {
        let sql = marks.iter().fold(sql.to_string(), |sql, (mark, text)| sql.replace(mark, text));
        let sql = AssertSqlSafe(sql).into_sql_str();
        Migration::new(version, "phishd".into(), MigrationType::Simple, sql, false)
    });
    let outcome = Migrator::with_migrations(migrations.collect()).run(connection).await;
    outcome.map_err(|error| match error {
        MigrateError::VersionMissing(version) => too_new(version),
        other => other.into(),
    })
}
