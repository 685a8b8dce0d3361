//! Changes as a fix: their summary, their steps, and what came of trying them.

use super::{consequences, effects, operators, owners, shortage, steps, trial};
use crate::{
    advice::problem::Problem,
    engine::{Cluster, judge::Judgement},
    model::{Change, Fix, Kind, Message, Trial, message, words},
};

pub fn tried(problem: &Problem, before: &Judgement, changes: Vec<Change>, attempt: &trial::Attempt) -> Fix {
    let consequences = consequences::of(problem.cluster, &changes);
    let trial = Trial { consequences, ..effects::of(problem, before, &changes, attempt) };
    let siblings = owners::siblings(problem, &changes);
    let caution = shortage::caution(problem, &changes);
    let mut fix = Fix { trial: Some(trial), siblings, ..written_out(problem.cluster, Some(problem), changes) };
    fix.summary.push(caution.unwrap_or_default());
    fix
}

pub fn written_out(cluster: &Cluster, problem: Option<&Problem>, changes: Vec<Change>) -> Fix {
    let mut fix = Fix { changes: changes.clone(), ..Fix::default() };
    let (mut clauses, mut closing) = (Vec::new(), Vec::new());
    let mut targets = trial::by_target(&changes, |change| Some(&change.edit));
    targets.sort_by_key(|(target, edits)| steps::order(problem, target, edits));
    for (target, edits) in targets {
        let opening = if clauses.is_empty() { "In" } else { "in" };
        let workload = problem.and_then(|it| it.workload_for(target)).filter(|_| target.kind != Kind::Pod);
        let place = match workload.as_deref().and_then(operators::resource_behind) {
            Some(resource) => message!("{}, which makes {}", resource, target),
            None => message!("{}", target),
        };
        clauses.push(message!("{opening} {}, {}", place, words::join(&edits, ", and ")));
        closing.extend(steps::add(cluster, problem, target, &edits, &mut fix));
        fix.owners.extend(owners::of(cluster, target));
    }
    // The blocked workload's running pods go last of all, when the neighbours' have made room for their successors.
    fix.steps.extend(closing.into_iter().rev());
    Fix { summary: message!("{}.", Message::join(clauses, "; and ")), ..fix }
}
