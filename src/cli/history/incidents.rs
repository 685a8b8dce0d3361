//! `podberth history incidents`.

use super::args::{PageArgs, TimeRangeArgs};
use crate::{
    cli::{
        exit::{Failure, Outcome},
        output::Output,
        question::kind_and_name,
        remote::Remote,
    },
    v1,
};

#[derive(clap::Args)]
pub struct Args {
    /// Only those of this workload or group, such as deploy/checkout. A name alone looks in every kind
    #[arg(value_name = "KIND/NAME")]
    target: Option<String>,
    /// The cluster to ask about [default: all]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Only those of workloads in this namespace. May be repeated
    #[arg(short, long = "namespace", value_name = "NAMESPACE", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// Only those that had this cause, such as taint or max-size, or for a group a finding's code. May be repeated
    #[arg(long = "cause", value_name = "CAUSE", value_delimiter = ',')]
    causes: Vec<String>,
    #[command(flatten)]
    range: TimeRangeArgs,
    #[command(flatten)]
    page: PageArgs,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    output: Output,
}

pub async fn run(
    Args { target, cluster, namespaces, causes, range, page, remote, output }: Args,
) -> Result<Outcome, Failure> {
    let (kind, name) = target.as_deref().map(|it| kind_and_name(it, None)).transpose()?.unwrap_or_default();
    let request = remote.request(v1::ListIncidentsRequest {
        cluster: cluster.unwrap_or_default(),
        namespaces,
        causes,
        since: range.since,
        until: range.until,
        kind: kind.into(),
        name: name.into(),
        page_size: page.limit,
        page_token: page.page_token.unwrap_or_default(),
    });
    output.show(&remote.response(remote.history().await?.list_incidents(request).await)?).map(|()| Outcome::Good)
}
