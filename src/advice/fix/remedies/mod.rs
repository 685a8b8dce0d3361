//! What could remove one blocker, and what each way costs.
//!
//! Nothing here is known to work until the search has tried it.

mod context;
mod cost;
mod group;
mod invalid;
mod label;
mod neighbours;
mod pool;
mod resources;
mod taints;

pub use context::{Remedy, recreation};
pub use label::respellings;
pub use neighbours::narrowed;
pub use taints::toleration_for;

use self::context::Context;
use super::trial::Attempt;
use crate::{
    advice::problem::Problem,
    model::{
        Blocker, COMPUTE_TYPE_LABEL, Cause, Controller, FargateProblem, GroupKind, GroupVerdict, Kind, NodeEdit,
        ObjectRef, Operator, Requirement, View, WorkloadEdit,
    },
};

pub fn of(problem: &Problem, attempt: &Attempt, verdict: Option<&GroupVerdict>, blocker: &Blocker) -> Vec<Remedy> {
    let described = attempt.judgement.described.as_deref();
    let cluster = described.map_or(&attempt.world, |cycle| &cycle.cluster);
    let mut context = Context {
        problem,
        cluster,
        workload: &attempt.workload,
        id: if attempt.is_own { problem.id.clone() } else { attempt.workload.id() },
        outcome: &attempt.judgement.outcome,
        pod: described.map(|cycle| &cycle.filter.pod),
        group: verdict.and_then(|verdict| cluster.groups.get(&verdict.id)),
        verdict,
        blocker,
        found: Vec::new(),
    };
    if blocker.view == View::BelievedNode {
        group::belief(&mut context);
        return context.found;
    }
    match &blocker.cause {
        Cause::Refused(refusal) => invalid::refusal(&mut context, refusal),
        Cause::Quota(excess) => resources::quota(&mut context, excess),
        Cause::Gated { .. } if context.pod.is_some_and(|pod| pod.spec().has_queue_gate()) => {}
        Cause::Gated { .. } => context.on_workload(cost::SOFTER_RULE, WorkloadEdit::RemoveGates),
        Cause::RolloutStuck { .. } => context.on_workload(cost::EXACT, WorkloadEdit::AllowUnavailable),
        Cause::Cordoned => {
            context.offer(cost::ADJUSTMENT, &ObjectRef::new(Kind::Node, "", blocker.node.clone()), [NodeEdit::Uncordon])
        }
        Cause::Taint(taint) => taints::untolerated(&mut context, taint),
        Cause::Label(mismatch) => label::mismatch(&mut context, &mismatch.requirement),
        Cause::UnusableTerm { requirement: Some(old), .. } => {
            context.on_workload(cost::OTHER_INTENT, WorkloadEdit::ReplaceRequirement { old: old.clone(), new: None })
        }
        Cause::HostPort { port, holders } => neighbours::host_port(&mut context, port, holders),
        Cause::Resource(shortfall) => resources::shortfall(&mut context, shortfall),
        Cause::TopologyKeyMissing { key, rule } => neighbours::missing_key(&mut context, key, *rule),
        Cause::Spread(skew) => neighbours::spread(&mut context, skew),
        Cause::PodAffinity(conflict) => neighbours::own_term(&mut context, conflict, false),
        Cause::PodAntiAffinity(conflict) => neighbours::own_term(&mut context, conflict, true),
        Cause::RepelledBy(conflict) => neighbours::others_term(&mut context, conflict),
        Cause::Growth(gate) => group::gate(&mut context, gate),
        Cause::Fargate(FargateProblem::NodeNotShared) if context.id.kind == Kind::DaemonSet => {
            context.on_workload(cost::SPELLING, WorkloadEdit::AddRequirement(not_on_fargate()))
        }
        _ => {}
    }
    pool::other_machines(&mut context);
    if blocker.view == View::RealNode && context.group.is_some_and(|group| group.id.kind == GroupKind::FargateProfile) {
        group::fargate(&mut context);
    }
    // A DaemonSet's pod is tied to its node, so an old pod that holds what it needs can only make way.
    if let Controller::DaemonSet { strategy, .. } = &context.workload.controller
        && strategy.surges()
    {
        context.on_workload(cost::EXACT, WorkloadEdit::AllowUnavailable);
    }
    context.found
}

pub fn not_on_fargate() -> Requirement {
    Requirement { key: COMPUTE_TYPE_LABEL.into(), operator: Operator::NotIn, values: vec!["fargate".into()] }
}
