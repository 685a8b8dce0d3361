//! What is kept of a pod, and of a pod template.

use serde_json::Value;

use super::{
    common::{
        LABEL_SELECTOR, LABELS, METADATA, NEW, NODE_SELECTOR, NODE_TERM, QUANTITIES, RESOURCES, SCALARS, TOLERATIONS,
        is_one_of, remove, says_something,
    },
    messages,
    security::{self, HANDLER},
    storage::{CLAIM_TEMPLATE, DISK, fields_and_disks},
};
use crate::{
    input::trim::{
        Keep::{self, List, Refined},
        fields,
    },
    model::{Affects, Ailment, Kind},
};

pub(super) const KINDS: &[(Kind, &Keep)] = &[(Kind::Pod, &POD)];

const CONTAINER_RESOURCES: Keep = fields! {
    "requests": QUANTITIES,
    "limits": QUANTITIES,
    "claims": Keep::Since(2, Affects::NoVerdict, &List(&fields! { "name" })),
};

const CONTAINERS: Keep = List(&fields! {
    "name", "image", "restartPolicy",
    "resources": Refined(&CONTAINER_RESOURCES, says_something),
    "ports": List(&fields! { "containerPort", "hostPort", "hostIP", "protocol" }),
    "securityContext": security::OF_CONTAINER,
    "livenessProbe": HANDLER, "readinessProbe": HANDLER, "startupProbe": HANDLER, "lifecycle": security::LIFECYCLE,
});

const POD_TERM: Keep = fields! {
    "topologyKey",
    "labelSelector": LABEL_SELECTOR,
    "namespaces": SCALARS,
    "namespaceSelector": LABEL_SELECTOR,
    "matchLabelKeys": SCALARS,
    "mismatchLabelKeys": SCALARS,
};

const POD_AFFINITY: Keep = fields! {
    "requiredDuringSchedulingIgnoredDuringExecution": List(&POD_TERM),
    "preferredDuringSchedulingIgnoredDuringExecution": List(&fields! { "weight", "podAffinityTerm": POD_TERM }),
};

const AFFINITY: Keep = fields! {
    "nodeAffinity": fields! {
        "requiredDuringSchedulingIgnoredDuringExecution": NODE_SELECTOR,
        "preferredDuringSchedulingIgnoredDuringExecution": List(&fields! { "weight", "preference": NODE_TERM }),
    },
    "podAffinity": POD_AFFINITY,
    "podAntiAffinity": POD_AFFINITY,
};

/// That a volume uses it matters to Fargate and Pod Security, and its settings do not.
const PLUGIN: Keep = Keep::Since(2, Affects::NoVerdict, &fields! {});

const VOLUME: Keep = fields_and_disks! {
    "name",
    "persistentVolumeClaim": fields! { "claimName" },
    "ephemeral": fields! { "volumeClaimTemplate": CLAIM_TEMPLATE },
    "hostPath": fields! {},
    "csi": fields! { "driver" },
    "azureFile": PLUGIN, "cephfs": PLUGIN, "fc": PLUGIN, "flexVolume": PLUGIN, "flocker": PLUGIN, "gitRepo": PLUGIN,
    "glusterfs": PLUGIN, "image": PLUGIN, "nfs": PLUGIN, "photonPersistentDisk": PLUGIN, "quobyte": PLUGIN,
    "scaleIO": PLUGIN, "storageos": PLUGIN, "vsphereVolume": PLUGIN,
};

/// Any other volume is left with only its name, which for the service account's token differs in every pod.
fn has_kept_source(volume: &mut Value) -> bool {
    volume.as_object().is_none_or(|fields| fields.keys().any(|field| field != "name"))
}

