//! Capacity: how many replicas could run, and what ends it?
//!
//! Karpenter packs a batch by its size, so the number cannot be read off one simulation. It is searched for, until one size
//! is found to fit and the next not to.

use std::sync::Arc;

use super::{
    answer::Steps,
    case::{Case, Origin},
    cost,
    error::QuestionError,
    explanation::Explanation,
    fix::Fixes,
    lookup, place, release,
    subject::{self, resized},
    target::Target,
};
use crate::{
    engine::{
        Cluster,
        controllers::{self, Mode},
        judge::{self, Detail, Subject},
    },
    model::{
        Answer, Capacity, CapacityLimit, Cause, Fit, GroupVerdict, GrowthGate, Intent, Manifest, Message, Outcome,
        Placement, Verdict, Worded, Workload, message, words::count,
    },
};

/// The search stops at a size that fits and has so many replicas, or takes so many new nodes.
const MOST_REPLICAS: usize = 20_000;
const MOST_NEW_NODES: usize = 1000;
const DETAIL: Detail = Detail::naming(3);

pub fn of_existing(cluster: &Cluster, target: &Target) -> Result<Capacity, QuestionError> {
    let workload = subject::scalable(cluster, &lookup::find(cluster, target)?)?;
    Search { cluster, workload: &workload, origin: Origin::Explain, mode: Mode::Current }.capacity()
}

/// For each workload that has replicas. It is an error if there is none.
pub fn of_manifest(cluster: &Cluster, manifest: &Manifest) -> Result<Vec<Capacity>, QuestionError> {
    let world = release::with_objects(cluster, &manifest.objects);
    let mut all = Vec::new();
    for submitted in manifest.workloads.iter().filter(|it| it.workload.has_replicas()) {
        all.push(match place::prepare(&world, manifest, submitted) {
            Ok((cluster, workload)) => {
                let origin = Origin::Place(manifest, submitted);
                Search { cluster: &cluster, workload: &workload, origin, mode: Mode::Apply }.capacity()?
            }
            Err(steps) => unjudged(steps.assemble(cluster)?),
        });
    }
    for it in &manifest.unjudged {
        all.push(unjudged(place::unjudged(cluster, it).assemble(cluster)?));
    }
    match manifest.workloads.first().filter(|_| all.is_empty()) {
        Some(first) => Err(QuestionError::NoReplicas(first.workload.id())),
        None => Ok(all),
    }
}

fn unjudged(answer: Answer) -> Capacity {
    Capacity { summary: answer.placement.outcome.summary.clone(), ..ended_by(answer) }
}

struct Search<'a> {
    cluster: &'a Cluster,
    workload: &'a Workload,
    origin: Origin<'a>,
    mode: Mode,
}

impl Search<'_> {
    fn subject(&self, replicas: usize) -> Subject {
        Subject::Workload(Arc::new(resized(self.workload, replicas)))
    }

    /// With the cluster's own word and the snapshot's age taken into account, and no fixes.
    fn explained(&self, replicas: usize) -> Result<Answer, QuestionError> {
        let case = Case::judge(self.cluster, &self.subject(replicas), self.origin, Some(DETAIL));
        let explanation = Explanation::of(&case, &Intent::default());
        Steps::with(case, explanation, Fixes::default()).assemble(self.cluster)
    }

    /// The largest size that was found to fit, with its outcome, and whether the next one does not.
    fn largest(&self, start: usize) -> (usize, Outcome, bool) {
        let (mut fits, mut outcome, mut fails, mut next) = (0, Outcome::default(), None, start.max(1));
        let mut hints = 0;
        loop {
            let tried = judge::outcome(self.cluster, &self.subject(next), self.mode);
            let (placed, is_good) = (tried.replicas.fit_min + tried.replicas.on_new_nodes, tried.verdict.is_good());
            if is_good {
                (fits, outcome) = (next, tried);
            } else {
                fails = Some(next);
            }
            let new_nodes: usize = outcome.new_nodes.iter().map(|it| it.count).sum();
            next = match fails {
                Some(fails) if fails == fits + 1 => return (fits, outcome, true),
                None if fits >= MOST_REPLICAS || new_nodes >= MOST_NEW_NODES => return (fits, outcome, false),
                None => (fits * 4).min(MOST_REPLICAS).min((fits * MOST_NEW_NODES).div_ceil(new_nodes.max(1))),
                // As many as were placed is nearly always the answer.
                Some(fails) if hints < 4 => {
                    hints += 1;
                    if is_good { fits + 1 } else { placed.clamp(fits + 1, fails - 1) }
                }
                Some(fails) => fits.midpoint(fails),
            };
        }
    }

    fn capacity(&self) -> Result<Capacity, QuestionError> {
        let wanted = controllers::wanted(self.cluster, self.workload, self.mode);
        let (mut most, mut outcome, is_ended) = self.largest(wanted.min(MOST_REPLICAS));
        // What the model allows counts only if the cluster does not refuse the pods that wait now.
        let present = self.explained(wanted.clamp(1, most.max(1)))?;
        let (running, is_refused) =
            (present.placement.outcome.replicas.running, !present.placement.outcome.verdict.is_good());
        let next = if is_refused {
            (most, outcome) = (running.min(most), Outcome::default());
            present
        } else {
            self.explained(if is_ended { most + 1 } else { wanted.clamp(1, most.max(1)) })?
        };
        let beyond = &next.placement.outcome;
        let most_now =
            if is_ended || is_refused { beyond.replicas.fit_min } else { outcome.replicas.fit_min }.min(most);
        let capacity = Capacity {
            wanted,
            running,
            most_now,
            most,
            cost: cost::of_new_nodes(self.cluster, &outcome.new_nodes),
            new_nodes: outcome.new_nodes,
            victims: outcome.victims,
            ..ended_by(next.clone())
        };
        Ok(Capacity { summary: summary(&capacity, &next.placement), ..capacity })
    }
}

