//! From a cluster's name and a point in time to snapshots. Each call asks the database what is newest, so all replicas
//! give the same answer. While the database is down, what was last seen stands in, and says so.
//!
//! A cluster that the caller may not see is left out before anything is said of it, and so is like one that does not exist.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    cache::SnapshotCache,
    caller::Caller,
    earlier::Earlier,
    error::{Error, Skipped},
    time::PointInTime,
};
use crate::{
    engine::Cluster,
    model::{Str, words},
    store::{DatabaseState, Revision, Store, StoreError, StoredSnapshot},
};

pub const LONGEST_CLUSTER_NAME: usize = 253;
/// A database that takes longer to say what is newest counts as down.
const READ_TIMEOUT: Duration = Duration::from_secs(3);

/// Wide enough for a kubeconfig context or an EKS ARN.
pub fn is_cluster_name(name: &str) -> bool {
    name.len() <= LONGEST_CLUSTER_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c))
}

fn stale(snapshot: &Arc<StoredSnapshot>) -> Arc<StoredSnapshot> {
    let mut snapshot = StoredSnapshot::clone(snapshot);
    snapshot.may_be_stale = true;
    Arc::new(snapshot)
}

/// The snapshots of a question, and the clusters that it is about but that have none to give.
#[derive(Default)]
pub(super) struct Selection {
    pub snapshots: Vec<Arc<StoredSnapshot>>,
    pub skipped: Vec<Skipped>,
}

impl Selection {
    /// Whether it is this snapshot alone, which the database has just confirmed.
    pub fn is_only(&self, snapshot: &StoredSnapshot) -> bool {
        let [only] = self.snapshots.as_slice() else { return false };
        self.skipped.is_empty()
            && !only.may_be_stale
            && only.revision() == snapshot.revision()
            && only.cluster == snapshot.cluster
    }
}

#[derive(Clone)]
pub(super) struct Catalog {
    pub store: Store,
    pub cache: SnapshotCache,
    pub caller: Caller,
    /// As last read. It saves reading all of a snapshot's record for each question.
    newest_by_cluster: Arc<Mutex<BTreeMap<Str, Arc<StoredSnapshot>>>>,
    checks: Arc<Mutex<BTreeMap<Str, Arc<Check>>>>,
}

/// When the database was last asked for a cluster's newest snapshot, and what it said.
type Check = tokio::sync::Mutex<Option<(Instant, Option<Revision>)>>;

impl Catalog {
    pub fn new(store: Store, cache_objects: u32) -> Self {
        let cache = SnapshotCache::new(store.clone(), cache_objects);
        let caller = Caller::unlimited("the server");
        Self { store, cache, caller, newest_by_cluster: Arc::default(), checks: Arc::default() }
    }

    async fn with_timeout<T>(&self, read: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        if self.store.state() == DatabaseState::Down {
            return Err(StoreError::Down);
        }
        tokio::time::timeout(READ_TIMEOUT, read).await.unwrap_or(Err(StoreError::Down))
    }

    /// The newest snapshot of each cluster, in order of name.
    pub async fn all(&self) -> Result<Vec<Arc<StoredSnapshot>>, Error> {
        let is_seen = |snapshot: &Arc<StoredSnapshot>| self.caller.has_cluster(&snapshot.cluster);
        let mut all: Vec<_> = match self.with_timeout(self.store.newest_of_each()).await {
            Ok(all) => all.into_iter().map(Arc::new).collect(),
            Err(error) => {
                let known: Vec<_> = self.newest_by_cluster.lock().values().map(stale).filter(is_seen).collect();
                return if error.is_unavailable() && !known.is_empty() { Ok(known) } else { Err(error.into()) };
            }
        };
        *self.newest_by_cluster.lock() =
            all.iter().map(|snapshot| (snapshot.cluster.clone(), snapshot.clone())).collect();
        all.retain(is_seen);
        Ok(all)
    }

    pub fn note_newest(&self, snapshot: Arc<StoredSnapshot>) {
        self.newest_by_cluster.lock().insert(snapshot.cluster.clone(), snapshot);
    }

    /// Callers share a query only if it began after they came, so each still sees all that was acknowledged before.
    async fn newest_revision(&self, known: &StoredSnapshot) -> Result<Option<Revision>, StoreError> {
        let (came, cluster) = (Instant::now(), &known.cluster);
        let check = self.checks.lock().entry(cluster.clone()).or_default().clone();
        let mut last = check.lock().await;
        if let Some((_, revision)) = last.filter(|(began, _)| *began > came) {
            return Ok(revision);
        }
        let (began, revision) = (Instant::now(), self.store.newest_revision(known).await?);
        *last = Some((began, revision));
        Ok(revision)
    }

    async fn read_newest(
        &self,
        cluster: &str,
        known: Option<&Arc<StoredSnapshot>>,
    ) -> Result<Option<Arc<StoredSnapshot>>, StoreError> {
        if let Some(known) = known
            && self.newest_revision(known).await? == Some(known.revision())
        {
            return Ok(Some(known.clone()));
        }
        let newest = self.store.snapshot_at(cluster, Timestamp::MAX).await?.map(Arc::new);
        Ok(newest.inspect(|snapshot| self.note_newest(snapshot.clone())))
    }

