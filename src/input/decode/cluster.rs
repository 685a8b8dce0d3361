//! Nodes, namespaces, policies and events.

use serde::Deserialize;

use super::{
    insert::{Decoded, Decoder, by_name, by_namespace, in_list},
    metadata::{Conditions, Metadata, Nothing, Parts, Time},
    parse::parse,
    shapes::Shapes,
};
use crate::{
    input::{allow_list::messages, object::Object},
    model::{
        DisruptionBudget, Event, Kind, LabelSelector, Labels, Limit, LimitRange, Meta, Namespace, Node, ObjectRef,
        Operator, PriorityClass, Queued, QuotaScope, Readiness, ResourceList, ResourceQuota, RuntimeClass, Str, Taint,
        Toleration,
    },
};

pub(super) const KINDS: &[(Kind, Decoder)] = &[
    (Kind::Node, node),
    (Kind::Namespace, namespace),
    (Kind::PriorityClass, priority_class),
    (Kind::RuntimeClass, runtime_class),
    (Kind::LimitRange, limit_range),
    (Kind::ResourceQuota, quota),
    (Kind::PodDisruptionBudget, budget),
    (Kind::ServiceAccount, account),
    (Kind::Workload, queued),
    (Kind::Event, event),
];

fn node(object: &Object, _: &mut Shapes) -> Decoded {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        taints: Vec<Taint>,
        unschedulable: bool,
        #[serde(rename = "providerID")]
        provider_id: Str,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        allocatable: Option<ResourceList>,
        capacity: ResourceList,
        node_info: NodeInfo,
        conditions: Conditions,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct NodeInfo {
        kubelet_version: Str,
    }
    let Parts { metadata, spec, status } = parse::<Parts<Spec, Status>>(&object.json)?;
    let ready = status.conditions.get("Ready");
    let node = Node {
        name: metadata.name,
        labels: metadata.labels,
        taints: spec.taints,
        unschedulable: spec.unschedulable,
        allocatable: status.allocatable.unwrap_or_else(|| status.capacity.clone()),
        capacity: status.capacity,
        provider_id: spec.provider_id,
        kubelet_version: status.node_info.kubelet_version,
        created: metadata.creation_timestamp.0,
        ready: ready.map(|it| Readiness { ready: it.status == "True", since: it.last_transition_time.0 }),
        complaint: ready.map(|it| it.message.clone()).unwrap_or_default(),
        ..Node::default()
    };
    Ok(Box::new(|snapshot| snapshot.nodes.push(node)))
}

fn namespace(object: &Object, _: &mut Shapes) -> Decoded {
    let mut meta = Meta::from(parse::<Parts<Nothing>>(&object.json)?.metadata);
    meta.labels.insert("kubernetes.io/metadata.name".into(), meta.name.clone());
    by_name(object, Namespace { meta }, |objects| &mut objects.namespaces)
}

fn priority_class(object: &Object, _: &mut Shapes) -> Decoded {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Class {
        value: i32,
        global_default: bool,
        preemption_policy: Str,
    }
    let Class { value, global_default, preemption_policy } = parse(&object.json)?;
    let class = PriorityClass { name: Str::new(&object.name), value, global_default, preemption_policy };
    by_name(object, class, |objects| &mut objects.priority_classes)
}

