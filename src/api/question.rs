//! A request in and a response out, given the clusters. The server and `--from` both come through here.

use jiff::Timestamp;

use super::{ApiError, convert};
use crate::{
    advice::{self, Detail, Target},
    engine::Cluster,
    model::{Answer, Manifest, is_dns_label},
    v1,
};

const DEFAULT_MAX_NODES: usize = 100;

/// A request that has been read and found sound.
pub trait Question: Send + Sized + 'static {
    type Request: Send + 'static;
    type Response: Send + 'static;

    fn parse(request: Self::Request) -> Result<Self, ApiError>;

    /// `now` sets the snapshots' ages. `skipped` are the clusters that were asked for and could not be loaded.
    fn answer(
        self,
        clusters: &[&Cluster],
        skipped: Vec<v1::SkippedCluster>,
        now: Timestamp,
    ) -> Result<Self::Response, ApiError>;
}

pub struct Place {
    manifest: Manifest,
    together: bool,
    detail: Detail,
}

impl Question for Place {
    type Request = v1::PlaceRequest;
    type Response = v1::PlaceResponse;

    fn parse(request: v1::PlaceRequest) -> Result<Self, ApiError> {
        let namespace = or(&request.default_namespace, "default");
        if !is_dns_label(namespace) {
            return Err(ApiError::field("default_namespace", format!("{namespace:?} is not the name of a namespace")));
        }
        let first = (&request.file_name, &request.manifest);
        let more = request.additional_files.iter().map(|file| (&file.file_name, &file.manifest));
        let files = [first].into_iter().chain(more).map(|(name, text)| (or(name, "manifest"), text.as_bytes()));
        let manifest = crate::input::read_manifests(&files.collect::<Vec<_>>(), namespace)?;
        Ok(Self { manifest, together: request.together, detail: detail(request.max_nodes, request.all_nodes) })
    }

    fn answer(
        self,
        clusters: &[&Cluster],
        skipped_clusters: Vec<v1::SkippedCluster>,
        now: Timestamp,
    ) -> Result<v1::PlaceResponse, ApiError> {
        let (placements, assumptions) =
            parts(advice::place(clusters, &self.manifest, self.together, self.detail)?, now);
        Ok(v1::PlaceResponse { placements, assumptions, skipped_clusters })
    }
}

pub struct Explain {
    target: Target,
    detail: Detail,
}

impl Question for Explain {
    type Request = v1::ExplainRequest;
    type Response = v1::ExplainResponse;

    fn parse(request: v1::ExplainRequest) -> Result<Self, ApiError> {
        let v1::ExplainRequest { kind, namespace, name, max_nodes, all_nodes, cluster: _ } = request;
        if name.is_empty() {
            return Err(ApiError::field("name", "is required"));
        }
        Ok(Self { target: Target { kind, namespace, name }, detail: detail(max_nodes, all_nodes) })
    }

    fn answer(
        self,
        clusters: &[&Cluster],
        skipped_clusters: Vec<v1::SkippedCluster>,
        now: Timestamp,
    ) -> Result<v1::ExplainResponse, ApiError> {
        let answer = advice::explain(clusters, &self.target, self.detail).map_err(|error| {
            let mut error = ApiError::from(error);
            if let ApiError::WorkloadNotFound { unsearched, .. } = &mut error {
                unsearched.extend(skipped_clusters.iter().map(|skipped| skipped.cluster.clone()));
            }
            error
        })?;
        let (placements, assumptions) = parts(answer, now);
        Ok(v1::ExplainResponse { placements, assumptions, skipped_clusters })
    }
}

fn or<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}

fn detail(max_nodes: u32, all_nodes: bool) -> Detail {
    Detail { max_nodes: if max_nodes == 0 { DEFAULT_MAX_NODES } else { max_nodes as usize }, all_nodes }
}

fn parts(Answer { placements, assumptions }: Answer, now: Timestamp) -> (Vec<v1::Placement>, Vec<String>) {
    (placements.into_iter().map(|placement| convert::placement(placement, now)).collect(), assumptions)
}
