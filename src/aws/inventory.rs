//! The AWS half of a snapshot, record by record.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    Cloud, EksctlEntry, FargateSelector, KubeletSettings, Labels, LocalDisks, Str, Taint, TypeRequirements,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub cluster: Option<EksCluster>,
    /// By name.
    pub auto_scaling_groups: BTreeMap<Str, Arc<AutoScalingGroup>>,
    /// Only those that failed.
    pub failed_activities: Vec<ScalingActivity>,
    pub launch_templates: Vec<Arc<LaunchTemplateVersion>>,
    /// By name.
    pub launch_configurations: BTreeMap<Str, Arc<LaunchData>>,
    /// By id.
    pub instances: Arc<BTreeMap<Str, Instance>>,
    pub cloud: Cloud,
    /// By name.
    pub node_groups: BTreeMap<Str, Arc<EksNodeGroup>>,
    /// By name. An eksctl ClusterConfig adds those that do not exist yet.
    pub fargate_profiles: BTreeMap<Str, Arc<EksFargateProfile>>,
    pub declared_groups: Vec<Arc<DeclaredGroup>>,
}

impl Inventory {
    pub(super) fn template_version(&self, wanted: &TemplateRef) -> Option<&LaunchTemplateVersion> {
        let is_wanted = |version: &&LaunchTemplateVersion| {
            if wanted.id.is_empty() { version.name == wanted.name } else { version.id == wanted.id }
        };
        let mut versions = self.launch_templates.iter().map(|version| &**version).filter(is_wanted);
        match wanted.version.as_str() {
            "$Latest" => versions.max_by_key(|version| version.number),
            "" | "$Default" => versions.find(|version| version.is_default),
            number => versions.find(|version| number.parse() == Ok(version.number)),
        }
    }

    pub(super) fn template_data(&self, wanted: &TemplateRef) -> Option<&LaunchData> {
        self.template_version(wanted).map(|version| &*version.launch)
    }

