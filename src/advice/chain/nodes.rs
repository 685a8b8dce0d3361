//! What an existing node lacks that an add-on should have given it: a network, a device, a label or a lifted taint.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{
    step::{Command, State, Step},
    workloads::{self, OnNode},
};
use crate::{
    engine::{Cluster, index::PodEntry},
    model::{
        AddOn, Cause, Change, EBS_ZONE_LABEL, GPU, GPU_TYPE_LABEL, INSTANCE_TYPE_LABEL, Kind, LinkState, MarkEdit,
        Message, Node, NodeEdit, ObjectRef, Quantity, Requirement, Shortfall, Str, Taint, message, words::list,
    },
};

/// One thing that keeps a pod off one node.
#[derive(Clone, Copy)]
struct Site<'a> {
    cluster: &'a Cluster,
    node: &'a Arc<Node>,
    cause: &'a Cause,
}

const PROVIDERS: [fn(Site) -> Option<Step>; 6] = [network, startup_taint, pressure, device, pod_interface, label];

const POD_ENI: &str = "vpc.amazonaws.com/pod-eni";
/// A younger node may just be starting.
const TIME_TO_SET_UP: SignedDuration = SignedDuration::from_mins(5);

pub fn behind(cluster: &Cluster, node: &Arc<Node>, cause: &Cause) -> Option<Step> {
    let is_young =
        node.created.is_some_and(|created| cluster.info().taken_at().duration_since(created) < TIME_TO_SET_UP);
    let mut providers = PROVIDERS.iter().filter(|_| !is_young && !node.is_fargate());
    providers.find_map(|provider| provider(Site { cluster, node, cause }))
}

fn step(node: &Node, lack: &str, state: State) -> Step {
    Step::new(&ObjectRef::node(node.name.clone()), message!("the node {} {lack}", node.name), state)
}

/// The edit, for each node of the group that it gives one for.
fn for_group(site: Site, edit: impl Fn(&Node) -> Option<NodeEdit>) -> Vec<Change> {
    let nodes = site.cluster.groups.get(&site.node.group).into_iter().flat_map(|group| site.cluster.nodes_of(group));
    nodes.filter_map(|node| Some(Change::new(&ObjectRef::node(node.name.clone()), edit(node)?))).collect()
}

fn lifted(site: Site, taint: &Taint) -> Vec<Change> {
    let every_effect = Taint { key: taint.key.clone(), ..Taint::default() };
    for_group(site, |_| Some(NodeEdit::Mark(MarkEdit::RemoveTaint(every_effect.clone()))))
}

/// `idle` is for an add-on whose pod on the node looks well. Auto Mode's nodes have their add-ons built in.
fn state(
    cluster: &Cluster,
    add_on: &AddOn,
    node: &Arc<Node>,
    idle: impl Fn(&PodEntry) -> Option<State>,
) -> Option<State> {
    match workloads::daemon(cluster, add_on, node) {
        _ if node.is_auto_mode() => None,
        OnNode::Running(pod) => idle(pod),
        OnNode::Faulty(state) => Some(state),
        OnNode::Absent => workloads::missing(cluster, add_on, Kind::DaemonSet),
        OnNode::Unknown => None,
    }
}

fn idle(pod: &PodEntry, failure: &str, advice: Message) -> State {
    let clause = message!("{} runs there, and {failure}", pod.workload);
    State::advised(&pod.workload, LinkState::Idle, clause, advice).with_command(Command::logs(pod))
}

fn network(site: Site) -> Option<Step> {
    let Site { node, cause: Cause::Taint(taint), .. } = site else { return None };
    if taint.key != "node.kubernetes.io/not-ready" || !node.lacks_network() {
        return None;
    }
    let state = match workloads::daemon(site.cluster, &AddOn::NETWORK, node) {
        OnNode::Faulty(state) => state,
        OnNode::Running(pod) => {
            idle(pod, "has not set its network up", message!("Read the log of {} on that node.", pod.workload))
        }
        OnNode::Absent if !node.is_auto_mode() && !site.cluster.info().missing_kinds().any(|it| it == "DaemonSet") => {
            workloads::not_installed(&AddOn::NETWORK)
        }
        OnNode::Absent | OnNode::Unknown => return None,
    };
    let said = node.complaint.rsplit(": ").next().unwrap_or_default();
    Some(Step { supplied: lifted(site, taint), ..step(node, &format!("is not ready ({said})"), state) })
}

fn startup_taint(site: Site) -> Option<Step> {
    let Site { node, cause: Cause::Taint(taint), .. } = site else { return None };
    let state = state(site.cluster, AddOn::lifting(&taint.key)?, node, |pod| {
        let advice = message!("Restart the pod of {} on that node. It lifts the taint as it starts.", pod.workload);
        let delete = Command { description: "Delete the pod", verb: "delete", object: pod.reference(), options: &[] };
        Some(idle(pod, "has not lifted it", advice).with_command(delete))
    })?;
    Some(Step {
        supplied: lifted(site, taint),
        ..step(node, &format!("still has the startup taint {}", taint.key), state)
    })
}

/// A container that crashes over and over leaves logs and core dumps behind.
fn pressure(site: Site) -> Option<Step> {
    let Site { cluster, node, cause: Cause::Taint(taint) } = site else { return None };
    let ailing =
        cluster.pods_on(cluster.nodes.find(&node.name)?).filter(|_| taint.key == "node.kubernetes.io/disk-pressure");
    let (pod, ailment) = ailing.filter_map(|it| Some((it, it.pod.ailment?))).find(|(_, it)| it.is_crash())?;
    let advice = message!("Stop {} from crashing on that node, or keep it off nodes like it.", pod.workload);
    let state = State::advised(
        &pod.workload,
        LinkState::Failing,
        message!("{} {} there", pod.workload, ailment.clause()),
        advice,
    );
    Some(step(node, "is short of disk", state.with_command(Command::logs(pod))).guessed())
}

