//! A placement and its parts. Structs are taken apart in full, so that a new field cannot be left out of the API.

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{
    basic::{count, each, group_ref, object, same_names, verdict},
    blocker::blockers,
    fix::fixes,
    growth,
    snapshot::snapshot,
};
use crate::{
    model::{
        DaemonCoverage, Finding, Gap, GapReason, GroupVerdict, Link, LinkState, NodeVerdict, Outcome, Placement,
        Replicas, Severity, Source, Victim, Worded,
    },
    service::Audience,
    store::RecordedFinding,
    v1,
};

pub fn placement(placement: Placement, now: Timestamp, to: &Audience) -> v1::Placement {
    let Placement {
        snapshot: info,
        workload,
        source,
        outcome,
        restart_verdict,
        chain,
        cause,
        scheduler_said,
        cost,
        findings,
        fixes: cures,
    } = placement;
    let Outcome {
        verdict: current,
        summary,
        replicas: counts,
        fitting_nodes,
        fitting_node_count,
        node_count,
        scheduler_message,
        blockers: early_blockers,
        groups,
        nodes,
        victims,
        new_nodes,
        daemon_coverage: coverage,
        gaps,
    } = outcome;
    v1::Placement {
        cluster: info.cluster.to_string(),
        workload: object(workload, to),
        verdict: verdict(current),
        restart_verdict: restart_verdict.map_or(0, verdict),
        summary: to.text(summary),
        snapshot: Some(snapshot(&info, now)),
        source: source.map(|Source { file, line }| v1::Source { file: file.into(), line }),
        replicas: Some(replicas(counts)),
        fitting_nodes: each(fitting_nodes),
        fitting_node_count: count(fitting_node_count),
        node_count: count(node_count),
        scheduler_message,
        scheduler_said: scheduler_said.into(),
        blockers: blockers(early_blockers, to),
        groups: groups.into_iter().map(|it| group(it, to)).collect(),
        nodes: nodes.into_iter().map(|it| node(it, to)).collect(),
        victims: victims.into_iter().map(|it| victim(it, to)).collect(),
        new_nodes: new_nodes.into_iter().map(growth::new_nodes).collect(),
        daemon_coverage: coverage.map(daemon_coverage),
        gaps: self::gaps(gaps, to),
        findings: findings.into_iter().filter_map(|it| finding(it, &info.cluster, to)).collect(),
        fixes: fixes(cures, to),
        chain: links(chain, to),
        cause: to.text(cause),
        cost: cost.map(growth::cost),
    }
}

fn links(chain: Vec<Link>, to: &Audience) -> Vec<v1::ChainLink> {
    let link = |Link { subject, state, message }| {
        let state = if to.hides(&subject) { LinkState::Failing } else { state };
        let state = same_names!(state, LinkState: Lacking, Missing, KeptOff, Unscheduled, Failing, Idle, Misconfigured, AtLimit);
        v1::ChainLink { subject: object(subject, to), state, message: to.text(message) }
    };
    let mut links: Vec<_> = chain.into_iter().map(link).collect();
    // Those about hidden objects may now read alike.
    links.dedup();
    links
}

pub fn replicas(
    Replicas { wanted, running, fit_min, fit_max, range_sampled, preempting, on_new_nodes }: Replicas,
) -> v1::Replicas {
    v1::Replicas {
        wanted: count(wanted),
        running: count(running),
        fit_min: count(fit_min),
        fit_max: count(fit_max),
        range_sampled,
        preempting: count(preempting),
        on_new_nodes: count(on_new_nodes),
    }
}

pub fn group(group: GroupVerdict, to: &Audience) -> v1::Group {
    let GroupVerdict {
        id,
        verdict: outcome,
        node_count,
        fitting_node_count,
        blockers: causes,
        scale_up,
        new_node_blockers: _,
        distance,
    } = group;
    v1::Group {
        scale_up: scale_up.map(|it| growth::scale_up(it, to)),
        kind: id.kind.as_str().into(),
        name: id.name.into(),
        verdict: verdict(outcome),
        blockers: blockers(causes, to),
        distance,
        node_count: count(node_count),
        fitting_node_count: count(fitting_node_count),
    }
}

fn node(NodeVerdict { name, group, fits, blockers: causes }: NodeVerdict, to: &Audience) -> v1::NodeVerdict {
    let group = group_ref(&group);
    v1::NodeVerdict { name: name.into(), group, fits, blockers: blockers(causes, to) }
}

pub fn victim(Victim { pod, workload, node, priority, breaks_budget }: Victim, to: &Audience) -> v1::Victim {
    v1::Victim { pod: object(pod, to), workload: object(workload, to), node: node.into(), priority, breaks_budget }
}

fn daemon_coverage(coverage: DaemonCoverage) -> v1::DaemonCoverage {
    let DaemonCoverage { covered, covered_count, stuck, stuck_count, skipped, skipped_count } = coverage;
    v1::DaemonCoverage {
        covered_nodes: each(covered),
        covered_node_count: count(covered_count),
        stuck_nodes: each(stuck),
        stuck_node_count: count(stuck_count),
        skipped_nodes: each(skipped),
        skipped_node_count: count(skipped_count),
    }
}

pub fn gaps(all: Vec<Gap>, to: &Audience) -> Vec<v1::Gap> {
    let mut gaps: Vec<_> = all.into_iter().map(|it| gap(it, to)).collect();
    // Those about hidden objects may now read alike.
    gaps.dedup();
    gaps
}

fn gap(gap: Gap, to: &Audience) -> v1::Gap {
    let reason = match gap.reason() {
        GapReason::NotCollected => v1::GapReason::NotCollected,
        GapReason::Denied => v1::GapReason::Denied,
        GapReason::Failed => v1::GapReason::Failed,
        GapReason::Unreadable => v1::GapReason::Unreadable,
        GapReason::NotModelled => v1::GapReason::NotModelled,
        GapReason::Omitted => v1::GapReason::Omitted,
        GapReason::TooOld => v1::GapReason::TooOld,
        GapReason::Trimmed => v1::GapReason::Trimmed,
    };
    v1::Gap {
        reason: reason.into(),
        message: to.text(gap.message()),
        subject: object(gap.subject, to),
        decisive: gap.decisive,
    }
}

pub fn finding(finding: Finding, cluster: &str, to: &Audience) -> Option<v1::Finding> {
    let Finding { code, severity, subject, message, field, suggestion, fixes: cures } = to.finding(finding)?;
    let bare = RecordedFinding { cluster: cluster.into(), code, subject, field, severity, message };
    Some(v1::Finding { suggestion, fixes: fixes(cures, to), ..recorded_finding(bare, to) })
}

pub fn recorded_finding(
    RecordedFinding { cluster, code, subject, field, severity, message }: RecordedFinding,
    to: &Audience,
) -> v1::Finding {
    let code = code.to_string();
    let digest = Sha256::digest(
        [cluster.as_str(), &code, subject.kind.as_str(), &subject.namespace, &subject.name, &field].join("\0"),
    );
    let id = hex::encode(&digest[..8]);
    let severity = same_names!(severity, Severity: Note, Warning, Error);
    v1::Finding {
        code,
        severity,
        subject: object(subject, to),
        message: to.text(message),
        field,
        cluster,
        id,
        ..Default::default()
    }
}
