//! What a server holds. The other files of the service each add their methods to [`Service`].

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{
    caller::Caller, catalog::Catalog, inquests::Inquests, limits::Limits, memory, rankings::Rankings,
    reservation::IngestMemory, reviews::Reviews,
};
use crate::store::Store;

/// Clones share all their state but the caller.
#[derive(Clone)]
pub struct Service {
    pub(super) catalog: Catalog,
    pub(super) reviews: Reviews,
    pub(super) inquests: Inquests,
    pub(super) rankings: Rankings,
    pub(super) ingest_memory: Arc<IngestMemory>,
    pub limits: Limits,
    /// Cancelled once the server begins to stop.
    pub stopping: CancellationToken,
}

impl Service {
    pub async fn start(store: Store, limits: Limits) -> Self {
        let Limits { memory_bytes, cache_objects, ingest_bytes, answer_bytes, .. } = limits;
        tracing::info!(memory_bytes, cache_objects, ingest_bytes, answer_bytes, "set the limits by the memory at hand");
        memory::watch(memory_bytes);
        let catalog = Catalog::new(store, cache_objects);
        // The catalog remembers this list, and falls back on it if the database goes down.
        if let Err(error) = catalog.all().await {
            error.log();
        }
        Self {
            reviews: Reviews::new(catalog.clone()),
            inquests: Inquests::new(catalog.clone()),
            catalog,
            rankings: Rankings::default(),
            ingest_memory: IngestMemory::new(ingest_bytes),
            limits,
            stopping: CancellationToken::new(),
        }
    }

    /// The same service, with only the caller's clusters and namespaces.
    pub fn for_caller(&self, caller: Caller) -> Self {
        let mut service = self.clone();
        service.catalog.caller = caller;
        service
    }

    pub fn caller(&self) -> &Caller {
        &self.catalog.caller
    }

    pub fn store(&self) -> &Store {
        &self.catalog.store
    }

    /// Whether any snapshot could answer without the database.
    pub fn has_loaded_snapshot(&self) -> bool {
        !self.catalog.cache.is_empty()
    }
}
