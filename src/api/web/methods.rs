//! The RPCs that JSON reaches. A test fails if a unary one is missing here.

use prost::Message;
use serde::{Serialize, de::DeserializeOwned};

use crate::{service::Error, v1};

type Translate = fn(&[u8]) -> Result<Vec<u8>, Error>;

pub(super) struct Method {
    path: &'static str,
    /// From JSON to protobuf.
    pub request: Translate,
    /// From protobuf to JSON.
    pub response: Translate,
}

macro_rules! methods {
    ($($path:literal: $request:ident -> $response:ident,)+) => {
        &[$(Method {
            path: concat!("/podberth.v1.", $path),
            request: from_json::<v1::$request>,
            response: to_json::<v1::$response>,
        },)+]
    };
}

static METHODS: &[Method] = methods! {
    "AdvisorService/Place": PlaceRequest -> PlaceResponse,
    "AdvisorService/Explain": ExplainRequest -> ExplainResponse,
    "AdvisorService/Audit": AuditRequest -> AuditResponse,
    "AdvisorService/WhatIf": WhatIfRequest -> WhatIfResponse,
    "AdvisorService/Check": CheckRequest -> CheckResponse,
    "AdvisorService/Capacity": CapacityRequest -> CapacityResponse,
    "AdvisorService/DescribeGroups": DescribeGroupsRequest -> DescribeGroupsResponse,
    "AdvisorService/ListClusters": ListClustersRequest -> ListClustersResponse,
    "AdvisorService/ListWorkloads": ListWorkloadsRequest -> ListWorkloadsResponse,
    "AdvisorService/ListGroups": ListGroupsRequest -> ListGroupsResponse,
    "AdvisorService/GetGroup": GetGroupRequest -> GetGroupResponse,
    "AskService/Ask": AskRequest -> AskResponse,
    "HistoryService/ListSnapshots": ListSnapshotsRequest -> ListSnapshotsResponse,
    "HistoryService/Diff": DiffRequest -> DiffResponse,
    "HistoryService/Why": WhyRequest -> WhyResponse,
    "HistoryService/Trend": TrendRequest -> TrendResponse,
    "HistoryService/ListIncidents": ListIncidentsRequest -> ListIncidentsResponse,
    "HistoryService/ListFindings": ListFindingsRequest -> ListFindingsResponse,
    "HistoryService/DeleteCluster": DeleteClusterRequest -> DeleteClusterResponse,
};

pub(super) fn find(path: &str) -> Option<&'static Method> {
    METHODS.iter().find(|method| method.path == path)
}

/// An empty body is an empty request.
fn from_json<T: Message + DeserializeOwned>(json: &[u8]) -> Result<Vec<u8>, Error> {
    let invalid = |why: String| Error::field("body", format!("is not this call's request in JSON: {why}"));
    let mut reader = serde_json::Deserializer::from_slice(if json.is_empty() { b"{}" } else { json });
    let request: T = serde_path_to_error::deserialize(&mut reader).map_err(|error| invalid(error.to_string()))?;
    reader.end().map_err(|error| invalid(error.to_string()))?;
    Ok(request.encode_to_vec())
}

fn to_json<T: Message + Default + Serialize>(message: &[u8]) -> Result<Vec<u8>, Error> {
    let response = T::decode(message).map_err(|error| Error::Internal(format!("cannot decode an answer: {error}")))?;
    serde_json::to_vec(&response).map_err(|error| Error::Internal(format!("cannot write an answer as JSON: {error}")))
}
