//! The open database. The other files of the store each add their queries to [`Store`].

use std::{sync::Arc, time::Duration};

use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::{
    address::Address,
    error::StoreError,
    pool::{DatabaseState, Pool},
    schema::{self, Sharing},
    session::Session,
    traced::Traced,
    watchdog::Watchdog,
};

/// Writes hold a connection for seconds, so they queue here and leave the rest to questions.
const WRITERS: usize = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Between tries for a cluster that another writer has. One that waits holds no connection, and so holds up no other.
pub(super) const LOCK_PAUSE: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub struct Store {
    pub(super) pool: Pool,
    pub(super) writers: Arc<Semaphore>,
    closed: CancellationToken,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(address: &Address, sharing: Sharing) -> Result<Self, StoreError> {
        let mut connection = address.connect(CONNECT_TIMEOUT).await?;
        let pool = Pool::new(address.clone(), schema::prepare(&mut connection, sharing).await?);
        let closed = CancellationToken::new();
        tokio::spawn(closed.clone().run_until_cancelled_owned(Watchdog::new(pool.clone(), connection).run()));
        Ok(Self { pool, writers: Arc::new(Semaphore::new(WRITERS)), closed })
    }

    pub(super) async fn begin(&self) -> sqlx::Result<Session> {
        self.pool.begin().traced("BEGIN").await
    }

    pub fn state(&self) -> DatabaseState {
        *self.pool.state().borrow()
    }

    pub fn follow_state(&self) -> watch::Receiver<DatabaseState> {
        self.pool.state().subscribe()
    }

    /// Whether the database answers and takes writes.
    pub fn is_up(&self) -> bool {
        self.state() == DatabaseState::Up
    }

    pub async fn close(&self) {
        self.closed.cancel();
        self.pool.close().await;
    }
}
