//! The console's sign-ins, and its log.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::connection::{Store, Table, values};
use crate::policy::Who;

const SINCE_VERSION: i64 = 5;
const SIGN_INS: Table = Table(
    "sign_ins",
    &["number"],
    &["name", "read_only", "domain", "secret", "opened", "until", "expires"],
);
const ACTIONS: Table = Table("actions", &["number"], &["at", "name", "domain", "what", "undo"]);

#[derive(Clone, Debug, Serialize)]
pub struct SignIn {
    pub number: i64,
    pub name: String,
    pub read_only: bool,
    /// The recipient domain that it is limited to.
    pub domain: Option<Who>,
    /// Whether its link has been used.
    pub opened: bool,
    /// Seconds since the epoch.
    pub expires: i64,
}

/// A line of the log.
#[derive(Clone, Debug)]
pub struct Logged {
    pub number: i64,
    pub at: i64,
    pub name: String,
    /// Of the sign-in, or empty.
    pub domain: String,
    pub what: String,
    /// Empty if it cannot be undone, or has been.
    pub undo: String,
}

impl Store {
    /// Adds it with a new number. Its link has the hash `secret`, and works until `until`.
    pub async fn put_sign_in(
        &mut self,
        sign_in: &SignIn,
        secret: &[u8],
        until: i64,
    ) -> Result<i64> {
        self.begin().await?;
        let number = self.raise("sign-ins", 1).await?;
        let SignIn { name, read_only, domain, expires, .. } = sign_in;
        let domain = domain.as_ref().map_or("", Who::as_str);
        let row =
            values![number, name, i64::from(*read_only), domain, secret, 0_i64, until, *expires];
        self.insert(SIGN_INS, [row], &[]).await?;
        self.commit().await.map(|()| number)
    }

    /// Trades an unused link for a cookie in one step, so that only one caller can.
    pub async fn open_sign_in(&mut self, link: &[u8], cookie: &[u8], now: i64) -> Result<()> {
        let sql = "UPDATE sign_ins SET secret = $1, opened = 1, until = expires \
            WHERE secret = $2 AND opened = 0 AND until > $3";
        self.execute(sql, values![cookie, link, now]).await.map(drop)
    }

    /// Those that still work, each with the hash of its link or cookie.
    pub async fn sign_ins(&mut self, now: i64) -> Result<Vec<(SignIn, Vec<u8>)>> {
        if self.version < SINCE_VERSION {
            return Ok(Vec::new());
        }
        let sql = "SELECT number, name, read_only, domain, opened, expires, secret FROM sign_ins \
            WHERE until > $1 ORDER BY number";
        let rows: Vec<(_, _, i64, String, i64, _, _)> = self.select(sql, values![now]).await?;
        let read = |(number, name, read_only, domain, opened, expires, secret): (
            _,
            _,
            i64,
            String,
            i64,
            _,
            _,
        )| {
            let domain = (!domain.is_empty()).then(|| domain.parse()).transpose()?;
            Ok((
                SignIn {
                    number,
                    name,
                    read_only: read_only != 0,
                    domain,
                    opened: opened != 0,
                    expires,
                },
                secret,
            ))
        };
        rows.into_iter().map(read).collect()
    }

    pub async fn drop_sign_ins(&mut self, numbers: &[i64]) -> Result<()> {
        self.delete("sign_ins", "number", numbers).await
    }

    /// Adds it with a new number.
    pub async fn put_logged(
        &mut self,
        Logged { at, name, domain, what, undo, .. }: &Logged,
    ) -> Result<i64> {
        self.begin().await?;
        let number = self.raise("actions", 1).await?;
        self.insert(ACTIONS, [values![number, *at, name, domain, what, undo]], &[]).await?;
        self.commit().await.map(|()| number)
    }

    /// The latest `most` up to the number `last`: all of them, or those of one domain's sign-ins.
    pub async fn logged(
        &mut self,
        domain: Option<&Who>,
        last: i64,
        most: usize,
    ) -> Result<Vec<Logged>> {
        let sql = "SELECT number, at, name, domain, what, undo FROM actions \
            WHERE number <= $1 AND $2 IN ('', domain) ORDER BY number DESC LIMIT $3";
        let rows =
            self.select(sql, values![last, domain.map_or("", Who::as_str), most as i64]).await?;
        let read = |(number, at, name, domain, what, undo)| Logged {
            number,
            at,
            name,
            domain,
            what,
            undo,
        };
        Ok(rows.into_iter().map(read).collect_vec())
    }

    pub async fn reword(&mut self, number: i64, what: &str) -> Result<()> {
        self.execute("UPDATE actions SET what = $1 WHERE number = $2", values![what, number])
            .await
            .map(drop)
    }

    /// Replaces the undo of a line if it is still `old`, and says whether it was.
    pub async fn swap_undo(&mut self, number: i64, old: &str, new: &str) -> Result<bool> {
        let sql = "UPDATE actions SET undo = $1 WHERE number = $2 AND undo = $3";
        Ok(self.execute(sql, values![new, number, old]).await? == 1)
    }
}
