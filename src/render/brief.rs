//! Responses in about five lines, for chat: the verdict, its cause, the best fix, whose it is, and the data's age.

use super::{
    brief_lines::{Brief, MOST_LINES},
    capacity,
    facts::{cause, chain},
    groups, growth,
    outcome::{by_workload, has_room, is_clean, is_good, is_whole},
    parts::{object, short_verdict, verdict},
    time::{age, stamp, taken_at},
    what_if,
};
use crate::{
    model::words::{count, join, list},
    v1::{self, AskOutcome, Fate, FindingEventKind, ImpactVerdict, Severity},
};

/// The cap on a list that is the whole answer.
const LONG_LIST: usize = 10;

fn brief(is_good_news: bool, headline: &str, title: String) -> Brief {
    Brief::new(if is_good_news { AskOutcome::Good } else { AskOutcome::BadNews }, headline, title)
}

/// An answer that is no verdict.
pub fn other(outcome: AskOutcome, title: &str, lines: Vec<String>) -> v1::AskResponse {
    let (headline, label) = match outcome {
        AskOutcome::Ambiguous => ("which one", "Choice"),
        AskOutcome::NotUnderstood => ("not understood", "Try"),
        _ => ("no answer", "Problem"),
    };
    let mut told = Brief::new(outcome, headline, title.into());
    told.add_up_to(LONG_LIST, label, lines);
    told.0
}

/// What a question about a workload wants to know most.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    Cause,
    Where,
    Group(&'a v1::Group),
}

/// `others` are the placements that it does not lead with.
pub fn placement(
    it: &v1::Placement,
    focus: Focus,
    others: &[v1::Placement],
    skipped: &[v1::SkippedCluster],
) -> v1::AskResponse {
    let name = it.workload.as_ref().map_or("the pasted text".into(), |_| object(&it.workload));
    let title = if it.cluster.is_empty() { name } else { format!("{name} in {}", it.cluster) };
    let mut told = brief(is_clean(it), &verdict(it.verdict()).text, title);
    let worst = it
        .findings
        .iter()
        .filter(|finding| finding.severity() != Severity::Note)
        .max_by_key(|finding| finding.severity);
    let mut fix = it.fixes.first().or(worst.and_then(|finding| finding.fixes.first()));
    let groups = |good: bool| it.groups.iter().filter(move |group| is_good(group.verdict()) == good);
    match focus {
        Focus::Group(group) => {
            told = brief(
                is_good(group.verdict()),
                &verdict(group.verdict()).text,
                format!("{}, on group {}", told.0.title, group.name),
            );
            let blockers = it.blockers.iter().chain(&group.blockers).map(|blocker| blocker.message.clone());
            match is_good(group.verdict()) {
                true => told.add("Why", ["Nothing is missing there.".into()]),
                false => told.add("Cause", blockers),
            }
            fix = it.fixes.iter().find(|fix| fix.opens.iter().any(|opened| opened.name == group.name));
        }
        Focus::Where if groups(true).next().is_some() => {
            let one = |group: &v1::Group| match group.fitting_node_count {
                0 => format!("{} ({})", group.name, short_verdict(group.verdict()).text),
                nodes => format!("{} ({})", group.name, count(nodes as usize, "node")),
            };
            told.add("Can run on", [list(groups(true).map(one))]);
            told.add("Not on", [list(groups(false).map(|group| &group.name))]);
            told.add("Cause", (!is_good(it.verdict())).then(|| cause(it).clone()));
        }
        _ => {
            told.add(if is_good(it.verdict()) { "Why" } else { "Cause" }, [cause(it).clone()]);
            told.add("Finding", worst.filter(|_| it.fixes.is_empty()).map(|finding| finding.message.clone()));
        }
    }
    told.add("Cost", it.cost.as_ref().filter(|_| is_good(it.verdict())).map(growth::change_in_cost));
    told.add_fix(fix);
    told.add("Chain", (!matches!(focus, Focus::Group(_))).then(|| join(chain(it), ", ")));
    let (same, rest): (Vec<_>, Vec<_>) =
        others.iter().filter(|other| *other != it).partition(|other| other.workload == it.workload);
    told.add(
        "Elsewhere",
        [list(same.iter().map(|other| format!("{} in {}", verdict(other.verdict()).text, other.cluster)))],
    );
    let rest: Vec<_> = rest.into_iter().cloned().collect();
    let best =
        |choices: &[v1::Placement]| format!("{}: {}", object(&choices[0].workload), verdict(choices[0].verdict()).text);
    told.add("Also", [list(by_workload(&rest).map(best))]);
    told.with_data(it.snapshot.as_ref(), skipped)
}

