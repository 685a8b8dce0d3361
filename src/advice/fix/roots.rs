//! The fix at the root of a chain. One that changes another workload is tried on that, and then on the workload that was
//! asked about, with the provider taken to do its work once it runs.

use std::sync::Arc;

use super::{
    advice, labels::is_reserved, remedies::toleration_for, search::search, steps::Kubectl, trial::Attempt,
    writing::tried,
};
use crate::{
    advice::{
        chain::{Chain, Command, Root},
        problem::Problem,
        subject,
    },
    engine::{
        Cluster, change,
        controllers::Mode,
        judge::{self, Detail, Judgement},
    },
    model::{Cause, Change, Fix, GroupEdit, MarkEdit, Node, ObjectRef, Operator, Step, Trial, WorkloadEdit, message},
};

/// `None` where the search for the workload's own fixes reaches the root.
pub fn fix(problem: &Problem, chain: &Chain) -> Option<Fix> {
    let cluster = problem.cluster;
    match &chain.root {
        Root::Searched => None,
        Root::Gate { gate, group } => advice::for_gate(gate, group).map(Fix::advice),
        Root::Advice { text, command } => {
            let step = |Command { description, verb, object, options }: &Command| Step {
                description: (*description).into(),
                command: Kubectl::new(cluster.info(), &object.namespace).on(verb, object, options),
            };
            Some(Fix { steps: command.iter().map(step).collect(), ..Fix::advice(text.clone()) })
        }
        Root::Workload(id) => {
            let (provider, before) = judged(cluster, id)?;
            Some(match search(&provider, &before).into_iter().find(|(_, attempt)| attempt.is_good()) {
                Some((changes, attempt)) => {
                    follow_through(problem, chain, &attempt, tried(&provider, &before, changes, &attempt))
                }
                None => {
                    let how = advice::untried(&provider, &before).into_iter().next().unwrap_or_default();
                    Fix { summary: message!("Get {} running. {}", id, how.summary), ..how }
                }
            })
        }
        Root::Daemon { daemon, node, causes } => {
            let advice = || Fix::advice(message!("Let {} run on the nodes of {}.", daemon, node.group.name));
            Some(onto_node(problem, chain, daemon, node, causes).unwrap_or_else(advice))
        }
    }
}

fn judged<'a>(cluster: &'a Cluster, id: &ObjectRef) -> Option<(Problem<'a>, Judgement)> {
    let subject = subject::stored(cluster, id).ok()?;
    let judgement = judge::judge(cluster, &subject, Mode::Current, Detail::BRIEF);
    Some((Problem::new(cluster, &subject, Mode::Current, None), judgement))
}

fn onto_node(problem: &Problem, chain: &Chain, daemon: &ObjectRef, node: &Node, causes: &[Cause]) -> Option<Fix> {
    let change = |cause: &Cause| match cause {
        Cause::Taint(taint) => Some(Change::new(daemon, WorkloadEdit::AddToleration(toleration_for(taint)?))),
        Cause::Label(mismatch) if mismatch.found.is_empty() && mismatch.requirement.operator == Operator::In => {
            let (key, value) = (mismatch.requirement.key.clone(), mismatch.requirement.values.first()?.clone());
            let group = problem.cluster.groups.get(&node.group).filter(|group| group.is_editable())?;
            // A selector that no node meets may be there to turn the add-on off. NVIDIA's chart asks users for this label.
            let is_in_use = problem.cluster.nodes.matching(&mismatch.requirement).intersects(&problem.cluster.live);
            (is_in_use && !is_reserved(&key) || key == "nvidia.com/gpu.present")
                .then(|| Change::new(&group.reference(), GroupEdit::Mark(MarkEdit::SetLabel { key, value })))
        }
        _ => None,
    };
    let changes: Vec<Change> = causes.iter().map(change).collect::<Option<_>>()?;
    let (provider, before) = judged(problem.cluster, daemon)?;
    let attempt = provider.attempt(&changes);
    let after = &attempt.judgement.after;
    let is_there = match after.nodes.find(&node.name) {
        Some(id) => after.pods_on(id).any(|entry| *entry.workload == *daemon),
        None => attempt.workload.template.spec.tolerates(node),
    };
    let mut fix = (attempt.is_good() && is_there).then(|| tried(&provider, &before, changes, &attempt))?;
    if !chain.is_guess {
        fix.summary.push(" The trial takes it that the add-on then does its work.");
    }
    Some(follow_through(problem, chain, &attempt, fix))
}

/// Goes on from the provider's trial to the workload's, and adds whatever that still needs.
fn follow_through(problem: &Problem, chain: &Chain, attempt: &Attempt, first: Fix) -> Fix {
    let unproven = |first: Fix| Fix {
        summary: message!("{} Then ask again, since that alone may not be enough.", first.summary),
        trial: None,
        ..first
    };
    if chain.is_guess {
        return unproven(first);
    }
    let mut world = attempt.judgement.after.clone();
    if let Some(stored) = Arc::make_mut(&mut world.objects.workloads).get_mut(&attempt.workload.id()) {
        *stored = attempt.workload.clone();
    }
    world.regroup();
    let world = change::apply(&world, &chain.supplied);
    let rest = problem.moved_to(&world);
    let judgement = judge::judge(&world, &rest.subject, rest.mode, Detail::BRIEF);
    let of_first = first.trial.clone().unwrap_or_default();
    if judgement.outcome.verdict.is_good() {
        return Fix {
            trial: Some(Trial { verdict: Some(judgement.outcome.verdict), opens: Vec::new(), ..of_first }),
            ..first
        };
    }
    match search(&rest, &judgement).into_iter().find(|(_, attempt)| attempt.is_good()) {
        Some((changes, attempt)) => first.and_then(tried(&rest, &judgement, changes, &attempt)),
        None => unproven(first),
    }
}
