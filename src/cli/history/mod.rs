//! `podberth history`: snapshots, diff and why here, and the rest in files of their own.

mod args;
mod findings;
mod incidents;
mod trend;

use self::args::{OneCluster, PageArgs, TimeRangeArgs};
use super::{
    exit::{Failure, Outcome},
    output::Output,
    question::kind_and_name,
    remote::Remote,
    times,
};
use crate::{render, v1};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a cluster's snapshots, the newest first, and the gaps in their collection
    Snapshots(SnapshotsArgs),
    /// Tell what changed for placement between two times
    Diff(DiffArgs),
    /// Tell when a workload's verdict last got worse, and which change did it
    Why(WhyArgs),
    /// List the times in which workloads were stuck, each with the changes that began and ended it
    Incidents(incidents::Args),
    /// Show figures over time, and when each group will reach its max size
    Trend(trend::Args),
    /// List findings with their lives, or follow them as they open and resolve
    Findings(findings::Args),
}

#[derive(clap::Args)]
pub struct SnapshotsArgs {
    #[command(flatten)]
    range: TimeRangeArgs,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    at: OneCluster,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The earlier side: a time such as 2d, or a snapshot's id [default: the snapshot before the later one]
    #[arg(long, value_parser = times::past_point, value_name = "TIME")]
    since: Option<v1::PointInTime>,
    /// The later side [default: the newest]
    #[arg(long, visible_alias = "at", value_parser = times::past_point, value_name = "TIME")]
    until: Option<v1::PointInTime>,
    /// Of workloads, only those in this namespace. May be repeated
    #[arg(short, long = "namespace", value_name = "NAMESPACE", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// The cap on the list of changes
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..), value_name = "COUNT")]
    max_changes: u32,
    #[command(flatten)]
    at: OneCluster,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct WhyArgs {
    /// The workload or one of its pods, such as deploy/checkout. A name alone looks in every kind
    #[arg(value_name = "KIND/NAME")]
    target: String,
    /// The name, when the kind is given apart as in `why deploy checkout`
    name: Option<String>,
    /// The namespace [default: any]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The cluster to ask about [default: all]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Look no further back than this time, such as 2d
    #[arg(long, value_parser = times::past, value_name = "TIME")]
    since: Option<pbjson_types::Timestamp>,
    /// Look back from this time, such as '2d ago', or from a snapshot's id [default: the newest]
    #[arg(long, value_parser = times::point, value_name = "TIME")]
    at: Option<v1::PointInTime>,
    /// Without --at, data that is older than this gives an unknown verdict [default: the server's limit, a day unless it
    /// was changed]
    #[arg(long, value_parser = times::max_age, value_name = "DURATION")]
    max_age: Option<pbjson_types::Duration>,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    output: Output,
}

pub async fn run(command: Command) -> Result<Outcome, Failure> {
    match command {
        Command::Snapshots(args) => snapshots(args).await,
        Command::Diff(args) => diff(args).await,
        Command::Why(args) => why(args).await,
        Command::Incidents(args) => incidents::run(args).await,
        Command::Trend(args) => trend::run(args).await,
        Command::Findings(args) => findings::run(args).await,
    }
}

async fn snapshots(SnapshotsArgs { range, page, at, output }: SnapshotsArgs) -> Result<Outcome, Failure> {
    let OneCluster { cluster, remote } = at;
    let request = remote.request(v1::ListSnapshotsRequest {
        cluster: cluster.unwrap_or_default(),
        since: range.since,
        until: range.until,
        page_size: page.limit,
        page_token: page.page_token.unwrap_or_default(),
    });
    output.show(&remote.response(remote.history().await?.list_snapshots(request).await)?).map(|()| Outcome::Good)
}

async fn diff(DiffArgs { since, until, namespaces, max_changes, at, output }: DiffArgs) -> Result<Outcome, Failure> {
    let (cluster, remote) = (at.cluster.unwrap_or_default(), at.remote);
    let request = remote.request(v1::DiffRequest { cluster, before: since, after: until, namespaces, max_changes });
    output.show(&remote.response(remote.history().await?.diff(request).await)?).map(|()| Outcome::Good)
}

async fn why(
    WhyArgs { target, name, namespace, cluster, since, at, max_age, remote, output }: WhyArgs,
) -> Result<Outcome, Failure> {
    let (kind, name) = kind_and_name(&target, name.as_deref())?;
    let (namespace, cluster) = (namespace.unwrap_or_default(), cluster.unwrap_or_default());
    let request =
        remote.request(v1::WhyRequest { kind: kind.into(), namespace, name: name.into(), cluster, since, at, max_age });
    let response = remote.response(remote.history().await?.why(request).await)?;
    output.show(&response)?;
    Ok(Outcome::of(
        response.skipped_clusters.is_empty() && response.histories.iter().all(|it| render::is_good(it.verdict())),
    ))
}
