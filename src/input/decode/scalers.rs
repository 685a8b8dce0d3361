//! The programs that add nodes, from the workloads that run them, and the autoscaler's status.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;

use super::{
    autoscaler_flags::to_autoscaler,
    insert::{Decoded, Decoder, in_scalers},
    metadata::Parts,
    parse::parse,
    shapes::Shapes,
};
use crate::{
    input::{
        allow_list::messages,
        object::{Identity, Object},
        settings::{self, AUTOSCALER, Container, Program},
        trim::text_of,
    },
    model::{
        Autoscaler, GroupStatus, Karpenter, Kind, Meta, ObjectRef, PRIORITIES_CONFIG_MAP, Phase, Priorities, Scalers,
        Str, VpcCni,
    },
};

pub(super) const KINDS: &[(Kind, Decoder)] = &[(Kind::ConfigMap, config_map)];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wanted {
    replicas: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Progress {
    phase: Phase,
}

/// What one object says of the programs that add nodes.
pub struct Settings {
    pub(in crate::input) object: Identity,
    workload: ObjectRef,
    autoscaler: Option<Box<Autoscaler>>,
    karpenter: Option<Box<Karpenter>>,
    cni: Option<VpcCni>,
}

impl Settings {
    /// In order of their objects. A pod counts as its controller, which comes later and replaces what the pod said.
    pub(in crate::input) fn apply(&self, scalers: &mut Scalers) {
        scalers.autoscalers.retain(|other| other.workload != self.workload);
        scalers.autoscalers.extend(self.autoscaler.as_deref().cloned());
        let other = scalers.karpenter.take().filter(|other| other.workload != self.workload);
        let own = self.karpenter.as_deref().cloned();
        scalers.karpenter = own.into_iter().chain(other).min_by_key(|it| it.has_no_replicas);
        scalers.vpc_cni = self.cni.unwrap_or(scalers.vpc_cni);
    }
}

/// What a workload runs, if it is a program that adds nodes.
pub(in crate::input) fn settings_in(object: &Object) -> Option<Arc<Settings>> {
    let containers = settings::containers(object.kind, &object.json);
    let running = |program| containers.iter().find(|container| container.program() == Some(program));
    let autoscaler = containers.iter().find(|container| container.command == [AUTOSCALER]);
    let (karpenter, cni) = (running(Program::Karpenter), running(Program::VpcCni));
    let (workload, runs) = autoscaler.or(karpenter).or(cni).and_then(|_| workload_of(object))?;
    Some(Arc::new(Settings {
        object: object.identity(),
        autoscaler: autoscaler.filter(|_| runs).map(|container| to_autoscaler(container, workload.clone()).into()),
        karpenter: karpenter.map(|container| to_karpenter(container, workload.clone(), runs).into()),
        cni: cni.map(to_cni),
        workload,
    }))
}

/// The top-level workload, and whether it wants any pod. `None` if the object does not speak for it.
fn workload_of(object: &Object) -> Option<(ObjectRef, bool)> {
    let Parts { metadata, spec, status } = parse::<Parts<Wanted, Progress>>(&object.json).ok()?;
    let meta = Meta::from(metadata);
    let named = |kind: &str, name: &str| ObjectRef::new(kind, &object.namespace, name);
    let is_over = meta.deleting || matches!(status.phase, Phase::Succeeded | Phase::Failed);
    let workload = match (object.kind, &meta.owner) {
        (Kind::Pod, _) if is_over => return None,
        (Kind::ReplicaSet, Some(_)) => return None,
        (Kind::Pod, Some(owner)) => {
            let parent = |(kind, label): (&str, &str)| {
                Some(named(kind, owner.name.strip_suffix(meta.labels.get(label)?.as_str())?.strip_suffix('-')?))
            };
            let makers = [("Deployment", "pod-template-hash"), ("Rollout", "rollouts-pod-template-hash")];
            makers.into_iter().find_map(parent).unwrap_or_else(|| named(owner.kind.as_str(), &owner.name))
        }
        _ => named(object.kind.name(), &object.name),
    };
    Some((workload, !is_over && spec.replicas != Some(0)))
}

fn to_karpenter(container: &Container, workload: ObjectRef, runs: bool) -> Karpenter {
    let mut numbers = container.repository_and_tag().1.trim_start_matches('v').split(['.', '-']).map(str::parse::<u32>);
    let gates = container.variable("FEATURE_GATES").unwrap_or_default();
    Karpenter {
        workload,
        minor_version: match (numbers.next(), numbers.next()) {
            (Some(Ok(0)), Some(Ok(_))) => Some(0),
            (Some(Ok(1)), Some(Ok(minor))) => Some(minor),
            _ => None,
        },
        has_no_replicas: !runs,
        ignores_preferences: container.variable("PREFERENCE_POLICY") == Some("Ignore"),
        launches_for_device_claims: container
            .variable("IGNORE_DRA_REQUESTS")
            .is_some_and(|it| it.starts_with(['f', 'F', '0'])),
        applies_overlays: gates.split(',').any(|gate| gate.trim().eq_ignore_ascii_case("NodeOverlay=true")),
        memory_overhead: container.variable("VM_MEMORY_OVERHEAD_PERCENT").and_then(|share| share.parse().ok()),
        reserved_enis: container.variable("RESERVED_ENIS").and_then(|count| count.parse().ok()).unwrap_or(0),
        relaxes_min_values: container.variable("MIN_VALUES_POLICY") == Some("BestEffort"),
    }
}

fn to_cni(container: &Container) -> VpcCni {
    let is_on = |name| container.variable(name).is_some_and(|value| value.starts_with(['t', 'T', '1']));
    VpcCni {
        prefix_delegation: is_on("ENABLE_PREFIX_DELEGATION"),
        custom_networking: is_on("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"),
    }
}

fn config_map(object: &Object, _: &mut Shapes) -> Decoded {
    let map: Value = parse(&object.json)?;
    if object.name == PRIORITIES_CONFIG_MAP { priorities(&object.namespace, &map) } else { autoscaler_status(&map) }
}

fn priorities(namespace: &str, map: &Value) -> Decoded {
    let stated = map["data"]["priorities"].as_str().and_then(|json| serde_json::from_str(json).ok());
    let priorities = stated.and_then(|stated: BTreeMap<i64, Vec<String>>| {
        Priorities::new(stated.iter().flat_map(|(priority, all)| all.iter().map(|it| (*priority, it.as_str()))))
    });
    let namespace = Str::new(namespace);
    in_scalers(move |scalers| scalers.priorities.extend(priorities.map(|priorities| (namespace, priorities))))
}

/// Several autoscalers each write their own, and those add up.
fn autoscaler_status(map: &Value) -> Decoded {
    let stated: Value = map["data"]["status"].as_str().and_then(|json| parse(json).ok()).unwrap_or_default();
    let is_running = stated["autoscalerStatus"] == "Running" || stated["clusterWide"]["health"]["status"].is_string();
    // While it starts it lists no group, which does not mean that it manages none.
    if !is_running || stated["autoscalerStatus"] == "Initializing" {
        return Ok(Box::new(|_| {}));
    }
    let group = |stated: &Value| {
        let (health, scale_up) = (&stated["health"], &stated["scaleUp"]);
        let [code, message] = ["errorCode", "errorMessage"].map(|field| text_of(&scale_up["backoffInfo"][field]));
        let reason = code.into_iter().chain(message.map(|message| messages::LAUNCHING.keep(&message).into()));
        let status = GroupStatus {
            unhealthy: health["status"] == "Unhealthy" || scale_up["status"] == "Unhealthy",
            in_backoff: scale_up["status"] == "Backoff",
            backoff_reason: reason.collect::<Vec<_>>().join(": ").into(),
        };
        Some((Str::from(text_of(&stated["name"])?), status))
    };
    let groups: Vec<_> = stated["nodeGroups"].as_array().into_iter().flatten().filter_map(group).collect();
    let unhealthy = stated["clusterWide"]["health"]["status"] == "Unhealthy";
    in_scalers(move |scalers| {
        let status = scalers.autoscaler_status.get_or_insert_default();
        status.cluster_unhealthy |= unhealthy;
        status.groups.extend(groups);
    })
}