/// How many devices the node's hardware has for the resource.
fn hardware(cluster: &Cluster, node: &Node, resource: &str) -> i64 {
    let tells_of_gpu =
        |key: &Str| key == GPU_TYPE_LABEL || key == "nvidia.com/gpu.present" || key.ends_with("/instance-gpu-count");
    let by_labels = || i64::from(resource.starts_with("nvidia.com/") && node.labels.keys().any(tells_of_gpu));
    let instance = node.label(INSTANCE_TYPE_LABEL).and_then(|name| cluster.objects.cloud.instance_types.get(name));
    instance.map_or_else(by_labels, |it| it.devices_for(resource))
}

fn offers(node: &Node, resource: &str) -> bool {
    node.allocatable.get(resource).is_some_and(|amount| !amount.is_zero())
}

fn device(site: Site) -> Option<Step> {
    let Site { cluster, node, cause: Cause::Resource(Shortfall { resource, .. }) } = site else { return None };
    let add_on =
        AddOn::advertising(resource).filter(|_| !offers(node, resource) && hardware(cluster, node, resource) > 0)?;
    let others = list(node.allocatable.keys().filter(|it| AddOn::advertising(it) == Some(add_on) && offers(node, it)));
    let state = state(cluster, add_on, node, |pod| {
        Some(if others.is_empty() {
            let advice = "has its driver: the group needs an accelerated AMI. Then restart";
            idle(pod, "finds no device", message!("Check that the node {advice} the pod of {} there.", pod.workload))
        } else {
            let advice = message!("Ask for {others}, or change how {} shares the devices out.", pod.workload);
            idle(pod, &format!("advertises them as {others}"), advice)
        })
    });
    let advertised = |node: &Node| {
        let quantity = Some(Quantity::from_units(hardware(cluster, node, resource)));
        (!offers(node, resource)).then(|| NodeEdit::SetAllocatable { resource: resource.clone(), quantity })
    };
    let is_guess =
        state.is_none() && !node.is_auto_mode() && matches!(workloads::daemon(cluster, add_on, node), OnNode::Absent);
    let state = state.or_else(|| is_guess.then(|| workloads::not_installed(add_on)));
    // Something advertises the others, so nothing is missing.
    let state = state.filter(|it| others.is_empty() || it.link.state == LinkState::Idle)?;
    Some(Step {
        is_guess,
        supplied: for_group(site, advertised),
        ..step(node, &format!("offers no {resource}"), state)
    })
}

/// EKS's own controller gives a node the interfaces for pods that have a security group.
fn pod_interface(site: Site) -> Option<Step> {
    let Site { cluster, node, cause: Cause::Resource(shortfall) } = site else { return None };
    let own_type =
        node.label(INSTANCE_TYPE_LABEL).filter(|_| shortfall.resource == POD_ENI && !offers(node, POD_ENI))?;
    let controller = ObjectRef::new("AddOn", "", "the VPC resource controller");
    let mut served = cluster.live.iter().map(|id| cluster.nodes.get(id)).filter(|it| offers(it, POD_ENI)).peekable();
    let (clause, advice) = if served.peek().is_none() {
        (
            message!("security groups for pods are not turned on, or {own_type} cannot have a trunk interface"),
            message!(
                "Set ENABLE_POD_ENI=true on the VPC CNI, attach AmazonEKSVPCResourceController to the cluster's role, and \
                 use an instance type outside the t families."
            ),
        )
    } else if served.all(|it| it.label(INSTANCE_TYPE_LABEL) != Some(own_type)) {
        let family = own_type.split('.').next().unwrap_or_default();
        (
            message!("EKS's VPC resource controller, which serves other nodes, does not support {own_type}"),
            message!("Leave the family {family} out of {}, and then delete that node.", node.group.reference()),
        )
    } else {
        return None;
    };
    let state = State::advised(&controller, LinkState::Idle, clause, advice);
    Some(step(
        node,
        &format!("offers no {POD_ENI}"),
        state.with_command(Command::describe(ObjectRef::node(node.name.clone()))),
    ))
}

fn label(site: Site) -> Option<Step> {
    let node = site.node;
    let is_its_zone = |it: &&Requirement| it.key == EBS_ZONE_LABEL && it.accepts(node.zone().map(Str::as_str));
    let wanted = match site.cause {
        Cause::Label(mismatch) => &mismatch.requirement,
        Cause::Volume(conflict) => conflict.needs.iter().find(is_its_zone)?,
        _ => return None,
    };
    let is_of_gpus = wanted.key.starts_with("nvidia.com/") || wanted.key.contains("pci-10de");
    if node.labels.contains_key(&wanted.key) || is_of_gpus && hardware(site.cluster, node, GPU) == 0 {
        return None;
    }
    let state = state(site.cluster, AddOn::labelling(&wanted.key)?, node, |_| None)?;
    let labelled = |node: &Node| {
        let value = if wanted.key == EBS_ZONE_LABEL { node.zone()? } else { wanted.values.first()? };
        Some(NodeEdit::Mark(MarkEdit::SetLabel { key: wanted.key.clone(), value: value.clone() }))
    };
    Some(Step { supplied: for_group(site, labelled), ..step(node, &format!("lacks the label {}", wanted.key), state) })
}
