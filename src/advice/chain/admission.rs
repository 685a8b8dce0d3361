//! What the pod asks for that its template does not, or lacks that a new pod would be given.

use super::step::{Provider, Scene, State, Step};
use crate::{
    engine::{Cluster, index::PodEntry},
    model::{Cause, Container, Kind, LinkState, Message, ObjectRef, PodSpec, amount, message, show_amount},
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
    let (id, clause) = largest_addition(scene, spec, resource)?;
    let show = |amount| show_amount(resource, amount);
    let symptom =
        message!("it needs {} of {resource} where its template asks for {}", show(shortfall.requested), show(written));
    Some(Step::new(&scene.pod.workload, symptom, State::searched(&id, LinkState::Misconfigured, clause)))
}

/// Whoever adds the most of the resource to what the template states.
fn largest_addition(scene: Scene, stated: &PodSpec, resource: &str) -> Option<(ObjectRef, Message)> {
    let asked = |Container { resources, .. }: &Container| {
        resources.requests.get(resource).or(resources.limits.get(resource)).map(|it| amount(resource, *it))
    };
    let (admitted, namespace) = (scene.pod.spec(), &scene.pod.shape().namespace);
    let range = scene.cluster.objects.limit_ranges.get(namespace).and_then(|all| all.first());
    let of_containers = admitted.all_containers().map(|container| {
        let (now, name) = (asked(container).unwrap_or(0), &container.name);
        match (stated.all_containers().find(|own| own.name == *name).map(asked), range) {
            (None, _) => (now, webhook(), message!("an admission webhook adds the container {name}")),
            (Some(None), Some(range)) => {
                let id = ObjectRef::new(Kind::LimitRange, namespace.clone(), range.name.clone());
                (now, id.clone(), message!("{} gives a default to each container that states none", id))
            }
            (Some(before), _) => {
                let clause =
                    message!("an admission webhook, such as a VerticalPodAutoscaler's, raises the request of {name}");
                (now.saturating_sub(before.unwrap_or(0)), webhook(), clause)
            }
        }
    });
    let of_class = admitted.overhead.get(resource).map(|overhead| {
        let id = ObjectRef::new(Kind::RuntimeClass, "", admitted.runtime_class_name.clone().unwrap_or_default());
        (amount(resource, *overhead), id.clone(), message!("{} adds its overhead", id))
    });
    let largest = of_containers.chain(of_class).filter(|(added, ..)| *added > 0).max_by_key(|(added, ..)| *added);
    largest.map(|(_, id, clause)| (id, clause))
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
