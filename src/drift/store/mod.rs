//! The store: SQLite in the state directory, or PostgreSQL shared by several hosts.
//!
//! Each statement is written once for both. Every write is one transaction that first raises the
//! store's revision, so writers take turns and a reader can ask for what changed since it last
//! looked. After any error the caller must drop the [`Store`], which rolls back.

mod confirmations;
mod journal;
mod labels;
mod mail;
mod read;
mod retention;
mod sql;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, SqlSafeStr};

use self::journal::Journal;
pub(super) use self::labels::{Labeller, Submission};
pub(super) use self::mail::{Batch, Incoming};
use self::sql::values;
use super::known_good::HashKey;
use super::settings::Settings;

/// In order. A new release appends to this list and changes nothing in it.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/0001.sql")];

const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; \
    PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608";

/// A host that hangs in a transaction must not stop the others for good.
const POSTGRES_SETUP: &str = "SET lock_timeout = '10s'; SET client_min_messages = warning; \
    SET idle_in_transaction_session_timeout = '30s'; \
    SET default_transaction_isolation = 'read committed'";

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);

/// `SQLITE_CORRUPT` and `SQLITE_NOTADB`, as the low byte of an extended result code.
const DAMAGED: [u32; 2] = [11, 26];

#[derive(Clone)]
pub(super) enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Location {
    pub fn of(state: &Path, settings: &Settings) -> Self {
        settings
            .store
            .clone()
            .map_or_else(|| Self::Sqlite(state.join("monitor.db")), Self::Postgres)
    }

    /// For messages, so it leaves out the URL and its password.
    pub fn name(&self) -> String {
        match self {
            Self::Sqlite(file) => file.display().to_string(),
            Self::Postgres(_) => "the PostgreSQL store".to_owned(),
        }
    }

    /// Tells an SQLite file from one that has taken its place.
    pub fn inode(&self) -> Option<u64> {
        let Self::Sqlite(file) = self else { return None };
        fs::metadata(file).ok().map(|metadata| metadata.ino())
    }

    /// If `error` says that the SQLite file is corrupt, moves it aside and gives its new name.
    pub fn set_aside_if_corrupt(&self, error: &anyhow::Error) -> Option<PathBuf> {
        let Self::Sqlite(file) = self else { return None };
        let cause = error.chain().find_map(|cause| cause.downcast_ref::<sqlx::Error>())?;
        let code: u32 = cause.as_database_error()?.code()?.parse().ok()?;
        if !DAMAGED.contains(&(code & 0xff)) {
            return None;
        }
        let aside = file.with_extension("corrupt");
        fs::rename(file, &aside).ok()?;
        for companion in ["db-wal", "db-shm"] {
            fs::remove_file(file.with_extension(companion)).ok();
        }
        Some(aside)
    }

    /// Makes an empty SQLite file that only its owner can read; SQLite copies that mode.
    pub fn create(&self) -> Result<()> {
        // Closing any descriptor of a file in use would release SQLite's locks on it.
        if let Self::Sqlite(file) = self
            && !file.exists()
        {
            DirBuilder::new().recursive(true).mode(0o711).create(file.with_file_name(""))?;
            open_private(file)?;
            Journal::beside(file).create()?;
        }
        Ok(())
    }
}

fn open_private(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

pub(super) struct Store {
    connection: AnyConnection,
    /// Only SQLite has one: PostgreSQL is its administrator's to back up.
    journal: Option<Journal>,
    pub key: HashKey,
}

impl Store {
    /// Connects, and brings the schema up to date. An empty store gets the journal's labels back.
    pub async fn open(location: &Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let (url, setup, clustered, journal) = match location {
            Location::Postgres(url) => (url.clone(), POSTGRES_SETUP, "", None),
            Location::Sqlite(file) => {
                let url = url::Url::from_file_path(std::path::absolute(file)?);
                let url = format!("sqlite://{}", url.ok().context("not a usable path")?.path());
                (url, SQLITE_SETUP, "WITHOUT ROWID", Some(Journal::beside(file)))
            }
        };
        let connecting = tokio::time::timeout(TIME_TO_CONNECT, AnyConnection::connect(&url));
        let mut connection = connecting.await.context("the database does not answer")??;
        sqlx::raw_sql(setup).execute(&mut connection).await?;
        migrate(&mut connection, clustered).await?;
        let mut store = Self { connection, journal, key: HashKey(rand::random()) };
        if store.stored_key().await?.is_none() {
            store.initialise().await?;
        }
        store.key = store.stored_key().await?.context("the store has no hash key")?;
        Ok(store)
    }

    pub async fn close(self) {
        self.connection.close().await.ok();
    }

    async fn stored_key(&mut self) -> Result<Option<HashKey>> {
        let keys: Vec<(Vec<u8>,)> = self.select("SELECT hash_key FROM store", values![]).await?;
        Ok(keys.into_iter().find_map(|(key,)| key.try_into().ok()).map(HashKey))
    }

    async fn initialise(&mut self) -> Result<()> {
        self.execute("BEGIN", values![]).await?;
        let first = "INSERT INTO store VALUES (1, $1, 1) ON CONFLICT DO NOTHING";
        if self.execute(first, values![&self.key.0[..]]).await? == 1 {
            self.restore_labels(1).await?;
        }
        self.commit().await
    }

    /// Starts a write, and gives its revision.
    async fn begin(&mut self) -> Result<i64> {
        self.execute("BEGIN", values![]).await?;
        self.execute("UPDATE store SET revision = revision + 1", values![]).await?;
        self.revision().await
    }

    async fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", values![]).await.map(drop)
    }

    async fn revision(&mut self) -> Result<i64> {
        let rows: Vec<(i64,)> = self.select("SELECT revision FROM store", values![]).await?;
        Ok(rows.first().context("the store has been emptied")?.0)
    }
}

async fn migrate(connection: &mut AnyConnection, clustered: &str) -> Result<()> {
    let migrations = MIGRATIONS.iter().zip(1..).map(|(sql, version)| {
        let sql = AssertSqlSafe(sql.replace("/* clustered */", clustered)).into_sql_str();
        Migration::new(version, "phishd".into(), MigrationType::Simple, sql, false)
    });
    let outcome = Migrator::with_migrations(migrations.collect()).run(connection).await;
    outcome.map_err(|error| match error {
        MigrateError::VersionMissing(version) => {
            anyhow!("a newer phishd has moved it to schema {version}; upgrade this one")
        }
        other => other.into(),
    })
}
