//! Fixes: changes, the steps that make them, and what came of trying them.

use super::{
    change::Change,
    cost::Cost,
    group_id::GroupId,
    message::{Message, Worded, message},
    meta::ObjectRef,
    primitives::Str,
    verdict::Verdict,
    words,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fix {
    pub summary: Message,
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
    pub consequences: Vec<Consequence>,
    /// Of the nodes that it brings.
    pub cost: Option<Cost>,
}

/// What a fix restarts or opens up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Consequence {
    RestartsPods {
        workload: ObjectRef,
        count: usize,
    },
    ReplacesNodes {
        group: GroupId,
        count: usize,
    },
    /// A taint goes.
    AdmitsOthers {
        group: GroupId,
    },
    /// A NodePool allows more.
    LaunchesForOthers {
        group: GroupId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub description: Message,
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

impl Fix {
    /// Advice that cannot be tried.
    pub fn advice(summary: impl Into<Message>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// This fix, and then one that was tried where this one leaves off.
    pub fn and_then(self, next: Self) -> Self {
        let (first, last) = (self.trial.unwrap_or_default(), next.trial.unwrap_or_default());
        let trial = Trial {
            frees: [first.frees, last.frees].concat(),
            strands: [first.strands, last.strands].concat(),
            consequences: [first.consequences, last.consequences].concat(),
            ..last
        };
        Self {
            summary: message!("First: {} Then: {}", self.summary, next.summary),
            changes: [self.changes, next.changes].concat(),
            steps: [self.steps, next.steps].concat(),
            snippets: [self.snippets, next.snippets].concat(),
            trial: Some(trial),
            owners: [self.owners, next.owners].concat(),
            siblings: next.siblings,
        }
    }
}

impl Worded for Ownership {
    fn message(&self) -> Message {
        let Self { object, name, .. } = self;
        match self.manager {
            Manager::Helm => message!(
                "{} belongs to the Helm release {name}: change its values, or the next upgrade undoes this.",
                object
            ),
            Manager::ArgoCd => message!(
                "{} is synced by the Argo CD application {name}: change its source, or a sync undoes this.",
                object
            ),
            Manager::Flux => message!("{} is reconciled by Flux from {name}: change that, or it undoes this.", object),
            Manager::Operator => {
                message!("{} is managed by {name}: change it there, or its operator undoes this.", object)
            }
            Manager::EksAddOn => message!(
                "{} is the EKS add-on {name}: change its configuration values, or an update undoes this.",
                object
            ),
            Manager::Eksctl => message!(
                "{} was made by eksctl as {name}: change the ClusterConfig too, or its next version lacks this.",
                object
            ),
            Manager::CloudFormation => message!(
                "{} belongs to the CloudFormation stack {name}: change that too, or an update undoes this.",
                object
            ),
            Manager::Terraform => {
                message!(
                    "{} is tagged as managed by Terraform: change it there, or the next apply undoes this.",
                    object
                )
            }
        }
    }
}

impl Worded for Consequence {
    fn message(&self) -> Message {
        match self {
            Self::RestartsPods { workload, count } => {
                message!("restarts {} of {}", words::count(*count, "running pod"), workload)
            }
            Self::ReplacesNodes { group, count } => {
                message!("has Karpenter replace {} of {} as drifted", words::count(*count, "node"), group.name)
            }
            Self::AdmitsOthers { group } => message!("lets in every pod that the taint keeps off {}", group.name),
            Self::LaunchesForOthers { group } => {
                message!("lets {} launch such nodes for its other pods too", group.name)
            }
        }
    }
}
