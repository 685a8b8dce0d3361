//! Finds what each turn of an incident rests on. That loads old snapshots, so no ingest waits for it. It is done in the
//! background, and at once for the incidents that somebody asks about.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::OptionFuture;
use jiff::{SignedDuration, Timestamp};
use tokio::{sync::Mutex, time::sleep};

use super::{catalog::Catalog, error::Error, time::just_before, traps::TrapSearch, workers::compute};
use crate::{
    advice::history::{self, Inquest},
    model::{Account, Basis, shifted},
    store::{DueTurn, StoredSnapshot},
    telemetry::InSpan,
};

/// How long before a turn its trap may have been set.
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(30 * 24);
/// In the background it rests this many times as long as it has worked.
const REST: u32 = 4;

#[derive(Clone)]
pub(super) struct Inquests {
    catalog: Catalog,
    /// Each holds up to three snapshots, so they take turns.
    turn: Arc<Mutex<()>>,
}

impl Inquests {
    pub fn new(catalog: Catalog) -> Self {
        Self { catalog, turn: Arc::default() }
    }

    /// Works through every cluster's queue, the oldest turns first, since their snapshots are the next to be thinned.
    pub async fn work_off(&self) -> Result<(), Error> {
        loop {
            let (started, due) = (Instant::now(), self.catalog.store.oldest_due_turns().await?);
            let has_filled_in = self.fill_in_next(None).await?;
            if due.is_empty() && !has_filled_in {
                return Ok(());
            }
            for (cluster, time) in due.into_iter().filter(|_| !has_filled_in) {
                self.settle(&cluster, time, "").await?;
            }
            sleep(started.elapsed().saturating_sub(Duration::from_millis(50)) * REST).await;
        }
    }

    /// Judges one snapshot of an incident that was made of findings. Says whether there was one.
    pub async fn fill_in_next(&self, cluster: Option<&str>) -> Result<bool, Error> {
        let _turn = self.turn.lock().await;
        let Some(snapshot) = self.catalog.store.next_lacking_causes(cluster).await? else { return Ok(false) };
        let review = async {
            let cluster = self.catalog.cache.peek(&snapshot, false).await?;
            compute(move || Ok(history::review(&cluster))).await
        };
        self.catalog.store.record_causes(&snapshot, &unless_hopeless(review.await)?.unwrap_or_default()).await?;
        Ok(true)
    }

    /// Gives some turns of this moment their accounts: those with this name, unless it is empty.
    pub async fn settle(&self, cluster: &str, time: Timestamp, name: &str) -> Result<(), Error> {
        let _turn = self.turn.lock().await;
        let due = self.catalog.store.due_turns(cluster, time, name).await?;
        if due.is_empty() {
            return Ok(());
        }
        let found = unless_hopeless(Box::pin(self.accounts(cluster, time, &due)).in_span("inquest").await)?;
        let mut found = found.unwrap_or_default();
        let with_account = |(at, due): (usize, DueTurn)| {
            let account = found.remove(&at).or((!due.has_account).then(Account::default));
            (due, account)
        };
        Ok(self.catalog.store.record_accounts(due.into_iter().enumerate().map(with_account).collect()).await?)
    }

    /// By the turn's place in `due`. Thinned snapshots do not replace an account that was written before the thinning.
    async fn accounts(
        &self,
        cluster: &str,
        time: Timestamp,
        due: &[DueTurn],
    ) -> Result<BTreeMap<usize, Account>, Error> {
        let store = &self.catalog.store;
        let Some(later) = store.snapshot_from(cluster, time).await? else { return Ok(BTreeMap::new()) };
        let earlier = store.snapshot_at(cluster, just_before(time)).await?;
        let since = earlier.as_ref().map_or(Timestamp::UNIX_EPOCH, StoredSnapshot::taken_at);
        let is_next = store.collection_after(&later, since).await? == time;
        let before =
            store.snapshot_at(cluster, just_before(since)).await?.map_or(Timestamp::UNIX_EPOCH, |it| it.taken_at());
        let is_unthinned =
            is_next && later.taken_at() == time && store.collection_after(&later, before).await? >= since;
        let is_shown = |it: &DueTurn| later.taken_at() < it.next && (!it.has_account || is_unthinned);
        let shown = Vec::from_iter(due.iter().enumerate().filter(|(_, it)| is_shown(it)));
        if shown.is_empty() {
            return Ok(BTreeMap::new());
        }
        let is_compared = |it: &DueTurn| earlier.is_some() && it.previous.is_none_or(|previous| previous <= since);
        let turns = Vec::from_iter(shown.iter().map(|(_, it)| (it.sufferer.clone(), it.turn.clone(), is_compared(it))));
        let was =
            OptionFuture::from(earlier.as_ref().map(|it| self.catalog.cache.peek(it, false))).await.transpose()?;
        let is = self.catalog.cache.peek(&later, false).await?;
        let inquest = compute(move || Ok(Inquest::new(was.as_deref(), is, &turns))).await?;
        let inquest = Arc::new(parking_lot::Mutex::new(inquest));
        if let Some(earlier) = earlier.as_ref().filter(|_| inquest.lock().seeks_traps()) {
            let times = store.snapshot_times(earlier, shifted(time, -LOOK_BACK)).await?;
            let search =
                TrapSearch { catalog: &self.catalog, cluster, times, inquest: inquest.clone(), seen: BTreeMap::new() };
            search.run(later.object_count()).await?;
        }
        let basis = |it: &Account| if earlier.is_none() && is_next { Basis::FirstSnapshot } else { it.basis };
        let accounts = inquest.lock().accounts().into_iter().map(|it| Account { basis: basis(&it), ..it });
        Ok(shown.into_iter().map(|(at, _)| at).zip(accounts).collect())
    }
}

/// `None` if trying again would fail again, and hold up the queue.
fn unless_hopeless<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if !error.is_transient() && !matches!(error, Error::Overloaded(_)) => {
            tracing::error!("cannot look into an incident: {error:?}");
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
