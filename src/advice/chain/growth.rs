//! Why a group whose next node would do adds none.

use super::{
    step::{Next, Provider, Root, Scene, State, Step},
    workloads,
};
use crate::{
    engine::{
        Cluster,
        index::{GroupEntry, PodEntry},
        scale_up::cluster_autoscaler::tags,
    },
    model::{
        Cause, Fit, GrowthGate, LaunchCause, LinkState, NODE_GROUP_LABEL, NewNodes, ObjectRef, PoolGate, Requirement,
        View, Worded, message,
        words::{count, list},
    },
};

/// Something is broken.
pub const FAULTS: &[Provider] = &[scaler, refused_label, launch, class, addresses, fault];
/// Something is as it was set.
pub const SETTINGS: &[Provider] = &[limit, foreign_volume, chance_of_zone];

const ADDS_NODES: &str = "adds the nodes";

fn gate<'a>(scene: &Scene<'a>) -> Option<(&'a GrowthGate, &'a GroupEntry)> {
    let Cause::Growth(gate) = &scene.blocker.cause else { return None };
    Some((gate, scene.group?))
}

fn at_gate(gate: &GrowthGate, group: &GroupEntry, state: LinkState) -> Step {
    let root = Root::Gate { gate: gate.clone(), group: group.id.name.clone() };
    Step::of_group(group, State::new(&group.reference(), state, gate.message(), Next::Root(root)))
}

fn scaler(scene: Scene) -> Option<Step> {
    let (GrowthGate::AutoscalerDown { workload, .. }, group) = gate(&scene)? else { return None };
    Some(Step::of_group(group, workloads::controller(scene.cluster, workload, ADDS_NODES)?))
}

/// Karpenter's NodePools are often applied only once it runs, so there may be no group to tell of it.
pub fn karpenter_without_pools(cluster: &Cluster) -> Option<Step> {
    let scalers = &cluster.objects.scalers;
    let is_alone = scalers.autoscalers.is_empty() && cluster.groups.iter().all(|it| it.pool().is_none());
    let karpenter = scalers.karpenter.as_ref().filter(|_| is_alone)?;
    // One that is scaled to nothing and has no pools is not in use.
    let state = workloads::controller(cluster, &karpenter.workload, ADDS_NODES)
        .filter(|it| it.link.state != LinkState::Misconfigured)?;
    Some(Step::new(&ObjectRef::default(), "the nodes are full and none is added".into(), state).guessed())
}

fn refused_label(scene: Scene) -> Option<Step> {
    let (gate @ GrowthGate::LabelRefused { .. }, group) = gate(&scene)? else { return None };
    let mut step = at_gate(gate, group, LinkState::Misconfigured);
    if let lost @ 1.. = group.health.never_joined.len() {
        step.symptom.message =
            message!("the group {} has {} that never joined", group.id.name, count(lost, "instance"));
    }
    Some(step)
}

fn launch(scene: Scene) -> Option<Step> {
    let (GrowthGate::LaunchFailing { reason } | GrowthGate::Backoff { reason }, group) = gate(&scene)? else {
        return None;
    };
    let (cause, id) = (LaunchCause::of(reason)?, group.reference());
    let state = State::advised(&id, LinkState::Failing, cause.clause.into(), cause.advice(&id.full_name()));
    Some(Step::new(&id, message!("the launches of {} fail", group.id.name), state))
}

/// A node class finds what it needs by tags.
fn class(scene: Scene) -> Option<Step> {
    let (GrowthGate::PoolNotReady { reason }, group) = gate(&scene)? else { return None };
    let parts = [
        ("SubnetsReady=False", "subnet", "subnetSelectorTerms"),
        ("SecurityGroupsReady=False", "security group", "securityGroupSelectorTerms"),
        ("AMIsReady=False", "AMI", "amiSelectorTerms"),
    ];
    let (_, thing, field) = parts.into_iter().find(|(condition, ..)| reason.contains(condition))?;
    let id = group.pool()?.node_class.id();
    let (hint, advice) = match thing {
        "AMI" => ("", message!("Correct {field} in {}.", id)),
        _ => (
            ", which usually ask for the tag karpenter.sh/discovery",
            message!(
                "Tag the {thing}s as {field} in {} ask, usually karpenter.sh/discovery with the cluster's name.",
                id
            ),
        ),
    };
    let clause = message!("{} finds no {thing} by its {field}{hint}", id);
    Some(Step::of_group(group, State::advised(&id, LinkState::Misconfigured, clause, advice)))
}

