//! Fixes.

use serde::Serialize;

use super::{
    basic::{count, group_ref, object, same_names, verdict},
    growth,
};
use crate::{
    model::{
        COMPUTE_TYPE_LABEL, Change, Consequence, Edit, Fix, GroupEdit, Manager, MarkEdit, NodeEdit, ObjectRef,
        Ownership, Snippet, SnippetFormat, Step, Trial, Worded, WorkloadEdit,
    },
    service::Audience,
    v1::{self, ChangeKind},
};

pub fn fixes(fixes: Vec<Fix>, to: &Audience) -> Vec<v1::Fix> {
    let mut fixes: Vec<_> = fixes.into_iter().map(|it| fix(to.fix(it), to)).collect();
    // Those for hidden objects may now read alike.
    fixes.dedup();
    fixes
}

fn fix(Fix { summary, changes, steps, snippets, trial, owners, siblings }: Fix, to: &Audience) -> v1::Fix {
    let objects = |all: Vec<ObjectRef>| all.into_iter().filter_map(|it| object(it, to)).collect();
    let tried = trial.is_some();
    let Trial { verdict: after, opens, frees, strands, consequences, cost } = trial.unwrap_or_default();
    v1::Fix {
        summary: to.text(summary),
        tried,
        verdict_after: after.map_or(0, verdict),
        changes: changes.into_iter().map(|it| change(it, to)).collect(),
        steps: steps
            .into_iter()
            .map(|Step { description, command }| v1::Step { description: to.text(description), command })
            .collect(),
        snippets: snippets.into_iter().map(|it| snippet(it, to)).collect(),
        opens: opens.iter().filter_map(group_ref).collect(),
        frees: objects(frees),
        strands: objects(strands),
        owners: owners.into_iter().map(|it| ownership(it, to)).collect(),
        siblings: objects(siblings),
        cost: cost.map(growth::cost),
        consequences: consequences.into_iter().map(|it| consequence(it, to)).collect(),
    }
}

fn consequence(consequence: Consequence, to: &Audience) -> v1::Consequence {
    use v1::ConsequenceKind as Kind;
    let message = to.text(consequence.message());
    let (kind, subject, number) = match consequence {
        Consequence::RestartsPods { workload, count } => (Kind::RestartsPods, workload, count),
        Consequence::ReplacesNodes { group, count } => (Kind::ReplacesNodes, group.reference(), count),
        Consequence::AdmitsOthers { group } => (Kind::AdmitsOthers, group.reference(), 0),
        Consequence::LaunchesForOthers { group } => (Kind::LaunchesForOthers, group.reference(), 0),
    };
    v1::Consequence { kind: kind.into(), subject: object(subject, to), count: count(number), message }
}

fn snippet(Snippet { format, target, text }: Snippet, to: &Audience) -> v1::Snippet {
    v1::Snippet {
        format: same_names!(format, SnippetFormat: Patch, Eksctl, Terraform),
        target: object(target, to),
        text,
    }
}

fn ownership(ownership: Ownership, to: &Audience) -> v1::Ownership {
    let message = to.text(ownership.message());
    let manager = same_names!(ownership.manager, Manager: Helm, ArgoCd, Flux, Operator, EksAddOn, Eksctl, CloudFormation, Terraform);
    v1::Ownership { object: object(ownership.object, to), manager, name: ownership.name.into(), message }
}

fn none() -> String {
    String::new()
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// A change's kind, its key, and the old and new value as JSON.
type Fields<'a> = (ChangeKind, &'a str, String, String);

fn change(Change { target, edit }: Change, to: &Audience) -> v1::Change {
    let (kind, key, old_json, new_json) = match &edit {
        Edit::Workload(edit) => workload_fields(edit),
        Edit::Group(edit) => group_fields(edit),
        Edit::Node(NodeEdit::Uncordon) => (ChangeKind::Uncordon, "", none(), none()),
        Edit::SetQuota { resource, quantity } => (ChangeKind::Quota, resource.as_str(), none(), json(quantity)),
        Edit::UseInstanceStore => (ChangeKind::NodeClassField, "instanceStorePolicy", none(), json(&"RAID0")),
        Edit::Node(_) | Edit::LoseZone | Edit::LoseSpot | Edit::Set(_) => in_no_fix(),
    };
    let container = match edit.of_workload() {
        Some(WorkloadEdit::SetRequest { container, .. } | WorkloadEdit::SetLimit { container, .. }) => {
            container.to_string()
        }
        _ => none(),
    };
    let (target, description) = (object(target, to), edit.to_string());
    v1::Change { target, kind: kind.into(), key: key.into(), container, old_json, new_json, description }
}

