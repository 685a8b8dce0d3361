//! tonic's traits. Each method hands its request to that request's handler.

use tonic::{Request, Response, Status, Streaming};

use super::{
    history, ingest,
    rpc::{Api, caller_of},
};
use crate::v1::{
    self, advisor_service_server::AdvisorService, history_service_server::HistoryService,
    ingest_service_server::IngestService,
};

type Reply<T> = Result<Response<T>, Status>;

/// Implements a service's unary methods. Whatever follows them is taken as it is.
macro_rules! service {
    ($name:ident; $($method:ident($request:ident) -> $response:ident,)+ $(; $($rest:tt)+)?) => {
        #[tonic::async_trait]
        impl $name for Api {
            $(async fn $method(&self, request: Request<v1::$request>) -> Reply<v1::$response> {
                let caller = caller_of(&request)?;
                Ok(Response::new(self.call(caller, request.into_inner()).await?))
            })+
            $($($rest)+)?
        }
    };
}

service! { AdvisorService;
    place(PlaceRequest) -> PlaceResponse,
    explain(ExplainRequest) -> ExplainResponse,
    audit(AuditRequest) -> AuditResponse,
    what_if(WhatIfRequest) -> WhatIfResponse,
    check(CheckRequest) -> CheckResponse,
    capacity(CapacityRequest) -> CapacityResponse,
    describe_groups(DescribeGroupsRequest) -> DescribeGroupsResponse,
    list_clusters(ListClustersRequest) -> ListClustersResponse,
    list_workloads(ListWorkloadsRequest) -> ListWorkloadsResponse,
    list_groups(ListGroupsRequest) -> ListGroupsResponse,
    get_group(GetGroupRequest) -> GetGroupResponse,
}

service! { HistoryService;
    list_snapshots(ListSnapshotsRequest) -> ListSnapshotsResponse,
    diff(DiffRequest) -> DiffResponse,
    why(WhyRequest) -> WhyResponse,
    trend(TrendRequest) -> TrendResponse,
    list_incidents(ListIncidentsRequest) -> ListIncidentsResponse,
    list_findings(ListFindingsRequest) -> ListFindingsResponse,
    delete_cluster(DeleteClusterRequest) -> DeleteClusterResponse,
    ;
    type WatchFindingsStream = history::Watch;

    async fn watch_findings(&self, request: Request<v1::WatchFindingsRequest>) -> Reply<history::Watch> {
        let service = self.for_stream(&request)?;
        Ok(Response::new(history::watch(service, request.into_inner()).await?))
    }
}

#[tonic::async_trait]
impl IngestService for Api {
    async fn ingest(&self, request: Request<Streaming<v1::IngestRequest>>) -> Reply<v1::IngestResponse> {
        let service = self.for_stream(&request)?;
        ingest::receive(service, request.into_inner()).await.map(Response::new)
    }
}