    async fn newest(&self, cluster: &str) -> Result<Arc<StoredSnapshot>, Error> {
        if is_cluster_name(cluster) && self.caller.has_cluster(cluster) {
            let known = self.newest_by_cluster.lock().get(cluster).cloned();
            match self.with_timeout(self.read_newest(cluster, known.as_ref())).await {
                Ok(Some(snapshot)) => return Ok(snapshot),
                Ok(None) => {}
                Err(error) => return known.as_ref().filter(|_| error.is_unavailable()).map(stale).ok_or(error.into()),
            }
        }
        let all = self.all().await?;
        let known = || all.iter().map(|snapshot| snapshot.cluster.as_str());
        let similar = if is_cluster_name(cluster) { words::similar(cluster, known()) } else { Vec::new() };
        Err(Error::ClusterNotFound {
            name: cluster.into(),
            similar: similar.into_iter().map(String::from).collect(),
            known: known().map(String::from).collect(),
        })
    }

    /// What [`Self::select`] will most likely give for the present, if that is one snapshot and it is loaded.
    pub async fn likely(&self, cluster: &str) -> Option<(Arc<StoredSnapshot>, Arc<Cluster>)> {
        let snapshot = match self.newest_by_cluster.lock() {
            known if cluster.is_empty() && known.len() == 1 => known.values().next().cloned(),
            known => known.get(cluster).cloned(),
        };
        let snapshot = snapshot.filter(|it| self.caller.has_cluster(&it.cluster))?;
        self.cache.get_if_ready(&snapshot).await.map(|loaded| (snapshot, loaded))
    }

    /// The cluster's newest snapshot, if it is loaded. An ingest works without, so no failure matters here.
    pub async fn earlier(&self, cluster: &str) -> Option<Earlier> {
        let known = self.newest_by_cluster.lock().get(cluster).cloned();
        let newest = self.with_timeout(self.read_newest(cluster, known.as_ref())).await.ok()??;
        self.cache.as_earlier(newest).await
    }

    /// Like [`Self::earlier`], but the snapshot is loaded if it has this base.
    pub async fn earlier_with(&self, cluster: &str, base: &str) -> Result<Option<Earlier>, Error> {
        let known = self.newest_by_cluster.lock().get(cluster).cloned();
        let newest = self.with_timeout(self.read_newest(cluster, known.as_ref())).await?;
        let Some(newest) = newest.filter(|it| it.base(base).is_some()) else { return Ok(None) };
        // The whole half is the cure for one that cannot be loaded, too.
        _ = self.cache.get(&newest, true).await;
        Ok(self.cache.as_earlier(newest).await)
    }

    /// The snapshot of the named cluster, or of each. There is at least one.
    pub async fn select(&self, cluster: &str, at: PointInTime) -> Result<Selection, Error> {
        let snapshots = match (cluster, at) {
            (_, PointInTime::Snapshot(id)) => {
                let found = self.store.snapshot_by_id(id).await?.filter(|it| self.caller.has_cluster(&it.cluster));
                let found = found.filter(|it| cluster.is_empty() || it.cluster == cluster);
                vec![Arc::new(found.ok_or_else(|| Error::SnapshotNotFound { id, cluster: cluster.into() })?)]
            }
            ("", _) => Some(self.all().await?).filter(|all| !all.is_empty()).ok_or(Error::NoClusters)?,
            _ => vec![self.newest(cluster).await?],
        };
        let PointInTime::Time(time) = at else { return Ok(Selection { snapshots, skipped: Vec::new() }) };
        let mut selection = Selection::default();
        for newest in &snapshots {
            match self.as_of(newest, time).await {
                Ok(earlier) => selection.snapshots.push(earlier),
                Err(error) => selection.skipped.push(Skipped { cluster: newest.cluster.clone(), error }),
            }
        }
        if selection.snapshots.is_empty() { Err(selection.skipped.remove(0).error) } else { Ok(selection) }
    }

    /// For a question about one cluster, which needs no name if it is the only one.
    pub async fn one(&self, cluster: &str, at: PointInTime) -> Result<Arc<StoredSnapshot>, Error> {
        let Selection { mut snapshots, skipped } = self.select(cluster, at).await?;
        match snapshots.pop() {
            Some(only) if snapshots.is_empty() && skipped.is_empty() => Ok(only),
            _ => {
                let names = words::list(self.all().await?.iter().map(|snapshot| &snapshot.cluster));
                Err(Error::field("cluster", format!("is required, since the server has {names}")))
            }
        }
    }

    async fn as_of(&self, newest: &StoredSnapshot, time: Timestamp) -> Result<Arc<StoredSnapshot>, Error> {
        if let Some(snapshot) = self.with_timeout(self.store.snapshot_at(&newest.cluster, time)).await? {
            return Ok(Arc::new(snapshot));
        }
        let oldest = self.store.snapshot_from(&newest.cluster, time).await?;
        Err(Error::TimeOutOfRange {
            cluster: newest.cluster.to_string(),
            time,
            earliest: oldest.map_or(newest.taken_at(), |oldest| oldest.taken_at()),
            was_pruned: self.store.first_collection(newest).await? <= time,
        })
    }

    pub async fn forget(&self, cluster: &str) {
        self.newest_by_cluster.lock().remove(cluster);
        self.checks.lock().remove(cluster);
        self.cache.forget(cluster).await;
    }
}
