//! Harm to workloads that are no part of the change.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::report::is_worse;
use crate::{
    advice::{
        case::{Case, Origin},
        fix,
        plans::{self, Effect},
        subject,
    },
    engine::{
        Cluster,
        controllers::{self, Mode},
        judge::{self, Subject},
    },
    model::{
        Affected, Change, ChangeSet, CheckReport, Controller, Fate, FindingCode, Fix, Impact, Kind, Message, ObjectRef,
        Outcome, Severity, Source, Verdict, Workload, message,
        words::{count, list},
    },
};

/// The search for fixes is slow, and workloads that one change harms mostly have the same ones.
const MOST_SEARCHES: usize = 5;

type Harm = (FindingCode, Severity, Message);

/// Those of the change are judged as they will be, and not as they are.
fn own(change: &ChangeSet) -> BTreeSet<ObjectRef> {
    let submitted = change.manifest.workloads.iter().map(|it| it.workload.id());
    submitted.chain(change.bounds.iter().map(|it| it.target.clone())).collect()
}

pub fn on_changed_groups(
    before: &Cluster,
    after: &Cluster,
    change: &ChangeSet,
    effects: &[Effect],
    impact: Impact,
    report: &mut CheckReport,
) {
    let active: Vec<&Effect> = effects.iter().filter(|it| !it.changes.is_empty()).collect();
    let groups_of = |id: &ObjectRef| {
        BTreeSet::from_iter(before.pods_of(id).filter_map(|it| Some(&before.nodes.get(it.node?).group)))
    };
    let mut told = own(change);
    let blame = |report: &mut CheckReport, id: &ObjectRef, code, severity, harm: Message| {
        let groups = groups_of(id);
        let behind = active.iter().find(|it| it.groups.iter().any(|group| groups.contains(group)));
        let Some(Effect { planned, account, .. }) = behind.or(active.first()) else { return };
        let (name, attributes) = (plans::name(planned), list(&planned.attributes));
        let wants_fixes = severity == Severity::Error && report.findings.len() < MOST_SEARCHES;
        let text = message!("{} The cause: {} {}", harm, name, account.clone().unwrap_or_default());
        let finding = report.add(code, severity, id, text, &planned.source);
        finding.field = if attributes.is_empty() {
            planned.address.to_string()
        } else {
            format!("{}: {attributes}", planned.address)
        };
        finding.fixes = if wants_fixes { fixes(after, id) } else { Vec::new() };
        let what = if attributes.is_empty() { name } else { message!("{attributes} of {}", name) };
        if severity == Severity::Error {
            finding.fixes.insert(finding.fixes.len().min(1), Fix::advice(message!("Undo the change to {}.", what)));
        }
    };
    for affected in &impact.workloads {
        if let Some((code, severity, harm)) = harm(affected).filter(|_| told.insert(affected.workload.clone())) {
            blame(report, &affected.workload, code, severity, harm);
        }
    }
    for budget in impact.budgets.iter().filter(|it| it.blocks && it.unreplaced == 0) {
        blame(
            report,
            &budget.budget,
            FindingCode::ChangeDisrupts,
            Severity::Warning,
            message!("{}", budget.message.as_str()),
        );
    }
    for victim in impact.victims.iter().filter(|it| told.insert(it.workload.clone())) {
        blame(
            report,
            &victim.workload,
            FindingCode::ChangeDisrupts,
            Severity::Warning,
            "A pod of it is preempted.".into(),
        );
    }
    // A new Fargate profile claims pods wherever they run now.
    let reaches_all = active.iter().any(|it| it.planned.subject.kind == Kind::FargateProfile);
    let touched: BTreeSet<_> = active.iter().flat_map(|it| &it.groups).collect();
    let is_touched = |id: &ObjectRef| reaches_all || !groups_of(id).is_disjoint(&touched);
    for id in subject::top_level(before).into_keys().filter(|id| !told.contains(id) && is_touched(id)) {
        let of_restart = reaches_all.then(|| failing_restart(before, after, &id)).flatten();
        if let Some((code, severity, harm)) = of_restart.or_else(|| failing_growth(before, after, &id)) {
            blame(report, &id, code, severity, harm);
        }
    }
    report.gaps.extend(impact.gaps);
    report.assumptions.extend(impact.assumptions);
}

