//! Where a question goes: to a server or, for files and a live cluster, to the function that the server would call.

use std::path::PathBuf;

use jiff::Timestamp;
use tonic::{Request, Response, Status};

use super::{
    exit::Failure,
    live::LiveArgs,
    output::{self, Output},
    remote::{Link, Remote},
    times,
};
use crate::{
    api::{limits::AnswerSize, question::Question},
    engine::Cluster,
    input,
    service::{Fleet, Limits},
    v1::{self, advisor_service_client::AdvisorServiceClient},
};

/// What a snapshot from files is called without `--cluster`.
const UNNAMED: &str = "local";

/// What every question takes.
#[derive(clap::Args)]
pub(super) struct Common {
    /// The cluster to ask about [default: all]. With files or a live cluster, it only names the snapshot
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Answer as of a time, such as 2026-03-01T09:00:00Z or '2d ago', or of a snapshot's id [default: the newest]
    #[arg(long, value_parser = times::point, conflicts_with_all = ["from", "kubeconfig", "context", "as_plugin"], value_name = "TIME")]
    pub at: Option<v1::PointInTime>,
    /// Data from a server that is older than this gives an unknown answer [default: the server's limit, a day unless it
    /// was changed]
    #[arg(long, value_parser = times::max_age, value_name = "DURATION")]
    pub max_age: Option<pbjson_types::Duration>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub source: Source,
}

#[derive(clap::Args)]
pub(super) struct Source {
    /// Read the snapshot from a file, a folder or - (standard input), and use no server. May be repeated
    #[arg(long, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    #[command(flatten)]
    pub remote: Remote,
    #[command(flatten)]
    pub live: LiveArgs,
}

impl Source {
    pub fn is_server(&self) -> bool {
        self.from.is_empty() && !self.live.is_chosen()
    }

    /// From files or the live cluster. `namespace` is the one that the question is about, or empty.
    pub async fn read(&self, name: Option<&str>, namespace: &str) -> Result<Cluster, Failure> {
        if self.from.is_empty() {
            return self.live.read(name, namespace).await;
        }
        let (mut snapshot, warnings) =
            input::read_snapshot(&self.from, name.unwrap_or(UNNAMED), Timestamp::now()).map_err(Failure::usage)?;
        snapshot.info.unnamed = name.is_none();
        warnings.iter().for_each(|warning| output::warning(warning));
        Ok(Cluster::new(snapshot))
    }
}

impl Common {
    pub fn cluster(&self) -> String {
        self.cluster.clone().unwrap_or_default()
    }

    /// `namespace` is the one that the question is about, or empty. `rpc` is for a server.
    pub async fn ask<Q: Question>(
        &self,
        request: Q,
        namespace: &str,
        rpc: impl AsyncFnOnce(&mut AdvisorServiceClient<Link>, Request<Q>) -> Result<Response<Q::Response>, Status>,
    ) -> Result<Q::Response, Failure> {
        let Source { remote, .. } = &self.source;
        if self.source.is_server() {
            return remote.response(rpc(&mut remote.advisor().await?, remote.request(request)).await);
        }
        // The cluster is read only once the request is found sound.
        let question = request.parse(&Limits::DEFAULT)?;
        let cluster = self.source.read(self.cluster.as_deref(), namespace).await?;
        Ok(Q::respond(question, Fleet::local([cluster]), AnswerSize::new(&Limits::DEFAULT))?)
    }
}
