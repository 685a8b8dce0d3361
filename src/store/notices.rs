//! How far each webhook has got in the log of findings. One server at a time sends to a webhook.

use sqlx::{Postgres, Transaction};

use super::{Store, StoreError};

/// The class of the advisory locks of webhooks: "note" in ASCII.
const LOCKS: i32 = 0x6e6f_7465;

/// The sole right to send a webhook the events after `sent`, up to and including `last`.
pub struct NoticeTurn {
    pub sent: i64,
    pub last: i64,
    _lock: Transaction<'static, Postgres>,
}

impl Store {
    pub async fn register_notice(&self, name: &str) -> Result<(), StoreError> {
        let register = "INSERT INTO notices SELECT $1, coalesce(max(id), 0) FROM finding_events ON CONFLICT DO NOTHING";
        Ok(sqlx::query(register).bind(name).execute(&self.pool).await.map(drop)?)
    }

    /// `None` if there is nothing to send, or another server is sending it.
    pub async fn notice_turn(&self, name: &str) -> Result<Option<NoticeTurn>, StoreError> {
        let mut lock = self.begin().await?;
        let try_lock = sqlx::query_scalar("SELECT pg_try_advisory_xact_lock($1, hashtext($2))").bind(LOCKS).bind(name);
        let is_ours: bool = try_lock.fetch_one(&mut *lock).await?;
        let read = "SELECT sent, (SELECT coalesce(max(id), 0) FROM finding_events) FROM notices WHERE name = $1";
        let place: Option<(i64, i64)> = sqlx::query_as(read).bind(name).fetch_optional(&mut *lock).await?;
        Ok(place.filter(|(sent, last)| is_ours && sent < last).map(|(sent, last)| NoticeTurn {
            sent,
            last,
            _lock: lock,
        }))
    }

    /// Takes effect at once, while the turn goes on.
    pub async fn move_notice(&self, name: &str, sent: i64) -> Result<(), StoreError> {
        Ok(sqlx::query("UPDATE notices SET sent = $2 WHERE name = $1")
            .bind(name)
            .bind(sent)
            .execute(&self.pool)
            .await
            .map(drop)?)
    }
}
