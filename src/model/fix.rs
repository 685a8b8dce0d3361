//! Fixes: typed changes, the steps that make them, and what came of trying them.

use std::fmt;

use super::*;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fix {
    pub summary: String,
    pub changes: Vec<Change>,
    /// All that is needed, in order.
    pub steps: Vec<Step>,
    pub snippets: Vec<Snippet>,
    /// `None` for advice, which could not be tried.
    pub trial: Option<Trial>,
    /// Whatever manages the objects that it changes, and would undo a direct change.
    pub owners: Vec<Ownership>,
    /// Workloads beside this one that already have the missing setting.
    pub siblings: Vec<ObjectRef>,
}

/// What a copy of the snapshot showed with the changes applied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trial {
    /// The workload's verdict. `None` for a fix of a group's finding, which was tried by looking for the finding again.
    pub verdict: Option<Verdict>,
    /// The groups that could not take the pod, and now could.
    pub opens: Vec<GroupId>,
    /// Other waiting workloads that it frees too.
    pub frees: Vec<ObjectRef>,
    /// Running workloads that it evicts, or that could then not start again.
    pub strands: Vec<ObjectRef>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub description: String,
    /// For a POSIX shell. Empty for a step that is done by hand.
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snippet {
    pub format: SnippetFormat,
    pub target: ObjectRef,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnippetFormat {
    Patch,
    Eksctl,
    Terraform,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ownership {
    pub object: ObjectRef,
    pub manager: Manager,
    /// The release, application, resource or stack.
    pub name: Str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Helm,
    ArgoCd,
    Flux,
    Operator,
    EksAddOn,
    Eksctl,
    CloudFormation,
    Terraform,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub target: ObjectRef,
    pub edit: Edit,
}

/// Rules are named by value rather than position, so that an edit means the same whichever others are made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    AddToleration(Toleration),
    ReplaceToleration {
        old: Toleration,
        new: Toleration,
    },
    /// In the node selector or in required node affinity. `None` drops it.
    ReplaceRequirement {
        old: Requirement,
        new: Option<Requirement>,
    },
    /// Added to every required node affinity term.
    AddRequirement(Requirement),
    /// In anti-affinity, or with `apart` false in affinity.
    ReplaceTerm {
        apart: bool,
        old: PodAffinityTerm,
        new: PodAffinityTerm,
    },
    /// From required to preferred.
    SoftenTerm {
        apart: bool,
        term: PodAffinityTerm,
    },
    /// Gives every preferred term whose weight is out of range this one.
    SetWeight(i32),
    ReplaceSpread {
        old: SpreadConstraint,
        new: SpreadConstraint,
    },
    SetRequest {
        container: Str,
        resource: Str,
        quantity: Quantity,
    },
    SetLimit {
        container: Str,
        resource: Str,
        quantity: Quantity,
    },
    DropHostPort(i32),
    DropHostNetwork,
    SetPriorityClass(Str),
    SetRuntimeClass(Str),
    RemoveGates,
    /// The annotation that keeps a Fargate profile from claiming the pod.
    StayOffFargate,
    /// A rolling update that may take one old pod down before its replacement is ready.
    AllowUnavailable,
    /// Deletes the waiting pods, so that they are made again as things now stand.
    RecreatePods,

    SetTag {
        key: Str,
        value: Str,
    },
    DeleteTag {
        key: Str,
    },
    SetMaxSize(i32),
    SetDesiredSize(i32),
    ResumeLaunch,
    SetLabel {
        key: Str,
        value: Str,
    },
    RemoveTaint(Taint),
    /// Takes `autoScaler` out of an eksctl group's add-on policies.
    DropAutoscalerPolicy,
    SetPoolLimit {
        resource: Str,
        quantity: Quantity,
    },
    /// Adds values to a NodePool's `In` requirement.
    WidenPool {
        key: Str,
        values: Vec<Str>,
    },
    RemoveFargateSelector(FargateSelector),
    Uncordon,
    SetQuota {
        resource: Str,
        quantity: Quantity,
    },
}

impl Change {
    pub fn new(target: &ObjectRef, edit: Edit) -> Self {
        Self { target: target.clone(), edit }
    }

    /// Whether both set the same figure, so that the later takes the earlier's place.
    pub fn overrides(&self, earlier: &Self) -> bool {
        use Edit::*;
        self.target == earlier.target
            && match (&self.edit, &earlier.edit) {
                (SetRequest { container: a, resource: x, .. }, SetRequest { container: b, resource: y, .. }) => {
                    (a, x) == (b, y)
                }
                (SetPoolLimit { resource: a, .. }, SetPoolLimit { resource: b, .. })
                | (SetQuota { resource: a, .. }, SetQuota { resource: b, .. }) => a == b,
                (SetMaxSize(_), SetMaxSize(_)) | (SetDesiredSize(_), SetDesiredSize(_)) => true,
                (this, earlier) => this == earlier,
            }
    }
}

impl Fix {
    /// Advice that cannot be tried.
    pub fn advice(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }
}

fn rule(apart: bool) -> &'static str {
    if apart { "anti-affinity" } else { "pod affinity" }
}

fn selection(term: &PodAffinityTerm) -> String {
    format!("{} by {}", term.label_selector.clone().unwrap_or_default(), term.topology_key)
}

impl fmt::Display for Toleration {
    /// As the taint that it tolerates is written.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (equals, colon) =
            (if self.value.is_empty() { "" } else { "=" }, if self.effect == Effect::Unset { "" } else { ":" });
        write!(f, "{}{equals}{}{colon}{}", self.key, self.value, self.effect)
    }
}

