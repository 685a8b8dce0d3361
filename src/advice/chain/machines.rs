//! Why a group's machines are not what the pod needs: their types, devices, zones, disks, memory and number of pods.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    step::{Provider, Scene, State, Step},
    workloads::{self, OnNode},
};
use crate::{
    engine::scale_up::{
        karpenter::{self, Exclusion},
        managed_pods,
    },
    model::{
        AddOn, Cause, EPHEMERAL_STORAGE, FactTopic, GrowthGate, INSTANCE_TYPE_LABEL, InstanceType, LinkState,
        LocalDisks, MEMORY, Message, Node, Operator, PODS, Shortfall, Str, View, amount, message, region_of,
        show_amount, words::list,
    },
};

pub const PROVIDERS: &[Provider] = &[disk, memory_estimate, requirements, zone, pods_by_smallest_type];

/// Of EBS, in bytes.
const LARGEST_VOLUME: i64 = 64 << 40;

fn shortfall<'a>(scene: &Scene<'a>, resource: &str) -> Option<&'a Shortfall> {
    let Cause::Resource(shortfall) = &scene.blocker.cause else { return None };
    (shortfall.resource == resource).then_some(shortfall)
}

/// That of the node which the blocker is about.
fn instance_type<'a>(scene: &Scene<'a>) -> Option<&'a InstanceType> {
    let of_new_node = || {
        let key = Message::from(INSTANCE_TYPE_LABEL);
        let mut facts = scene.verdict?.scale_up.as_ref()?.real_node.iter();
        facts.find(|it| it.topic == FactTopic::Label && it.name == key).map(|it| it.value.as_str())
    };
    let name = scene.node().map_or_else(of_new_node, |(_, node)| node.label(INSTANCE_TYPE_LABEL))?;
    scene.cluster.objects.cloud.instance_types.get(name).map(|it| &**it)
}

/// The next node would have the device, and nothing would advertise it.
pub fn plugin(scene: Scene) -> Option<Step> {
    let Cause::Resource(Shortfall { resource, requested, allocatable: 0, .. }) = &scene.blocker.cause else {
        return None;
    };
    let (group, add_on) =
        (scene.group?, AddOn::advertising(resource).filter(|_| scene.blocker.view == View::RealNode)?);
    instance_type(&scene).filter(|it| it.devices_for(resource) >= *requested)?;
    let taints = group.pool().map(|pool| &pool.taints).or(group.next.real.first().map(|it| &it.node.taints))?;
    let node = Arc::new(Node { taints: taints.clone(), group: group.id.clone(), ..Node::default() });
    let (state, is_guess) = match workloads::daemon(scene.cluster, add_on, &node) {
        OnNode::Faulty(state) => (state, false),
        OnNode::Absent => workloads::absent(scene.cluster, add_on),
        OnNode::Running(_) | OnNode::Unknown => return None,
    };
    let symptom = message!("a new node of {} would offer no {resource}", group.id.name);
    Some(Step { is_guess, ..Step::new(&group.reference(), symptom, state) })
}

fn disk(scene: Scene) -> Option<Step> {
    let (Shortfall { requested, allocatable, .. }, group) = (shortfall(&scene, EPHEMERAL_STORAGE)?, scene.group?);
    let (has, needs) = (show_amount(EPHEMERAL_STORAGE, *allocatable), show_amount(EPHEMERAL_STORAGE, *requested));
    let holds_it = |it: &InstanceType| it.local_nvme_gb.is_some_and(|gb| gb.saturating_mul(1_000_000_000) > *requested);
    let state = match group.pool() {
        _ if requested <= allocatable => return None,
        Some(pool) => {
            let class = scene.cluster.objects.scalers.node_class(pool).filter(|it| !it.uses_instance_store)?;
            let (id, types) = (pool.node_class.id(), &scene.cluster.objects.cloud.instance_types);
            let allowed = karpenter::possible_values(scene.cluster, group, INSTANCE_TYPE_LABEL);
            if !pool.is_auto_mode()
                && !class.is_windows()
                && allowed.iter().filter_map(|it| types.get(it)).any(|it| holds_it(it))
            {
                let clause = message!("{} sets no instanceStorePolicy, so the instances' NVMe disks are not used", id);
                State::searched(&id, LinkState::Misconfigured, clause)
            } else if pool.is_built_in() || *requested > LARGEST_VOLUME {
                return None;
            } else {
                let field =
                    if pool.is_auto_mode() { "ephemeralStorage.size" } else { "the volumeSize in blockDeviceMappings" };
                let advice =
                    message!("In {}, raise {field} to a fifth above {needs}. Its nodes are then replaced.", id);
                State::advised(&id, LinkState::Misconfigured, message!("{} gives them no larger a disk", id), advice)
            }
        }
        None if group.launch()?.config.local_disks == LocalDisks::Unused && holds_it(instance_type(&scene)?) => {
            State::advised(
                &group.reference(),
                LinkState::Misconfigured,
                "its user data leaves the instances' NVMe disks unused".into(),
                "Set instance.localStorage.strategy: RAID0 in the NodeConfig of the group's user data, and replace its nodes.",
            )
        }
        None => return None,
    };
    let symptom = message!("the nodes of {} have {has} of storage and it needs {needs}", group.id.name);
    Some(Step::new(&group.reference(), symptom, state))
}