fn harm(Affected { fate, summary, stranded, obstacles, gaps, .. }: &Affected) -> Option<Harm> {
    Some(match fate {
        Fate::Stranded => {
            let harm = message!("{} of it would find no node. {}", count(stranded.1, "pod"), obstacles.summary);
            (FindingCode::ChangeStrandsWorkload, Severity::Error, harm)
        }
        Fate::CannotRestart => (FindingCode::ChangeBlocksRestart, Severity::Error, summary.clone()),
        Fate::Unknown if gaps.iter().any(|gap| gap.decisive) => {
            (FindingCode::ChangeNotJudged, Severity::Error, summary.clone())
        }
        // Some pod goes without, whichever it is.
        Fate::Unknown if stranded.1 > 0 => (FindingCode::ChangeStrandsWorkload, Severity::Error, summary.clone()),
        Fate::Unknown | Fate::Lost | Fate::LeavesNodes => {
            (FindingCode::ChangeDisrupts, Severity::Warning, summary.clone())
        }
        Fate::Moves | Fate::Helped => return None,
    })
}

/// A file may be one of several, so that a group which it leaves out is only perhaps to go.
pub fn on_omitted_groups(omitted: &[Change], source: &Source, impact: Impact, report: &mut CheckReport) {
    let names = list(omitted.iter().map(|it| &it.target.name));
    for affected in impact.workloads {
        let is_told = report.findings.iter().any(|(it, _)| it.subject == affected.workload);
        if let Some((code, _, harm)) = harm(&affected).filter(|_| !is_told) {
            let text = message!("The file does not list {names}, which eksctl made. If that is deleted: {}", harm);
            report.add(code, Severity::Warning, &affected.workload, text, source);
        }
    }
}

/// Quotas, limit ranges, namespaces and classes decide whether a pod can be made again.
pub fn under_new_rules(before: &Cluster, after: &Cluster, change: &ChangeSet, report: &mut CheckReport) {
    let bears_on = |rule: &ObjectRef, workload: &Workload| {
        let (namespace, spec) = (&workload.meta.namespace, &workload.template.spec);
        match rule.kind.known() {
            Some(Kind::ResourceQuota | Kind::LimitRange) => rule.namespace == *namespace,
            Some(Kind::Namespace) => rule.name == *namespace,
            Some(Kind::RuntimeClass) => spec.runtime_class_name.as_ref() == Some(&rule.name),
            _ => false,
        }
    };
    let own = own(change);
    for (id, workload) in
        before.objects.workloads.iter().filter(|(_, it)| it.is_top_level() && !change.manifest.stated.is_empty())
    {
        let mut rules = change.manifest.stated.iter().filter(|(rule, ..)| bears_on(rule, workload)).peekable();
        let is_told = || own.contains(id) || report.findings.iter().any(|(it, _)| it.subject == *id);
        let Some((_, first, _)) = rules.peek().copied().filter(|_| !is_told()) else { continue };
        let found = failing_restart(before, after, id).or_else(|| failing_growth(before, after, id));
        let Some((code, severity, harm)) = found else { continue };
        let is_named = |rule: &ObjectRef| harm.mentions().iter().any(|it| it.objects.contains(rule));
        let source = rules.find(|(rule, ..)| is_named(rule)).map_or(first, |(_, source, _)| source);
        report.add(code, severity, id, harm, source);
    }
}

