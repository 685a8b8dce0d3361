//! What each tool takes. The comments become its description for the model.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use crate::v1::{self, GroupSetting, GroupSize, what_if_change::Change};

/// Declares a tool's arguments. Each takes a cluster and a time, and refuses a name that it does not know.
macro_rules! arguments {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The cluster to ask about. Leave it out for all, or if there is only one.
            #[serde(default)]
            pub cluster: String,
            /// Answer as of this time, such as 2026-03-01T09:00:00Z or "2d ago". Leave it out for now.
            pub at: Option<String>,
            $($fields)*
        }
    };
}

arguments!(Place {
    /// Kubernetes objects in YAML or JSON.
    pub manifest: String,
});
arguments!(Workload {
    /// KIND/NAME, such as deploy/checkout, or a name alone.
    pub workload: String,
    /// Leave it out to look in all.
    #[serde(default)]
    pub namespace: String,
});
arguments!(Explain {
    /// KIND/NAME, such as deploy/checkout, or a name alone. Leave it out for all that is stuck.
    #[serde(default)]
    pub workload: String,
    /// Leave it out to look in all.
    #[serde(default)]
    pub namespace: String,
    /// Judge it as if it were scaled to this size.
    pub replicas: Option<u32>,
});
arguments!(Capacity {
    /// KIND/NAME of a workload that exists. Give this or a manifest.
    #[serde(default)]
    pub workload: String,
    /// Kubernetes objects in YAML or JSON.
    pub manifest: Option<String>,
    /// Leave it out to look in all.
    #[serde(default)]
    pub namespace: String,
});
arguments!(Check {
    /// Manifests, NodePools, an eksctl file, or the output of `terraform show -json`.
    pub change: String,
    /// That of objects which state none.
    #[serde(default)]
    pub namespace: String,
});
arguments!(Groups {
    /// Leave it out for all.
    #[serde(default)]
    pub name: String,
});
arguments!(Audit {
    /// Only findings about workloads in these namespaces.
    #[serde(default)]
    pub namespaces: Vec<String>,
});
arguments!(Since {
    /// How far back, such as 2d, or a time.
    pub since: String,
});
arguments!(WhatIf {
    /// Node groups, ASGs or NodePools to delete.
    #[serde(default)]
    pub remove_groups: Vec<String>,
    /// Zones to lose, such as eu-west-1a.
    #[serde(default)]
    pub lose_zones: Vec<String>,
    /// Lose all spot capacity.
    #[serde(default)]
    pub lose_spot: bool,
    /// Nodes to drain.
    #[serde(default)]
    pub drain_nodes: Vec<String>,
    /// Changes to groups that stay.
    #[serde(default)]
    pub edit_groups: Vec<GroupEdit>,
    /// Managed node groups to add.
    #[serde(default)]
    pub add_groups: Vec<NewGroup>,
    /// NodePools, node classes or an eksctl file to apply, in YAML or JSON.
    pub manifest: Option<String>,
});

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// Such as "why is checkout pending in prod?".
    pub question: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewGroup {
    /// Required.
    pub name: String,
    /// Required, such as g5.xlarge.
    pub instance_type: String,
    /// Each as key=value.
    pub labels: Vec<String>,
    /// Each as key=value:Effect.
    pub taints: Vec<String>,
    /// How many nodes it starts with.
    pub size: u32,
    /// 10 by default.
    pub max_size: Option<u32>,
    /// It launches spot instances.
    pub spot: bool,
}

impl NewGroup {
    pub fn change(self) -> Change {
        let Self { name, instance_type, labels, taints, size, max_size, spot } = self;
        Change::AddGroup(v1::NewGroup {
            name,
            instance_types: vec![instance_type],
            labels,
            taints,
            size,
            max_size,
            spot,
            ..Default::default()
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupEdit {
    /// The group's name.
    pub group: String,
    /// Its new number of nodes.
    pub size: Option<u32>,
    /// A taint to add, as key=value:Effect.
    pub taint: Option<String>,
    /// A label to set, as key=value.
    pub label: Option<String>,
    /// Its new instance type.
    pub instance_type: Option<String>,
    /// Its new architecture: arm64 or amd64.
    pub architecture: Option<String>,
}

impl GroupEdit {
    pub fn changes(self) -> impl Iterator<Item = Change> {
        let setting = |value: String| GroupSetting { group: self.group.clone(), value };
        let size = self.size.map(|size| Change::ResizeGroup(GroupSize { group: self.group.clone(), size }));
        let (taint, label) =
            (self.taint.map(setting).map(Change::AddTaint), self.label.map(setting).map(Change::SetLabel));
        let architecture = self.architecture.map(setting).map(Change::SetArchitecture);
        [size, taint, label, architecture, self.instance_type.map(setting).map(Change::SetInstanceType)]
            .into_iter()
            .flatten()
    }
}
