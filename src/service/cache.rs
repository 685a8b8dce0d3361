//! Snapshots that are indexed and in memory: a bounded cache in which many callers cause one load.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use moka::{
    future::{Cache, FutureExt},
    notification::RemovalCause,
    policy::EvictionPolicy,
};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{
    dormant::Dormant,
    earlier::Earlier,
    error::Error,
    loading::{Entry, decoder, index},
    memory::{has_some_to_spare, unless_short},
    workers::compute,
};
use crate::{
    engine::{Cluster, scale_up::memory},
    input::{Half, Ingredient, SnapshotBuilder},
    model::Str,
    store::{Store, StoreError, StoredSnapshot},
    telemetry::{InSpan, annotate},
};

/// Each load holds a database connection and a core.
pub const LOADS: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    id: i64,
    /// A database that was restored from a backup gives out some ids a second time.
    cluster: Str,
    taken_at: Timestamp,
    objects: usize,
    /// A snapshot that arrives late can change which kinds the later ones are known to omit.
    missing_kinds: Vec<Str>,
}

impl Key {
    fn of(snapshot: &StoredSnapshot) -> Self {
        Self {
            id: snapshot.id,
            cluster: snapshot.cluster.clone(),
            taken_at: snapshot.taken_at(),
            objects: snapshot.object_count(),
            missing_kinds: snapshot.missing_kinds(),
        }
    }
}

type DormantByCluster = Cache<Str, (Key, Arc<Dormant>)>;

/// Unless a later snapshot of the cluster is dormant, or memory could run short.
async fn make_dormant(all: &DormantByCluster, key: Key, entry: Arc<Entry>) {
    if has_some_to_spare()
        && all.get(&key.cluster).await.is_none_or(|(held, _)| held != key && held.taken_at <= key.taken_at)
        && let Ok(dormant) = tokio::task::spawn_blocking(move || Dormant::of(&entry.bare, &entry.contents)).await
    {
        all.insert(key.cluster.clone(), (key, Arc::new(dormant))).await;
    }
}

#[derive(Clone)]
pub(super) struct SnapshotCache {
    store: Store,
    cache: Cache<Key, Arc<Entry>>,
    dormant: DormantByCluster,
    newest_by_cluster: Arc<Mutex<HashMap<Str, Key>>>,
    loads: Arc<Semaphore>,
}

impl SnapshotCache {
    /// `capacity` counts objects. A snapshot that is larger by itself is kept alone. Those that it has no room for stay
    /// dormant, in about half as much memory again.
    pub fn new(store: Store, capacity: u32) -> Self {
        let dormant: DormantByCluster = Cache::builder()
            .max_capacity(u64::from(capacity) / 2)
            .weigher(|_, (_, it): &(Key, Arc<Dormant>)| u32::try_from(it.weight() + 1).unwrap_or(u32::MAX))
            .build();
        let newest_by_cluster: Arc<Mutex<HashMap<Str, Key>>> = Arc::default();
        let (resting, newest) = (dormant.clone(), newest_by_cluster.clone());
        let cache = Cache::builder()
            .max_capacity(capacity.into())
            .weigher(move |key: &Key, _| key.objects.max(1).min(capacity as usize) as u32)
            .eviction_policy(EvictionPolicy::lru())
            .async_eviction_listener(move |key: Arc<Key>, entry, cause| {
                let (resting, is_newest) = (resting.clone(), newest.lock().get(&key.cluster) == Some(&key));
                async move {
                    if is_newest && cause == RemovalCause::Size {
                        make_dormant(&resting, Key::clone(&key), entry).await;
                    }
                }
                .boxed()
            })
            .build();
        Self { store, cache, dormant, newest_by_cluster, loads: Arc::new(Semaphore::new(LOADS)) }
    }