/// A DaemonSet takes its share of every node, so that a large pod may no longer fit any. `after` has only that change.
pub fn beside_daemon_set(
    before: &Cluster,
    after: &Cluster,
    change: &ChangeSet,
    (set, source): (&ObjectRef, &Source),
    report: &mut CheckReport,
) {
    let mut passed = own(change);
    passed.extend(report.findings.iter().map(|(it, _)| it.subject.clone()));
    for id in subject::top_level(before).into_keys().filter(|id| !passed.contains(id) && id.kind != Kind::DaemonSet) {
        if let Some((code, severity, harm)) = failing_growth(before, after, &id) {
            report.add(
                code,
                severity,
                &id,
                message!("{} The cause: {} takes its share of each node.", harm, set),
                source,
            );
        }
    }
}

/// `preempted` has, for each workload that lost a pod, the one that took its place and where that is stated.
pub fn after_preemption(
    before: &Cluster,
    after: &Cluster,
    preempted: &BTreeMap<ObjectRef, (ObjectRef, Source)>,
    report: &mut CheckReport,
) {
    for (id, (preemptor, source)) in preempted {
        if let Some(outcome) = stored(before, id).and_then(|workload| failing(before, after, workload, Mode::Current)) {
            let opening =
                message!("{} preempts it, and it {} no other node.", preemptor, or_may(&outcome, "finds", "may find"));
            let (code, harm) = told(FindingCode::ChangeStrandsWorkload, opening, &outcome);
            report.add(code, Severity::Error, id, harm, source);
        }
    }
}

/// The outcome with the change, if it is worse than without.
fn failing(before: &Cluster, after: &Cluster, workload: Arc<Workload>, mode: Mode) -> Option<Outcome> {
    let judged = |cluster| judge::judge_quickly(cluster, &Subject::Workload(workload.clone()), mode).outcome;
    Some(judged(after)).filter(|it| !it.verdict.is_good() && is_worse(it, &judged(before)))
}

fn or_may<'a>(outcome: &Outcome, sure: &'a str, unsure: &'a str) -> &'a str {
    if outcome.verdict == Verdict::Unknown { unsure } else { sure }
}

fn told(code: FindingCode, opening: Message, outcome: &Outcome) -> (FindingCode, Message) {
    let code = if outcome.verdict == Verdict::Unknown { FindingCode::ChangeNotJudged } else { code };
    (code, message!("{} {}", opening, outcome.summary))
}

fn stored(cluster: &Cluster, id: &ObjectRef) -> Option<Arc<Workload>> {
    if let Subject::Workload(workload) = subject::stored(cluster, id).ok()? { Some(workload) } else { None }
}

fn failing_restart(before: &Cluster, after: &Cluster, id: &ObjectRef) -> Option<Harm> {
    let outcome = failing(before, after, stored(before, id)?, Mode::Restart)?;
    let opening = message!("It keeps running, and {} not start again.", or_may(&outcome, "could", "might"));
    let (code, harm) = told(FindingCode::ChangeBlocksRestart, opening, &outcome);
    Some((code, Severity::Error, harm))
}

fn failing_growth(before: &Cluster, after: &Cluster, id: &ObjectRef) -> Option<Harm> {
    let scales = |it: &Arc<Workload>| {
        matches!(it.controller, Controller::Deployment { .. } | Controller::Rollout { .. } | Controller::StatefulSet(_))
    };
    let workload = stored(before, id).filter(scales)?;
    let replicas = Some(controllers::wanted(before, &workload, Mode::Current) as i32 + 1);
    let outcome = failing(before, after, Arc::new(Workload { replicas, ..Workload::clone(&workload) }), Mode::Current)?;
    let opening = message!("It could add a replica before, and {} not now.", or_may(&outcome, "could", "might"));
    let (code, harm) = told(FindingCode::ChangeLimitsScaling, opening, &outcome);
    Some((code, Severity::Warning, harm))
}

/// Those that were tried on the cluster as the change leaves it.
fn fixes(after: &Cluster, id: &ObjectRef) -> Vec<Fix> {
    let Ok(subject) = subject::stored(after, id) else { return Vec::new() };
    let case = Case::judge(after, &subject, Origin::Explain, None);
    let found = case.trouble().map(|(judgement, _)| fix::find(&case.problem, judgement)).unwrap_or_default();
    found.into_iter().filter(|fix| fix.trial.is_some()).collect()
}
