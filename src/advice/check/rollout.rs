//! Whether a manifest starts a rollout.

use std::sync::Arc;

use crate::{
    engine::{
        Cluster,
        controllers::Mode,
        judge::{self, Subject},
    },
    model::{Kind, Message, PodShape, Verdict, Workload, message},
};

/// For a template that seems to stay as it is: what to say if a rollout of it would stall.
pub fn unseen(cluster: &Cluster, workload: &Arc<Workload>) -> Option<Message> {
    let rolls = [Kind::Deployment, Kind::Rollout, Kind::StatefulSet].contains(&workload.controller.kind());
    let judged = rolls.then(|| judge::judge_quickly(cluster, &Subject::Workload(workload.clone()), Mode::Apply))?;
    (judged.outcome.verdict >= Verdict::Blocked).then(|| {
        message!(
            "A snapshot holds no environment values, arguments or checksums. If the change edits one, its rollout stalls. {}",
            judged.outcome.summary
        )
    })
}

/// Whether nothing that a snapshot holds of the template differs, leaving aside the API server's defaults.
pub fn is_same_rollout(stored: &Workload, new: &Workload) -> bool {
    stored.selector == new.selector && compared(&stored.template) == compared(&new.template)
}

fn compared(PodShape { labels, spec, .. }: &PodShape) -> impl PartialEq {
    let containers = spec.all_containers().map(|it| (&it.name, &it.image, &it.resources, &it.security_context));
    let rules = (&spec.node_selector, &spec.affinity, &spec.tolerations, &spec.topology_spread_constraints);
    let classes = (
        &spec.priority_class_name,
        &spec.runtime_class_name,
        (!spec.uses_default_scheduler()).then_some(&spec.scheduler_name),
    );
    let host = (&spec.node_name, spec.host_network, spec.host_ports().map(|it| it.port).collect::<Vec<_>>());
    let account = if spec.service_account_name.is_empty() { &spec.service_account } else { &spec.service_account_name };
    let needs = (&spec.volumes, &spec.resource_claims, &spec.resources, &spec.scheduling_gates);
    (labels, containers.collect::<Vec<_>>(), rules, classes, host, (account, &spec.security_context), needs)
}
