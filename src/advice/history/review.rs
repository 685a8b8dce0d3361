//! What is recorded of a snapshot: its figures, each workload's verdicts, its findings and its troubles.
//!
//! A figure that rests on something which could not be collected is left out, and never recorded as zero.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rustc_hash::{FxHashMap, FxHashSet};

use super::pending;
use crate::{
    advice::{
        audit::{Scope, audit_and_tell},
        subject,
    },
    engine::{
        Cluster,
        index::{Column, GroupEntry, NodeId, NodeSet, PodEntry},
        scale_up::{self, cluster_autoscaler},
    },
    model::{
        CPU, Finding, GPU, Kind, MEMORY, Metric, ObjectRef, Replicas, Review, Series, Str, Sufferer, Trouble,
        UNKNOWN_CAUSE, Verdict, Verdicts,
    },
};

const RESOURCES: [&str; 3] = [CPU, MEMORY, GPU];

pub fn review(cluster: &Cluster) -> Review {
    let (mut verdicts, mut stuck, mut troubles) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    let audit = audit_and_tell(cluster, &Scope::default(), |id, outcome, restart| {
        // Bare pods are too many and too brief. `why` judges them when it is asked.
        if id.kind != Kind::Pod {
            verdicts.push((id.clone(), Verdicts { current: outcome.verdict, restart }));
        }
        let closest = outcome.groups.first().map(|group| group.id.reference());
        stuck.insert(id.clone(), (pending::cause(outcome), closest));
        // The pods that the API server refuses wait too, although they do not exist.
        let Replicas { wanted, running, .. } = outcome.replicas;
        let is_refused = outcome.verdict == Verdict::Rejected && id.kind != Kind::CronJob;
        let waiting = if is_refused { wanted.saturating_sub(running) as u32 } else { 0 };
        troubles.insert(id.clone(), Trouble { cause: pending::cause_of_stuck(outcome).into(), waiting });
    });

    let info = cluster.info();
    let missing_kinds: Vec<Str> = info.missing_kinds().cloned().collect();
    let has = |kind: Kind| info.kubernetes.is_some() && !missing_kinds.iter().any(|missing| missing == kind.name());

    let mut gauges = Gauges::default();
    gauges.findings(&audit.findings);
    gauges.headroom(cluster);
    if has(Kind::Node) {
        let spot = spot_nodes(cluster);
        gauges.nodes(cluster, spot.as_ref(), has(Kind::Pod));
        if has(Kind::Pod) {
            gauges.namespaces(cluster, spot.as_ref());
        }
    }
    let waiting = waiting_pods(cluster, &stuck);
    if has(Kind::Pod) {
        gauges.pending(&waiting, &stuck);
    }
    let present = subject::top_level(cluster).into_keys().chain(cluster.groups.iter().map(|group| group.reference()));
    let present = if missing_kinds.is_empty() { BTreeSet::new() } else { present.collect() };
    let troubles = incidents(&audit.findings, &troubles, &waiting, &stuck);
    let evidence = |group: &GroupEntry| Some((group.reference(), scale_up::memory::evidence(cluster, group)?));
    let nodes = cluster.groups.iter().filter_map(evidence).collect();
    let gauges = gauges.0.into_iter().collect();
    Review { gauges, verdicts, findings: audit.findings, troubles, missing_kinds, present, nodes }
}

/// Each judged workload's cause, and its closest group.
type Causes = BTreeMap<ObjectRef, (&'static str, Option<ObjectRef>)>;

/// Each with the workload that was judged for it. Of bare pods that are alike, only one was.
fn waiting_pods<'a>(cluster: &'a Cluster, stuck: &Causes) -> Vec<(&'a PodEntry, &'a ObjectRef)> {
    let judged = |entry: &'a PodEntry| stuck.contains_key(&entry.workload).then_some(&*entry.workload);
    let by_shape: FxHashMap<_, _> =
        cluster.waiting_pods().filter_map(|entry| Some((Arc::as_ptr(&entry.pod.shape), judged(entry)?))).collect();
    let alike = |entry: &PodEntry| by_shape.get(&Arc::as_ptr(&entry.pod.shape)).copied();
    cluster.waiting_pods().map(|entry| (entry, judged(entry).or(alike(entry)).unwrap_or(&entry.workload))).collect()
}

/// `if_stuck` has what each judged workload would have.
fn incidents(
    findings: &[Finding],
    if_stuck: &BTreeMap<ObjectRef, Trouble>,
    waiting: &[(&PodEntry, &ObjectRef)],
    stuck: &Causes,
) -> Vec<(Sufferer, Trouble)> {
    let mut pods_by_subject: FxHashMap<&ObjectRef, u32> = FxHashMap::default();
    for (_, workload) in waiting {
        let closest = stuck.get(workload).and_then(|(_, group)| group.as_ref());
        closest.into_iter().chain([*workload]).for_each(|it| *pods_by_subject.entry(it).or_default() += 1);
    }
    let trouble = |finding: &Finding| {
        let sufferer = Sufferer::of(finding.code, finding.severity, &finding.subject)?;
        let waiting = pods_by_subject.get(&finding.subject).copied().unwrap_or(0);
        let trouble = match sufferer.code {
            Some(code) => Trouble { cause: code.as_str().into(), waiting },
            None => {
                if_stuck.get(&finding.subject).map(|it| Trouble { waiting: waiting.max(it.waiting), ..it.clone() })?
            }
        };
        Some((sufferer, trouble))
    };
    findings.iter().filter_map(trouble).collect()
}

