//! What an existing node lacks that an add-on should have given it: a network, a label or a lifted taint.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{
    devices,
    step::{Command, Site, State, Step},
    workloads::{self, OnNode},
};
use crate::{
    engine::{Cluster, index::PodEntry},
    model::{
        AddOn, Cause, Change, EBS_ZONE_LABEL, GPU, Kind, LinkState, MarkEdit, Node, NodeEdit, Operator, Requirement,
        Str, Taint, message,
    },
};

const PROVIDERS: [fn(Site) -> Option<Step>; 6] =
    [network, startup_taint, pressure, devices::plugin, devices::pod_interface, label];

/// A younger node may just be starting.
const TIME_TO_SET_UP: SignedDuration = SignedDuration::from_mins(5);

pub fn should_be_set_up(cluster: &Cluster, node: &Node) -> bool {
    let is_young =
        node.created.is_some_and(|created| cluster.info().taken_at().duration_since(created) < TIME_TO_SET_UP);
    !is_young && !node.is_fargate()
}

pub fn behind(cluster: &Cluster, node: &Arc<Node>, cause: &Cause) -> Option<Step> {
    let mut providers = PROVIDERS.iter().filter(|_| should_be_set_up(cluster, node));
    providers.find_map(|provider| provider(Site { cluster, node, cause }))
}

fn lifted(site: Site, taint: &Taint) -> Vec<Change> {
    let every_effect = Taint { key: taint.key.clone(), ..Taint::default() };
    site.for_group(|_| Some(NodeEdit::Mark(MarkEdit::RemoveTaint(every_effect.clone()))))
}

fn daemon_pods(Site { cluster, node, .. }: Site<'_>) -> impl Iterator<Item = &PodEntry> {
    let pods = cluster.nodes.find(&node.name).into_iter().flat_map(|id| cluster.pods_on(id));
    pods.filter(|it| it.workload.kind == Kind::DaemonSet)
}

fn unhelpful(pod: &PodEntry, failure: &str) -> State {
    workloads::idle(pod, failure, message!("Read the log of {} on that node.", pod.workload))
}

fn network(site: Site) -> Option<Step> {
    let Site { cluster, node, cause: Cause::Taint(taint) } = site else { return None };
    if taint.key != "node.kubernetes.io/not-ready" || !node.lacks_network() {
        return None;
    }
    let (state, is_guess) = match workloads::daemon(cluster, &AddOn::NETWORK, node) {
        OnNode::Faulty(state) => (state, false),
        OnNode::Running(pod) => (unhelpful(pod, "has not set its network up"), false),
        OnNode::Absent if !node.is_auto_mode() && !cluster.info().missing_kinds().any(|it| it == "DaemonSet") => {
            // Whatever its name, a network plugin runs in the host's network.
            match daemon_pods(site).find(|it| it.spec().host_network && it.pod.ailment.is_some()) {
                Some(pod) => (workloads::failing(message!("{}", pod.workload), pod), true),
                None => workloads::absent(cluster, &AddOn::NETWORK),
            }
        }
        OnNode::Absent | OnNode::Unknown => return None,
    };
    let said = node.complaint.rsplit(": ").next().unwrap_or_default();
    Some(Step { is_guess, supplied: lifted(site, taint), ..site.step(&format!("is not ready ({said})"), state) })
}

fn startup_taint(site: Site) -> Option<Step> {
    let Site { cluster, node, cause: Cause::Taint(taint) } = site else { return None };
    let state = workloads::on_node(cluster, AddOn::lifting(&taint.key)?, node, |pod| {
        if !taint.key.contains(".csi.") {
            return Some(unhelpful(pod, "has not lifted it"));
        }
        let advice = message!("Restart the pod of {} on that node. It lifts the taint as it starts.", pod.workload);
        let delete = Command { description: "Delete the pod", verb: "delete", object: pod.reference(), options: &[] };
        Some(workloads::idle(pod, "has not lifted it", advice).with_command(delete))
    })?;
    Some(Step {
        supplied: lifted(site, taint),
        ..site.step(&format!("still has the startup taint {}", taint.key), state)
    })
}

/// A container that crashes over and over leaves logs and core dumps behind, and a DaemonSet's comes back when it is evicted.
fn pressure(site: Site) -> Option<Step> {
    let is_short = matches!(site.cause, Cause::Taint(taint) if taint.key == "node.kubernetes.io/disk-pressure");
    let mut ailing = daemon_pods(site).filter(|_| is_short).filter_map(|it| Some((it, it.pod.ailment?)));
    let (pod, ailment) = ailing.find(|(_, it)| it.is_crash())?;
    let advice = message!("Stop {} from crashing on that node, or keep it off nodes like it.", pod.workload);
    let clause = message!("{} {} there", pod.workload, ailment.clause());
    let state = State::advised(&pod.workload, LinkState::Failing, clause, advice);
    Some(site.step("is short of disk", state.with_command(Command::logs(pod))).guessed())
}

fn label(site: Site) -> Option<Step> {
    let Site { cluster, node, cause } = site;
    let is_its_zone = |it: &&Requirement| it.key == EBS_ZONE_LABEL && it.accepts(node.zone().map(Str::as_str));
    let wanted = match cause {
        Cause::Label(mismatch) => &mismatch.requirement,
        Cause::Volume(conflict) => conflict.needs.iter().find(is_its_zone)?,
        _ => return None,
    };
    let follows = would_meet(cluster, node, wanted);
    if node.labels.contains_key(&wanted.key) || follows == Some(false) {
        return None;
    }
    let state = workloads::on_node(cluster, AddOn::labelling(&wanted.key)?, node, |_| None)?;
    let labelled = |node: &Node| {
        let value = if wanted.key == EBS_ZONE_LABEL { node.zone()? } else { wanted.values.first()? };
        let edit = NodeEdit::Mark(MarkEdit::SetLabel { key: wanted.key.clone(), value: value.clone() });
        (would_meet(cluster, node, wanted) != Some(false)).then_some(edit)
    };
    let step = site.step(&format!("lacks the label {}", wanted.key), state);
    Some(Step { is_guess: follows.is_none(), supplied: site.for_group(labelled), ..step })
}

/// Whether the add-on would give the node a label that meets the requirement, if its zone or hardware tells.
fn would_meet(cluster: &Cluster, node: &Node, wanted: &Requirement) -> Option<bool> {
    let has_gpus = devices::hardware(cluster, node, GPU) > 0;
    match wanted.key.as_str() {
        EBS_ZONE_LABEL => Some(wanted.accepts(node.zone().map(Str::as_str))),
        key if key.contains("10de") || key.starts_with("nvidia.com/gpu.deploy.") => Some(has_gpus),
        key if key.starts_with("nvidia.com/") && !has_gpus => Some(false),
        // Such as Tesla-T4 for EC2's T4.
        "nvidia.com/gpu.product" if wanted.operator == Operator::In => {
            let model = devices::type_of(cluster, node)?.gpus.first()?.name.split(' ').next()?;
            Some(wanted.values.iter().flat_map(|it| it.split('-')).any(|word| word.eq_ignore_ascii_case(model)))
        }
        _ => None,
    }
}