pub fn audit(response: &v1::AuditResponse) -> v1::AskResponse {
    let number = |severity| response.findings.iter().filter(|it| it.severity() == severity).count();
    let (errors, warnings) = (number(Severity::Error), number(Severity::Warning));
    let is_partial = response.clusters.iter().any(|it| !it.gaps.is_empty());
    let headline = match (errors, warnings) {
        (1.., _) => "trouble",
        _ if !is_whole(response) => "unknown",
        (_, 1..) => "at risk",
        _ if is_partial => "partly checked",
        _ => "clear",
    };
    let names = list(response.clusters.iter().map(|it| &it.name));
    let mut told = brief(
        errors == 0 && is_whole(response),
        headline,
        format!("{names}, with {} and {}", count(errors, "error"), count(warnings, "warning")),
    );
    let mut findings: Vec<_> = response.findings.iter().filter(|it| it.severity() != Severity::Note).collect();
    findings.sort_by_key(|it| -it.severity);
    let place =
        |it: &v1::Finding| if response.clusters.len() > 1 { format!("In {}: ", it.cluster) } else { String::new() };
    told.add("Finding", findings.iter().map(|it| place(it) + &it.message));
    let gaps = response.clusters.iter().flat_map(|it| it.gaps.iter().map(|gap| (&it.name, gap)));
    let gap = gaps.min_by_key(|(_, gap)| !gap.decisive).filter(|(_, gap)| gap.decisive || findings.is_empty());
    told.add("Problem", gap.map(|(cluster, gap)| format!("In {cluster}, {}.", gap.message)));
    told.add_fix(findings.first().and_then(|it| it.fixes.first()));
    let oldest = response
        .clusters
        .iter()
        .filter_map(|it| it.snapshot.as_ref())
        .max_by_key(|it| it.kubernetes.and_then(|half| Some(half.age?.seconds)));
    told.with_data(oldest, &response.skipped_clusters)
}

pub fn impact(it: &v1::Impact, response: &v1::WhatIfResponse) -> v1::AskResponse {
    let good = matches!(it.verdict(), ImpactVerdict::Safe | ImpactVerdict::Caution);
    let mut told = brief(good, &what_if::badge(it).text, format!("cluster {}", it.cluster));
    told.add("Effect", [it.summary.clone()]);
    told.add("Cost", it.cost.as_ref().map(growth::change_in_cost));
    let stranded = it.workloads.iter().filter(|it| it.fate() == Fate::Stranded).take(2);
    told.add("Stranded", stranded.map(|it| format!("{}: {}", object(&it.workload), it.summary)));
    told.add(
        "Budget",
        it.budgets.iter().find(|it| it.blocks).map(|it| format!("{}. {}", object(&it.budget), it.message)),
    );
    let others = response.impacts.iter().filter(|other| other.cluster != it.cluster);
    told.add(
        "Elsewhere",
        [list(others.map(|other| format!("{}: {}", other.cluster, what_if::badge(other).text.to_lowercase())))],
    );
    told.with_data(it.snapshot.as_ref(), &response.skipped_clusters)
}

pub fn capacity(it: &v1::WorkloadCapacity, response: &v1::CapacityResponse) -> v1::AskResponse {
    let mut told =
        brief(has_room(it), &capacity::badge(it).text, format!("{} in {}", object(&it.workload), it.cluster));
    told.add("Why", [it.summary.clone()]);
    told.add("Ended by", capacity::limits(it));
    told.add("Cost", it.cost.as_ref().map(growth::change_in_cost));
    let others = response.capacities.iter().filter(|other| other.cluster != it.cluster);
    told.add(
        "Elsewhere",
        [list(others.map(|other| format!("{} in {}", capacity::badge(other).text.to_lowercase(), other.cluster)))],
    );
    told.with_data(it.snapshot.as_ref(), &response.skipped_clusters)
}

pub fn groups(response: &v1::DescribeGroupsResponse) -> v1::AskResponse {
    let clusters = list(std::collections::BTreeSet::from_iter(response.groups.iter().map(|it| &it.cluster)));
    let line = |it: &v1::GetGroupResponse| {
        let place = if clusters == it.cluster { String::new() } else { format!(" in {}", it.cluster) };
        let size = format!("{}{place}, nodes: {}", groups::name(it), groups::size(it));
        join([size].into_iter().chain(groups::troubles(it).into_iter().take(2)), "; ")
    };
    let mut told = brief(true, &count(response.groups.len(), "group"), format!("in {clusters}"));
    told.add_up_to(LONG_LIST, "Group", response.groups.iter().map(line));
    if let [only] = &response.groups[..] {
        let [labels, taints] = groups::marks(only);
        told.add("Labels", [labels]);
        told.add("Taints", [taints]);
        told.add("Free", [groups::room(only)]);
        told.add("Tenants", [join(groups::tenants(only), ", ")]);
        told.add("Cost", only.cost.as_ref().map(growth::cost));
    }
    told.with_data(response.groups.first().and_then(|it| it.snapshot.as_ref()), &response.skipped_clusters)
}

