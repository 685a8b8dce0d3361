//! The other objects of a manifest, which count as created with its workloads.

use std::sync::Arc;

use crate::{
    engine::{Cluster, admission::quota, controllers::bring_claim},
    model::{
        ByName, ByNamespace, Controller, Devices, Gap, GapCause, MADE_FROM, Manifest, ObjectRef, Objects,
        PersistentVolume, ResourceClaim, Str, Workload,
    },
};

pub fn with_objects(cluster: &Cluster, new: &Objects) -> Cluster {
    let mut copy = cluster.clone();
    let objects = &mut copy.objects;
    overlay(&mut objects.namespaces, &new.namespaces);
    overlay(&mut objects.storage_classes, &new.storage_classes);
    overlay(&mut objects.csi_drivers, &new.csi_drivers);
    overlay(&mut objects.priority_classes, &new.priority_classes);
    overlay(&mut objects.runtime_classes, &new.runtime_classes);
    for (name, volume) in new.volumes.iter().filter(|(name, _)| !cluster.objects.volumes.contains_key(*name)) {
        let created = PersistentVolume { available: true, ..(**volume).clone() };
        Arc::make_mut(&mut objects.volumes).insert(name.clone(), Arc::new(created));
    }
    for (namespace, range) in each(&new.limit_ranges) {
        replace(&mut objects.limit_ranges, namespace, range.clone(), |it| &it.name);
    }
    for (namespace, stated) in each(&new.quotas) {
        let pods =
            cluster.stored_pods().filter(|entry| entry.shape().namespace == *namespace && !entry.pod.is_finished());
        let claims = cluster.objects.claims.values().filter(|claim| claim.meta.namespace == *namespace);
        let quota = quota::with_status(stated, pods.map(|entry| entry.spec()), claims.map(|claim| &**claim));
        replace(&mut objects.quotas, namespace, quota, |it| &it.name);
    }
    for (namespace, account) in each(&new.accounts) {
        replace(&mut objects.accounts, namespace, account.clone(), |name| name);
    }
    add_device_claims(&mut objects.devices, &new.devices);
    // A claim that exists keeps its volume.
    for (_, claim) in new.claims.iter().filter(|(key, _)| !cluster.objects.claims.contains_key(*key)) {
        bring_claim(&mut copy, (**claim).clone());
    }
    copy
}

fn add_device_claims(existing: &mut Arc<Devices>, Devices { classes, claims, templates, .. }: &Devices) {
    if classes.is_empty() && claims.is_empty() && templates.is_empty() {
        return;
    }
    let existing = Arc::make_mut(existing);
    existing.classes.extend(classes.clone());
    existing.templates.extend(templates.clone());
    for (key, claim) in claims {
        let created = || ResourceClaim { allocation: None, reserved_for: Vec::new(), ..claim.clone() };
        existing.claims.entry(key.clone()).or_insert_with(created);
    }
}

fn overlay<T>(existing: &mut ByName<T>, new: &ByName<T>) {
    for (name, object) in new.iter() {
        Arc::make_mut(existing).insert(name.clone(), object.clone());
    }
}

fn each<T>(objects: &ByNamespace<T>) -> impl Iterator<Item = (&Str, &T)> {
    objects.iter().flat_map(|(namespace, all)| all.iter().map(move |object| (namespace, object)))
}

fn replace<T: Clone>(existing: &mut ByNamespace<T>, namespace: &Str, new: T, name: impl Fn(&T) -> &Str) {
    let all = Arc::make_mut(existing).entry(namespace.clone()).or_default();
    all.retain(|old| name(old) != name(&new));
    all.push(new);
}

/// The workload with its template, which an Argo Rollout may borrow from a Deployment.
pub fn with_template(
    cluster: &Cluster,
    manifest: Option<&Manifest>,
    workload: &Workload,
) -> Result<Arc<Workload>, Box<Gap>> {
    let Controller::Rollout { workload_ref: Some(reference), .. } = &workload.controller else {
        return Ok(Arc::new(workload.clone()));
    };
    let reference = ObjectRef { namespace: workload.meta.namespace.clone(), ..reference.clone() };
    let submitted =
        manifest.iter().flat_map(|manifest| &manifest.workloads).map(|it| &it.workload).find(|it| it.id() == reference);
    let Some(lender) = submitted.or(cluster.objects.workloads.get(&reference).map(|it| &**it)) else {
        return Err(Box::new(Gap::decisive(reference, GapCause::TemplateAbsent)));
    };
    let selector = workload.selector.clone().or_else(|| lender.selector.clone());
    Ok(Arc::new(Workload { template: lender.template.clone(), selector, ..workload.clone() }))
}

/// The operator's resource that a workload of a manifest stands for.
pub fn resource_of(workload: &Workload) -> Option<ObjectRef> {
    let owner = workload.meta.owner.as_ref().filter(|_| workload.meta.annotations.contains_key(MADE_FROM))?;
    Some(ObjectRef::new(owner.kind.clone(), workload.meta.namespace.clone(), owner.name.clone()))
}

/// Where the operator has already made the workload, that tells what its resource does not: its selector, labels, sidecars
/// and volumes. Any other pods of the resource make way.
pub fn as_operator_makes_it(cluster: &Cluster, workload: Arc<Workload>) -> (Cluster, Arc<Workload>) {
    let mut cluster = cluster.clone();
    let Some(resource) = resource_of(&workload) else { return (cluster, workload) };
    let Some(stored) = cluster.objects.workloads.get(&workload.id()).cloned() else {
        let is_its_own = |it: &&Arc<Workload>| {
            let is_owned = it
                .meta
                .owner
                .as_ref()
                .is_some_and(|owner| (&owner.kind, &owner.name) == (&resource.kind, &resource.name));
            is_owned && it.meta.namespace == resource.namespace
        };
        let owners: Vec<ObjectRef> = cluster.objects.workloads.values().filter(is_its_own).map(|it| it.id()).collect();
        let pods: Vec<_> =
            owners.iter().chain([&resource]).flat_map(|id| cluster.pods_of(id)).map(|entry| entry.id).collect();
        pods.into_iter().for_each(|pod| _ = cluster.remove_pod(pod));
        return (cluster, workload);
    };
    let (mut template, stated) = (Arc::unwrap_or_clone(stored.template.clone()), &workload.template.spec);
    let spec = template.spec_mut();
    for (at, container) in stated.containers.iter().enumerate() {
        let namesake = spec.containers.iter().position(|it| it.name == container.name).or((at == 0).then_some(0));
        match namesake.and_then(|at| spec.containers.get_mut(at)) {
            Some(made) => made.resources = container.resources.clone(),
            None => spec.containers.push(container.clone()),
        }
    }
    (spec.node_selector, spec.affinity) = (stated.node_selector.clone(), stated.affinity.clone());
    (spec.tolerations, spec.priority_class_name) = (stated.tolerations.clone(), stated.priority_class_name.clone());
    spec.topology_spread_constraints = stated.topology_spread_constraints.clone();
    let (meta, replicas) = (workload.meta.clone(), workload.replicas);
    (cluster, Arc::new(Workload { meta, replicas, template: Arc::new(template), ..Workload::clone(&stored) }))
}
