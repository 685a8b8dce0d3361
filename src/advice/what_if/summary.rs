//! The verdict on the changes as a whole, and what is said of them and of each workload.

use crate::{
    engine::simulation::Shortage,
    model::{
        Affected, Destination, Fate, GapReason, GroupKind, Impact, ImpactVerdict, Kind, Message, message,
        words::{count, join, list},
    },
};

fn number(impact: &Impact, fate: Fate) -> usize {
    impact.counts.get(&fate).copied().unwrap_or(0)
}

pub fn verdict(impact: &Impact) -> ImpactVerdict {
    let has = |fate| number(impact, fate) > 0;
    match () {
        _ if impact.gaps.iter().any(|gap| gap.reason() == GapReason::TooOld && gap.decisive) => ImpactVerdict::Unknown,
        _ if has(Fate::Stranded) || has(Fate::Lost) || impact.stranded_pods.0 > 0 => ImpactVerdict::Strands,
        _ if has(Fate::Unknown) || impact.gaps.iter().any(|gap| gap.decisive) => ImpactVerdict::Unknown,
        _ if has(Fate::CannotRestart) || has(Fate::LeavesNodes) => ImpactVerdict::Caution,
        _ if impact.blocking_budget_count + impact.victim_count > 0 => ImpactVerdict::Caution,
        _ => ImpactVerdict::Safe,
    }
}

/// "1 pod moves", "2 pods move".
fn doing(number: usize, noun: &str, one: &str, many: &str) -> String {
    format!("{} {}", count(number, noun), if number == 1 { one } else { many })
}

/// "3 pods", "1 to 3 pods".
fn pods((least, most): (usize, usize)) -> String {
    match least {
        _ if least == most => count(most, "pod"),
        0 => format!("up to {}", count(most, "pod")),
        _ => format!("{least} to {most} pods"),
    }
}

pub fn of_impact(impact: &Impact, conditions: Vec<Message>) -> Message {
    let new_nodes: usize = impact.new_nodes.iter().map(|it| it.count).sum();
    let is_all_pods = impact.workloads.iter().all(|it| it.fate != Fate::Lost || it.workload.kind == Kind::Pod);
    let lost = if is_all_pods { "bare pod" } else { "workload" };
    let parts = [
        (number(impact, Fate::Stranded), "workload", "is stranded", "are stranded"),
        (number(impact, Fate::Lost), lost, "is lost", "are lost"),
        (number(impact, Fate::Unknown), "workload", "may be left without a node", "may be left without a node"),
        (number(impact, Fate::CannotRestart), "workload", "could not start again", "could not start again"),
        (number(impact, Fate::LeavesNodes), "DaemonSet", "leaves nodes", "leave nodes"),
        (number(impact, Fate::Moves), "workload", "moves", "move"),
        (number(impact, Fate::Helped), "stuck workload", "is helped", "are helped"),
        (impact.victim_count, "pod", "is preempted", "are preempted"),
        (new_nodes, "node", "is added", "are added"),
        (impact.blocking_budget_count, "disruption budget", "blocks the change", "block the change"),
    ];
    let said = join(parts.iter().filter(|it| it.0 > 0).map(|(n, noun, one, many)| doing(*n, noun, one, many)), "; ");
    let mut text = message!(
        "If {}: {}.",
        Message::list(conditions),
        if said.is_empty() { "no workload is affected" } else { &said }
    );
    if number(impact, Fate::Stranded) == 0 && impact.stranded_pods.0 > 0 {
        text.push(message!(" There is no room for {}, and chance decides whose.", pods(impact.stranded_pods)));
    }
    match impact.gaps.iter().find(|gap| gap.decisive) {
        Some(gap) if gap.reason() == GapReason::TooOld => gap.explain(&text),
        Some(gap) => message!("{} There may be more, because {}.", text, gap),
        None => text,
    }
}

/// `shortage` is the workload's with the changes, over so many orders.
pub fn of_workload(it: &Affected, shortage: Shortage, orders: usize) -> Message {
    let (left, why) = (pods(it.stranded), &it.obstacles.summary);
    let more = if it.stuck_before > 0 { format!(", beside {} stuck before", it.stuck_before) } else { String::new() };
    let places = list(it.destinations.iter().map(|Destination { group, pods, on_new_nodes, nodes }| {
        let name = if group.kind == GroupKind::Ungrouped { list(nodes) } else { group.name.to_string() };
        let number = if it.destinations.len() > 1 { format!("{pods} to ") } else { "to ".into() };
        match *on_new_nodes {
            0 => format!("{number}{name}"),
            new if new == *pods => format!("{number}new nodes of {name}"),
            new => format!("{number}{name} ({new} on new nodes)"),
        }
    }));
    let because = if why.is_empty() { Message::default() } else { message!(" {}", why) };
    match (it.fate, it.gaps.iter().find(|gap| gap.decisive)) {
        (Fate::Stranded, _) => message!("It is left with {left} waiting{more}.{}", because),
        (Fate::Unknown, Some(gap)) => gap.explain(why),
        (Fate::Unknown, None) if shortage.most <= it.stuck_before => {
            message!("It had a chance of room that others wanted too, and is left with none for {left}.{}", because)
        }
        (Fate::Unknown, None) if shortage.runs == 0 => {
            message!(
                "Chance decides. It needs room that is too small for all who want it, and {left} of it may go without."
            )
        }
        (Fate::Unknown, None) if shortage.runs == orders => {
            message!("Chance decides. It fits if it goes first, and otherwise has {left} waiting{more}.{}", because)
        }
        (Fate::Unknown, None) => {
            message!(
                "Chance decides. In {} of {orders} orders tried, it has {left} waiting{more}.{}",
                shortage.runs,
                because
            )
        }
        (Fate::Helped, _) => {
            message!("{}: {places}.", doing(it.stuck_before - shortage.most, "stuck pod", "moves", "move"))
        }
        _ if places.is_empty() => message!("{}.", doing(it.displaced, "pod", "moves", "move")),
        _ if it.destinations.len() > 1 => message!("{}: {places}.", doing(it.displaced, "pod", "moves", "move")),
        _ => message!("{} {places}.", doing(it.displaced, "pod", "moves", "move")),
    }
}
