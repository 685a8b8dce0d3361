//! Sends halves to a server: each whole at first, and from then on only what has changed.

use std::{iter, sync::Arc};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tonic::{Code, Response, Status};

use crate::{
    cli::{exit::Failure, remote::Remote},
    collect::Collected,
    input::{Half, Object},
    v1::{self, ingest_chunk::Content, ingest_request::Part},
};

const CHUNK_BYTES: usize = 1 << 20;
/// Their names go in one message, and a server limits its size.
const MOST_REMOVED: usize = 5000;

pub struct Sender {
    pub remote: Remote,
    cluster: String,
    /// `--rebuilt`. Only a half's first delivery says so.
    is_rebuilt: bool,
    delivered: Mutex<Vec<Arc<Delivered>>>,
}

/// The last half of one side that the server has acknowledged.
struct Delivered {
    half: Half,
    /// Empty if the server takes no changes to it.
    base: String,
    objects: Vec<Arc<Object>>,
}

impl Sender {
    pub fn new(remote: Remote, cluster: String, is_rebuilt: bool) -> Self {
        Self { remote, cluster, is_rebuilt, delivered: Mutex::default() }
    }

    pub async fn send(&self, halves: Vec<Collected>) -> Result<v1::IngestResponse, Failure> {
        let last = |half: &Collected| self.delivered.lock().iter().find(|it| it.half == half.half).cloned();
        let is_rebuilt = self.is_rebuilt && halves.iter().any(|half| last(half).is_none());
        let mut changed = halves.clone();
        let bases: Vec<_> = changed.iter_mut().filter_map(|half| last(half)?.take_from(half)).collect();
        let is_whole = bases.is_empty();

        let mut result = self.call(is_rebuilt, bases, changed).await?;
        // An older server knows no bases, and takes one for a broken stream.
        let refuses_base = |status: &Status| matches!(status.code(), Code::FailedPrecondition | Code::InvalidArgument);
        if !is_whole && result.as_ref().is_err_and(refuses_base) {
            tracing::info!("the server lacks the snapshot that was sent last, so the whole of this one is sent");
            result = self.call(is_rebuilt, Vec::new(), halves.clone()).await?;
        }
        let response = self.remote.response(result)?;
        for Collected { half, objects, .. } in halves {
            let base = if half == Half::Aws { &response.aws_base } else { &response.kubernetes_base };
            let mut delivered = self.delivered.lock();
            delivered.retain(|it| it.half != half);
            delivered.push(Arc::new(Delivered { half, base: base.clone(), objects }));
        }
        Ok(response)
    }

    async fn call(
        &self,
        rebuilt: bool,
        bases: Vec<v1::IngestBase>,
        halves: Vec<Collected>,
    ) -> Result<Result<Response<v1::IngestResponse>, Status>, Failure> {
        let header = Part::Header(v1::IngestHeader { cluster: self.cluster.clone(), rebuilt, ..Default::default() });
        let parts = iter::once(header).chain(bases.into_iter().map(Part::Base)).chain(chunks(halves));
        let parts = parts.chain([Part::End(v1::IngestEnd::default())]);
        let stream = tokio_stream::iter(parts.map(|part| v1::IngestRequest { part: Some(part) }));
        Ok(self.remote.ingester().await?.ingest(self.remote.request(stream)).await)
    }
}

impl Delivered {
    /// Takes its own objects out of the next half, unless that has to be sent whole.
    fn take_from(&self, next: &mut Collected) -> Option<v1::IngestBase> {
        let mut gone: FxHashMap<_, _> =
            self.objects.iter().map(|it| ((it.kind, &it.namespace, &it.name), it)).collect();
        let changed = next
            .objects
            .iter()
            .filter(|it| gone.remove(&(it.kind, &it.namespace, &it.name)) != Some(it))
            .cloned()
            .collect();
        if self.base.is_empty() || gone.len() > MOST_REMOVED {
            return None;
        }
        let removed = gone.into_keys().map(|(kind, namespace, name)| v1::ObjectRef {
            kind: kind.name().into(),
            namespace: namespace.clone(),
            name: name.clone(),
        });
        let base = v1::IngestBase { name: self.base.clone(), removed: removed.collect() };
        next.objects = changed;
        Some(base)
    }
}

/// Each is a document of whole lines, made only when the stream asks for it.
fn chunks(halves: Vec<Collected>) -> impl Iterator<Item = Part> + Send + 'static {
    let mut lines: Box<dyn Iterator<Item = String> + Send> =
        Box::new(halves.into_iter().flat_map(Collected::into_lines));
    iter::from_fn(move || {
        let mut document = lines.next()?;
        while document.len() < CHUNK_BYTES
            && let Some(line) = lines.next()
        {
            document.push_str(&line);
        }
        let content = Some(Content::Text(document));
        Some(Part::Chunk(v1::IngestChunk { name: "the collected objects".into(), content, continues: false }))
    })
}
