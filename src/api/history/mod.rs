//! `HistoryService`. What is recorded of a snapshot is written after its ingest, so a call first waits for that.

mod diff;
mod findings;
mod snapshots;
mod trend;
mod why;

use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::{
    ApiError, Limits,
    access::{Locked, Unlock},
    catalog::{Catalog, Moment, parse_time},
    convert,
    upkeep::Upkeep,
};
use crate::v1::{self, history_service_server::HistoryService};

#[derive(Clone)]
pub(super) struct History {
    pub catalog: Catalog,
    pub upkeep: Upkeep,
    pub stopping: CancellationToken,
    pub limits: Limits,
}

type Reply<T> = Result<Response<T>, Status>;

impl Unlock for History {
    fn catalog(&mut self) -> &mut Catalog {
        &mut self.catalog
    }
}

#[tonic::async_trait]
impl HistoryService for Locked<History> {
    type WatchFindingsStream = findings::Watch;

    async fn list_snapshots(&self, request: Request<v1::ListSnapshotsRequest>) -> Reply<v1::ListSnapshotsResponse> {
        self.answer(request, |history, request| async move { snapshots::list(&history, request).await }).await
    }

    async fn diff(&self, request: Request<v1::DiffRequest>) -> Reply<v1::DiffResponse> {
        self.answer(request, |history, request| async move { diff::answer(&history, request).await }).await
    }

    async fn why(&self, request: Request<v1::WhyRequest>) -> Reply<v1::WhyResponse> {
        self.answer(request, |history, request| async move { why::answer(&history, request).await }).await
    }

    async fn trend(&self, request: Request<v1::TrendRequest>) -> Reply<v1::TrendResponse> {
        self.answer(request, |history, request| async move { trend::answer(&history, request).await }).await
    }

    async fn list_findings(&self, request: Request<v1::ListFindingsRequest>) -> Reply<v1::ListFindingsResponse> {
        self.answer(request, |history, request| async move { findings::list(&history, request).await }).await
    }

    async fn watch_findings(&self, request: Request<v1::WatchFindingsRequest>) -> Reply<findings::Watch> {
        let (history, request) = self.open(request)?;
        Ok(Response::new(findings::watch(&history, request).await?))
    }

    async fn delete_cluster(&self, request: Request<v1::DeleteClusterRequest>) -> Reply<v1::DeleteClusterResponse> {
        self.answer(request, |history, request| async move { history.delete(request.cluster).await }).await
    }
}

impl History {
    async fn delete(&self, cluster: String) -> Result<v1::DeleteClusterResponse, ApiError> {
        if cluster.is_empty() {
            return Err(ApiError::field("cluster", "is required"));
        }
        self.catalog.one(&cluster, Moment::Newest).await?;
        let count = self.catalog.store.delete_cluster(&cluster).await?.unwrap_or(0);
        self.catalog.forget(&cluster).await;
        tracing::info!(cluster, snapshots = count, "deleted a cluster");
        Ok(v1::DeleteClusterResponse { cluster, snapshot_count: convert::count(count as usize) })
    }
}

fn optional_time(
    field: &'static str,
    time: Option<pbjson_types::Timestamp>,
) -> Result<Option<jiff::Timestamp>, ApiError> {
    time.map(|time| parse_time(field, time)).transpose()
}

/// The instant before, as finely as times are stored.
fn just_before(time: jiff::Timestamp) -> jiff::Timestamp {
    if time == jiff::Timestamp::MAX { time } else { crate::model::shifted(time, jiff::SignedDuration::from_micros(-1)) }
}
