//! What to say of a request that does not fit, beyond its sum.

use crate::{
    advice::problem::Problem,
    model::{CPU, Change, MEMORY, Shortfall, Str, WorkloadEdit, amount, show_amount},
};

/// A request that is cut below this share, in percent, is worth a caution.
const DEEP_CUT: i128 = 75;

pub fn advice(problem: &Problem, Shortfall { resource, requested, .. }: &Shortfall) -> String {
    let amount = show_amount(resource, *requested);
    slip(problem, resource, *requested).unwrap_or_else(|| {
        format!("Add a node that the pod selects and that has {amount} of {resource} free after its DaemonSets.")
    })
}

/// A figure far above any node's, which the next smaller unit would make an ordinary one.
fn slip(problem: &Problem, resource: &Str, requested: i64) -> Option<String> {
    let (unit, least, smaller) = match resource.as_str() {
        CPU => (1000, 100, "m"),
        MEMORY => (1 << 30, 100, "Mi"),
        _ => return None,
    };
    let (nodes, allocatable) = (&problem.cluster.nodes, problem.cluster.nodes.allocatable(resource));
    let largest = nodes.all().iter().map(|node| allocatable.get(node)).max()?;
    let containers = problem.workload.template.spec.all_containers();
    let stated = containers.filter_map(|it| it.resources.requests.get(resource).or(it.resources.limits.get(resource)));
    let stated = stated.map(|it| amount(resource, *it)).max().filter(|it| *it <= requested)?;
    (stated % unit == 0 && stated / unit >= least && stated / 4 > largest).then(|| {
        let (whole, largest) = (show_amount(resource, stated), show_amount(resource, largest));
        format!(
            "Check the unit: a container asks for {whole} of {resource}, and the largest node has {largest}. Is {}{smaller} meant?",
            stated / unit
        )
    })
}

/// A sentence to follow the summary of changes that take much off one of the workload's requests.
pub fn caution(problem: &Problem, changes: &[Change]) -> Option<String> {
    changes.iter().filter(|change| change.target == problem.id).find_map(|change| {
        let WorkloadEdit::SetRequest { container, resource, quantity } = change.workload_edit()? else { return None };
        let container = problem.workload.template.spec.all_containers().find(|it| it.name == *container)?;
        let now = container.resources.requests.get(resource)?;
        let share = i128::from(quantity.millis()) * 100 / i128::from(now.millis().max(1));
        let risk = if resource == CPU { "starved" } else { "evicted" };
        (share < DEEP_CUT).then(|| {
            format!(" That is {share}% of its request now: if it uses more, it will be {risk} on a busy node.")
        })
    })
}
