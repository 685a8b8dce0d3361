//! `podberth capacity` and `podberth groups`.

use std::path::PathBuf;

use super::{
    exit::{Failure, Outcome},
    files::{KindsArgs, check_stdin, read_manifests},
    question::kind_and_name,
    source::Common,
};
use crate::{render::has_room, v1};

#[derive(clap::Args)]
pub struct CapacityArgs {
    /// The workload or one of its pods, such as deploy/checkout. A name alone looks in every kind
    #[arg(value_name = "KIND/NAME", required_unless_present = "files", conflicts_with = "files")]
    target: Option<String>,
    /// The name, when the kind is given apart as in `capacity deploy checkout`
    name: Option<String>,
    /// A manifest in YAML or JSON, a folder of them, or - (standard input). May be repeated
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    kinds: KindsArgs,
    /// The namespace [default: any]. With -f, that of objects which state none
    #[arg(short, long)]
    namespace: Option<String>,
    /// Show every group and assumption
    #[arg(long)]
    wide: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn capacity(
    CapacityArgs { target, name, files, kinds, namespace, wide, common }: CapacityArgs,
) -> Result<Outcome, Failure> {
    check_stdin(files.iter().chain(&common.source.from))?;
    let (live, target) = (&common.source.live, target.unwrap_or_default());
    let namespace = if files.is_empty() {
        live.namespace_to_search(namespace).await?
    } else {
        live.namespace_to_apply(namespace).await?
    };
    let (kind, name) = kind_and_name(&target, name.as_deref())?;
    let request = v1::CapacityRequest {
        kind: kind.into(),
        namespace: namespace.clone(),
        name: name.into(),
        files: read_manifests(&files, &kinds.read()?)?,
        cluster: common.cluster(),
        at: common.at,
        max_age: common.max_age,
    };
    let response = common.ask(request, &namespace, async |advisor, request| advisor.capacity(request).await).await?;
    common.output.show_at_length(wide, &response)?;
    Ok(Outcome::of(response.skipped_clusters.is_empty() && response.capacities.iter().all(has_room)))
}

#[derive(clap::Args)]
pub struct GroupsArgs {
    /// A node group, ASG, NodePool or Fargate profile [default: all]
    name: Option<String>,
    /// Show each group in full
    #[arg(long)]
    wide: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn groups(GroupsArgs { name, wide, common }: GroupsArgs) -> Result<Outcome, Failure> {
    let is_wide = wide || name.is_some();
    let request = v1::DescribeGroupsRequest {
        cluster: common.cluster(),
        name: name.unwrap_or_default(),
        at: common.at,
        max_age: common.max_age,
    };
    let response = common.ask(request, "", async |advisor, request| advisor.describe_groups(request).await).await?;
    common.output.show_at_length(is_wide, &response)?;
    Ok(Outcome::of(response.skipped_clusters.is_empty()))
}
