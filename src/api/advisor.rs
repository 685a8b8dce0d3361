//! `AdvisorService`. Each call asks the database which snapshots are newest, so all replicas give the same answer.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::future::join_all;
use jiff::Timestamp;
use tonic::{Request, Response, Status};

use super::{
    ApiError,
    audit::Audit,
    compute, convert, is_cluster_name,
    loaded::Loaded,
    question::{Explain, Place, Question},
    what_if::WhatIf,
};
use crate::{
    engine::Cluster,
    model::words,
    store::{Store, StoredSnapshot},
    v1::{self, advisor_service_server::AdvisorService},
};

const LARGEST_PAGE: u32 = 1000;

pub(super) struct Advisor {
    pub store: Store,
    pub loaded: Loaded,
}

#[tonic::async_trait]
impl AdvisorService for Advisor {
    async fn place(&self, request: Request<v1::PlaceRequest>) -> Result<Response<v1::PlaceResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<Place>(request.cluster.clone(), request).await?))
    }

    async fn explain(&self, request: Request<v1::ExplainRequest>) -> Result<Response<v1::ExplainResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<Explain>(request.cluster.clone(), request).await?))
    }

    async fn audit(&self, request: Request<v1::AuditRequest>) -> Result<Response<v1::AuditResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<Audit>(request.cluster.clone(), request).await?))
    }

    async fn what_if(&self, request: Request<v1::WhatIfRequest>) -> Result<Response<v1::WhatIfResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<WhatIf>(request.cluster.clone(), request).await?))
    }

    async fn list_clusters(
        &self,
        request: Request<v1::ListClustersRequest>,
    ) -> Result<Response<v1::ListClustersResponse>, Status> {
        Ok(Response::new(self.list(request.into_inner()).await?))
    }
}

impl Advisor {
    async fn ask<Q: Question>(&self, cluster: String, request: Q::Request) -> Result<Q::Response, ApiError> {
        let question = compute(|| Q::parse(request)).await?;
        let (clusters, skipped) = match self.snapshots(&cluster).await {
            Err(ApiError::NoClusters) if question.stands_alone() => <_>::default(),
            snapshots => self.load(&snapshots?).await?,
        };
        compute(move || {
            question.answer(&clusters.iter().map(Arc::as_ref).collect::<Vec<_>>(), skipped, Timestamp::now())
        })
        .await
    }

    /// The newest snapshot of the named cluster, or of all. There is at least one.
    async fn snapshots(&self, cluster: &str) -> Result<Vec<StoredSnapshot>, ApiError> {
        if is_cluster_name(cluster)
            && let Some(snapshot) = self.store.newest(cluster).await?
        {
            return Ok(vec![snapshot]);
        }
        let all = self.store.newest_of_each("", None).await?;
        if cluster.is_empty() {
            return if all.is_empty() { Err(ApiError::NoClusters) } else { Ok(all) };
        }
        let known = || all.iter().map(|snapshot| snapshot.cluster.as_str());
        let similar = if is_cluster_name(cluster) { words::similar(cluster, known()) } else { Vec::new() };
        Err(ApiError::ClusterNotFound {
            name: cluster.into(),
            similar: similar.into_iter().map(String::from).collect(),
            known: known().map(String::from).collect(),
        })
    }

    /// A cluster that cannot be loaded is reported beside the others, and is an error only if there are no others.
    async fn load(
        &self,
        snapshots: &[StoredSnapshot],
    ) -> Result<(Vec<Arc<Cluster>>, Vec<v1::SkippedCluster>), ApiError> {
        let results = join_all(snapshots.iter().map(|snapshot| self.loaded.newest(snapshot))).await;
        if let Some(Err(error)) = results.first().filter(|_| results.iter().all(Result::is_err)) {
            return Err(error.clone());
        }
        let (mut clusters, mut skipped) = (Vec::new(), Vec::new());
        for (snapshot, result) in snapshots.iter().zip(results) {
            match result {
                Ok(cluster) => clusters.push(cluster),
                Err(error) => skipped.push(error.skipped(&snapshot.cluster)),
            }
        }
        Ok((clusters, skipped))
    }

    async fn list(&self, request: v1::ListClustersRequest) -> Result<v1::ListClustersResponse, ApiError> {
        let after =
            BASE64_URL_SAFE_NO_PAD.decode(&request.page_token).ok().and_then(|name| String::from_utf8(name).ok());
        let after = after
            .filter(|name| name.is_empty() || is_cluster_name(name))
            .ok_or_else(|| ApiError::field("page_token", "is not one that this call gave"))?;
        let size = if request.page_size == 0 { LARGEST_PAGE } else { request.page_size.min(LARGEST_PAGE) };

        let mut page = self.store.newest_of_each(&after, Some(size + 1)).await?;
        let more = page.len() > size as usize;
        page.truncate(size as usize);
        let last = page.last().filter(|_| more);
        let now = Timestamp::now();
        let cluster = |snapshot: &StoredSnapshot| v1::Cluster {
            name: snapshot.cluster.to_string(),
            snapshot: Some(convert::snapshot(&snapshot.info(), now)),
            kinds: convert::kind_summaries(snapshot.halves().map(|(_, half)| half)),
        };
        Ok(v1::ListClustersResponse {
            next_page_token: last.map(|last| BASE64_URL_SAFE_NO_PAD.encode(last.cluster.as_str())).unwrap_or_default(),
            clusters: page.iter().map(cluster).collect(),
        })
    }
}
