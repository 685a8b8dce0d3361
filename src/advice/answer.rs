//! Takes a judged workload through the explain and fix steps, and assembles its placement.

use super::{
    age,
    case::Case,
    chain::Chain,
    cost,
    error::QuestionError,
    explanation::Explanation,
    fix::{Fixer, Fixes},
};
use crate::{
    engine::{Cluster, Survey, judge},
    model::{
        Answer, Assumption, Finding, FindingCode, Fix, GapCause, Intent, Kind, Message, ObjectRef, Outcome, Placement,
        Source, Str, Submitted, message,
    },
};

/// What the steps returned for one workload in one cluster.
pub struct Steps {
    pub workload: ObjectRef,
    pub source: Option<Source>,
    pub outcome: Outcome,
    pub restart: Option<Outcome>,
    pub assumptions: Vec<Assumption>,
    pub scheduler_said: Str,
    pub explanation: Explanation,
    pub fixes: Fixes,
}

impl Steps {
    pub fn of(case: Case, intent: &Intent) -> Self {
        let explanation = Explanation::of(&case, intent);
        let fixes =
            Fixer::of_case(&case, explanation.chain.as_ref()).fix(&explanation.diagnoses, explanation.refusal.as_ref());
        Self::with(case, explanation, fixes)
    }

    pub fn with(case: Case, explanation: Explanation, fixes: Fixes) -> Self {
        Self {
            scheduler_said: case
                .waiting_pod()
                .and_then(|it| it.pod.waiting.as_ref())
                .map(|it| it.message.clone())
                .unwrap_or_default(),
            workload: case.id,
            source: case.problem.source,
            outcome: case.judgement.outcome,
            restart: case.restart.map(|restart| restart.outcome),
            assumptions: case.judgement.assumptions,
            explanation,
            fixes,
        }
    }

    /// For a workload that never got as far as the nodes. `advice` stands for its fixes.
    pub fn unjudged(workload: ObjectRef, submitted: Option<&Submitted>, outcome: Outcome, advice: Vec<Fix>) -> Self {
        Self {
            workload,
            source: submitted.map(|submitted| submitted.source.clone()),
            outcome,
            restart: None,
            assumptions: Vec::new(),
            scheduler_said: Str::default(),
            explanation: Explanation::default(),
            fixes: Fixes { of_workload: advice, findings: submitted.map(|it| it.findings.clone()).unwrap_or_default() },
        }
    }

    pub fn assemble(self, cluster: &Cluster) -> Result<Answer, QuestionError> {
        let Self { workload, source, outcome, restart, assumptions, scheduler_said, explanation, fixes } = self;
        let outcome = unless_blind(cluster, outcome, &scheduler_said);
        let limit = Survey::MOST_NODE_BLOCKERS;
        if outcome.nodes.iter().map(|node| node.blockers.len()).sum::<usize>() > limit {
            return Err(QuestionError::TooManyBlockers { workload, limit });
        }
        let (snapshot, can_restart) = (cluster.info().clone(), restart.is_some());
        let summary = summary(&outcome, restart.as_ref(), &fixes.findings);
        // A restart that counts on the same thing as the waiting pod meets the same refusal.
        let is_refused = |restart: &Outcome| {
            restart.verdict == outcome.verdict && explanation.refusal.as_ref().is_some_and(|it| !it.is_queueing())
        };
        let of_restart = restart
            .filter(|it| !is_refused(it))
            .map(|it| age::restart_verdict(&snapshot, it.verdict, &outcome.blockers));
        let is_explained = explanation.chain.as_ref().is_some_and(|chain| !chain.is_guess);
        let outcome = Outcome { summary, ..outcome }.overruled(&workload, explanation.refusal, is_explained);
        let gaps = age::gaps(&snapshot, outcome.verdict, &outcome.blockers);
        let outcome = outcome.with_gaps(gaps);
        let placement = Placement {
            restart_verdict: can_restart.then(|| of_restart.unwrap_or(outcome.verdict)),
            cause: explanation.chain.as_ref().map(|chain| cause(chain, &outcome)).unwrap_or_default(),
            chain: explanation.chain.map(|chain| chain.links).unwrap_or_default(),
            scheduler_said,
            cost: cost::of_new_nodes(cluster, &outcome.new_nodes),
            outcome,
            snapshot,
            workload,
            source,
            findings: fixes.findings,
            fixes: fixes.of_workload,
        };
        Ok(Answer {
            placement,
            assumptions: [assumptions, explanation.assumptions, judge::assumptions(cluster)].concat(),
        })
    }
}

/// With no sight of the nodes, the model would only say that there are none. The scheduler's own words are worth more.
fn unless_blind(cluster: &Cluster, mut outcome: Outcome, scheduler_said: &str) -> Outcome {
    let gap = outcome.gaps.iter().find(|gap| gap.decisive && gap.subject.kind == Kind::Node);
    if let Some(gap) = gap.filter(|_| cluster.existing().is_empty() && outcome.blockers.is_empty()) {
        (outcome.summary, outcome.scheduler_message) = (gap.explain(&Message::default()), String::new());
        if !scheduler_said.is_empty() {
            outcome.summary.push(format!(" The scheduler said: {scheduler_said}"));
        }
    }
    outcome
}

/// Empty where missing data decides the verdict, which is then the first thing to know.
fn cause(chain: &Chain, outcome: &Outcome) -> Message {
    if outcome.gaps.iter().any(|gap| gap.decisive && !matches!(gap.cause, GapCause::Refused(_))) {
        Message::default()
    } else if outcome.verdict.is_good() {
        message!("It runs, but could not start again: {}.", chain.cause())
    } else {
        message!("{}.", chain.cause().capitalised())
    }
}

/// A good verdict alone would hide a restart that fails, or a pod that has its node and does not start.
fn summary(outcome: &Outcome, restart: Option<&Outcome>, findings: &[Finding]) -> Message {
    let mut summary = outcome.summary.clone();
    if let Some(restart) = restart.filter(|restart| outcome.verdict.is_good() && !restart.verdict.is_good()) {
        summary.push(message!(" If it started afresh: {}", restart.summary));
    }
    if findings.iter().any(|finding| finding.code == FindingCode::PendingOnNode) {
        summary.push(" A pod has not started yet.");
    }
    summary
}
