//! `AdvisorService`.

use std::sync::Arc;

use jiff::Timestamp;
use tonic::{Request, Response, Status};

use super::{
    ApiError,
    audit::Audit,
    catalog::{Catalog, Found, Moment, Selection},
    compute, convert,
    fleet::{self, Merge},
    paging,
    question::{Explain, Place, Question},
    what_if::WhatIf,
};
use crate::{
    telemetry::{InSpan, annotate},
    v1::{self, advisor_service_server::AdvisorService},
};

pub(super) struct Advisor {
    pub catalog: Catalog,
}

#[tonic::async_trait]
impl AdvisorService for Advisor {
    async fn place(&self, request: Request<v1::PlaceRequest>) -> Result<Response<v1::PlaceResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<Place>(request.cluster.clone(), request.at, request).await?))
    }

    async fn explain(&self, request: Request<v1::ExplainRequest>) -> Result<Response<v1::ExplainResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<Explain>(request.cluster.clone(), request.at, request).await?))
    }

    async fn audit(&self, request: Request<v1::AuditRequest>) -> Result<Response<v1::AuditResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<Audit>(request.cluster.clone(), request.at, request).await?))
    }

    async fn what_if(&self, request: Request<v1::WhatIfRequest>) -> Result<Response<v1::WhatIfResponse>, Status> {
        let request = request.into_inner();
        Ok(Response::new(self.ask::<WhatIf>(request.cluster.clone(), request.at, request).await?))
    }

    async fn list_clusters(
        &self,
        request: Request<v1::ListClustersRequest>,
    ) -> Result<Response<v1::ListClustersResponse>, Status> {
        Ok(Response::new(self.list(request.into_inner()).await?))
    }
}

impl Advisor {
    async fn ask<Q: Question<Response: Merge> + Clone + Sync>(
        &self,
        cluster: String,
        at: Option<v1::PointInTime>,
        request: Q::Request,
    ) -> Result<Q::Response, ApiError> {
        let moment = Moment::parse("at", at)?;
        let question = compute(|| Q::parse(request)).in_span("parse question").await?;
        let mut selection = match self.catalog.select(&cluster, moment).await {
            Err(ApiError::NoClusters) if question.stands_alone() => Selection::default(),
            selection => selection?,
        };
        if let [only] = selection.snapshots.as_slice() {
            annotate(|| only.attributes());
        }
        let mut response = if self.catalog.loaded.can_hold(&selection.snapshots) {
            let clusters = self.catalog.load(&mut selection).await?;
            let skipped = selection.skipped;
            compute(move || {
                question.answer(&clusters.iter().map(Arc::as_ref).collect::<Vec<_>>(), skipped, Timestamp::now())
            })
            .in_span("engine answer")
            .await?
        } else {
            fleet::in_turn(&self.catalog, &selection.snapshots, selection.skipped, question).await?
        };
        for snapshot in selection.snapshots {
            Q::assumptions(&mut response, &snapshot.cluster)
                .into_iter()
                .for_each(|all| _ = all.splice(..0, moment.caveat(&snapshot)));
        }
        Ok(response)
    }

    async fn list(&self, request: v1::ListClustersRequest) -> Result<v1::ListClustersResponse, ApiError> {
        let after: String = paging::place("page_token", &request.page_token)?.unwrap_or_default();
        let mut page = self.catalog.all().await?;
        page.retain(|snapshot| *snapshot.cluster > *after);
        let size = paging::size(request.page_size, paging::LARGEST_PAGE);
        let next_page_token = paging::cut(&mut page, size, |last| last.cluster.clone());
        let now = Timestamp::now();
        let cluster = |snapshot: &Found| v1::Cluster {
            name: snapshot.cluster.to_string(),
            snapshot: Some(convert::snapshot(&snapshot.info(), now)),
            kinds: convert::kind_summaries(snapshot.halves().map(|(_, half)| half)),
        };
        Ok(v1::ListClustersResponse { next_page_token, clusters: page.iter().map(cluster).collect() })
    }
}
