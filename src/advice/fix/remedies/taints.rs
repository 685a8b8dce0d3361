//! A taint that the pod does not tolerate.

use super::{context::Context, cost};
use crate::model::{
    COMPUTE_TYPE_LABEL, Fit, GroupEdit, GroupVerdict, MarkEdit, Operator, Str, Taint, Toleration, TolerationOperator,
    WorkloadEdit, is_extended_resource, words,
};

/// The one exact toleration, unless the taint marks the control plane, Fargate, or a node that is unwell or leaving.
pub fn toleration_for(taint: &Taint) -> Option<Toleration> {
    const NEVER: [&str; 5] = [
        "node-role.kubernetes.io/control-plane",
        "node-role.kubernetes.io/master",
        "node-role.kubernetes.io/etcd",
        "node-role.kubernetes.io/controlplane",
        COMPUTE_TYPE_LABEL,
    ];
    let is_passing = taint.is_transient()
        || ["karpenter.sh/", "node.kubernetes.io/", "aws-node-termination-handler/"]
            .iter()
            .any(|prefix| taint.key.starts_with(prefix))
        || taint.key.ends_with("not-ready");
    let operator = if taint.value.is_empty() { TolerationOperator::Exists } else { TolerationOperator::Equal };
    let toleration = Toleration {
        key: taint.key.clone(),
        operator,
        value: taint.value.clone(),
        effect: taint.effect.clone(),
        toleration_seconds: None,
    };
    (!is_passing && !taint.key.is_empty() && !NEVER.contains(&taint.key.as_str())).then_some(toleration)
}

pub(super) fn untolerated(context: &mut Context, taint: &Taint) {
    let Some(toleration) = toleration_for(taint) else { return };
    let (cluster, spec) = (context.cluster, context.spec());
    // The author meant these nodes if the pod selects them, asks for their device, half has the toleration, or has
    // nowhere else to go.
    let is_general = |key: &Str| {
        key.ends_with("kubernetes.io/os")
            || key.ends_with("kubernetes.io/arch")
            || key.contains("zone")
            || key.contains("region")
    };
    let selects = spec
        .node_requirements()
        .iter()
        .flatten()
        .any(|(it, _)| matches!(it.operator, Operator::In | Operator::Exists) && !is_general(&it.key));
    let has_device =
        context.pod.is_some_and(|pod| pod.profile.requests.iter().any(|(name, _)| is_extended_resource(name)));
    let tried_to = spec.tolerations.iter().any(|own| !words::similar(&own.key, [taint.key.as_str()]).is_empty());
    let tainted = cluster.nodes.taints().find(|(own, _)| *own == taint).map_or(0, |(_, nodes)| nodes.len());
    let is_everywhere = tainted == cluster.nodes.len()
        && cluster.groups.iter().filter_map(|group| group.pool()).all(|pool| pool.taints.contains(taint));
    // A pod that another group would take, but for its size, has a home already.
    let is_home = |it: &GroupVerdict| it.scale_up.as_ref().is_some_and(|it| it.real == Fit::Always);
    let has_home = context.outcome.groups.iter().any(is_home);
    let is_meant = tried_to || !has_home && (selects || has_device || is_everywhere);
    let is_guarded = taint.key == "CriticalAddonsOnly" || taint.key.contains("gpu") && !has_device;
    let cost = if is_meant {
        cost::EXACT
    } else if is_guarded {
        cost::OPENS_TO_ALL
    } else {
        cost::OTHER_INTENT - 1
    };
    context.on_workload(cost, WorkloadEdit::AddToleration(toleration));
    if is_meant && !is_guarded {
        context.on_group(cost::OPENS_TO_ALL, GroupEdit::Mark(MarkEdit::RemoveTaint(taint.clone())));
    }
}