/// `None` if nothing tells for any node.
fn spot_nodes(cluster: &Cluster) -> Option<NodeSet> {
    let mut known: Vec<(NodeId, bool)> = Vec::new();
    for group in cluster.groups.iter() {
        known.extend(group.nodes.iter().filter_map(|id| Some((id, group.is_spot(cluster.nodes.get(id))?))));
    }
    (!known.is_empty()).then(|| known.into_iter().filter(|(_, spot)| *spot).map(|(id, _)| id).collect())
}

#[derive(Default)]
struct Gauges(BTreeMap<Series, f64>);

fn whole() -> ObjectRef {
    ObjectRef::new(Series::CLUSTER, "", "")
}

fn namespace(name: &Str) -> ObjectRef {
    ObjectRef::new(Kind::Namespace, "", name.clone())
}

/// Cores, bytes or devices.
fn in_units(resource: &str, amount: i64) -> f64 {
    if resource == CPU { amount as f64 / 1000.0 } else { amount as f64 }
}

impl Gauges {
    fn add(&mut self, subject: &ObjectRef, metric: Metric, part: &str, value: f64) {
        *self.0.entry(Series { subject: subject.clone(), metric, part: part.into() }).or_default() += value;
    }

    /// Counts one under its part and in the total, for each subject.
    fn count(&mut self, subjects: impl IntoIterator<Item = ObjectRef>, metric: Metric, part: &str) {
        for subject in subjects {
            self.add(&subject, metric, "", 1.0);
            self.add(&subject, metric, part, 1.0);
        }
    }

    fn findings(&mut self, findings: &[Finding]) {
        self.add(&whole(), Metric::OpenFindings, "", 0.0);
        for Finding { subject, severity, .. } in findings {
            let own = if subject.namespace.is_empty() { subject.clone() } else { namespace(&subject.namespace) };
            self.count([whole(), own], Metric::OpenFindings, severity.as_str());
        }
    }

    fn headroom(&mut self, cluster: &Cluster) {
        for group in cluster.groups.iter().filter(|group| group.exists) {
            let Some(asg) = group.scaling().filter(|asg| !asg.size.weighted) else { continue };
            let (max, _) = cluster_autoscaler::max_size(&cluster.objects.scalers, asg);
            for subject in [whole(), group.reference()] {
                self.add(&subject, Metric::Headroom, "", max.saturating_sub(asg.size.desired).max(0).into());
            }
        }
    }

    fn nodes(&mut self, cluster: &Cluster, spot: Option<&NodeSet>, with_pods: bool) {
        let groups = cluster.groups.iter().filter(|it| it.exists).map(|it| (it.reference(), it.nodes.clone()));
        for (subject, nodes) in groups.chain([(whole(), cluster.existing())]) {
            self.add(&subject, Metric::Nodes, "", nodes.len() as f64);
            if let Some(spot) = spot.filter(|_| !nodes.is_empty()) {
                self.add(&subject, Metric::SpotShare, "", nodes.and(spot).len() as f64 / nodes.len() as f64);
            }
            for resource in RESOURCES {
                let sum = |column: Column<i64>| {
                    in_units(resource, nodes.iter().map(|node| column.get(node)).fold(0, i64::saturating_add))
                };
                let allocatable = sum(cluster.nodes.allocatable(resource));
                if resource != GPU || allocatable > 0.0 {
                    self.add(&subject, Metric::Allocatable, resource, allocatable);
                    if with_pods {
                        self.add(&subject, Metric::Requested, resource, sum(cluster.used(resource)));
                    }
                }
            }
        }
    }

    fn namespaces(&mut self, cluster: &Cluster, spot: Option<&NodeSet>) {
        #[derive(Default)]
        struct Usage {
            requested: [i64; RESOURCES.len()],
            pods: usize,
            on_spot: usize,
        }
        let mut by_namespace: FxHashMap<&Str, Usage> = FxHashMap::default();
        for entry in cluster.stored_pods() {
            let Some(node) = entry.node else { continue };
            let tally = by_namespace.entry(&entry.shape().namespace).or_default();
            for (sum, resource) in tally.requested.iter_mut().zip(RESOURCES) {
                *sum = sum.saturating_add(entry.profile.request(resource));
            }
            tally.pods += 1;
            tally.on_spot += usize::from(spot.is_some_and(|spot| spot.contains(node)));
        }
        for (name, Usage { requested, pods, on_spot }) in by_namespace {
            let subject = namespace(name);
            for (sum, resource) in requested.into_iter().zip(RESOURCES).filter(|it| *it != (0, GPU)) {
                self.add(&subject, Metric::Requested, resource, in_units(resource, sum));
            }
            if spot.is_some() {
                self.add(&subject, Metric::SpotShare, "", on_spot as f64 / pods as f64);
            }
        }
    }

    fn pending(&mut self, waiting: &[(&PodEntry, &ObjectRef)], stuck: &Causes) {
        self.add(&whole(), Metric::PendingPods, "", 0.0);
        self.add(&whole(), Metric::PendingWorkloads, "", 0.0);
        let mut counted: FxHashSet<&ObjectRef> = FxHashSet::default();
        for (entry, judged) in waiting {
            let (cause, group) = stuck.get(judged).cloned().unwrap_or((UNKNOWN_CAUSE, None));
            let subjects = [whole(), namespace(&entry.shape().namespace)].into_iter().chain(group);
            if counted.insert(&entry.workload) {
                self.count(subjects.clone(), Metric::PendingWorkloads, cause);
            }
            self.count(subjects, Metric::PendingPods, cause);
        }
    }
}
