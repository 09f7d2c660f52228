//! Alarms that the audit has confirmed. They outlive their fingerprint, so that a new model does
//! not end the protection before it has shown itself to be fine.

use anyhow::Result;

use super::Store;
use super::read::message_id;
use super::sql::values;
use crate::drift::view::Confirmation;

impl Store {
    pub(super) async fn confirmations(&mut self) -> Result<Vec<Confirmation>> {
        let rows: Vec<(i64, String, Vec<u8>)> =
            self.select("SELECT fingerprint, model, id FROM confirmations", values![]).await?;
        let confirmation = |(fingerprint, model, id): (i64, String, Vec<u8>)| {
            Ok(Confirmation { fingerprint, model, id: message_id(&id)? })
        };
        rows.into_iter().map(confirmation).collect()
    }

    pub async fn confirm(&mut self, confirmation: Confirmation) -> Result<()> {
        self.begin().await?;
        let row = values![confirmation.fingerprint, confirmation.model, confirmation.id];
        self.insert("confirmations", [row], "(fingerprint) DO UPDATE SET id = excluded.id").await?;
        self.commit().await
    }

    pub async fn lift(&mut self, confirmation: &Confirmation) -> Result<()> {
        self.begin().await?;
        let sql = "DELETE FROM confirmations WHERE fingerprint = $1 AND id = $2";
        self.execute(sql, values![confirmation.fingerprint, confirmation.id]).await?;
        self.commit().await
    }
}
