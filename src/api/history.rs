//! The RPCs of `HistoryService`.

use futures::{StreamExt, stream::BoxStream};
use jiff::Timestamp;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{
    convert::{self, parse_point, parse_query_time},
    error::skipped_clusters,
    rpc::Rpc,
};
use crate::{
    advice::Target,
    service::{
        Error, PageRequest, PointInTime, Service,
        history::trend::{TrendQuery, TrendSubject},
    },
    store::IncidentFilter,
    v1,
};

const USUAL_CHANGES: usize = 200;

pub(super) type Watch = BoxStream<'static, Result<v1::WatchFindingsResponse, Status>>;

impl Rpc for v1::ListSnapshotsRequest {
    type Response = v1::ListSnapshotsResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let (since, until) = (parse_query_time("since", self.since)?, parse_query_time("until", self.until)?);
        let page = PageRequest { size: self.page_size, token: self.page_token };
        let list = service.list_snapshots(&self.cluster, since, until, page).await?;
        let now = Timestamp::now();
        let snapshots = list.page.items.iter().map(|snapshot| v1::SnapshotSummary {
            snapshot: Some(convert::snapshot(&snapshot.info(), now)),
            kinds: convert::kind_summaries(snapshot.halves().map(|(_, half)| half)),
        });
        Ok(v1::ListSnapshotsResponse {
            cluster: list.cluster.into(),
            snapshots: snapshots.collect(),
            gaps: list.gaps.into_iter().map(convert::collection_gap).collect(),
            next_page_token: list.page.next_token,
        })
    }
}

impl Rpc for v1::DiffRequest {
    type Response = v1::DiffResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let to = &service.caller().audience();
        let before = parse_point("before", self.before)?;
        let after = parse_point("after", self.after)?.unwrap_or(PointInTime::Newest);
        let diff = service.diff(&self.cluster, before, after, self.namespaces).await?;
        let cap = if self.max_changes == 0 { USUAL_CHANGES } else { self.max_changes as usize };
        let now = Timestamp::now();
        Ok(v1::DiffResponse {
            cluster: diff.after.cluster.to_string(),
            before: Some(convert::snapshot(&diff.before, now)),
            after: Some(convert::snapshot(&diff.after, now)),
            change_count: convert::count(diff.changes.len()),
            changes: diff.changes.into_iter().take(cap).map(|it| convert::difference(it, to)).collect(),
            churn: Some(convert::churn(diff.churn, to)),
        })
    }
}

impl Rpc for v1::WhyRequest {
    type Response = v1::WhyResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let to = &service.caller().audience();
        let since = parse_query_time("since", self.since)?.unwrap_or_default();
        let query = convert::parse_query(&self.cluster, self.at, self.max_age)?;
        let target = Target { kind: self.kind, namespace: self.namespace, name: self.name };
        let (histories, skipped) = service.why(query, target, since).await?;
        Ok(v1::WhyResponse {
            histories: histories.into_iter().map(|it| convert::workload_history(it, to)).collect(),
            skipped_clusters: skipped_clusters(skipped, to),
        })
    }
}

impl Rpc for v1::ListIncidentsRequest {
    type Response = v1::ListIncidentsResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let Self { cluster, namespaces, causes, since, until, kind, name, page_size, page_token } = self;
        let (since, until) = (parse_query_time("since", since)?, parse_query_time("until", until)?);
        let filter = IncidentFilter { clusters: Vec::new(), namespaces, causes, kind, name, since, until };
        let page = service.list_incidents(&cluster, filter, PageRequest { size: page_size, token: page_token }).await?;
        let to = &service.caller().audience();
        let incidents = page.items.into_iter().map(|it| convert::incident(it, to)).collect();
        Ok(v1::ListIncidentsResponse { incidents, next_page_token: page.next_token })
    }
}

impl Rpc for v1::TrendRequest {
    type Response = v1::TrendResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let to = &service.caller().audience();
        let by = match v1::TrendSubject::try_from(self.by) {
            Ok(v1::TrendSubject::Unspecified | v1::TrendSubject::Cluster) => TrendSubject::Cluster,
            Ok(v1::TrendSubject::Group) => TrendSubject::Group,
            Ok(v1::TrendSubject::Namespace) => TrendSubject::Namespace,
            Err(_) => return Err(Error::field("by", "is not a subject")),
        };
        let metrics: Option<_> = self.metrics.into_iter().map(convert::parse_metric).collect();
        let query = TrendQuery {
            cluster: self.cluster,
            since: parse_query_time("since", self.since)?,
            until: parse_query_time("until", self.until)?,
            step: self.step.map(convert::parse_duration),
            by,
            names: self.names,
            metrics: metrics.ok_or_else(|| Error::field("metrics", "holds one that is not a metric"))?,
        };
        service.trend(query).await.map(|it| convert::trend(it, to))
    }
}

impl Rpc for v1::ListFindingsRequest {
    type Response = v1::ListFindingsResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let to = &service.caller().audience();
        let resolved_since = parse_query_time("resolved_since", self.resolved_since)?;
        let scope = convert::parse_scope(self.codes, self.min_severity, self.namespaces)?;
        let page = PageRequest { size: self.page_size, token: self.page_token };
        let (page, cursor) = service.list_findings(&self.cluster, scope, resolved_since, page).await?;
        let findings = page.items.into_iter().map(|it| convert::finding_life(it, to)).collect();
        Ok(v1::ListFindingsResponse { findings, next_page_token: page.next_token, cursor })
    }
}

impl Rpc for v1::DeleteClusterRequest {
    type Response = v1::DeleteClusterResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let snapshot_count = convert::count(service.delete_cluster(&self.cluster).await?);
        Ok(v1::DeleteClusterResponse { cluster: self.cluster, snapshot_count })
    }
}

pub(super) async fn watch(service: Service, request: v1::WatchFindingsRequest) -> Result<Watch, Error> {
    let scope = convert::parse_scope(request.codes, request.min_severity, request.namespaces)?;
    let to = service.caller().audience();
    let updates = service.watch_findings(&request.cluster, scope, &request.cursor).await?;
    let messages = ReceiverStream::new(updates).map(move |update| {
        let (cursor, event) = update?;
        let event = event.map(|it| convert::finding_event(it, &to));
        Ok(v1::WatchFindingsResponse { cursor, event })
    });
    Ok(messages.boxed())
}