/// Until Karpenter has launched a type, it takes a fixed share off the nominal memory.
fn memory_estimate(scene: Scene) -> Option<Step> {
    let (Shortfall { requested, allocatable, used, .. }, group) = (shortfall(&scene, MEMORY)?, scene.group?);
    let is_estimated = scene.blocker.view == View::RealNode && !group.pool()?.is_auto_mode();
    let (cluster, name) = (scene.cluster, &instance_type(&scene).filter(|_| is_estimated)?.name);
    let existing = cluster.existing();
    let alike =
        existing.iter().map(|id| cluster.nodes.get(id)).filter(|it| it.labels.get(INSTANCE_TYPE_LABEL) == Some(name));
    let real = alike.filter_map(|node| Some(amount(MEMORY, *node.allocatable.get(MEMORY)?))).min()?;
    let clause = message!(
        "Karpenter expects {} of memory on {name}, by VM_MEMORY_OVERHEAD_PERCENT, where a real one has {}",
        show_amount(MEMORY, *allocatable),
        show_amount(MEMORY, real)
    );
    let advice = "Lower Karpenter's VM_MEMORY_OVERHEAD_PERCENT a little. If it is too low for another type, Karpenter \
                  launches one node of that type in vain.";
    (real.saturating_sub(*used) >= *requested)
        .then(|| Step::of_group(group, State::advised(&group.reference(), LinkState::Misconfigured, clause, advice)))
}

fn requirements(scene: Scene) -> Option<Step> {
    let (group, pool) = (scene.group?, scene.group?.pool()?);
    let is_of_type = match (&scene.blocker.cause, scene.blocker.view) {
        (Cause::Label(mismatch), View::RealNode) => karpenter::is_type_key(pool, &mismatch.requirement.key),
        (Cause::Resource(_), View::RealNode) | (Cause::Growth(GrowthGate::NoInstanceType), _) => true,
        _ => false,
    };
    let widening = is_of_type.then(|| karpenter::widening(scene.cluster, group, scene.pod))??;
    let told = |Exclusion { requirement, value, slip }: &Exclusion| match (value, slip) {
        (Some(value), Some(slip)) => {
            format!("{} is {value}, where the pool lists {slip}, which no type has", requirement.key)
        }
        (value, _) => format!(
            "{} is {}, where the pool asks for {requirement}",
            requirement.key,
            value.as_deref().unwrap_or("absent")
        ),
    };
    let reasons = Message::join(widening.exclusions.iter().map(told), "; its ");
    let clause = message!("its requirements leave out {}, whose {}", widening.instance_type, reasons);
    let (id, symptom) = (group.reference(), message!("the NodePool {} has no instance type for it", group.id.name));
    let state = if pool.is_built_in() || widening.is_by_lists() {
        State::searched(&id, LinkState::Misconfigured, clause)
    } else {
        let advice =
            message!("Loosen those requirements in {}, or add a pool that allows {}.", id, widening.instance_type);
        State::advised(&id, LinkState::Misconfigured, clause, advice)
    };
    Some(Step::new(&id, symptom, state))
}

/// A pool launches only where its class has a subnet.
fn zone(scene: Scene) -> Option<Step> {
    let (group, pool) = (scene.group?, scene.group?.pool().filter(|pool| !pool.is_built_in())?);
    let needs = match &scene.blocker.cause {
        Cause::Volume(conflict) if scene.blocker.view == View::RealNode => &conflict.needs[..],
        Cause::Label(mismatch) if scene.blocker.view == View::RealNode => std::slice::from_ref(&mismatch.requirement),
        _ => return None,
    };
    let wanted = needs.iter().find(|it| it.key.ends_with("/zone") && it.operator == Operator::In)?;
    let (class, id) = (scene.cluster.objects.scalers.node_class(pool)?, pool.node_class.id());
    let zones: Vec<&Str> = class.subnets.iter().map(|(_, zone, _)| zone).collect();
    let is_real = |zone: &&Str| zones.iter().any(|own| own.len() == zone.len() && region_of(own) == region_of(zone));
    let zone = wanted.values.iter().find(is_real).filter(|_| zones.iter().all(|own| !wanted.values.contains(own)))?;
    let clause = message!("{} has no subnet in {zone}, only in {}", id, list(BTreeSet::from_iter(zones)));
    let advice = message!("Tag a subnet in {zone} so that {} selects it.", id);
    Some(Step::of_group(group, State::advised(&id, LinkState::Misconfigured, clause, advice)))
}

/// EKS gives every node of a managed group the least that any of its types can take.
fn pods_by_smallest_type(scene: Scene) -> Option<Step> {
    let (Shortfall { allocatable, .. }, group, cluster) = (shortfall(&scene, PODS)?, scene.group?, scene.cluster);
    let launch = group.launch().filter(|it| it.managed.as_ref().is_some_and(|managed| managed.sets_max_pods))?;
    let most = |it: &InstanceType| managed_pods(it, cluster.objects.scalers.vpc_cni);
    let own = instance_type(&scene).filter(|own| most(own) >= allocatable.saturating_mul(2))?;
    let mut listed = launch.types.iter().filter_map(|it| cluster.objects.cloud.instance_types.get(&it.name));
    let smallest = &listed.find(|it| most(it) == *allocatable)?.name;
    let clause = message!("the group also lists {smallest}, and EKS gives every node the lowest limit of its types");
    let advice =
        message!("Replace {} with a group that does not list {smallest}. Its types cannot be edited.", group.id.name);
    let symptom = message!(
        "a node of {} takes {allocatable} pods where {} could take {}",
        group.id.name,
        own.name,
        most(own).to_string()
    );
    Some(Step::new(
        &group.reference(),
        symptom,
        State::advised(&group.reference(), LinkState::Misconfigured, clause, advice),
    ))
}
