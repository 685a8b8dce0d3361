//! Why an existing node offers none of a device.

use super::{
    step::{Command, Scene, Site, State, Step},
    workloads::{self, OnNode},
};
use crate::{
    engine::Cluster,
    model::{
        AddOn, Cause, GPU, GPU_TYPE_LABEL, INSTANCE_TYPE_LABEL, InstanceType, LinkState, Node, NodeEdit, ObjectRef,
        Quantity, Shortfall, Str, message, words::list,
    },
};

const POD_ENI: &str = "vpc.amazonaws.com/pod-eni";
const WELL_KNOWN: [&str; 5] =
    [GPU, "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "vpc.amazonaws.com/efa", POD_ENI];

pub fn type_of<'a>(cluster: &'a Cluster, node: &Node) -> Option<&'a InstanceType> {
    cluster.objects.cloud.instance_types.get(node.label(INSTANCE_TYPE_LABEL)?).map(|it| &**it)
}

/// How many devices the node's hardware has for the resource.
pub fn hardware(cluster: &Cluster, node: &Node, resource: &str) -> i64 {
    let tells_of_gpu =
        |key: &Str| key == GPU_TYPE_LABEL || key == "nvidia.com/gpu.present" || key.ends_with("/instance-gpu-count");
    let by_labels = || i64::from(resource.starts_with("nvidia.com/") && node.labels.keys().any(tells_of_gpu));
    type_of(cluster, node).map_or_else(by_labels, |it| it.devices_for(resource))
}

fn offers(node: &Node, resource: &str) -> bool {
    node.allocatable.get(resource).is_some_and(|amount| !amount.is_zero())
}

/// The device that a name which no node has is most likely a slip for.
fn meant(cluster: &Cluster, resource: &str) -> Option<&'static str> {
    let is_known = WELL_KNOWN.contains(&resource)
        || cluster.live.iter().any(|id| cluster.nodes.get(id).allocatable.contains_key(resource));
    WELL_KNOWN.into_iter().find(|known| !is_known && strsim::osa_distance(known, &resource.to_lowercase()) <= 2)
}

pub fn misspelt(Scene { cluster, pod, blocker, .. }: Scene) -> Option<Step> {
    let Cause::Resource(Shortfall { resource, allocatable: 0, .. }) = &blocker.cause else { return None };
    let (meant, id) = (meant(cluster, resource)?, &*pod.workload);
    let advice = message!("In {}, ask for {meant} in place of {resource}.", id);
    let state = State::advised(id, LinkState::Misconfigured, message!("that is a slip for {meant}"), advice);
    Some(Step::new(id, message!("it asks for {resource}, which no node has"), state).guessed())
}

pub fn plugin(site: Site) -> Option<Step> {
    let Site { cluster, node, cause: Cause::Resource(Shortfall { resource, requested, .. }) } = site else {
        return None;
    };
    let is_hidden =
        !offers(node, resource) && hardware(cluster, node, resource) > 0 && meant(cluster, resource).is_none();
    let add_on = AddOn::advertising(resource).filter(|_| is_hidden)?;
    let is_whole = WELL_KNOWN.contains(&resource.as_str());
    if let Some(instance) = type_of(cluster, node).filter(|it| is_whole && it.devices_for(resource) < *requested) {
        return Some(too_few(site, instance, resource, *requested));
    }
    let (state, is_guess) = match workloads::daemon(cluster, add_on, node) {
        OnNode::Absent if !node.is_auto_mode() => without_daemon(site, add_on, resource)?,
        _ => (of_daemon(site, add_on)?, false),
    };
    let advertised = |node: &Node| {
        let quantity = Some(Quantity::from_units(hardware(cluster, node, resource)));
        (!offers(node, resource)).then(|| NodeEdit::SetAllocatable { resource: resource.clone(), quantity })
    };
    Some(Step { is_guess, supplied: site.for_group(advertised), ..site.step(&format!("offers no {resource}"), state) })
}

/// No plugin would make up for it.
fn too_few(site: Site, instance: &InstanceType, resource: &str, requested: i64) -> Step {
    let (has, group) = (instance.devices_for(resource), site.node.group.reference());
    let clause = message!("its type, {}, has only {has}", instance.name);
    let advice = message!(
        "Ask for {has}, or add a group of a larger type. Then ask again, since the node does not advertise its own either."
    );
    site.step(
        &format!("cannot offer {requested} of {resource}"),
        State::advised(&group, LinkState::Misconfigured, clause, advice),
    )
}

/// The add-on's other resources on the node, such as a GPU's partitions.
fn other_names(node: &Node, add_on: &AddOn) -> String {
    list(node.allocatable.keys().filter(|it| AddOn::advertising(it) == Some(add_on) && offers(node, it)))
}

fn of_daemon(Site { cluster, node, .. }: Site, add_on: &AddOn) -> Option<State> {
    let others = other_names(node, add_on);
    let state = workloads::on_node(cluster, add_on, node, |pod| {
        Some(if others.is_empty() {
            let advice = "has its driver: the group needs an accelerated AMI. Then restart";
            workloads::idle(
                pod,
                "finds no device",
                message!("Check that the node {advice} the pod of {} there.", pod.workload),
            )
        } else {
            let advice = message!("Ask for {others}, or change how {} shares the devices out.", pod.workload);
            workloads::idle(pod, &format!("advertises them as {others}"), advice)
        })
    });
    // Something advertises the others, so nothing is missing.
    state.filter(|it| others.is_empty() || it.link.state == LinkState::Idle)
}

/// Bottlerocket has its plugin built in, and a DaemonSet may have a name that is not recognised.
fn without_daemon(site: Site, add_on: &AddOn, resource: &str) -> Option<(State, bool)> {
    let has_had_plugin = site.nodes_of_group().any(|it| it.allocatable.contains_key(resource));
    let node = ObjectRef::node(site.node.name.clone());
    let lost = || {
        let clause = "its device plugin, which is no DaemonSet that podberth knows, has stopped or lost the device";
        let advice = "Check the driver and the device plugin on that node, or replace the node.";
        State::advised(&node, LinkState::Failing, clause.into(), advice).with_command(Command::describe(node.clone()))
    };
    let found = if has_had_plugin { (lost(), true) } else { workloads::absent(site.cluster, add_on) };
    other_names(site.node, add_on).is_empty().then_some(found)
}

/// EKS's own controller gives a node the interfaces for pods that have a security group.
pub fn pod_interface(site: Site) -> Option<Step> {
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
    Some(site.step(
        &format!("offers no {POD_ENI}"),
        state.with_command(Command::describe(ObjectRef::node(node.name.clone()))),
    ))
}