    /// A cluster's newest snapshot makes the cache let go of the one that it replaces.
    pub async fn get(&self, snapshot: &Arc<StoredSnapshot>, is_newest: bool) -> Result<Arc<Cluster>, Error> {
        let key = Key::of(snapshot);
        let entry = match self.cache.get(&key).await {
            Some(entry) => entry,
            None if snapshot.may_be_stale => return Err(StoreError::Down.into()),
            None => {
                // A task of its own, so that a load outlives a caller whose deadline is shorter, and the retry finds it
                // done.
                let (this, snapshot) = (self.clone(), snapshot.clone());
                let load = async move {
                    let entry = this.cache.try_get_with_by_ref(&key, this.load(&snapshot)).await;
                    this.evict(is_newest.then_some(&*snapshot)).await;
                    entry.map_err(Arc::unwrap_or_clone)
                };
                tokio::spawn(load.in_span("load snapshot")).await??
            }
        };
        self.ready(&entry, snapshot).await
    }

    async fn ready(&self, entry: &Entry, snapshot: &StoredSnapshot) -> Result<Arc<Cluster>, Error> {
        let cluster = self.recall(entry, snapshot).await?;
        Ok(if snapshot.may_be_stale { Arc::new(cluster.with_info(snapshot.info())) } else { cluster })
    }

    /// The snapshot, if it is ready without a query to the database.
    pub async fn get_if_ready(&self, snapshot: &StoredSnapshot) -> Option<Arc<Cluster>> {
        let entry = self.cache.get(&Key::of(snapshot)).await?;
        if entry.empty_groups.is_empty() {
            return Some(entry.bare.clone());
        }
        let (revision, cluster) = entry.recalled.try_lock().ok()?.clone()?;
        (revision >= snapshot.memory_revision).then_some(cluster)
    }

    /// `None` unless it is loaded.
    pub async fn as_earlier(&self, snapshot: Arc<StoredSnapshot>) -> Option<Earlier> {
        let entry = self.cache.get(&Key::of(&snapshot)).await?;
        Some(Earlier { snapshot, cluster: entry.bare.clone(), contents: entry.contents.clone() })
    }

    /// Whether all these can be in memory at once.
    pub fn can_hold(&self, snapshots: &[Arc<StoredSnapshot>]) -> bool {
        let objects: usize = snapshots.iter().map(|snapshot| snapshot.object_count()).sum();
        snapshots.len() <= 1 || self.cache.policy().max_capacity().is_none_or(|capacity| objects as u64 <= capacity)
    }

    pub fn is_empty(&self) -> bool {
        self.cache.entry_count() == 0
    }

    /// Like [`Self::get`], but a snapshot that has to be loaded evicts no other. A cluster's newest then stays dormant.
    pub async fn peek(&self, snapshot: &StoredSnapshot, is_newest: bool) -> Result<Arc<Cluster>, Error> {
        let key = Key::of(snapshot);
        let entry = match (self.cache.get(&key).await, self.dormant.get(&key.cluster).await) {
            (Some(entry), _) => entry,
            _ if snapshot.may_be_stale => return Err(StoreError::Down.into()),
            (_, Some((held, dormant))) if held == key => {
                Box::pin(self.wake(snapshot, dormant)).in_span("wake snapshot").await?
            }
            _ => {
                let entry = Box::pin(self.load(snapshot)).in_span("load snapshot").await?;
                if is_newest {
                    make_dormant(&self.dormant, key, entry.clone()).await;
                }
                entry
            }
        };
        self.ready(&entry, snapshot).await
    }

    /// Indexes a snapshot before it is committed, so that no question has to wait for it.
    pub async fn prime(&self, snapshot: &StoredSnapshot, builder: SnapshotBuilder) -> Result<(), Error> {
        self.cache.insert(Key::of(snapshot), index(snapshot, builder, Vec::new()).await?).await;
        Ok(())
    }

    async fn load(&self, snapshot: &StoredSnapshot) -> Result<Arc<Entry>, Error> {
        let _permit = self.loads.acquire().await;
        annotate(|| snapshot.attributes());
        let started = std::time::Instant::now();
        let (sender, decode) = decoder(SnapshotBuilder::default());
        let entry = unless_short(async {
            let read = self.store.read_objects(snapshot, &[Half::Kubernetes, Half::Aws], sender);
            let (read, builder) = tokio::join!(read, decode.in_span("decode objects"));
            read?;
            index(snapshot, builder?, Vec::new()).await
        })
        .await?;
        let (id, objects, took) = (snapshot.id, snapshot.object_count(), started.elapsed());
        tracing::info!(cluster = %snapshot.cluster, id, objects, ?took, "loaded a snapshot");
        Ok(entry)
    }

