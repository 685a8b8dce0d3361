//! Taking a snapshot in. Nothing goes to the database until all of it has arrived.

mod base;
mod gathered;
mod upload;

use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use tokio::{sync::oneshot, task::JoinHandle};
use upload::Upload;
pub use upload::{IngestEnd, IngestHeader};

use super::{
    error::Error, limits::Limit, loading::decoder, reservation::Reservation, state::Service, workers::compute,
};
use crate::{
    input::{Half, Identity, SnapshotBuilder},
    model::words,
    store::{NewHalf, StoredSnapshot, Written},
    telemetry::{InSpan, annotate},
};

/// An ingest in progress. Dropping it leaves nothing behind.
pub struct Ingest {
    service: Service,
    upload: Upload,
    /// Held until the snapshot is stored, as its objects are.
    reservation: Arc<Reservation>,
    /// The objects are decoded as they arrive, beside the trimming of the next ones.
    decoded: JoinHandle<SnapshotBuilder>,
    /// The name and the bytes of a document whose last chunk is still to come. It is read once it is whole.
    open_document: Option<(String, Vec<u8>)>,
    document_count: usize,
}

impl Ingest {
    pub async fn begin(service: Service, header: IngestHeader) -> Result<Self, Error> {
        let reservation = Reservation::of(&service.ingest_memory);
        let (to_decode, decoded) = decoder(SnapshotBuilder::default());
        let mut upload = Upload::new(header, Timestamp::now(), service.limits, reservation.clone(), to_decode)?;
        service.caller().may_ingest(upload.cluster())?;
        upload.earlier = service.catalog.earlier(upload.cluster()).await;
        Ok(Self { service, upload, reservation, decoded, open_document: None, document_count: 0 })
    }

    /// For before the first document. One half of the stream then holds only what differs from the base.
    pub async fn build_on(&mut self, base: &str, removed: FxHashSet<Identity>) -> Result<(), Error> {
        let Self { service, upload, .. } = self;
        if upload.earlier.is_none() {
            upload.earlier = service.catalog.earlier_with(upload.cluster(), base).await?;
        }
        let half = upload.earlier.as_ref().and_then(|earlier| earlier.base(base)).ok_or(Error::BaseNotFound)?;
        match upload.half(half).removed.replace(removed) {
            Some(_) => Err(Error::field("base", "is given twice for one half")),
            None => Ok(()),
        }
    }

    pub fn has_documents(&self) -> bool {
        self.document_count > 0
    }

    pub fn has_open_document(&self) -> bool {
        self.open_document.is_some()
    }

    /// `name` counts only on a document's first chunk.
    pub async fn add_chunk(mut self, name: String, chunk: &[u8], continues: bool) -> Result<Self, Error> {
        let (name, mut bytes) = self.open_document.take().unwrap_or_else(|| {
            self.document_count += 1;
            (if name.is_empty() { format!("document {}", self.document_count) } else { name }, Vec::new())
        });
        let limit = Limit::bytes("document_bytes", self.service.limits.input.document_bytes);
        if bytes.len() + chunk.len() > limit.maximum {
            return Err(Error::over(limit, name));
        }
        self.reservation.take(chunk.len())?;
        bytes.extend_from_slice(chunk);
        if continues {
            self.open_document = Some((name, bytes));
            return Ok(self);
        }
        compute(move || {
            self.upload.add(&name, &bytes)?;
            self.reservation.give_back(bytes.len());
            Ok(self)
        })
        .await
    }

    /// Stores the snapshot. Also gives the warnings for the sender.
    pub async fn finish(self, end: IngestEnd) -> Result<(Written, Vec<String>), Error> {
        let Self { service, mut upload, decoded, reservation: _held, .. } = self;
        let cluster = upload.cluster().to_owned();
        // The token may have been revoked while the stream was open.
        service.caller().may_ingest(&cluster)?;
        for half in [Half::Kubernetes, Half::Aws] {
            upload = upload.completed(half, service.store()).await?;
        }
        let (halves, mut warnings) =
            compute(move || upload.finish(end, Timestamp::now())).in_span("parse snapshot").await?;
        // The new snapshot's empty groups are judged by what the earlier ones showed. This also keeps a sender from
        // getting ahead of the reviews.
        service.reviews.try_to_catch_up(Some(&cluster)).await;
        let written = service.write(&cluster, halves, decoded).await?;
        if written.late {
            service.reviews.try_to_catch_up(Some(&cluster)).await;
            warnings.extend(service.past_retention(&written.snapshot).await);
        } else {
            let (reviews, cluster) = (service.reviews.clone(), cluster.clone());
            tokio::spawn(async move { reviews.try_to_catch_up(Some(&cluster)).await }.in_span("catch up"));
        }
        annotate(|| written.snapshot.attributes());
        let Written { changed, removed, .. } = written;
        tracing::info!(%cluster, id = written.snapshot.id, changed, removed, "stored a snapshot");
        Ok((written, warnings))
    }
}

impl Service {
    /// A warning, if this late snapshot is too old to be kept. It is stored already, so no failure matters here.
    async fn past_retention(&self, late: &StoredSnapshot) -> Option<String> {
        let retention = self.store().retention().await.ok()?;
        let newest = self.store().snapshot_at(&late.cluster, Timestamp::MAX).await.ok()??;
        let kept = words::length_of_time(retention.longest().as_secs());
        (retention.drops(late.taken_at(), newest.taken_at()))
            .then(|| format!("this snapshot is older than the {kept} for which any is kept, and will be pruned"))
    }

    /// Builds the index while the database takes the objects, and commits only once the index is ready.
    async fn write(
        &self,
        cluster: &str,
        halves: Vec<NewHalf>,
        decoded: JoinHandle<SnapshotBuilder>,
    ) -> Result<Written, Error> {
        let mut lacking = vec![Half::Kubernetes, Half::Aws];
        lacking.retain(|half| halves.iter().all(|brought| brought.half() != *half));
        let (tell, told) = oneshot::channel();
        let store = async {
            let mut staged = self.store().stage(cluster, &halves).await?;
            let (is_newest, tell) = (!staged.written.late && !staged.written.already_stored, tell);
            if is_newest {
                let (sender, rest) = decoder(SnapshotBuilder::default());
                let read = staged.read_objects(&lacking, sender).await;
                _ = tell.send(read.map(|()| (staged.written.snapshot.clone(), rest)));
            }
            staged.write_objects().await?;
            Ok::<_, Error>((staged, is_newest))
        };
        let prime = async {
            let mut builder = decoded.in_span("decode objects").await?;
            builder = compute(move || {
                builder.settle();
                Ok(builder)
            })
            .await?;
            let Ok(told) = told.await else { return Ok(()) };
            let (snapshot, rest) = told?;
            builder.absorb(rest.await?);
            self.catalog.cache.prime(&snapshot, builder).await
        };
        // What cannot be indexed is still worth keeping: a later release may read it.
        let prime = async {
            prime.await.unwrap_or_else(|error: Error| error.log());
            Ok(())
        };
        let ((staged, is_newest), ()) = tokio::try_join!(Box::pin(store), Box::pin(prime))?;
        let written = staged.commit().await?;
        tokio::task::spawn_blocking(|| drop(halves));
        if is_newest {
            self.catalog.note_newest(Arc::new(written.snapshot.clone()));
        }
        self.catalog.cache.evict(is_newest.then_some(&written.snapshot)).await;
        Ok(written)
    }
}
