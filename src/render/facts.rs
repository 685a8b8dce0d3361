//! What every form of a placement says of it: its heading, its cause, and labelled facts.

use super::{
    document::{Block, Cell},
    growth,
    parts::{object, verdict},
};
use crate::{
    model::words::{count, join},
    v1::{self, Verdict},
};

/// Caps on what is shown. A request for all nodes lifts the first.
const VICTIMS: usize = 10;
const NAMES: usize = 3;

pub type Fact = (&'static str, Vec<String>);

pub fn heading(placement: &v1::Placement) -> Block {
    let Cell { text, tone } = verdict(placement.verdict());
    let title = format!("{} in {}", object(&placement.workload), placement.cluster);
    let aside = placement.source.as_ref().map(|source| format!("{}:{}", source.file, source.line)).unwrap_or_default();
    Block::Heading { badge: tone.on(text.to_uppercase()), title, aside }
}

pub fn cause(placement: &v1::Placement) -> &String {
    if placement.cause.is_empty() { &placement.summary } else { &placement.cause }
}

fn cap(placement: &v1::Placement, usual: usize) -> usize {
    if placement.nodes.is_empty() { usual } else { usize::MAX }
}

/// Those that have a value, the most telling first.
pub fn facts(placement: &v1::Placement) -> Vec<Fact> {
    let nodes = |names: &[String], number: u32| node_list(names, number, placement.node_count);
    let restart = Some(placement.restart_verdict())
        .filter(|restart| ![Verdict::Unspecified, placement.verdict()].contains(restart))
        .map(|restart| format!("{}, if all its pods had to start afresh", verdict(restart).text));
    let blockers = if is_summarised(placement) { &[][..] } else { &placement.blockers };
    let mut facts = vec![
        ("Chain", chain(placement)),
        ("Blocker", Vec::from_iter((!placement.cause.is_empty()).then(|| placement.summary.clone()))),
        ("Replicas", placement.replicas.as_ref().and_then(replicas).into_iter().collect()),
        ("Cost", placement.cost.iter().map(growth::change_in_cost).collect()),
        ("On restart", restart.into_iter().collect()),
        ("Stopped by", blockers.iter().map(|blocker| blocker.message.clone()).collect()),
        ("Evicts", victims(placement)),
    ];
    match &placement.daemon_coverage {
        Some(coverage) => facts.extend([
            ("Covers", nodes(&coverage.covered_nodes, coverage.covered_node_count)),
            ("Stuck on", nodes(&coverage.stuck_nodes, coverage.stuck_node_count)),
            ("Skips", nodes(&coverage.skipped_nodes, coverage.skipped_node_count)),
        ]),
        None if placement.verdict() == Verdict::Fits => {
            facts.push(("Room on", nodes(&placement.fitting_nodes, placement.fitting_node_count)));
        }
        // Room for the first replica would read as a contradiction of the table, which is about a later one.
        None => {}
    }
    let message = Some(placement.scheduler_message.clone()).filter(|message| !message.is_empty());
    facts.push(("Scheduler", message.into_iter().collect()));
    facts.retain(|(_, values)| !values.is_empty());
    facts
}

/// Empty where the cause has said all of it.
pub fn chain(placement: &v1::Placement) -> Vec<String> {
    let links = placement.chain.iter().filter(|_| placement.chain.len() > 2 || placement.cause.is_empty());
    links.enumerate().map(|(at, link)| format!("{}{}", if at == 0 { "" } else { "because " }, link.message)).collect()
}

/// Whether the pod has one blocker of its own, which decides the verdict, so that the summary is about that.
fn is_summarised(placement: &v1::Placement) -> bool {
    let [only] = placement.blockers.as_slice() else { return false };
    let decided = match only.rule() {
        v1::Rule::Refused | v1::Rule::Quota => Verdict::Rejected,
        _ => Verdict::Blocked,
    };
    placement.verdict() == decided && placement.daemon_coverage.is_none()
}

/// `None` for a single new pod, of which the verdict has said it all.
fn replicas(replicas: &v1::Replicas) -> Option<String> {
    let &v1::Replicas { wanted, running, fit_min, fit_max, range_sampled, preempting, on_new_nodes } = replicas;
    if wanted <= 1 && running == 0 {
        return None;
    }
    if running >= wanted {
        return Some(format!("{running} of {wanted} scheduled"));
    }
    let mut parts = vec![match (fit_min == fit_max, range_sampled) {
        (true, _) => format!("{fit_min} of {wanted} fit"),
        (false, false) => format!("{fit_min} to {fit_max} of {wanted} fit, depending on the order of placement"),
        (false, true) => format!("{fit_min} to {fit_max} of {wanted} fit, in a sample of the orders of placement"),
    }];
    parts.extend((running > 0).then(|| format!("{running} already scheduled")));
    parts.extend((preempting > 0).then(|| format!("{preempting} by preemption")));
    parts.extend((on_new_nodes > 0).then(|| format!("{on_new_nodes} more on new nodes")));
    Some(parts.join("; "))
}

fn node_list(names: &[String], number: u32, of: u32) -> Vec<String> {
    if number == 0 {
        return Vec::new();
    }
    let shown = names.len().min(NAMES);
    let more = match (number as usize).saturating_sub(shown) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    vec![format!("{number} of {}: {}{more}", count(of as usize, "node"), join(&names[..shown], ", "))]
}

fn victims(placement: &v1::Placement) -> Vec<String> {
    let describe = |victim: &v1::Victim| {
        let owner =
            if victim.workload == victim.pod { String::new() } else { format!("{}, ", object(&victim.workload)) };
        let budget = if victim.breaks_budget { ", breaking its disruption budget" } else { "" };
        format!("{} ({owner}priority {}) from {}{budget}", object(&victim.pod), victim.priority, victim.node)
    };
    let mut lines: Vec<String> = placement.victims.iter().take(cap(placement, VICTIMS)).map(describe).collect();
    if let more @ 1.. = placement.victims.len() - lines.len() {
        lines.push(format!("and {}", count(more, "more pod")));
    }
    lines
}
