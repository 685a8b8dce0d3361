//! Regressions, and the lives of findings.

use jiff::Timestamp;

use super::{
    basic::{count, object, verdict},
    difference::difference,
    incident::incident,
    placement::recorded_finding,
    snapshot::{snapshot, time},
};
use crate::{
    model::{Inquiry, Proof, Regression, Track},
    service::{Audience, history::why::WorkloadHistory},
    store::{FindingEvent, FindingLife},
    v1,
};

pub fn workload_history(history: WorkloadHistory, to: &Audience) -> v1::WorkloadHistory {
    let WorkloadHistory { snapshot: info, workload, summary, present, regressions, known_since, incident: latest } =
        history;
    let now = Timestamp::now();
    v1::WorkloadHistory {
        cluster: info.cluster.to_string(),
        workload: object(workload, to),
        snapshot: Some(snapshot(&info, now)),
        verdict: verdict(present.current),
        restart_verdict: verdict(present.restart),
        summary: to.text(summary),
        regressions: regressions.into_iter().map(|it| regression(it, now, to)).collect(),
        known_since: Some(time(known_since)),
        incident: latest.map(|it| incident(it, to)),
    }
}

fn regression(
    Regression { track, from: before, to: after, seen_at, recovered_at, inquiry }: Regression,
    now: Timestamp,
    to: &Audience,
) -> v1::Regression {
    let proof = |it: Proof| v1::Proof {
        changes: it.changes.into_iter().map(|it| difference(it, to)).collect(),
        verdict: verdict(it.verdict),
    };
    let shown = |it: Inquiry| v1::Regression {
        before: Some(snapshot(&it.before, now)),
        after: Some(snapshot(&it.after, now)),
        effect: to.text(it.effect),
        proofs: it.proofs.into_iter().map(proof).collect(),
        change_count: count(it.change_count),
        ..Default::default()
    };
    v1::Regression {
        restart: track == Track::Restart,
        verdict_before: verdict(before),
        verdict_after: verdict(after),
        seen_at: Some(time(seen_at)),
        recovered_at: recovered_at.map(time),
        ..inquiry.map(shown).unwrap_or_default()
    }
}

pub fn finding_life(life: FindingLife, to: &Audience) -> v1::FindingLife {
    v1::FindingLife {
        finding: Some(recorded_finding(life.finding, to)),
        first_seen: Some(time(life.first_seen)),
        last_seen: Some(time(life.last_seen)),
        opened_at: Some(time(life.opened_at)),
        resolved_at: life.resolved_at.map(time),
        recurrence_count: count(life.recurrences as usize),
    }
}

pub fn finding_event(event: FindingEvent, to: &Audience) -> v1::FindingEvent {
    let kind = match (event.was_open, event.is_open) {
        (false, _) => v1::FindingEventKind::Opened,
        (_, false) => v1::FindingEventKind::Resolved,
        _ => v1::FindingEventKind::Changed,
    };
    v1::FindingEvent {
        kind: kind.into(),
        finding: Some(recorded_finding(event.finding, to)),
        time: Some(time(event.time)),
    }
}