/// Only what-if and history make such a change, and their answers do not list it.
fn in_no_fix() -> Fields<'static> {
    (ChangeKind::Unspecified, "", none(), none())
}

fn workload_fields(edit: &WorkloadEdit) -> Fields<'_> {
    let rule = |apart: &bool| if *apart { "podAntiAffinity" } else { "podAffinity" };
    match edit {
        WorkloadEdit::AddToleration(new) => (ChangeKind::Toleration, "tolerations", none(), json(new)),
        WorkloadEdit::ReplaceToleration { old, new } => (ChangeKind::Toleration, "tolerations", json(old), json(new)),
        WorkloadEdit::ReplaceRequirement { old, new } => {
            (ChangeKind::NodeRequirement, &old.key, json(old), new.as_ref().map(json).unwrap_or_default())
        }
        WorkloadEdit::AddRequirement(new) => (ChangeKind::NodeRequirement, &new.key, none(), json(new)),
        WorkloadEdit::ReplaceTerm { apart, old, new } => (ChangeKind::PodTerm, rule(apart), json(old), json(new)),
        WorkloadEdit::SoftenTerm { apart, term } => (ChangeKind::PodTermSoftened, rule(apart), json(term), none()),
        WorkloadEdit::SetWeight(weight) => (ChangeKind::PodField, "weight", none(), json(weight)),
        WorkloadEdit::ReplaceSpread { old, new } => {
            (ChangeKind::Spread, "topologySpreadConstraints", json(old), json(new))
        }
        WorkloadEdit::SetRequest { resource, quantity, .. } => (ChangeKind::Request, resource, none(), json(quantity)),
        WorkloadEdit::SetLimit { resource, quantity, .. } => (ChangeKind::Limit, resource, none(), json(quantity)),
        WorkloadEdit::DropHostPort(port) => (ChangeKind::PodField, "hostPort", json(port), none()),
        WorkloadEdit::DropHostNetwork => (ChangeKind::PodField, "hostNetwork", json(&true), none()),
        WorkloadEdit::SetPriorityClass(name) => (ChangeKind::PodField, "priorityClassName", none(), json(name)),
        WorkloadEdit::SetRuntimeClass(name) => (ChangeKind::PodField, "runtimeClassName", none(), json(name)),
        WorkloadEdit::RemoveGates => (ChangeKind::PodField, "schedulingGates", none(), json(&[(); 0])),
        WorkloadEdit::StayOffFargate => {
            (ChangeKind::PodField, "annotations", none(), json(&serde_json::json!({COMPUTE_TYPE_LABEL: "ec2"})))
        }
        WorkloadEdit::AllowUnavailable => (ChangeKind::RolloutStrategy, "maxUnavailable", none(), json(&1)),
        WorkloadEdit::RecreatePods => (ChangeKind::RecreatePods, "", none(), none()),
    }
}

fn group_fields(edit: &GroupEdit) -> Fields<'_> {
    match edit {
        GroupEdit::SetTag { key, value } => (ChangeKind::Tag, key, none(), json(value)),
        GroupEdit::DeleteTag { key } => (ChangeKind::Tag, key, none(), none()),
        GroupEdit::SetMaxSize(size) => (ChangeKind::GroupSize, "maxSize", none(), json(size)),
        GroupEdit::SetDesiredSize(size) => (ChangeKind::GroupSize, "desiredSize", none(), json(size)),
        GroupEdit::ResumeLaunch => (ChangeKind::ResumeLaunch, "", none(), none()),
        GroupEdit::Mark(MarkEdit::SetLabel { key, value }) => (ChangeKind::NodeLabel, key, none(), json(value)),
        GroupEdit::Mark(MarkEdit::RemoveTaint(taint)) => (ChangeKind::NodeTaint, &taint.key, json(taint), none()),
        GroupEdit::DropAutoscalerPolicy => (ChangeKind::AddOnPolicy, "", none(), none()),
        GroupEdit::SetPoolLimit { resource, quantity } => (ChangeKind::PoolLimit, resource, none(), json(quantity)),
        GroupEdit::WidenPool { key, values } => (ChangeKind::PoolRequirement, key, none(), json(values)),
        GroupEdit::RemoveFargateSelector(selector) => {
            (ChangeKind::FargateSelector, "selectors", json(selector), none())
        }
        GroupEdit::Mark(MarkEdit::AddTaint(_) | MarkEdit::RemoveLabel(_))
        | GroupEdit::MarkNewNodes(_)
        | GroupEdit::SetMinSize(_)
        | GroupEdit::SetArchitecture(_)
        | GroupEdit::SetInstanceType(_)
        | GroupEdit::RemovePoolLimit { .. }
        | GroupEdit::Remove => in_no_fix(),
    }
}