pub(super) const POD_SPEC: Keep = fields! {
    "nodeName", "hostNetwork", "priority", "priorityClassName", "preemptionPolicy", "runtimeClassName",
    "schedulerName", "activeDeadlineSeconds", "restartPolicy",
    "serviceAccountName": NEW, "serviceAccount": NEW, "hostPID": NEW, "hostIPC": NEW, "hostUsers": NEW,
    "securityContext": security::OF_POD,
    "containers": CONTAINERS,
    "initContainers": CONTAINERS,
    "resources": RESOURCES,
    "overhead": QUANTITIES,
    "nodeSelector": LABELS,
    "affinity": AFFINITY,
    "tolerations": TOLERATIONS,
    "topologySpreadConstraints": List(&fields! {
        "maxSkew", "topologyKey", "whenUnsatisfiable", "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy",
        "labelSelector": LABEL_SELECTOR,
        "matchLabelKeys": SCALARS,
    }),
    "volumes": List(&Refined(&VOLUME, has_kept_source)),
    "schedulingGates": List(&fields! { "name" }),
    "resourceClaims": List(&fields! { "name", "resourceClaimName", "resourceClaimTemplateName" }),
    "os": fields! { "name" },
};

const HELD_RESOURCES: Keep = fields! { "requests": QUANTITIES };
const CONTAINER_STATE: Keep = Keep::Since(
    2,
    Affects::NoVerdict,
    &Refined(&fields! { "waiting": AILMENT, "terminated": AILMENT }, says_something),
);
const AILMENT: Keep =
    Refined(&fields! { "reason" }, |state| state["reason"].as_str().and_then(Ailment::from_reason).is_some());
const CONTAINER_STATUSES: Keep = List(&fields! {
    "name",
    "resources": HELD_RESOURCES,
    "allocatedResources": QUANTITIES,
    "state": CONTAINER_STATE,
    "lastState": CONTAINER_STATE,
});

const POD: Keep = Refined(
    &fields! {
        "metadata": METADATA,
        "spec": POD_SPEC,
        "status": fields! {
            "phase", "reason", "startTime", "nominatedNodeName",
            "conditions": List(&Refined(&fields! { "type", "status", "reason", "message" }, refine_condition)),
            "containerStatuses": CONTAINER_STATUSES,
            "initContainerStatuses": CONTAINER_STATUSES,
            "resources": HELD_RESOURCES,
            "allocatedResources": QUANTITIES,
        },
    },
    keep_telling_statuses,
);

fn refine_condition(condition: &mut Value) -> bool {
    if condition["type"] == "PodScheduled" {
        if condition.get_mut("message").is_some_and(|message| !messages::SCHEDULING.refine(message)) {
            remove(condition, "message");
        }
        return condition["status"] != "True";
    }
    remove(condition, "message");
    if condition["type"] == "Ready" {
        remove(condition, "reason");
        return is_one_of(&condition["status"], &["True", "False"]);
    }
    is_one_of(&condition["type"], &["DisruptionTarget", "PodResizePending"])
}

/// A status matters only while its container is ailing, or holds other resources than those in the spec.
fn keep_telling_statuses(pod: &mut Value) -> bool {
    let Some(mut status) = pod.get_mut("status").filter(|status| status.is_object()).map(Value::take) else {
        return true;
    };
    let spec = &pod["spec"];
    // From 1.37 a container without a status then counts for nothing.
    let is_infeasible =
        status["conditions"].as_array().is_some_and(|all| all.iter().any(|it| it["reason"] == "Infeasible"));
    for (statuses, containers) in [("containerStatuses", "containers"), ("initContainerStatuses", "initContainers")] {
        let Some(Value::Array(held)) = status.get_mut(statuses) else { continue };
        let containers = spec[containers].as_array().map_or(&[][..], Vec::as_slice);
        let is_resized =
            |held: &Value| containers.iter().any(|own| own["name"] == held["name"] && is_resizing(own, held));
        held.retain(|held| is_infeasible || !held["state"].is_null() || is_resized(held));
        if held.is_empty() {
            remove(&mut status, statuses);
        }
    }
    if spec["resources"].is_null() || !is_resizing(spec, &status) {
        remove(&mut status, "resources");
        remove(&mut status, "allocatedResources");
    }
    pod["status"] = status;
    true
}

fn is_resizing(spec: &Value, status: &Value) -> bool {
    let (wanted, allocated) = (&spec["resources"]["requests"], &status["allocatedResources"]);
    !status["resources"].is_null() && status["resources"]["requests"] != *wanted
        || !allocated.is_null() && allocated != wanted
}