impl fmt::Display for Edit {
    /// An imperative that its target can follow.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AddToleration(toleration) => write!(f, "tolerate {toleration}"),
            Self::ReplaceToleration { old, new } => {
                write!(f, "write the toleration {old} as {new} with the operator {}", new.operator)
            }
            Self::ReplaceRequirement { old, new: Some(new) } => write!(f, "select {new} instead of {old}"),
            Self::ReplaceRequirement { old, new: None } => write!(f, "stop selecting {old}"),
            Self::AddRequirement(it) => {
                write!(f, "require the node affinity {} {} [{}]", it.key, it.operator, words::join(&it.values, ", "))
            }
            Self::ReplaceTerm { apart, old, new } => {
                write!(f, "change the {} from {} to {}", rule(*apart), selection(old), selection(new))
            }
            Self::SoftenTerm { apart, term } => {
                write!(f, "make the {} ({}) preferred instead of required", rule(*apart), selection(term))
            }
            Self::SetWeight(weight) => {
                write!(f, "give each preferred term that lacks a valid weight the weight {weight}")
            }
            Self::ReplaceSpread { old, new } => {
                let changed = [
                    (old.topology_key != new.topology_key).then(|| format!("topologyKey: {}", new.topology_key)),
                    (old.when_unsatisfiable != new.when_unsatisfiable)
                        .then(|| format!("whenUnsatisfiable: {}", new.when_unsatisfiable)),
                    (old.node_taints_policy != new.node_taints_policy)
                        .then(|| format!("nodeTaintsPolicy: {}", new.node_taints_policy)),
                    (old.node_affinity_policy != new.node_affinity_policy)
                        .then(|| format!("nodeAffinityPolicy: {}", new.node_affinity_policy)),
                    (old.min_domains != new.min_domains).then(|| "no minDomains".into()),
                ];
                write!(f, "give the spread over {} {}", old.topology_key, words::list(changed.into_iter().flatten()))
            }
            Self::SetRequest { container, resource, quantity } => {
                write!(f, "request {quantity} of {resource} for the container {container}")
            }
            Self::SetLimit { container, resource, quantity } => {
                write!(f, "limit the container {container} to {quantity} of {resource}")
            }
            Self::DropHostPort(port) => write!(f, "give up the host port {port}"),
            Self::DropHostNetwork => f.write_str("turn hostNetwork off"),
            Self::SetPriorityClass(name) => write!(f, "use the priority class {name}"),
            Self::SetRuntimeClass(name) => write!(f, "use the runtime class {name}"),
            Self::RemoveGates => f.write_str("remove the scheduling gates"),
            Self::StayOffFargate => write!(f, "keep the pod off Fargate with the annotation {COMPUTE_TYPE_LABEL}: ec2"),
            Self::AllowUnavailable => f.write_str("let a rollout take one old pod down first (maxUnavailable: 1)"),
            Self::RecreatePods => f.write_str("make the waiting pods again"),
            Self::SetTag { key, value } => write!(f, "tag the ASG {key}={value}"),
            Self::DeleteTag { key } => write!(f, "delete the ASG's tag {key}"),
            Self::SetMaxSize(size) => write!(f, "raise the max size to {size}"),
            Self::SetDesiredSize(size) => write!(f, "raise the desired size to {size}"),
            Self::ResumeLaunch => f.write_str("resume the ASG's Launch process"),
            Self::SetLabel { key, value } => write!(f, "label the nodes {key}={value}"),
            Self::RemoveTaint(taint) => write!(f, "remove the taint {taint}"),
            Self::DropAutoscalerPolicy => {
                f.write_str("drop the autoscaler add-on policy, and grant its IAM actions to the role separately")
            }
            Self::SetPoolLimit { resource, quantity } => write!(f, "raise limits.{resource} to {quantity}"),
            Self::WidenPool { key, values } => write!(f, "also allow {} for {key}", words::list(values)),
            Self::RemoveFargateSelector(selector) => write!(f, "stop selecting the namespace {}", selector.namespace),
            Self::Uncordon => f.write_str("uncordon the node"),
            Self::SetQuota { resource, quantity } => write!(f, "raise {resource} to {quantity}"),
        }
    }
}

impl fmt::Display for Ownership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { object, name, .. } = self;
        match self.manager {
            Manager::Helm => write!(
                f,
                "{object} belongs to the Helm release {name}: change its values, or the next upgrade undoes this."
            ),
            Manager::ArgoCd => write!(
                f,
                "{object} is synced by the Argo CD application {name}: change its source, or a sync undoes this."
            ),
            Manager::Flux => write!(f, "{object} is reconciled by Flux from {name}: change that, or it undoes this."),
            Manager::Operator => {
                write!(f, "{object} is managed by {name}: change it there, or its operator undoes this.")
            }
            Manager::EksAddOn => write!(
                f,
                "{object} is the EKS add-on {name}: change its configuration values, or an update undoes this."
            ),
            Manager::Eksctl => write!(
                f,
                "{object} was made by eksctl as {name}: change the ClusterConfig too, or its next version lacks this."
            ),
            Manager::CloudFormation => write!(
                f,
                "{object} belongs to the CloudFormation stack {name}: change that too, or an update undoes this."
            ),
            Manager::Terraform => {
                write!(f, "{object} is tagged as managed by Terraform: change it there, or the next apply undoes this.")
            }
        }
    }
}
