//! Snapshots that are indexed and in memory: a bounded cache in which many callers cause one load.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use jiff::Timestamp;
use moka::{future::Cache, policy::EvictionPolicy};
use tokio::sync::{Semaphore, mpsc};

use super::{ApiError, compute};
use crate::{
    engine::Cluster,
    input::{Object, SnapshotBuilder},
    model::Str,
    store::{Store, StoredSnapshot},
};

/// Each load holds a database connection and a core.
const LOADS: usize = 4;
/// Batches of objects read ahead of the decoder.
const READ_AHEAD: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    id: i64,
    /// A database that was restored from a backup gives out some ids a second time.
    cluster: Str,
    taken_at: Option<Timestamp>,
    objects: usize,
}

#[derive(Clone)]
pub(super) struct Loaded {
    store: Store,
    cache: Cache<Key, Arc<Cluster>>,
    newest_by_cluster: Arc<Mutex<HashMap<Str, Key>>>,
    loads: Arc<Semaphore>,
}

impl Loaded {
    /// `capacity` counts objects. A snapshot that is larger by itself is kept alone.
    pub fn new(store: Store, capacity: u32) -> Self {
        let cache = Cache::builder()
            .max_capacity(capacity.into())
            .weigher(move |key: &Key, _| key.objects.max(1).min(capacity as usize) as u32)
            .eviction_policy(EvictionPolicy::lru())
            .build();
        Self { store, cache, newest_by_cluster: Arc::default(), loads: Arc::new(Semaphore::new(LOADS)) }
    }

    /// Gives a cluster's newest snapshot, and lets go of the one that it replaces.
    pub async fn newest(&self, snapshot: &StoredSnapshot) -> Result<Arc<Cluster>, ApiError> {
        let key = Key {
            id: snapshot.id,
            cluster: snapshot.cluster.clone(),
            taken_at: snapshot.halves().map(|(_, half)| half.info.taken_at).max(),
            objects: snapshot.object_count(),
        };
        if let Some(cluster) = self.cache.get(&key).await {
            return Ok(cluster);
        }
        // A task of its own, so that a load outlives a caller whose deadline is shorter, and the retry finds it done.
        let (this, snapshot) = (self.clone(), snapshot.clone());
        let load = async move {
            let cluster = this.cache.try_get_with_by_ref(&key, this.load(&snapshot)).await;
            this.retire_older(key).await;
            cluster.map_err(Arc::unwrap_or_clone)
        };
        tokio::spawn(load).await?
    }

    async fn load(&self, snapshot: &StoredSnapshot) -> Result<Arc<Cluster>, ApiError> {
        let _turn = self.loads.acquire().await;
        let started = std::time::Instant::now();
        let (sender, mut batches) = mpsc::channel::<Vec<Object>>(READ_AHEAD);
        let decode = compute(move || {
            let mut builder = SnapshotBuilder::default();
            while let Some(batch) = batches.blocking_recv() {
                batch.iter().for_each(|object| builder.add(object));
            }
            Ok(builder)
        });
        let (read, builder) = tokio::join!(self.store.read_objects(snapshot, sender), decode);
        read?;
        let (builder, info) = (builder?, snapshot.info());
        let cluster = compute(move || Ok(Arc::new(Cluster::new(builder.finish(info))))).await?;
        let (id, objects, took) = (snapshot.id, snapshot.object_count(), started.elapsed());
        tracing::info!(cluster = %snapshot.cluster, id, objects, ?took, "loaded a snapshot");
        Ok(cluster)
    }

    async fn retire_older(&self, key: Key) {
        let older = {
            let mut newest = self.newest_by_cluster.lock().unwrap_or_else(PoisonError::into_inner);
            let held = newest.entry(key.cluster.clone()).or_insert_with(|| key.clone());
            (key.id > held.id).then(|| std::mem::replace(held, key))
        };
        let retired = if let Some(older) = older { self.cache.remove(&older).await } else { None };
        // The cache would otherwise put off evicting until it is next busy.
        self.cache.run_pending_tasks().await;
        // Freeing a large snapshot is work for the CPU too.
        tokio::task::spawn_blocking(|| drop(retired));
    }
}
