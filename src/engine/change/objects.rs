//! Puts a whole value in its place among the snapshot's objects.

use std::sync::Arc;

use super::{
    draft::{Draft, Stale, put},
    group, workload,
};
use crate::model::{
    CsiNode, GroupId, Node, ObjectRef, Objects, Pod, Quantity, ResourceQuota, SnapshotInfo, Str, Value,
};

pub(super) fn set(draft: &mut Draft, target: &ObjectRef, value: &Value) {
    if !matches!(value, Value::Group(_)) {
        draft.invalidate(Stale::Everything);
    }
    let (objects, namespace, name) = (&mut draft.objects, target.namespace.clone(), target.name.clone());
    match value {
        Value::Group(value) => {
            if let Some(id) = GroupId::of(target) {
                group::set(draft, &id, value);
            }
        }
        Value::Workload(value) => workload::set(draft, target, value),
        Value::Node { node, csi, pods } => set_node(draft, node, csi, pods),
        Value::Namespace(value) => put(Arc::make_mut(&mut objects.namespaces), name, value),
        Value::PriorityClass(value) => put(Arc::make_mut(&mut objects.priority_classes), name, value),
        Value::RuntimeClass(value) => put(Arc::make_mut(&mut objects.runtime_classes), name, value),
        Value::StorageClass(value) => put(Arc::make_mut(&mut objects.storage_classes), name, value),
        Value::CsiDriver(value) => put(Arc::make_mut(&mut objects.csi_drivers), name, value),
        Value::PersistentVolume(value) => put(Arc::make_mut(&mut objects.volumes), name, value),
        Value::Claim(value) => put(Arc::make_mut(&mut objects.claims), (namespace, name), value),
        Value::LimitRanges(value) => put(Arc::make_mut(&mut objects.limit_ranges), namespace, value),
        Value::Quota(value) => {
            let quotas = Arc::make_mut(&mut objects.quotas).entry(namespace).or_default();
            quotas.retain(|quota| quota.name != name);
            quotas.extend(value.as_deref().cloned());
        }
        Value::QuotaLimit { resource, quantity } => set_quota_limit(draft, target, resource, *quantity),
        Value::QuotaUsage(used) => {
            if let Some(quota) = quota_mut(draft, target) {
                quota.used = used.clone();
            }
        }
        Value::Autoscalers(value) => Arc::make_mut(&mut objects.scalers).autoscalers = value.clone(),
        Value::Karpenter(value) => Arc::make_mut(&mut objects.scalers).karpenter = value.clone(),
        Value::VpcCni(value) => Arc::make_mut(&mut objects.scalers).vpc_cni = *value,
        Value::NodeClass(value) => {
            let classes = &mut Arc::make_mut(&mut objects.scalers).node_classes;
            put(classes, (target.kind.as_str().into(), name), &value.as_deref().cloned());
        }
        Value::NodeOverlay(value) => {
            put(&mut Arc::make_mut(&mut objects.scalers).node_overlays, name, &value.as_deref().cloned());
        }
        Value::Subnet(value) => put(&mut Arc::make_mut(&mut objects.cloud).subnets, name, value),
        Value::Rest { info, unreadable, objects: rest } => {
            *objects = Objects { workloads: objects.workloads.clone(), ..Objects::clone(rest) };
            (draft.info, draft.unreadable) = (SnapshotInfo::clone(info), unreadable.clone());
        }
    }
}

pub(super) fn set_quota_limit(draft: &mut Draft, target: &ObjectRef, resource: &Str, quantity: Option<Quantity>) {
    if let Some(quota) = quota_mut(draft, target) {
        put(&mut quota.hard, resource.clone(), &quantity);
    }
}

pub(super) fn use_instance_store(draft: &mut Draft, class: &ObjectRef) {
    let classes = &mut Arc::make_mut(&mut draft.objects_for_all_groups().scalers).node_classes;
    if let Some(class) = classes.get_mut(&(class.kind.as_str().into(), class.name.clone())) {
        class.uses_instance_store = true;
    }
}

fn quota_mut<'a>(draft: &'a mut Draft, target: &ObjectRef) -> Option<&'a mut ResourceQuota> {
    let quotas = Arc::make_mut(&mut draft.objects.quotas).get_mut(&target.namespace)?;
    quotas.iter_mut().find(|quota| quota.name == target.name)
}

fn set_node(draft: &mut Draft, node: &Node, csi: &Option<Arc<CsiNode>>, pods: &[(Arc<ObjectRef>, Pod)]) {
    draft.set_node(&node.name, Some(node.clone()));
    if let Some(csi) = csi {
        Arc::make_mut(&mut draft.objects.csi_nodes).insert(node.name.clone(), csi.clone());
    }
    for (workload, pod) in pods {
        let own = draft.pods_mut(workload);
        match own.iter_mut().find(|namesake| namesake.name == pod.name) {
            Some(namesake) if namesake.node.is_empty() || namesake.node == node.name => *namesake = pod.clone(),
            // It has found another node since, and keeps it.
            Some(_) => {}
            None => own.push(pod.clone()),
        }
    }
}
