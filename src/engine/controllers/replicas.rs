//! Controllers whose pods are all alike: Deployment, Rollout, ReplicaSet, Job and CronJob, and a bare pod.

use std::{cmp::Reverse, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Mode, Plan,
    factory::{Factory, pod_with_claims},
    revision,
};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

pub fn plan(cluster: &mut Cluster, workload: &Workload, mode: Mode) -> Plan {
    let factory = Factory::new(cluster, workload, mode);
    let mut plan = Plan { wanted: super::wanted(cluster, workload, mode), ..Plan::default() };
    let current = if mode == Mode::Current { revision::current_pods(cluster, workload) } else { Vec::new() };
    let is_cron = matches!(workload.controller, Controller::CronJob(_));
    if is_cron {
        plan.wanted = plan.wanted.max(current.len());
    }
    plan.running = current.iter().filter(|entry| !entry.pod.node.is_empty()).count().min(plan.wanted);
    let waiting = current.iter().filter(|entry| entry.pod.node.is_empty()).take(plan.wanted - plan.running);
    plan.pods = waiting.map(|entry| (*entry).clone()).collect();

    let kept: FxHashSet<PodId> = current.iter().map(|entry| entry.id).collect();
    let mut old = revision::own_pods(cluster, workload);
    old.retain(|entry| !kept.contains(&entry.id));
    // A change to a CronJob leaves the run that is under way alone.
    if !(is_cron && mode == Mode::Apply) {
        retire(&mut plan, workload, mode, old);
    }

    let missing = plan.wanted - plan.running - plan.pods.len();
    match factory.profile(cluster, |_| {}) {
        Ok(profile) => {
            let mut make = |number: usize| {
                let Meta { name, .. } = &workload.meta;
                let name = if workload.controller == Controller::Pod {
                    name.clone()
                } else {
                    format!("{name}-new-{number}").into()
                };
                pod_with_claims(cluster, name, profile.clone(), factory.id.clone())
            };
            plan.pods.extend((0..missing).map(&mut make));
            plan.spare = plan.pods.is_empty().then(|| (make(0), None));
        }
        Err(causes) if missing > 0 || mode == Mode::Apply => plan.halt = causes,
        Err(_) => {}
    }
    plan.varied = plan
        .pods
        .windows(2)
        .any(|pair| !Arc::ptr_eq(&pair[0].profile, &pair[1].profile) && pair[0].shape() != pair[1].shape());
    plan.assumptions.extend(factory.assumption());
    plan
}

fn retire(plan: &mut Plan, workload: &Workload, mode: Mode, mut old: Vec<&PodEntry>) {
    let rolling = match &workload.controller {
        Controller::Deployment { strategy: Strategy::Rolling { max_surge, max_unavailable }, .. }
        | Controller::Rollout { strategy: Strategy::Rolling { max_surge, max_unavailable }, .. }
            if mode != Mode::Restart =>
        {
            Some((max_surge.of(plan.wanted, true).unwrap_or(0), max_unavailable.of(plan.wanted, false).unwrap_or(0)))
        }
        _ => None,
    };
    if mode == Mode::Apply && !old.is_empty() {
        let how = match workload.controller {
            Controller::Deployment { .. } | Controller::Rollout { .. } => "a rollout of a changed template",
            _ => "deleted and made again",
        };
        plan.assumptions.push(format!("{} exists, so it is judged as {how}.", workload.id()));
    }
    plan.retire
        .extend(old.extract_if(.., |entry| rolling.is_none() || entry.pod.terminating).map(|entry| (0, entry.id)));
    let Some((surge, unavailable)) = rolling.filter(|_| !old.is_empty()) else { return };
    // Where both round to zero, the controller lets one pod go.
    let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
    plan.rolling = Some((surge, unavailable));

    // The ReplicaSet controller's order of deletion.
    let mut by_node: FxHashMap<&Str, usize> = FxHashMap::default();
    old.iter().for_each(|entry| *by_node.entry(&entry.pod.node).or_default() += 1);
    old.sort_by_key(|PodEntry { pod, .. }| {
        (
            !pod.node.is_empty(),
            pod.phase == Phase::Running,
            pod.ready,
            Reverse(by_node[&pod.node]),
            Reverse(pod.created),
        )
    });
    // Old and ready new pods together stay at or above this, taking each new pod as ready once it has a node.
    let least = plan.wanted.saturating_sub(unavailable);
    for (deleted, entry) in old.iter().enumerate() {
        let left = old.len() - deleted - 1;
        plan.retire.push((least.saturating_sub(left + plan.running), entry.id));
    }
}