fn addresses(scene: Scene) -> Option<Step> {
    let (GrowthGate::SubnetsExhausted { subnets }, group) = gate(&scene)? else { return None };
    let zones = list(subnets.iter().filter_map(|id| Some(&scene.cluster.objects.cloud.subnets.get(id)?.zone)));
    let owner = group.pool().map_or(group.reference(), |pool| pool.node_class.id());
    let advice =
        message!("Give {} another subnet in {zones}, or free addresses by lowering the VPC CNI's warm pool.", owner);
    let clause = message!("no address is free in {} ({zones})", list(subnets));
    Some(Step::of_group(group, State::advised(&owner, LinkState::AtLimit, clause, advice)))
}

fn fault(scene: Scene) -> Option<Step> {
    use GrowthGate::{Backoff, LaunchFailing, NeverJoined, PoolNotReady};
    let (gate, group) = gate(&scene)?;
    matches!(gate, NeverJoined { .. } | LaunchFailing { .. } | Backoff { .. } | PoolNotReady { .. })
        .then(|| at_gate(gate, group, LinkState::Failing))
}

fn limit(scene: Scene) -> Option<Step> {
    let (gate, group) = gate(&scene)?;
    let state = match gate {
        GrowthGate::AtMaxSize { .. }
        | GrowthGate::PoolLimit { .. }
        | GrowthGate::ClusterLimit { .. }
        | GrowthGate::VcpuQuota { .. } => LinkState::AtLimit,
        GrowthGate::NotDiscovered { .. } | GrowthGate::LaunchSuspended | GrowthGate::Pool(PoolGate::NoImage { .. }) => {
            LinkState::Misconfigured
        }
        _ => return None,
    };
    Some(at_gate(gate, group, state))
}

/// Auto Mode's nodes lack the other driver's zone label, which hides the cause.
fn foreign_volume(scene: Scene) -> Option<Step> {
    let blockers = scene
        .verdict?
        .new_node_blockers
        .iter()
        .filter(|_| matches!(scene.blocker.cause, Cause::Volume(_) | Cause::Growth(_)));
    let mut gates = blockers.filter_map(|blocker| gate(&Scene { blocker, ..scene }));
    let (gate, group) = gates.find(|(gate, _)| matches!(gate, GrowthGate::Pool(PoolGate::UnsupportedVolume { .. })))?;
    Some(at_gate(gate, group, LinkState::Misconfigured))
}

fn chance_of_zone(scene: Scene) -> Option<Step> {
    let (group, blocker) = (scene.group?, scene.blocker);
    let needs = match &blocker.cause {
        Cause::Volume(conflict) => &conflict.needs[..],
        Cause::Label(mismatch) => std::slice::from_ref(&mismatch.requirement),
        _ => return None,
    };
    let is_wanted = |zone: &&_| needs.iter().any(|it| it.key.ends_with("/zone") && it.values.contains(zone));
    let zones = &group.scaling()?.zones;
    let zone = zones.iter().find(is_wanted).filter(|_| zones.len() > 1 && blocker.view != View::Present)?;
    let scale_up = scene.verdict?.scale_up.as_ref()?;
    let clause = message!("it spans {}, and the autoscaler cannot choose {zone} for the next node", list(zones));
    let advice = message!(
        "Add a group like {} with a subnet in {zone} alone. The autoscaler needs one for each zone.",
        group.id.name
    );
    (scale_up.real == Fit::Sometimes && scale_up.believed == Some(Fit::Never))
        .then(|| Step::of_group(group, State::advised(&group.reference(), LinkState::Misconfigured, clause, advice)))
}

/// For a refusal by the autoscaler, of a pod whose selector an empty managed group meets by what only EKS can tell it.
pub fn unread_group(cluster: &Cluster, pod: &PodEntry, expected: &[NewNodes], said: &str) -> Option<Step> {
    let group = expected.iter().filter_map(|it| cluster.groups.get(&it.group)).find(|group| group.nodes.is_empty())?;
    let scaling = group.scaling().filter(|_| said.contains("node affinity/selector"))?;
    let (managed, tagged) = (scaling.launch.managed.as_ref()?, tags::read(&scaling.tags).labels);
    let only_from_eks = |Requirement { key, .. }: &Requirement| {
        let value = if key == NODE_GROUP_LABEL { Some(&group.id.name) } else { managed.marks.labels.get(key) };
        Some((key.clone(), value.filter(|_| !tagged.contains_key(key))?))
    };
    let (key, value) = pod.spec().node_requirements().iter().flatten().find_map(|(it, _)| only_from_eks(it))?;
    let clause = message!(
        "the autoscaler is denied eks:DescribeNodegroup, from which it would learn of the label {key}={value}"
    );
    let advice = message!(
        "Allow eks:DescribeNodegroup in the autoscaler's IAM role, or tag the ASG {} with {}={value}.",
        scaling.name,
        tags::key("label", &key)
    );
    Some(Step::of_group(group, State::advised(&group.reference(), LinkState::Failing, clause, advice)).guessed())
}
