//! What the pod asks for that its template does not, or lacks that a new pod would be given.

use super::step::{Provider, Scene, State, Step};
use crate::{
    engine::{Cluster, index::PodEntry},
    model::{Cause, Kind, LinkState, ObjectRef, amount, message, show_amount, words::list},
};

pub const PROVIDERS: &[Provider] = &[selector, request];

fn webhook() -> ObjectRef {
    ObjectRef::new("MutatingWebhook", "", "")
}

fn selector(scene: Scene) -> Option<Step> {
    let (Cause::Label(mismatch), cluster, spec) = (&scene.blocker.cause, scene.cluster, scene.stated?) else {
        return None;
    };
    let wanted = &mismatch.requirement;
    let is_added =
        scene.pod.spec().node_selector.contains_key(&wanted.key) && !spec.node_selector.contains_key(&wanted.key);
    if !is_added || cluster.nodes.matching(wanted).intersects(cluster.nodes.all()) {
        return None;
    }
    let name = spec.runtime_class_name.clone().unwrap_or_default();
    let class = cluster.objects.runtime_classes.get(&name);
    let (id, who) = match class.filter(|class| class.node_selector.contains_key(&wanted.key)) {
        Some(_) => {
            let id = ObjectRef::new(Kind::RuntimeClass, "", name);
            (id.clone(), message!("{}", id))
        }
        None => (webhook(), "an admission webhook".into()),
    };
    let advice = message!("Add nodes with {wanted}, or stop {} from adding that. The template is not the place.", who);
    let state =
        State::advised(&id, LinkState::Misconfigured, message!("{} adds that selector to the pod", who), advice);
    Some(Step::new(&scene.pod.workload, message!("it asks for a node with {wanted}, which none has"), state))
}

/// Only where the pod would fit an empty node as it is written.
fn request(scene: Scene) -> Option<Step> {
    let (Cause::Resource(shortfall), spec) = (&scene.blocker.cause, scene.stated?) else { return None };
    let resource = &shortfall.resource;
    let written = [spec.requests(), spec.limits()]
        .iter()
        .find_map(|it| it.get(resource).copied())
        .map_or(0, |it| amount(resource, it));
    if written > shortfall.allocatable || shortfall.requested <= shortfall.allocatable || shortfall.allocatable == 0 {
        return None;
    }
    let admitted = scene.pod.spec();
    let added = list(
        admitted.all_containers().map(|it| &it.name).filter(|name| spec.all_containers().all(|own| own.name != **name)),
    );
    let (namespace, ranges) = (&scene.pod.shape().namespace, &scene.cluster.objects.limit_ranges);
    let (id, clause) = if !added.is_empty() {
        (webhook(), message!("an admission webhook adds the container {added}"))
    } else if admitted.overhead.contains_key(resource) {
        let id = ObjectRef::new(Kind::RuntimeClass, "", admitted.runtime_class_name.clone().unwrap_or_default());
        (id.clone(), message!("{} adds its overhead", id))
    } else if let Some(range) = ranges.get(namespace).and_then(|all| all.first()) {
        let id = ObjectRef::new(Kind::LimitRange, namespace.clone(), range.name.clone());
        (id.clone(), message!("{} gives a default to each container that states none", id))
    } else {
        (webhook(), "an admission webhook changes its requests".into())
    };
    let show = |amount| show_amount(resource, amount);
    let symptom =
        message!("it needs {} of {resource} where its template asks for {}", show(shortfall.requested), show(written));
    Some(Step::new(&scene.pod.workload, symptom, State::searched(&id, LinkState::Misconfigured, clause)))
}

/// Fargate's webhook sees a pod only when it is created.
pub fn older_than_profile(cluster: &Cluster, pod: &PodEntry) -> Option<Step> {
    let is_unclaimed =
        pod.pod.waiting.is_some() && pod.spec().uses_default_scheduler() && pod.workload.kind != Kind::DaemonSet;
    let profile = cluster.objects.fargate_claimant(pod.shape()).filter(|profile| is_unclaimed && profile.exists)?;
    let clause = message!("it was made before the Fargate profile {}, which selects it", profile.id.name);
    let state = State::searched(&profile.reference(), LinkState::Idle, clause);
    Some(Step::new(&pod.workload, "the pod waits for an EC2 node".into(), state))
}
