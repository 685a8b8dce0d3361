//! From a stored snapshot's objects to what the cache holds of it.

use std::sync::Arc;

use tokio::{sync::mpsc, task::JoinHandle};

use super::{error::Error, workers::compute};
use crate::{
    engine::{Cluster, scale_up::memory},
    input::{Contents, Ingredient, SnapshotBuilder},
    model::ObjectRef,
    store::StoredSnapshot,
    telemetry::InSpan,
};

/// Batches of objects read ahead of the decoder.
const READ_AHEAD: usize = 8;

/// Adds what is sent to the builder, on a thread of its own, and gives the builder back once the sender has gone.
pub(super) fn decoder<T: Into<Ingredient> + Send + 'static>(
    mut builder: SnapshotBuilder,
) -> (mpsc::Sender<Vec<T>>, JoinHandle<SnapshotBuilder>) {
    let (sender, mut batches) = mpsc::channel::<Vec<T>>(READ_AHEAD);
    let decode = move || {
        while let Some(batch) = batches.blocking_recv() {
            batch.into_iter().for_each(|object| builder.add_hashed(object.into()));
        }
        builder
    };
    (sender, tokio::task::spawn_blocking(decode))
}

pub(super) struct Entry {
    pub bare: Arc<Cluster>,
    pub contents: Arc<Contents>,
    pub empty_groups: Vec<ObjectRef>,
    /// With what is remembered of its empty groups, and the revision of that. A late snapshot can change it.
    pub recalled: tokio::sync::Mutex<Option<(i64, Arc<Cluster>)>>,
}

/// `more` is added to the builder first.
pub(super) async fn index(
    snapshot: &StoredSnapshot,
    mut builder: SnapshotBuilder,
    more: Vec<Ingredient>,
) -> Result<Arc<Entry>, Error> {
    let info = snapshot.info();
    let index = move || {
        more.into_iter().for_each(|ingredient| builder.add_hashed(ingredient));
        let (snapshot, contents) = builder.finish_with_contents(info);
        Ok((Arc::new(Cluster::new(snapshot)), Arc::new(contents)))
    };
    let (bare, contents) = compute(index).in_span("engine index").await?;
    let empty_groups = memory::empty_groups(&bare).map(|group| group.reference()).collect();
    Ok(Arc::new(Entry { bare, contents, empty_groups, recalled: None.into() }))
}