    async fn wake(&self, snapshot: &StoredSnapshot, dormant: Arc<Dormant>) -> Result<Arc<Entry>, Error> {
        let permit = self.loads.acquire().await;
        let others = match self.store.objects_by_hash(snapshot, &dormant.others).await {
            // A load tells what has become of it.
            Err(StoreError::Overtaken) => {
                drop(permit);
                return self.load(snapshot).await;
            }
            others => others?,
        };
        let ingredients = others.into_iter().map(Ingredient::from).chain([Ingredient::Pods(dormant.pods())]);
        index(snapshot, SnapshotBuilder::default(), ingredients.collect()).await
    }

    async fn recall(&self, entry: &Entry, snapshot: &StoredSnapshot) -> Result<Arc<Cluster>, Error> {
        if entry.empty_groups.is_empty() {
            return Ok(entry.bare.clone());
        }
        let mut recalled = entry.recalled.lock().await;
        let is_current = |revision: i64| revision >= snapshot.memory_revision || snapshot.may_be_stale;
        if let Some((_, cluster)) = recalled.as_ref().filter(|(revision, _)| is_current(*revision)) {
            return Ok(cluster.clone());
        }
        let (memories, bare) = (self.store.memories(snapshot, &entry.empty_groups).await?, entry.bare.clone());
        let cluster = compute(move || Ok(memory::recall(&bare, memories).map_or(bare, Arc::new)))
            .in_span("engine recall")
            .await?;
        *recalled = Some((snapshot.memory_revision, cluster.clone()));
        Ok(cluster)
    }

    /// Lets go of the snapshot that a cluster's newest replaces, and of all that is over the bound.
    pub async fn evict(&self, newest: Option<&StoredSnapshot>) {
        let older = newest.map(Key::of).and_then(|key| {
            let mut by_cluster = self.newest_by_cluster.lock();
            let held = by_cluster.entry(key.cluster.clone()).or_insert_with(|| key.clone());
            (key.id > held.id).then(|| std::mem::replace(held, key))
        });
        if let Some(newest) = newest {
            self.dormant.invalidate(&newest.cluster).await;
        }
        self.retire(older).await;
    }

    pub async fn forget(&self, cluster: &str) {
        self.newest_by_cluster.lock().remove(cluster);
        self.dormant.invalidate(cluster).await;
        let keys: Vec<Key> =
            self.cache.iter().map(|(key, _)| Key::clone(&key)).filter(|key| key.cluster == cluster).collect();
        self.retire(keys).await;
    }

    /// Lets go of a third of the loaded objects, in the largest snapshots, and of all that is dormant.
    pub async fn shed(&self) {
        self.dormant.invalidate_all();
        let mut keys: Vec<Key> = self.cache.iter().map(|(key, _)| Key::clone(&key)).collect();
        keys.sort_by_key(|key| std::cmp::Reverse(key.objects));
        let mut wanted = keys.iter().map(|key| key.objects).sum::<usize>().div_ceil(3);
        keys.retain(|key| {
            let must_go = wanted > 0;
            wanted = wanted.saturating_sub(key.objects);
            must_go
        });
        tracing::warn!(snapshots = keys.len(), "let go of loaded snapshots for lack of memory; see --cache-objects");
        self.retire(keys).await;
    }

    async fn retire(&self, keys: impl IntoIterator<Item = Key, IntoIter: Send>) {
        let mut retired = Vec::new();
        for key in keys {
            retired.push(self.cache.remove(&key).await);
        }
        // The cache would otherwise put off evicting until it is next busy.
        self.cache.run_pending_tasks().await;
        self.dormant.run_pending_tasks().await;
        // Freeing a large snapshot is work for the CPU too.
        tokio::task::spawn_blocking(|| drop(retired));
    }
}
