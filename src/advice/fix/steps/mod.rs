//! Changes as commands and snippets, ready to use.
//!
//! A command may be run long after its snapshot, and may fail at any point. So whatever deletes or replaces something
//! first checks that it is as the snapshot had it, in the same command.

mod aws;
mod fargate;
mod group;
mod kubectl;
mod node_pool;
mod patch;
mod pods;
mod recreate;
pub mod shell;
mod snippets;
mod workload;
mod writer;

pub use kubectl::Kubectl;
use serde_json::json;

use crate::{
    advice::problem::Problem,
    engine::Cluster,
    model::{Edit, Fix, Kind, NodeEdit, ObjectRef, Step, WorkloadEdit},
};
use writer::Writer;

/// Targets are changed in this order. The blocked workload is first, so that whatever then opens lets in no pod of its
/// old template. A bare pod is last, since nothing would try again if it were refused, and so are pods that are only made
/// again, which would otherwise come back as they were.
pub fn order(problem: Option<&Problem>, target: &ObjectRef, edits: &[&Edit]) -> u8 {
    match problem {
        Some(problem)
            if *target == problem.id && (target.kind == Kind::Pod || edits == [&WorkloadEdit::RecreatePods.into()]) =>
        {
            3
        }
        Some(problem) if *target == problem.id => 0,
        Some(problem) if problem.workload_for(target).is_some() => 2,
        _ => 1,
    }
}

/// Adds the steps and snippets for one target's edits. Gives the steps that must wait for every other target's.
pub fn add(
    cluster: &Cluster,
    problem: Option<&Problem>,
    target: &ObjectRef,
    edits: &[&Edit],
    fix: &mut Fix,
) -> Vec<Step> {
    let mut out = Writer { cluster, target, fix, closing: Vec::new() };
    if let Some(group) = cluster.groups.named(target) {
        let edits: Vec<_> = edits.iter().filter_map(|edit| edit.of_group()).collect();
        group::add(group, &edits, &mut out);
    } else if let Some((problem, workload)) = problem.and_then(|problem| Some((problem, problem.workload_for(target)?)))
    {
        let edits: Vec<_> = edits.iter().filter_map(|edit| edit.of_workload()).collect();
        workload::add(problem, &workload, &edits, &mut out);
    } else {
        edits.iter().for_each(|edit| add_other(edit, &mut out));
    }
    out.closing
}

fn add_other(edit: &Edit, out: &mut Writer) {
    match edit {
        Edit::Node(NodeEdit::Uncordon) => {
            out.step("Uncordon the node, if whoever cordoned it is done", out.kubectl().on("uncordon", out.target, &[]))
        }
        Edit::SetQuota { resource, quantity } => out.patch(&json!({"spec": {"hard": {resource.as_str(): quantity}}})),
        Edit::UseInstanceStore => out.patch(&json!({"spec": {"instanceStorePolicy": "RAID0"}})),
        _ => {}
    }
}
