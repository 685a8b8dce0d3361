//! `podberth what-if`.

use std::path::PathBuf;

use super::{
    exit::{Failure, Outcome},
    files,
    source::Common,
};
use crate::{
    input::{self, Operators},
    v1::{self, GroupSetting, GroupSize, ImpactVerdict, what_if_change::Change},
};

/// Each may be repeated, and all are made at once.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(next_help_heading = "Changes (each may be repeated)")]
struct Changes {
    /// Delete a node group, ASG, NodePool or Fargate profile, and its nodes
    #[arg(long, value_name = "GROUP")]
    remove_group: Vec<String>,
    /// Lose a zone: its nodes go, and nothing launches there
    #[arg(long, value_name = "ZONE", value_delimiter = ',')]
    lose_zone: Vec<String>,
    /// Lose all spot capacity: spot nodes go, and no more launch
    #[arg(long, action = clap::ArgAction::Count)]
    lose_spot: u8,
    /// Cordon a node and evict its pods
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    drain: Vec<String>,
    /// Set how many nodes a group has. An autoscaler may grow it again
    #[arg(long, value_name = "GROUP=SIZE", value_parser = size)]
    resize: Vec<GroupSize>,
    /// Set a group's max size, and remove the nodes above it
    #[arg(long, value_name = "GROUP=SIZE", value_parser = size)]
    max_size: Vec<GroupSize>,
    /// Taint a group's nodes, as in ci=lane=ci:NoSchedule
    #[arg(long, value_name = "GROUP=TAINT", value_parser = setting)]
    taint: Vec<GroupSetting>,
    /// Take a taint from a group's nodes, as in ci=lane or ci=lane:NoSchedule
    #[arg(long, value_name = "GROUP=KEY", value_parser = setting)]
    untaint: Vec<GroupSetting>,
    /// Label a group's nodes, as in ci=pool=builds
    #[arg(long, value_name = "GROUP=LABEL", value_parser = setting)]
    label: Vec<GroupSetting>,
    /// Take a label from a group's nodes
    #[arg(long, value_name = "GROUP=KEY", value_parser = setting)]
    unlabel: Vec<GroupSetting>,
    /// Replace a group's nodes with ones of another instance type
    #[arg(long, value_name = "GROUP=TYPE", value_parser = setting)]
    instance_type: Vec<GroupSetting>,
    /// Replace a group's nodes with ones of arm64 or amd64. An ASG gets the type of the same size
    #[arg(long, value_name = "GROUP=ARCH", value_parser = setting)]
    architecture: Vec<GroupSetting>,
    /// Add a managed node group, as in gpu=g5.xlarge,max=4,label=lane=gpu,taint=lane=gpu:NoSchedule. The other settings are min,
    /// size, zone, type and spot
    #[arg(long, value_name = "NAME=TYPE[,SETTING]...", value_parser = new_group)]
    add_group: Vec<v1::NewGroup>,
    /// Add or change the NodePools, node classes or eksctl groups of a file
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Args {
    /// The cap on the workloads of each fate, on preempted pods and on disruption budgets
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..), value_name = "COUNT")]
    max_items: u32,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    changes: Changes,
}

fn setting(text: &str) -> Result<GroupSetting, String> {
    let parts = text.split_once('=').filter(|(group, value)| !group.is_empty() && !value.is_empty());
    let (group, value) = parts.ok_or("write the group, then =, then the value")?;
    Ok(GroupSetting { group: group.into(), value: value.into() })
}

fn size(text: &str) -> Result<GroupSize, String> {
    let GroupSetting { group, value } = setting(text)?;
    Ok(GroupSize { group, size: value.parse().map_err(|_| format!("{value:?} is not a number of nodes"))? })
}

fn new_group(text: &str) -> Result<v1::NewGroup, String> {
    let mut parts = text.split(',').map(str::trim);
    let first =
        setting(parts.next().unwrap_or_default()).map_err(|_| "write the name, then =, then the instance type")?;
    let mut group = v1::NewGroup { name: first.group, instance_types: vec![first.value], ..Default::default() };
    for part in parts {
        let (key, value) = part.split_once('=').unwrap_or((part, ""));
        let number = || value.parse().map_err(|_| format!("in {part:?}, {value:?} is not a number of nodes"));
        match key {
            "type" => group.instance_types.push(value.into()),
            "label" => group.labels.push(value.into()),
            "taint" => group.taints.push(value.into()),
            "zone" => group.zones.push(value.into()),
            "min" => group.min_size = number()?,
            "size" => group.size = number()?,
            "max" => group.max_size = Some(number()?),
            "spot" if part == "spot" => group.spot = true,
            _ => {
                return Err(format!("{part:?} is not one of type=, label=, taint=, zone=, min=, size=, max= and spot"));
            }
        }
    }
    Ok(group)
}

impl Changes {
    /// Removals come before additions, so that a taint or label can be replaced.
    fn into_request(self) -> Result<Vec<v1::WhatIfChange>, Failure> {
        let manifest = |path: &PathBuf| {
            let (name, bytes) = files::read(path)?;
            input::strip_change(&name, &bytes, &Operators::default()).map(Change::ApplyManifest).map_err(Failure::usage)
        };
        let manifests = self.files.iter().map(manifest).collect::<Result<Vec<_>, _>>()?;
        let all = (self.remove_group.into_iter().map(Change::RemoveGroup))
            .chain(self.lose_zone.into_iter().map(Change::LoseZone))
            .chain((self.lose_spot > 0).then_some(Change::LoseSpot(true)))
            .chain(self.drain.into_iter().map(Change::DrainNode))
            .chain(self.resize.into_iter().map(Change::ResizeGroup))
            .chain(self.max_size.into_iter().map(Change::SetMaxSize))
            .chain(self.untaint.into_iter().map(Change::RemoveTaint))
            .chain(self.taint.into_iter().map(Change::AddTaint))
            .chain(self.unlabel.into_iter().map(Change::RemoveLabel))
            .chain(self.label.into_iter().map(Change::SetLabel))
            .chain(self.instance_type.into_iter().map(Change::SetInstanceType))
            .chain(self.architecture.into_iter().map(Change::SetArchitecture))
            .chain(self.add_group.into_iter().map(Change::AddGroup))
            .chain(manifests);
        Ok(all.map(|change| v1::WhatIfChange { change: Some(change) }).collect())
    }
}

pub async fn run(Args { max_items, common, changes }: Args) -> Result<Outcome, Failure> {
    files::check_stdin(changes.files.iter().chain(&common.source.from))?;
    let request = v1::WhatIfRequest {
        cluster: common.cluster(),
        changes: changes.into_request()?,
        max_items,
        at: common.at,
        max_age: common.max_age,
    };
    let response = common.ask(request, "", async |advisor, request| advisor.what_if(request).await).await?;
    common.output.show(&response)?;
    let is_good = |impact: &v1::Impact| matches!(impact.verdict(), ImpactVerdict::Safe | ImpactVerdict::Caution);
    Ok(Outcome::of(response.skipped_clusters.is_empty() && response.impacts.iter().all(is_good)))
}