    /// `None` if the ASG's launch configuration or template is not in the snapshot.
    pub(super) fn launch_data(&self, asg: &AutoScalingGroup) -> Option<&LaunchData> {
        let configuration = self.launch_configurations.get(&asg.launch_configuration).map(|data| &**data);
        configuration.or_else(|| self.template_data(asg.launch_template.as_ref()?))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EksCluster {
    pub name: Str,
    pub account: Str,
    pub region: Str,
    pub version: Str,
    pub auto_mode: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AutoScalingGroup {
    pub name: Str,
    pub arn: Str,
    pub min_size: i32,
    pub max_size: i32,
    pub desired: i32,
    /// Its sizes count weights, vCPUs or memory rather than instances.
    pub weighted: bool,
    /// In the API's order, since the autoscaler reads only the first.
    pub zones: Vec<Str>,
    pub subnets: Vec<Str>,
    pub tags: Labels,
    pub members: Vec<Member>,
    pub suspended_processes: Vec<Str>,
    pub deleting: bool,
    pub launch_configuration: Str,
    /// Its own, or its mixed-instances policy's.
    pub launch_template: Option<TemplateRef>,
    pub overrides: Vec<TypeOverride>,
    /// Present with a mixed-instances policy.
    pub distribution: Option<Distribution>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    pub instance_id: Str,
    pub instance_type: Str,
    pub zone: Str,
    /// Such as `InService`, `Pending:Wait` or `Warmed:Stopped`.
    pub lifecycle_state: Str,
    /// Its launch configuration's name, or its template as [`launched_from`] writes it. Empty if it is not stated.
    pub launched_from: Str,
}

impl Member {
    pub(super) fn is_in_service(&self) -> bool {
        self.lifecycle_state == "InService"
    }

    pub(super) fn is_pending(&self) -> bool {
        self.lifecycle_state.starts_with("Pending")
    }
}

pub fn launched_from(template_id: &str, version: &str) -> Str {
    smol_str::format_smolstr!("{template_id} version {version}")
}

/// EKS and eksctl use the fields' own names, and Auto Scaling the aliases.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct TemplateRef {
    #[serde(alias = "LaunchTemplateId")]
    pub id: Str,
    #[serde(alias = "LaunchTemplateName")]
    pub name: Str,
    /// A number, `$Latest` or `$Default`. Empty means `$Default`.
    #[serde(alias = "Version")]
    pub version: Str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeOverride {
    pub instance_type: Str,
    pub requirements: Option<TypeRequirements>,
    pub launch_template: Option<TemplateRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distribution {
    pub on_demand_base: i32,
    pub on_demand_percent: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScalingActivity {
    pub group: Str,
    pub started: Option<Timestamp>,
    pub message: Str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaunchTemplateVersion {
    pub id: Str,
    pub name: Str,
    pub number: i64,
    pub is_default: bool,
    pub launch: Arc<LaunchData>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instance {
    pub instance_type: Str,
    pub zone: Str,
    /// EC2's `InstanceLifecycle`, such as `spot`. Empty means on-demand.
    pub lifecycle: Str,
    /// Such as `pending` or `running`.
    pub state: Str,
    /// EC2's code, if it ended the instance as that started.
    pub failure: Str,
    pub launched: Option<Timestamp>,
    pub private_dns_name: Str,
    /// From the tag `aws:autoscaling:groupName`.
    pub auto_scaling_group: Str,
}

/// An EKS managed node group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EksNodeGroup {
    pub name: Str,
    pub cluster: Str,
    pub arn: Str,
    pub status: Str,
    pub version: Str,
    /// `ON_DEMAND`, `SPOT` or `CAPACITY_BLOCK`.
    pub capacity_type: Str,
    pub ami_type: Str,
    pub min_size: i32,
    pub max_size: i32,
    pub desired: i32,
    pub instance_types: Vec<Str>,
    pub disk_gib: Option<i64>,
    pub subnets: Vec<Str>,
    pub labels: Labels,
    /// In Kubernetes' spelling.
    pub taints: Vec<Taint>,
    /// The keys of the taints whose `value` field is absent, which the autoscaler skips.
    pub taints_without_value: Vec<Str>,
    pub tags: Labels,
    pub auto_scaling_groups: Vec<Str>,
    /// The user's own template.
    pub launch_template: Option<TemplateRef>,
    pub issues: Vec<HealthIssue>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct HealthIssue {
    pub code: Str,
    pub message: Str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EksFargateProfile {
    pub name: Str,
    pub cluster: Str,
    pub status: Str,
    pub created: Option<Timestamp>,
    pub selectors: Vec<FargateSelector>,
    pub subnets: Vec<Str>,
    /// It is only in an eksctl ClusterConfig. Its status is then `ACTIVE`.
    pub declared: bool,
}

/// A group of an eksctl ClusterConfig, as eksctl would create it: defaults, labels and tags included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeclaredGroup {
    pub entry: EksctlEntry,
    /// Named as the group is, with no members. `zones` is empty if the file leaves them to the cluster.
    pub auto_scaling_group: Arc<AutoScalingGroup>,
    /// For a managed group.
    pub node_group: Option<Arc<EksNodeGroup>>,
    pub launch: Arc<LaunchData>,
}

/// A launch template's data, or a launch configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaunchData {
    pub instance_type: Str,
    pub requirements: Option<TypeRequirements>,
    pub image_id: Str,
    /// The EBS volumes that state a size: device name and GiB, in the order given.
    pub disks: Vec<(Str, i64)>,
    pub spot: bool,
    /// `None` if there is no user data.
    pub boot: Option<Boot>,
}

/// What was read from user data. The user data itself is never kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Boot {
    pub format: BootFormat,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Keys of labels whose values are worked out at boot, such as eksctl's `node-lifecycle`.
    pub computed_labels: Vec<Str>,
    /// Labels or taints may be set in a way that cannot be read without running the script.
    pub incomplete: bool,
    pub kubelet: KubeletSettings,
    pub local_disks: LocalDisks,
}

/// Its names are stored, in the record that takes the place of user data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum BootFormat {
    /// Nothing in it is known to start a kubelet.
    #[default]
    Unrecognised,
    Nodeadm,
    BootstrapScript,
    Bottlerocket,
    Eksctl,
    Windows,
}