fn runtime_class(object: &Object, _: &mut Shapes) -> Decoded {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Class {
        overhead: Overhead,
        scheduling: Scheduling,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Overhead {
        pod_fixed: ResourceList,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Scheduling {
        node_selector: Labels,
        tolerations: Vec<Toleration>,
    }
    let Class { overhead, scheduling: Scheduling { node_selector, tolerations } } = parse(&object.json)?;
    let class = RuntimeClass { overhead: overhead.pod_fixed, node_selector, tolerations };
    by_name(object, class, |objects| &mut objects.runtime_classes)
}

fn limit_range(object: &Object, _: &mut Shapes) -> Decoded {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        limits: Vec<Limit>,
    }
    let Parts { metadata, spec, .. } = parse::<Parts<Spec>>(&object.json)?;
    by_namespace(object, LimitRange { name: metadata.name, limits: spec.limits }, |objects| &mut objects.limit_ranges)
}

fn quota(object: &Object, _: &mut Shapes) -> Decoded {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        hard: ResourceList,
        scopes: Vec<Str>,
        scope_selector: ScopeSelector,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct ScopeSelector {
        match_expressions: Vec<QuotaScope>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        hard: ResourceList,
        used: ResourceList,
    }
    let Parts { metadata, spec, status } = parse::<Parts<Spec, Status>>(&object.json)?;
    let exists = |scope_name| QuotaScope { scope_name, operator: Operator::Exists, values: Vec::new() };
    let scopes = spec.scopes.into_iter().map(exists).chain(spec.scope_selector.match_expressions).collect();
    let quota =
        ResourceQuota { name: metadata.name, declared: spec.hard, hard: status.hard, used: status.used, scopes };
    by_namespace(object, quota, |objects| &mut objects.quotas)
}

fn budget(object: &Object, _: &mut Shapes) -> Decoded {
    #[derive(Default, Deserialize)]
    struct Spec {
        selector: Option<LabelSelector>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        disruptions_allowed: i32,
        disrupted_pods: Labels,
    }
    let Parts { metadata, spec, status } = parse::<Parts<Spec, Status>>(&object.json)?;
    let budget = DisruptionBudget {
        name: metadata.name,
        selector: spec.selector,
        disruptions_allowed: status.disruptions_allowed,
        disrupted_pods: status.disrupted_pods.into_keys().collect(),
    };
    by_namespace(object, budget, |objects| &mut objects.budgets)
}

fn account(object: &Object, _: &mut Shapes) -> Decoded {
    by_namespace(object, Str::new(&object.name), |objects| &mut objects.accounts)
}

/// Kueue's Workload, which matters only while it waits.
fn queued(object: &Object, _: &mut Shapes) -> Decoded {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        queue_name: Str,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        conditions: Conditions,
    }
    let Parts { metadata, spec, status: Status { conditions } } = parse::<Parts<Spec, Status>>(&object.json)?;
    if conditions.when_true("Admitted").or(conditions.when_true("Finished")).is_some() {
        return Ok(Box::new(|_| {}));
    }
    let unmet = ["QuotaReserved", "Admitted"]
        .into_iter()
        .find_map(|name| conditions.get(name).filter(|it| it.status != "True"));
    let owners =
        metadata.owner_references.into_iter().map(|it| ObjectRef::new(it.kind, metadata.namespace.clone(), it.name));
    let queued = Queued {
        owners: owners.collect(),
        queue: spec.queue_name,
        message: unmet.map(|it| it.message.clone()).unwrap_or_default(),
    };
    by_namespace(object, queued, |objects| &mut objects.queued)
}

fn event(object: &Object, _: &mut Shapes) -> Decoded {
    /// The aliases are the names in `events.k8s.io`.
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Stored {
        metadata: Metadata,
        #[serde(alias = "regarding")]
        involved_object: Subject,
        reason: Str,
        #[serde(alias = "note")]
        message: Str,
        #[serde(alias = "deprecatedLastTimestamp")]
        last_timestamp: Time,
        event_time: Time,
        series: Series,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Subject {
        kind: Str,
        namespace: Str,
        name: Str,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Series {
        last_observed_time: Time,
    }
    let stored: Stored = parse(&object.json)?;
    let Subject { kind, namespace, name } = stored.involved_object;
    let latest = stored.series.last_observed_time.0.max(stored.last_timestamp.0).max(stored.event_time.0);
    let event = Event {
        about: ObjectRef::new(kind, namespace, name),
        message: messages::of_event(&stored.reason).keep(&stored.message),
        reason: stored.reason,
        last_seen: latest.or(stored.metadata.creation_timestamp.0),
    };
    in_list(event, |objects| &mut objects.events)
}
