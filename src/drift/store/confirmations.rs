//! Alarms that the audit has confirmed. They outlive their fingerprint, so that a new model does
//! not end the protection before it has shown itself to be fine.

use anyhow::Result;

use super::Store;
use super::sql::values;
use crate::drift::id::MessageId;

impl Store {
    /// Records that the audit has confirmed an alarm, last by the message `id`.
    pub async fn confirm(&mut self, fingerprint: i64, id: MessageId) -> Result<()> {
        self.begin().await?;
        let update = "(fingerprint) DO UPDATE SET id = excluded.id";
        self.insert("confirmations", [values![fingerprint, id]], update).await?;
        self.commit().await
    }

    /// Forgets the confirmed alarms, except those of other fingerprints that a live host runs.
    pub async fn lift(&mut self, fingerprint: i64, live_since: i64) -> Result<()> {
        self.begin().await?;
        let sql = "DELETE FROM confirmations WHERE fingerprint = $1 \
            OR fingerprint NOT IN (SELECT fingerprint FROM hosts WHERE at >= $2)";
        self.execute(sql, values![fingerprint, live_since]).await?;
        self.commit().await
    }
}
