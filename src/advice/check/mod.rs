//! Check: what would this change make worse?
//!
//! Groups change first, and the pods that they displace are placed again. The workloads of the change then follow as one
//! release. Whatever goes wrong is compared with the cluster as it is, and only the difference is blamed on the change.

mod bystanders;
mod report;
mod rollout;
mod workloads;

use std::cmp::Reverse;

use super::{
    error::QuestionError,
    plans::{self, Effect},
    release, what_if,
};
use crate::{
    engine::{Cluster, judge},
    model::{Change, ChangeSet, CheckReport, CheckResult, FindingCode, Planned, Severity, Worded, message},
};

pub fn check(cluster: &Cluster, change: &ChangeSet) -> Result<CheckReport, QuestionError> {
    let mut report = CheckReport { snapshot: cluster.info().clone(), ..CheckReport::default() };
    let effects = plans::effects(cluster, &change.plans);
    let world = with_groups(cluster, change, &effects, &mut report);
    let world = release::with_objects(&world, &change.manifest.objects);
    bystanders::under_new_rules(cluster, &world, change, &mut report);
    workloads::judge(cluster, world, change, &mut report)?;

    for Effect { planned, account, .. } in &effects {
        let (result, summary) = match account {
            Ok(summary) => (report.result_of(&planned.source, &planned.address), message!("It {}", summary)),
            Err(why) => (CheckResult::NotJudged, message!("What it does cannot be told, because {}.", why)),
        };
        if account.is_err() {
            let text = message!("{}: {}", plans::name(planned), summary);
            report.add(FindingCode::ChangeNotJudged, Severity::Error, &planned.subject, text, &planned.source);
        }
        report.list(&planned.subject, &planned.source, result, summary).address = planned.address.clone();
    }
    for (id, source, findings) in &change.manifest.stated {
        report.findings.extend(findings.iter().map(|it| (it.clone(), source.clone())));
        report.list(id, source, report.result_of(source, ""), "It is taken as applied.");
    }
    report.gaps.extend(cluster.info().age_gaps());
    report.assumptions.extend(judge::assumptions(cluster).iter().map(Worded::message));
    for assumption in std::mem::take(&mut report.assumptions) {
        if !report.assumptions.contains(&assumption) {
            report.assumptions.push(assumption);
        }
    }
    report.findings.sort_by_key(|(finding, _)| Reverse(finding.severity));
    report.objects.sort_by_key(|it| it.result);
    Ok(report)
}

/// The cluster once its groups have changed and its pods have settled.
fn with_groups(cluster: &Cluster, change: &ChangeSet, effects: &[Effect], report: &mut CheckReport) -> Cluster {
    let changes = |effects: &[Effect]| effects.iter().flat_map(|it| it.changes.clone()).collect::<Vec<Change>>();
    let mut world = cluster.clone();
    if effects.iter().any(|it| !it.changes.is_empty()) {
        let (impact, settled) = what_if::as_planned(cluster, &changes(effects));
        bystanders::on_changed_groups(cluster, &settled, change, effects, impact, report);
        world = settled;
    }
    for Planned { subject, source, .. } in &change.plans {
        if let Some(harm) = plans::newly_over_limit(cluster, &world, subject) {
            report.add(FindingCode::ChangeLimitsScaling, Severity::Warning, subject, harm, source);
        }
    }
    let omitted = plans::omitted(cluster, &change.plans);
    if let Some(file) = change.plans.iter().find(|it| plans::is_of_eksctl(it)).filter(|_| !omitted.is_empty()) {
        let (impact, _) = what_if::as_planned(cluster, &[changes(effects), omitted.clone()].concat());
        bystanders::on_omitted_groups(&omitted, &file.source, impact, report);
    }
    world
}
