//! What podberth answers.

use super::{
    assumption::Assumption,
    blocker::{Blocker, Cause},
    chain::Link,
    cost::Cost,
    finding::Finding,
    fix::Fix,
    gap::{Gap, GapCause},
    gap_text::{ASIDE, DISAGREES},
    group_id::GroupId,
    growth::{NewNodes, ScaleUp},
    message::{Message, message},
    meta::ObjectRef,
    primitives::Str,
    refusal::ClusterRefusal,
    snapshot::SnapshotInfo,
    verdict::Verdict,
    workload::Source,
};

/// A placement, and what it rests on.
#[derive(Clone, Debug)]
pub struct Answer {
    pub placement: Placement,
    pub assumptions: Vec<Assumption>,
}

/// One workload in one cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub snapshot: SnapshotInfo,
    pub workload: ObjectRef,
    /// Where the manifest states it.
    pub source: Option<Source>,
    pub outcome: Outcome,
    /// Explain only: the verdict if all replicas started afresh.
    pub restart_verdict: Option<Verdict>,
    /// From what the pod lacks to what a person can change. Empty if the blocker is itself that.
    pub chain: Vec<Link>,
    /// The chain's two ends in a sentence, unless something else decides the verdict.
    pub cause: Message,
    /// What the cluster's scheduler last said of the pod that waits.
    pub scheduler_said: Str,
    /// Of the outcome's new nodes.
    pub cost: Option<Cost>,
    pub findings: Vec<Finding>,
    /// Best first.
    pub fixes: Vec<Fix>,
}

/// What becomes of a workload's replicas, and what blocks them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub verdict: Verdict,
    /// The verdict's cause, in a sentence or two.
    pub summary: Message,
    pub replicas: Replicas,
    /// The existing nodes that could take the next pod, in order of name and capped.
    pub fitting_nodes: Vec<Str>,
    pub fitting_node_count: usize,
    pub node_count: usize,
    /// The first sentence of kube-scheduler's message for the first replica that no node fits.
    pub scheduler_message: String,
    /// What stops the pod before any node is looked at.
    pub blockers: Vec<Blocker>,
    /// Closest first. They describe the first replica that does not fit, or the next pod if all do.
    pub groups: Vec<GroupVerdict>,
    /// Every node, if that was asked for.
    pub nodes: Vec<NodeVerdict>,
    pub victims: Vec<Victim>,
    /// The nodes that would be added for the replicas that existing nodes cannot take.
    pub new_nodes: Vec<NewNodes>,
    /// For a DaemonSet.
    pub daemon_coverage: Option<DaemonCoverage>,
    pub gaps: Vec<Gap>,
}

impl Outcome {
    /// The outcome in view of more gaps. The first decisive one makes the verdict unknown, and leads the summary.
    pub fn with_gaps(mut self, gaps: Vec<Gap>) -> Self {
        let is_known = self.gaps.iter().all(|gap| !gap.decisive);
        if is_known && let Some(gap) = gaps.iter().find(|gap| gap.decisive) {
            self.summary = gap.explain(&self.summary);
            self.verdict = Verdict::Unknown;
            for group in self.groups.iter_mut().filter(|group| group.verdict.is_good()) {
                group.verdict = Verdict::Unknown;
            }
        }
        self.gaps.extend(gaps);
        self
    }

    /// The outcome in view of what the cluster itself says. `workload` is the one that it is about. A refusal lasts if its cause has been found.
    pub fn overruled(mut self, workload: &ObjectRef, refusal: Option<ClusterRefusal>, is_explained: bool) -> Self {
        let Some(refusal) = refusal else { return self };
        if !refusal.is_lasting() && !is_explained {
            let gap =
                Gap { decisive: self.verdict.is_good(), ..Gap::new(workload.clone(), GapCause::Refused(refusal)) };
            return self.with_gaps(vec![gap]);
        }
        let aside = if refusal.contradicts_model() { DISAGREES } else { ASIDE };
        self.summary = message!("It is held up: {refusal}.{aside}{}", self.summary);
        self.verdict = self.verdict.max(Verdict::Blocked);
        self.gaps.iter_mut().for_each(|gap| gap.decisive = false);
        self.blockers.insert(0, Cause::Held(refusal).into());
        self
    }

    /// The blockers of the closest group.
    pub fn closest_blockers(&self) -> &[Blocker] {
        self.groups.first().map_or(&[], |group| &group.blockers)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Replicas {
    pub wanted: usize,
    /// Of the current template, already on a node.
    pub running: usize,
    /// The fewest that run or get a place on existing nodes, preemption included, over the orders of placement.
    pub fit_min: usize,
    /// The most.
    pub fit_max: usize,
    /// There were too many orders to try them all, so the range is that of a sample.
    pub range_sampled: bool,
    /// How many of the places, in the order that the answer describes, needed preemption.
    pub preempting: usize,
    /// How many more get a place on new nodes, in that order.
    pub on_new_nodes: usize,
}

/// Whether a group could take the pod that the outcome describes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupVerdict {
    pub id: GroupId,
    pub verdict: Verdict,
    pub node_count: usize,
    pub fitting_node_count: usize,
    /// Those of the closest node first.
    pub blockers: Vec<Blocker>,
    /// What a new node would do, if no existing one can take the pod and the group has a way to grow.
    pub scale_up: Option<ScaleUp>,
    /// All that stops a new node, including what `blockers` has already told of the existing ones.
    pub new_node_blockers: Vec<Blocker>,
    /// How far it is from fitting, for ordering only.
    pub distance: u32,
}

impl GroupVerdict {
    /// Closest first.
    pub fn sort(groups: &mut [Self]) {
        groups.sort_by_key(|group| (group.verdict, group.distance, std::cmp::Reverse(group.fitting_node_count)));
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeVerdict {
    pub name: Str,
    pub group: GroupId,
    pub fits: bool,
    pub blockers: Vec<Blocker>,
}

/// A pod that would be evicted to make room.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Victim {
    pub pod: ObjectRef,
    pub workload: ObjectRef,
    pub node: Str,
    pub priority: i32,
    /// Its eviction breaks a PodDisruptionBudget, which the scheduler avoids but does not forbid.
    pub breaks_budget: bool,
}

/// Each list is in order of name and capped like `fitting_nodes`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DaemonCoverage {
    /// Nodes where its pod runs or has room.
    pub covered: Vec<Str>,
    pub covered_count: usize,
    /// Nodes that get a pod which then cannot start.
    pub stuck: Vec<Str>,
    pub stuck_count: usize,
    /// Nodes that get no pod, because of its selector, affinity or tolerations.
    pub skipped: Vec<Str>,
    pub skipped_count: usize,
}
