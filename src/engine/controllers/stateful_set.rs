//! The StatefulSet controller: missing ordinals upwards, then outdated ones downwards, each with its own claims.

use std::collections::BTreeMap;

use super::{
    factory::{Factory, bring_claim, from_template, pod_with_claims},
    reconciliation::{Mode, Reconciliation, wanted},
    revision,
};
use crate::{
    engine::{
        cluster::Cluster,
        filter::Filter,
        index::{PodEntry, PodId},
    },
    model::{Assumption, Cause, ClaimSource, ClaimTemplate, Replacement, StatefulSet, Str, Volume, Workload},
};

pub fn reconcile(cluster: &mut Cluster, workload: &Workload, set: &StatefulSet, mode: Mode) -> Reconciliation {
    let factory = Factory::new(cluster, workload, mode);
    let mut work =
        Reconciliation { wanted: wanted(cluster, workload, mode), ordered: !set.parallel, ..Reconciliation::default() };
    work.assumptions.extend(factory.assumption());
    let current: Vec<PodId> = revision::current_pods(cluster, workload).iter().map(|entry| entry.id).collect();
    let mut by_name: BTreeMap<Str, PodEntry> = revision::own_pods(cluster, workload)
        .into_iter()
        .map(|entry| (entry.pod.name.clone(), entry.clone()))
        .collect();
    if mode == Mode::Apply && !by_name.is_empty() {
        let how = if set.on_delete { Replacement::OnDelete } else { Replacement::Rollout };
        work.assumptions.push(Assumption::Replaces { workload: workload.id(), how });
    }

    // Each ordinal that needs a pod, with the stored pod that is either waiting or to be replaced.
    let (mut missing, mut outdated) = (Vec::new(), Vec::new());
    let mut stale = None;
    for index in 0..work.wanted {
        let ordinal = index + set.first_ordinal.max(0) as usize;
        let Some(old) = by_name.remove(&pod_name(workload, ordinal)) else {
            missing.push((ordinal, None));
            continue;
        };
        let is_held_back = (index as i64) < set.partition.into() || mode == Mode::Current && set.on_delete;
        let is_current = mode == Mode::Current && current.contains(&old.id);
        let is_waiting = old.pod.node.is_empty();
        if mode == Mode::Current && old.pod.terminating && is_on_dead_node(cluster, &old) {
            stale.get_or_insert(Cause::StalePod { pod: old.reference(), terminating: true });
        } else if mode == Mode::Restart || old.pod.terminating {
            work.retire.push((0, old.id));
            missing.push((ordinal, None));
        } else if is_current && is_waiting || is_held_back && is_waiting && !set.on_delete {
            missing.push((ordinal, Some(old)));
        } else if is_waiting
            && (!set.parallel || set.on_delete)
            && Filter::new(cluster, &old).fitting(cluster).is_empty()
        {
            stale.get_or_insert(Cause::StalePod { pod: old.reference(), terminating: false });
            work.retire.push((0, old.id));
            work.spare = make(cluster, &factory, workload, set, ordinal).ok().map(|pod| (pod, None));
        } else if (is_current || is_held_back) && !is_waiting {
            work.running += 1;
        } else {
            outdated.push((ordinal, old));
        }
    }
    work.retire.extend(by_name.into_values().map(|surplus| (0, surplus.id)));
    if let Some(cause) = stale {
        work.halt = vec![cause];
        return work;
    }

    work.ordered |= !outdated.is_empty();
    outdated.reverse();
    work.retire.extend(outdated.iter().enumerate().map(|(done, (_, old))| (missing.len() + done, old.id)));
    for (ordinal, stored) in missing.into_iter().chain(outdated.into_iter().map(|(ordinal, _)| (ordinal, None))) {
        if stored.is_none() && !work.halt.is_empty() {
            continue;
        }
        match stored.map_or_else(|| make(cluster, &factory, workload, set, ordinal), Ok) {
            Ok(pod) => work.pods.push(pod),
            Err(causes) => work.halt = causes,
        }
    }
    work.varied = work.pods.iter().any(|pod| {
        let mut claims = set.claim_templates.iter().map(|template| claim_name(template, &pod.pod.name));
        claims.any(|name| cluster.objects.claims.contains_key(&(pod.shape().namespace.clone(), name)))
    });
    if work.pods.is_empty() && work.halt.is_empty() {
        let next = work.wanted + set.first_ordinal.max(0) as usize;
        work.spare = make(cluster, &factory, workload, set, next).ok().map(|pod| (pod, None));
    }
    work
}

fn is_on_dead_node(cluster: &Cluster, pod: &PodEntry) -> bool {
    pod.node.and_then(|node| cluster.nodes.get(node).ready).is_some_and(|readiness| !readiness.ready)
}

fn pod_name(workload: &Workload, ordinal: usize) -> Str {
    format!("{}-{ordinal}", workload.meta.name).into()
}

fn claim_name(template: &ClaimTemplate, pod: &str) -> Str {
    format!("{}-{pod}", template.metadata.name).into()
}

fn make(
    cluster: &mut Cluster,
    factory: &Factory,
    workload: &Workload,
    set: &StatefulSet,
    ordinal: usize,
) -> Result<PodEntry, Vec<Cause>> {
    let name = pod_name(workload, ordinal);
    let profile = factory.profile(cluster, |shape| {
        shape.labels.insert("statefulset.kubernetes.io/pod-name".into(), name.clone());
        shape.labels.insert("apps.kubernetes.io/pod-index".into(), ordinal.to_string().into());
        let volumes = &mut shape.spec_mut().volumes;
        volumes.retain(|volume| set.claim_templates.iter().all(|template| template.metadata.name != volume.name));
        let claimed = set.claim_templates.iter().map(|template| Volume {
            name: template.metadata.name.clone(),
            persistent_volume_claim: Some(ClaimSource { claim_name: claim_name(template, &name) }),
            ..Volume::default()
        });
        volumes.splice(..0, claimed);
    })?;
    let pod = pod_with_claims(cluster, name, profile, factory.id.clone());
    for template in &set.claim_templates {
        let name = claim_name(template, &pod.pod.name);
        if cluster.claim(&pod.shape().namespace, &name).is_none() {
            bring_claim(cluster, from_template(template, &pod, name, None));
        }
    }
    Ok(pod)
}
