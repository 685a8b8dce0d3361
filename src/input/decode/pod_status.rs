//! A pod's status, and what the scheduler counts of the pod while it is resized in place.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::metadata::{Conditions, Time};
use crate::model::{Ailment, Container, Phase, PodSpec, ResourceList, Resources, Str, max_resources};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub phase: Phase,
    pub start_time: Time,
    pub nominated_node_name: Str,
    pub conditions: Conditions,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Str,
    resources: Option<Resources>,
    allocated_resources: ResourceList,
    state: BTreeMap<Str, State>,
    last_state: BTreeMap<Str, State>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    reason: Str,
}

impl ContainerStatus {
    /// How the last run ended is the cause of a crash loop.
    fn ailment(&self) -> Option<Ailment> {
        let of = |states: &BTreeMap<Str, State>| states.values().find_map(|state| Ailment::from_reason(&state.reason));
        of(&self.state).map(|now| of(&self.last_state).filter(|_| now == Ailment::Crashing).unwrap_or(now))
    }
}

impl Status {
    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter().chain(&self.container_statuses)
    }

    fn of(&self, container: &Container) -> Option<&ContainerStatus> {
        self.containers().find(|status| status.name == container.name)
    }

    pub fn ailment(&self) -> Option<Ailment> {
        self.containers().find_map(ContainerStatus::ailment)
    }

    pub fn is_resizing(&self) -> bool {
        self.is_infeasible() || self.containers().any(|it| it.resources.is_some() || !it.allocated_resources.is_empty())
    }

    /// What the pod asks for is then left out.
    fn is_infeasible(&self) -> bool {
        self.conditions.get("PodResizePending").is_some_and(|it| it.reason == "Infeasible")
    }

    /// Each container gets the largest of what it asks for, has, and was allotted.
    pub fn resize_containers(&self, spec: &mut PodSpec) {
        let sidecars = spec.init_containers.iter_mut().filter(|container| container.is_sidecar());
        for container in spec.containers.iter_mut().chain(sidecars) {
            let Some(ContainerStatus { resources: Some(held), allocated_resources, .. }) = self.of(container) else {
                continue;
            };
            let requests = &mut container.resources.requests;
            if self.is_infeasible() {
                requests.clear();
            }
            max_resources(requests, &held.requests);
            max_resources(requests, allocated_resources);
        }
    }

    /// The first container gets the largest of the pod's three totals, and the others nothing.
    pub fn resized_by_totals(&self, spec: &PodSpec) -> PodSpec {
        let with = |figures: &dyn Fn(&Container) -> ResourceList| {
            let mut spec = spec.clone();
            spec.containers
                .iter_mut()
                .chain(&mut spec.init_containers)
                .for_each(|it| it.resources.requests = figures(it));
            spec
        };
        let asked =
            |it: &Container| if self.is_infeasible() { ResourceList::new() } else { it.resources.requests.clone() };
        let stated = |figures: Option<&ResourceList>| figures.filter(|it| !it.is_empty()).cloned();
        let allotted =
            |it: &Container| stated(self.of(it).map(|it| &it.allocated_resources)).unwrap_or_else(|| asked(it));
        let held = |it: &Container| {
            stated(self.of(it).and_then(|it| it.resources.as_ref()).map(|it| &it.requests))
                .unwrap_or_else(|| allotted(it))
        };
        let mut resized = with(&|_| ResourceList::new());
        if let Some(first) = resized.containers.first_mut() {
            for total in [with(&asked), with(&allotted), with(&held)] {
                max_resources(&mut first.resources.requests, &total.container_peak(|it| &it.requests));
            }
        }
        resized
    }
}
