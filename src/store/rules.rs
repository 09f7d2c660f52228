//! The operator's rules, and their copy in the state directory.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::connection::{Store, Table, values};
use super::location::Location;
use crate::policy::Rule;
use crate::replace::Draft;

const RULES: Table = Table("rules", &["number"], &["expires", "json"]);

/// How often the rules and the reports have changed. A reader compares it with the one that it saw last.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Edition {
    pub rules: i64,
    pub reports: i64,
}

/// A daemon starts with these rules, whether or not the store answers. An SQLite store that replaces a
/// lost one gets them back from here.
pub struct RuleCopy(PathBuf);

impl RuleCopy {
    pub fn in_state(state: &Path) -> Self {
        Self(state.join("rules.v1.json"))
    }

    pub fn read(&self) -> Result<Vec<Rule>> {
        if !self.0.exists() {
            return Ok(Vec::new());
        }
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&self.0)?)?);
        read().with_context(|| format!("cannot read {}", self.0.display()))
    }

    pub fn write(&self, rules: &[Rule]) -> Result<()> {
        let write = || {
            let mut draft = Draft::new(&self.0, 0o600)?;
            draft.file().write_all(&serde_json::to_vec(rules)?)?;
            anyhow::Ok(draft.commit()?)
        };
        write().with_context(|| format!("cannot write {}", self.0.display()))
    }
}

impl Store {
    /// Whether a daemon of this release has set it up. Until then it has no rules to give.
    pub fn has_rules(&self) -> bool {
        self.version >= 3 && self.key != [0; 32]
    }

    pub async fn edition(&mut self) -> Result<Edition> {
        let rows: Vec<(String, i64)> =
            self.select("SELECT name, number FROM editions", values![]).await?;
        let of = |wanted| rows.iter().find(|(name, _)| name == wanted).map_or(0, |row| row.1);
        Ok(Edition { rules: of("rules"), reports: of("reports") })
    }

    /// Other writers who raise the same count wait until the commit.
    pub(super) async fn raise(&mut self, name: &str, by: i64) -> Result<i64> {
        let sql = "INSERT INTO editions VALUES ($1, $2) ON CONFLICT (name) \
            DO UPDATE SET number = editions.number + excluded.number RETURNING number";
        self.number(sql, values![name, by]).await?.context("the store gave no number")
    }

    /// In the order of their numbers, with those that have expired but are not pruned yet.
    pub async fn rules(&mut self) -> Result<Vec<Rule>> {
        if self.version < 3 {
            return Ok(Vec::new());
        }
        let rows: Vec<(String,)> =
            self.select("SELECT json FROM rules ORDER BY number", values![]).await?;
        let rules = rows.iter().map(|(json,)| serde_json::from_str(json));
        rules.try_collect().context("the store holds a rule that this release cannot read")
    }

    /// In one step, adds these rules and removes those that `is_gone` picks. Gives both. A rule that comes
    /// back keeps its number.
    pub async fn change_rules(
        &mut self,
        mut added: Vec<Rule>,
        is_gone: impl Fn(&Rule) -> bool,
    ) -> Result<(Vec<Rule>, Vec<Rule>)> {
        self.begin().await?;
        self.raise("rules", 1).await?;
        let mut gone = self.rules().await?;
        gone.retain(is_gone);
        self.delete("rules", "number", &gone.iter().map(|rule| rule.number).collect_vec()).await?;
        let new = added.iter_mut().filter(|rule| rule.number == 0).collect_vec();
        let last = self.raise("rule numbers", new.len() as i64).await?;
        for (rule, back) in new.into_iter().rev().zip(0..) {
            rule.number = last - back;
        }
        self.put_rules(&added).await?;
        self.commit().await.map(|()| (added, gone))
    }

    async fn put_rules(&mut self, rules: &[Rule]) -> Result<()> {
        let row = |rule: &Rule| {
            anyhow::Ok(values![
                rule.number,
                rule.expires.unwrap_or(0),
                serde_json::to_string(rule)?
            ])
        };
        self.insert(RULES, rules.iter().map(row).collect::<Result<Vec<_>>>()?, &[]).await
    }

    pub(super) async fn restore_rules(&mut self) -> Result<()> {
        let Location::Sqlite(file) = &self.location else { return Ok(()) };
        // A damaged copy must not keep a new store from starting.
        let rules = RuleCopy::in_state(&file.with_file_name("")).read().unwrap_or_default();
        self.raise("rule numbers", rules.iter().map(|rule| rule.number).max().unwrap_or(0)).await?;
        self.put_rules(&rules).await
    }

    pub(super) async fn expire_rules(&mut self, before: i64) -> Result<()> {
        let sql = "DELETE FROM rules WHERE expires > 0 AND expires < $1";
        if self.execute(sql, values![before]).await? > 0 {
            self.raise("rules", 1).await?;
        }
        Ok(())
    }
}
