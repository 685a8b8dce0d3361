//! What is kept of nodes, namespaces, policies and events.

use serde_json::Value;

use super::{
    common::{LABEL_SELECTOR, LABELS, METADATA, QUANTITIES, SCALARS, TOLERATIONS, is_one_of, remove},
    messages,
};
use crate::{
    input::trim::{
        Keep::{self, Entries, List, Refined, Scalar, Since},
        fields,
    },
    model::{Affects, Kind},
};

pub(super) const KINDS: &[(Kind, &Keep)] = &[
    (Kind::Node, &NODE),
    (Kind::Namespace, &NAMESPACE),
    (Kind::PriorityClass, &PRIORITY),
    (Kind::RuntimeClass, &RUNTIME_CLASS),
    (Kind::LimitRange, &LIMIT_RANGE),
    (Kind::ResourceQuota, &QUOTA),
    (Kind::PodDisruptionBudget, &BUDGET),
    (Kind::ServiceAccount, &Since(2, Affects::NoVerdict, &fields! { "metadata": fields! { "name", "namespace" } })),
    (Kind::Workload, &Since(2, Affects::NoVerdict, &QUEUED)),
    (Kind::Event, &EVENT),
];

const NODE: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! { "providerID", "unschedulable", "taints": List(&fields! { "key", "value", "effect" }) },
    "status": fields! {
        "allocatable": QUANTITIES,
        "capacity": QUANTITIES,
        "declaredFeatures": SCALARS,
        "nodeInfo": fields! { "kubeletVersion", "osImage" },
        "conditions": List(&Refined(&NODE_CONDITION, refine_readiness)),
    },
};

const NODE_CONDITION: Keep =
    fields! { "type", "status", "lastTransitionTime", "message": Since(2, Affects::NoVerdict, &Scalar) };

fn refine_readiness(condition: &mut Value) -> bool {
    let is_telling = condition["type"] == "Ready" && condition["status"] != "True";
    if condition.get_mut("message").is_some_and(|message| !is_telling || !messages::READINESS.refine(message)) {
        remove(condition, "message");
    }
    condition["type"] == "Ready"
}

const NAMESPACE: Keep = fields! { "metadata": METADATA };

const PRIORITY: Keep = fields! { "value", "globalDefault", "preemptionPolicy", "metadata": METADATA };

const RUNTIME_CLASS: Keep = fields! {
    "metadata": METADATA,
    "overhead": fields! { "podFixed": QUANTITIES },
    "scheduling": fields! { "nodeSelector": LABELS, "tolerations": TOLERATIONS },
};

const LIMIT_RANGE: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! {
        "limits": List(&fields! {
            "type",
            "min": QUANTITIES,
            "max": QUANTITIES,
            "default": QUANTITIES,
            "defaultRequest": QUANTITIES,
            "maxLimitRequestRatio": QUANTITIES,
        }),
    },
};

const QUOTA: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! {
        "hard": QUANTITIES,
        "scopes": SCALARS,
        "scopeSelector": fields! { "matchExpressions": List(&fields! { "scopeName", "operator", "values": SCALARS }) },
    },
    "status": fields! { "hard": QUANTITIES, "used": QUANTITIES },
};

const BUDGET: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! { "minAvailable", "maxUnavailable", "selector": LABEL_SELECTOR },
    "status": fields! { "disruptionsAllowed", "disruptedPods": Entries(&Scalar) },
};

const QUEUE_MESSAGE: Keep = Refined(&Scalar, |message| messages::QUEUEING.refine(message));

/// Kueue's Workload.
const QUEUED: Keep = fields! {
    "metadata": METADATA,
    "spec": fields! { "queueName" },
    "status": fields! {
        "conditions": List(&Refined(&fields! { "type", "status", "message": QUEUE_MESSAGE }, |condition| {
            is_one_of(&condition["type"], &["QuotaReserved", "Admitted", "Finished"])
        })),
    },
};

pub const EVENT_REASONS: &[&str] = &[
    "FailedScheduling",
    "FailedCreate",
    "TriggeredScaleUp",
    "NotTriggerScaleUp",
    "Nominated",
    "InsufficientCapacityError",
    "ProvisioningFailed",
];
const EVENT_SUBJECT: Keep = fields! { "kind", "namespace", "name", "uid" };

/// The fields of both `v1` and `events.k8s.io/v1`.
const EVENT: Keep = Refined(
    &fields! {
        "reason", "message", "note", "eventTime", "lastTimestamp", "deprecatedLastTimestamp",
        "metadata": fields! { "name", "namespace", "creationTimestamp" },
        "involvedObject": EVENT_SUBJECT,
        "regarding": EVENT_SUBJECT,
        "series": fields! { "lastObservedTime" },
    },
    refine_event,
);

fn refine_event(event: &mut Value) -> bool {
    if !is_one_of(&event["reason"], EVENT_REASONS) {
        return false;
    }
    let wording = messages::of_event(event["reason"].as_str().unwrap_or_default());
    for field in ["message", "note"] {
        if event.get_mut(field).is_some_and(|message| !wording.refine(message)) {
            remove(event, field);
        }
    }
    true
}
