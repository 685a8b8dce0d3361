//! One workload's answer against Karpenter's.

use anyhow::Result;
use serde_json::Value;

use crate::{generate::Scenario, json::Json, judge::Judge, outcome::Outcome};

/// Karpenter is run again, up to this often, for as long as podberth's answer lies outside what it has done so far.
const MOST_RUNS: usize = 40;
/// The same, once it has shown that chance decides the case.
const MOST_RUNS_BY_CHANCE: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Agrees,
    Unknown,
    /// The difference may be the scheduler's doing, and the judge has none.
    LeftToScheduler,
    /// The same nodes take the same number of pods, and the order of equally full claims may decide the rest.
    LeftToSorting,
    Differs(Vec<String>),
}

/// What Karpenter has done with one workload.
#[derive(Default)]
pub struct Runs {
    /// Each that differs from those before it.
    pub outcomes: Vec<Outcome>,
    pub count: usize,
    pub first_answer: Value,
}

impl Runs {
    pub fn once_more(&mut self, judge: &mut Judge, scenario: &Scenario, workload: &Value) -> Result<()> {
        let answer = judge.provision(scenario, workload)?;
        let outcome = Outcome::of_karpenter(&answer);
        self.outcomes.extend((!self.outcomes.contains(&outcome)).then_some(outcome));
        self.count += 1;
        if self.first_answer.is_null() {
            self.first_answer = answer;
        }
        Ok(())
    }

    pub fn judge(
        &mut self,
        judge: &mut Judge,
        scenario: &Scenario,
        workload: &Value,
        placement: &Value,
    ) -> Result<Finding> {
        loop {
            let finding = compare(workload, placement, &self.outcomes);
            // A large case is slow, and one that has come out the same a number of times will go on doing so.
            let most = match self.outcomes.len() {
                2.. => MOST_RUNS_BY_CHANCE,
                _ if workload.count("/spec/replicas") > 40 => MOST_RUNS / 5,
                _ => MOST_RUNS,
            };
            let is_settled = match finding {
                Finding::Differs(_) => self.count >= most,
                Finding::LeftToScheduler | Finding::LeftToSorting => self.count >= MOST_RUNS / 5,
                _ => self.count > 0,
            };
            if is_settled {
                return Ok(finding);
            }
            self.once_more(judge, scenario, workload)?;
        }
    }
}

pub fn compare(workload: &Value, placement: &Value, runs: &[Outcome]) -> Finding {
    let outcome = Outcome::of_podberth(placement);
    let mut faults = outcome.faults(runs);
    let is_good = match placement.text("/verdict") {
        "VERDICT_UNKNOWN" => return Finding::Unknown,
        verdict => verdict.starts_with("VERDICT_FITS"),
    };
    if is_good != (outcome.placed == workload.count("/spec/replicas")) || placement["verdict"] == "VERDICT_REJECTED" {
        faults.push(format!("the verdict is {}, with {} pods placed", placement["verdict"], outcome.placed));
    }
    match faults.is_empty() {
        true => Finding::Agrees,
        false if is_left_to_scheduler(workload, placement, runs) => Finding::LeftToScheduler,
        false if runs.iter().any(|run| outcome.may_differ_by_sorting(run)) => Finding::LeftToSorting,
        false => Finding::Differs(faults),
    }
}

/// The judge puts each pod where Karpenter means it to go. These are the ways in which the scheduler does otherwise.
fn is_left_to_scheduler(workload: &Value, placement: &Value, runs: &[Outcome]) -> bool {
    let (outcome, spec) = (Outcome::of_podberth(placement), &workload["spec"]["template"]["spec"]);
    let blockers = placement.items("/groups").iter().flat_map(|group| group.items("/blockers"));
    let gates: Vec<&str> = blockers.map(|blocker| blocker.text("/growth/reason")).collect();
    let refuses_node =
        ["GATE_REASON_LAUNCHED_IN_VAIN", "GATE_REASON_COUNTS_ON_NODE"].iter().any(|gate| gates.contains(gate))
            && runs.iter().any(|run| run.placed > outcome.placed);

    // The scheduler counts only the domains that have a node. Karpenter also counts those that a pool could launch in.
    let spreads = spec.items("/topologySpreadConstraints");
    let mut planned = placement.items("/newNodes").iter().flat_map(|group| group.items("/planned"));
    let leaves_node_empty = planned.any(|nodes| nodes.count("/replicas") < nodes.count("/count"));
    let moves_pods = !spreads.is_empty() || leaves_node_empty;
    let is_karpenters_doing =
        |run: &Outcome| outcome.placed < run.placed && gates.contains(&"GATE_REASON_POOL_TOPOLOGY");
    let fills_same_nodes = runs.iter().any(|run| {
        outcome.differs_only_in_pods(run) && !is_karpenters_doing(run) && (moves_pods || outcome.placed > run.placed)
    });

    // Karpenter starts a spread's count afresh for a pod's next term, for a toleration that it adds, and before 1.9 for a
    // volume's zone too. It may then pack the pods more tightly than the spread allows, or launch a node that gets none.
    let terms = spec.items("/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms");
    let recounts = (terms.len() > 1 || !workload.items("/spec/volumeClaimTemplates").is_empty() || leaves_node_empty)
        && spreads.iter().any(|it| it["whenUnsatisfiable"] == "DoNotSchedule")
        && runs.iter().any(|run| run.is_tighter_than(&outcome));

    // Karpenter takes a selector and an affinity that contradict each other to mean that the label must be absent.
    let excludes_selected =
        |it: &Value| it["operator"] == "NotIn" && it.items("/values").contains(&spec["nodeSelector"][it.text("/key")]);
    let contradicts_itself =
        outcome.placed == 0 && terms.iter().flat_map(|term| term.items("/matchExpressions")).any(excludes_selected);
    refuses_node || fills_same_nodes || recounts || contradicts_itself
}