/// Opens an answer with how its question was read, and closes it with another way to read it.
pub fn with_reading(
    response: v1::AskResponse,
    reading: String,
    remarks: &[String],
    other: Option<String>,
) -> v1::AskResponse {
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", join(remarks, "; ")) };
    let mut told = Brief(v1::AskResponse { lines: Vec::new(), reading: reading.clone(), ..response });
    told.add("Read as", [reading + &remarks]);
    told.0.lines.extend(response.lines);
    told.add("Or ask", other);
    told.0
}

pub fn history(it: &v1::WorkloadHistory, response: &v1::WhyResponse) -> v1::AskResponse {
    let mut told = brief(
        is_good(it.verdict()),
        &verdict(it.verdict()).text,
        format!("{} in {}", object(&it.workload), it.cluster),
    );
    told.add("Change", [it.summary.clone()]);
    told.add("Effect", it.regressions.first().filter(|it| it.recovered_at.is_none()).map(|it| it.effect.clone()));
    let others = response.histories.iter().filter(|other| other.cluster != it.cluster);
    told.add(
        "Elsewhere",
        [list(others.map(|other| format!("{} in {}", verdict(other.verdict()).text, other.cluster)))],
    );
    told.with_data(it.snapshot.as_ref(), &response.skipped_clusters)
}

pub fn diff(response: &v1::DiffResponse) -> v1::AskResponse {
    let since = stamp(&response.before.as_ref().and_then(taken_at));
    let title =
        format!("cluster {}, with {} since {since}", response.cluster, count(response.change_count as usize, "change"));
    let mut told = brief(true, if response.change_count == 0 { "unchanged" } else { "changed" }, title);
    told.add("Change", response.changes.iter().take(MOST_LINES).map(|it| it.message.clone()));
    let churn = |it: &v1::PodChurn| {
        format!("{} came and {} went; {} pending", it.added_count, it.removed_count, it.pending_after)
    };
    told.add("Pods", response.churn.as_ref().map(churn));
    told.with_data(response.after.as_ref(), &[])
}

pub fn clusters(response: &v1::ListClustersResponse) -> v1::AskResponse {
    let mut told = brief(true, "fleet", count(response.clusters.len(), "cluster"));
    let one = |it: &v1::Cluster| {
        join(
            [it.name.clone()].into_iter().chain(it.snapshot.and_then(|it| it.kubernetes.or(it.aws)).as_ref().map(age)),
            ", ",
        )
    };
    told.add_up_to(LONG_LIST, "Cluster", response.clusters.iter().map(one));
    told.0
}

/// For an answer that the channel would otherwise see.
pub fn with_privacy_note(response: v1::AskResponse) -> v1::AskResponse {
    let mut told = Brief(response);
    told.add("Note", ["Only you see this, so that what you pasted stays out of the channel.".into()]);
    told.0
}

/// Findings that opened or were resolved. `missed` counts earlier ones whose notices were given up.
pub fn notice(events: &[v1::FindingEvent], missed: usize) -> v1::AskResponse {
    let found = || events.iter().filter_map(|event| Some((event.kind(), event.finding.as_ref()?)));
    let resolved = found().filter(|(kind, _)| *kind == FindingEventKind::Resolved).count();
    let clusters: std::collections::BTreeSet<_> = found().map(|(_, it)| &it.cluster).collect();
    let headline = if resolved == events.len() {
        "resolved"
    } else if resolved == 0 {
        "opened"
    } else {
        "changed"
    };
    let mut told =
        brief(resolved == events.len(), headline, format!("{} in {}", count(events.len(), "finding"), list(clusters)));
    let line = |(kind, it): (FindingEventKind, &v1::Finding)| match kind {
        FindingEventKind::Resolved => format!("Resolved: {} of {} in {}.", it.code, object(&it.subject), it.cluster),
        _ => format!("{} in {}: {}", it.code, it.cluster, it.message),
    };
    // First, since a long message is cut at its end.
    let gap =
        format!("{} could not be delivered here. See podberth history findings.", count(missed, "earlier change"));
    told.add("Missed", (missed > 0).then_some(gap));
    told.add_up_to(LONG_LIST, "Finding", found().map(line));
    told.0
}
