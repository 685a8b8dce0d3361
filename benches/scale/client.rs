//! Calls to the server over gRPC.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use podberth::v1::{
    self, advisor_service_client::AdvisorServiceClient, history_service_client::HistoryServiceClient,
    ingest_chunk::Content, ingest_request::Part, ingest_service_client::IngestServiceClient,
};
use tonic::{Request, metadata::AsciiMetadataValue, transport::Channel};

use crate::files::Trimmed;

/// Only there to end a run that would hang.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone)]
pub struct Client {
    channel: Channel,
    authorization: AsciiMetadataValue,
}

impl Client {
    /// The one place where a connection is made.
    pub async fn connect(url: &str, token: &str) -> Result<Self> {
        Ok(Self {
            channel: Channel::from_shared(url.to_owned())?.connect().await?,
            authorization: format!("Bearer {token}").parse()?,
        })
    }

    /// Every call's metadata is set here.
    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.set_timeout(PATIENCE);
        request.metadata_mut().insert("authorization", self.authorization.clone());
        request
    }

    fn advisor(&self) -> AdvisorServiceClient<Channel> {
        AdvisorServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }

    pub async fn placements(&self, request: v1::PlaceRequest) -> Result<Vec<v1::Placement>> {
        let response = self.advisor().place(self.request(request)).await?.into_inner();
        ensure!(response.skipped_clusters.is_empty(), "clusters were skipped: {:?}", response.skipped_clusters);
        Ok(response.placements)
    }

    /// For one workload in one cluster.
    pub async fn place(&self, request: v1::PlaceRequest) -> Result<v1::Placement> {
        self.placements(request).await?.pop().context("the answer has no placement")
    }

    pub async fn audit(&self, cluster: &str) -> Result<v1::AuditResponse> {
        let request = v1::AuditRequest { cluster: cluster.into(), ..Default::default() };
        Ok(self.advisor().audit(self.request(request)).await?.into_inner())
    }

    fn history(&self) -> HistoryServiceClient<Channel> {
        HistoryServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }

    pub async fn trend(&self, request: v1::TrendRequest) -> Result<v1::TrendResponse> {
        Ok(self.history().trend(self.request(request)).await?.into_inner())
    }

    /// All of them, page by page.
    pub async fn incidents(&self, mut request: v1::ListIncidentsRequest) -> Result<Vec<v1::Incident>> {
        let mut all = Vec::new();
        loop {
            let page = self.history().list_incidents(self.request(request.clone())).await?.into_inner();
            all.extend(page.incidents);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                return Ok(all);
            }
        }
    }

    /// Returns once the server has reviewed every snapshot, which it does in the background.
    pub async fn await_reviews(&self) -> Result<()> {
        let request = v1::ListFindingsRequest { page_size: 1, ..Default::default() };
        Ok(self.history().list_findings(self.request(request)).await.map(drop)?)
    }

    /// Sends what `podberth ingest` would, without the time that it takes to read the files.
    pub async fn ingest(&self, cluster: &str, trimmed: Trimmed) -> Result<v1::IngestResponse> {
        let header = v1::IngestHeader { cluster: cluster.into(), ..Default::default() };
        let chunk = |data| Part::Chunk(v1::IngestChunk { content: Some(Content::Data(data)), ..Default::default() });
        let chunks = trimmed.documents.into_iter().map(chunk);
        let parts = [Part::Header(header)]
            .into_iter()
            .chain(trimmed.base.map(Part::Base))
            .chain(chunks)
            .chain([Part::End(trimmed.end)]);
        let parts: Vec<_> = parts.map(|part| v1::IngestRequest { part: Some(part) }).collect();
        let mut ingester = IngestServiceClient::new(self.channel.clone());
        Ok(ingester.ingest(self.request(tokio_stream::iter(parts))).await?.into_inner())
    }
}

pub fn place_request(cluster: &str, manifest: String) -> v1::PlaceRequest {
    v1::PlaceRequest { cluster: cluster.into(), manifest, ..Default::default() }
}

pub fn snapshot_id(snapshot: Option<&v1::Snapshot>) -> Result<i64> {
    Ok(snapshot.context("the answer names no snapshot")?.id)
}