fn ended_by(Answer { placement, assumptions }: Answer) -> Capacity {
    let Placement { snapshot, workload, source, outcome, .. } = placement;
    Capacity {
        snapshot,
        workload,
        source,
        wanted: outcome.replicas.wanted,
        next: outcome.verdict,
        limits: if outcome.verdict >= Verdict::Blocked { limits(&outcome) } else { Vec::new() },
        gaps: outcome.gaps,
        assumptions: assumptions.iter().map(Worded::message).collect(),
        ..Capacity::default()
    }
}

/// What stops the pod anywhere, or else in each group that is of any use to it, or else in the closest.
fn limits(outcome: &Outcome) -> Vec<CapacityLimit> {
    if !outcome.blockers.is_empty() {
        return vec![CapacityLimit { group: None, blockers: outcome.blockers.clone() }];
    }
    let is_about_room = |cause: &Cause| {
        matches!(cause, Cause::Resource(it) if it.requested <= it.allocatable)
            || matches!(cause, Cause::Spread(_) | Cause::PodAntiAffinity(_) | Cause::HostPort { .. } | Cause::Growth(_))
    };
    let is_of_use = |group: &&GroupVerdict| {
        let is_empty_and_unfit =
            group.node_count == 0 && group.scale_up.as_ref().is_none_or(|it| it.real == Fit::Never);
        !is_empty_and_unfit
            && group
                .blockers
                .iter()
                .all(|it| is_about_room(&it.cause) || it.node_count < group.node_count && it.node_count > 0)
    };
    let of_group = |group: &GroupVerdict| {
        let is_fixed = group.new_node_blockers.iter().any(|it| it.cause == Cause::Growth(GrowthGate::NoAutoscaler));
        let blockers =
            if is_fixed || group.new_node_blockers.is_empty() { &group.blockers } else { &group.new_node_blockers };
        CapacityLimit { group: Some(group.id.clone()), blockers: blockers.clone() }
    };
    let of_use: Vec<CapacityLimit> = outcome.groups.iter().filter(is_of_use).map(of_group).collect();
    if of_use.is_empty() { outcome.groups.iter().take(1).map(of_group).collect() } else { of_use }
}

fn summary(&Capacity { most, most_now, next, ref new_nodes, .. }: &Capacity, beyond: &Placement) -> Message {
    let nodes = count(new_nodes.iter().map(|it| it.count).sum(), "new node");
    let split = match (most_now, most - most_now) {
        (_, 0) => " on the nodes that exist".into(),
        (0, _) => format!(", on {nodes}"),
        (now, more) => format!(": {now} on the nodes that exist, and {more} more with {nodes}"),
    };
    let (replicas, why) =
        (count(most, "replica"), if beyond.cause.is_empty() { &beyond.outcome.summary } else { &beyond.cause });
    match next {
        _ if most == 0 => why.clone(),
        Verdict::Blocked | Verdict::Rejected => message!("At most {replicas} could run{split}."),
        Verdict::Unknown => message!("At least {replicas} could run{split}. As for one more: {}", why),
        _ => message!(
            "At least {replicas} could run{split}. Nothing in the snapshot ends it there, and the search stopped."
        ),
    }
}
