//! Intent: what a user's values ask for, and never reached the pod.

mod delivery;
mod edits;
mod identity;
mod key;
mod meaning;
mod scope;

use std::sync::Arc;

use identity::WorkloadNames;
use meaning::grant;
use scope::Scope;

use super::{
    case::{Case, Origin},
    chain::{State, Step},
    diagnosis::{Diagnosis, Proposal},
};
use crate::{
    engine::{
        Cluster,
        controllers::Mode,
        judge::{self, Detail, Subject},
    },
    model::{
        Assumption, Constraint, Finding, FindingCode, Fix, GroupKind, Intent, LinkState, Manifest, Message, Meta,
        ObjectRef, Outcome, PodSpec, Setting, Severity, Verdict, Workload, message,
        words::{count, list, with_full_stop},
    },
};

/// For one workload. Each setting that is reported as missing costs a judgement.
const MOST_MISSING: usize = 20;
const MOST_REMARKS: usize = 50;

/// A setting that is meant for the workload, and the parts of it that the pod lacks.
struct Missing {
    setting: Setting,
    /// Those that can be given to a pod, with [`grant`].
    constraints: Vec<Constraint>,
    /// Those that the API server would refuse.
    invalid: Vec<Constraint>,
}

#[derive(Default)]
pub struct Comparison {
    pub diagnoses: Vec<Diagnosis>,
    pub assumptions: Vec<Assumption>,
    /// Where the workload is stuck for want of a setting that it was meant to have.
    pub lost_setting: Option<Step>,
}

pub fn compare(case: &Case, intent: &Intent) -> Comparison {
    if intent.files.is_empty() {
        return Default::default();
    }
    let Some((cluster, workload)) = as_workload(case.cluster, &case.problem.subject) else { return Default::default() };
    let manifest = if let Origin::Place(manifest, _) = case.origin { Some(manifest) } else { None };
    let me = WorkloadNames::of(&workload);
    let siblings = siblings(&cluster, manifest, &me);
    let (own, foreign) = Scope { me: &me, siblings: &siblings }.split(intent);
    // Admission and webhooks add to what the template says.
    let admitted = case.judgement.pod().map(|pod| pod.spec());
    let pods: Vec<&PodSpec> = [&*workload.template.spec].into_iter().chain(admitted).collect();
    let missing = missing(&own, &pods);

    let mut found = not_applied(case, &missing, |constraints| effect(&judge_with(&cluster, &workload, constraints)));
    // Other components' settings are checked once for a manifest, with its first workload.
    let is_first = manifest.is_none_or(|it| it.workloads.first().is_some_and(|first| first.workload.id() == case.id));
    let of_own = own.iter().flat_map(|setting| remarks(&case.id, setting, &pods, true));
    let of_others = foreign.iter().filter(|_| is_first).flat_map(|setting| remarks(&case.id, setting, &pods, false));
    found.extend(of_own.chain(of_others).take(MOST_REMARKS));

    let unlisted = missing.len().saturating_sub(MOST_MISSING);
    let unlisted = (unlisted > 0).then(|| Assumption::IntentUnlisted { workload: case.id.clone(), settings: unlisted });
    let would_cure = |it: &&Missing| {
        !it.constraints.is_empty() && judge_with(&cluster, &workload, &it.constraints).verdict.is_good()
    };
    let lost = case.trouble().and_then(|_| missing.iter().take(MOST_MISSING).find(would_cure));
    Comparison {
        diagnoses: found,
        assumptions: unlisted.into_iter().chain(assumption(case, intent, &own, &foreign)).collect(),
        lost_setting: lost.map(|it| lost_setting(case, it)),
    }
}

fn lost_setting(case: &Case, Missing { setting, constraints, .. }: &Missing) -> Step {
    let (workload, Setting { path, file, .. }) = (&case.id, setting);
    let state = match delivery::lapse(setting, case.spec()) {
        Some(lapse) => {
            let clause = message!("{path} in {file} never reached it: {}", lapse.reason);
            State::advised(workload, LinkState::Misconfigured, clause, lapse.advice)
        }
        None => State::searched(workload, LinkState::Misconfigured, message!("{path} in {file} never reached it")),
    };
    Step::new(workload, message!("the pod lacks {}", list(constraints)), state)
}

fn diagnosis(
    code: FindingCode,
    severity: Severity,
    workload: &ObjectRef,
    field: &str,
    message: impl Into<Message>,
) -> Diagnosis {
    Finding { field: field.into(), ..Finding::new(code, severity, workload.clone(), message) }.into()
}

/// `effect_of` says what would become of the pod if it had the constraints.
fn not_applied(case: &Case, missing: &[Missing], effect_of: impl Fn(&[Constraint]) -> Message) -> Vec<Diagnosis> {
    let usable: Vec<&[Constraint]> = missing.iter().map(|it| &it.constraints[..]).filter(|it| !it.is_empty()).collect();
    let all = (usable.len() > 1).then(|| usable.concat());
    let with_all = match &all {
        Some(all) => message!(" With all {} missing settings together, {}", usable.len(), effect_of(all)),
        None => Message::default(),
    };
    let report = |Missing { setting, constraints, invalid }: &Missing| {
        let (Setting { path, file, .. }, lapse) = (setting, delivery::lapse(setting, case.spec()));
        let reason = lapse.as_ref().map(|it| format!(": {}", it.reason)).unwrap_or_default();
        let (effect, candidates) = if constraints.is_empty() {
            ("No pod can have it as it is written.".into(), Vec::new())
        } else {
            (
                message!("With it, {}{}", effect_of(constraints), with_all),
                [constraints].into_iter().chain(&all).collect(),
            )
        };
        let lacked = list(constraints.iter().chain(invalid));
        let message = message!("{path} in {file} did not reach the pod, which lacks {lacked}{reason}. {}", effect);
        let edits = candidates.into_iter().filter_map(|constraints| edits::granting(constraints, case.spec()));
        let advice = lapse.map(|it| Proposal::Advice(Fix::advice(it.advice).into()));
        let proposals = advice.into_iter().chain(edits.map(|edits| case.edits(edits))).collect();
        Diagnosis { proposals, ..diagnosis(FindingCode::IntentNotApplied, Severity::Warning, &case.id, path, message) }
    };
    missing.iter().take(MOST_MISSING).map(report).collect()
}

/// What is invalid or unread in a setting.
fn remarks(workload: &ObjectRef, setting: &Setting, pods: &[&PodSpec], is_own: bool) -> Vec<Diagnosis> {
    let (severity, aside) =
        if is_own { (Severity::Warning, "") } else { (Severity::Note, " It is for another component.") };
    let mut found = Vec::new();
    for (path, fault) in faults(setting, pods, is_own) {
        let message = format!("{path} in {} is not valid: {}{aside}", setting.file, with_full_stop(&fault));
        found.push(diagnosis(FindingCode::IntentInvalid, severity, workload, &path, message));
    }
    for path in setting.unread.iter().filter(|_| is_own) {
        let message = format!("{path} in {} is unread: a template or a variable decides it.", setting.file);
        found.push(diagnosis(FindingCode::IntentUnread, Severity::Note, workload, path, message));
    }
    found
}

/// The settings of which none of the forms of the pod has every part.
fn missing(settings: &[Setting], pods: &[&PodSpec]) -> Vec<Missing> {
    let of = |setting: &Setting| {
        let lacked = setting
            .constraints
            .iter()
            .filter(|(_, constraint)| !pods.iter().any(|pod| meaning::is_met(constraint, pod)));
        let (constraints, invalid) =
            lacked.map(|(_, constraint)| constraint.clone()).partition(|it| meaning::faults("", it).is_empty());
        Missing { setting: setting.clone(), constraints, invalid }
    };
    settings.iter().map(of).filter(|it| !it.constraints.is_empty() || !it.invalid.is_empty()).collect()
}

/// A chart may quote values and fill in a spread's fields, so those slips count only where the pod lacks the constraint.
fn faults(setting: &Setting, pods: &[&PodSpec], is_own: bool) -> Vec<(String, String)> {
    let mut faults = setting.malformed.clone();
    for (path, constraint) in &setting.constraints {
        let is_lacked = is_own && !pods.iter().any(|pod| meaning::is_met(constraint, pod));
        if is_lacked || !matches!(constraint, Constraint::Spread(_)) {
            faults.extend(meaning::faults(path, constraint));
        }
        let unquoted = setting.unquoted.iter().filter(|it| is_lacked && it.starts_with(path));
        faults.extend(unquoted.map(|it| (it.clone(), "it must be text, so put it in quotes".into())));
    }
    faults
}

fn assumption(case: &Case, intent: &Intent, own: &[Setting], foreign: &[&Setting]) -> Option<Assumption> {
    let (files, is_all) = (intent.files.clone(), own.is_empty());
    if foreign.is_empty() {
        return is_all.then_some(Assumption::IntentEmpty { files });
    }
    // A manifest usually holds the other components too, and their settings are judged with them.
    let paths = foreign.iter().map(|setting| setting.path.clone()).collect();
    (is_all || !case.is_submitted()).then(|| Assumption::IntentForOthers {
        workload: case.id.clone(),
        files,
        paths,
        is_all,
    })
}

/// Pods with no template are tried as one bare pod, in the room that they take now.
fn as_workload(cluster: &Cluster, subject: &Subject) -> Option<(Cluster, Arc<Workload>)> {
    let mut cluster = cluster.clone();
    let workload = match subject {
        Subject::Workload(workload) => workload.clone(),
        Subject::Pods(id, pods) => {
            let template = cluster.pod(*pods.first()?).pod.shape.clone();
            if let Some(owner) = cluster.objects.workloads.get(id) {
                return Some((cluster.clone(), owner.clone()));
            }
            for pod in pods {
                cluster.remove_pod(*pod);
            }
            let meta = Meta { name: id.name.clone(), namespace: id.namespace.clone(), ..Meta::default() };
            Arc::new(Workload::bare_pod(meta, template))
        }
    };
    Some((cluster, workload))
}

fn siblings(cluster: &Cluster, manifest: Option<&Manifest>, me: &WorkloadNames) -> Vec<WorkloadNames> {
    let submitted = manifest.iter().flat_map(|it| &it.workloads).map(|it| &it.workload);
    let all = submitted.chain(cluster.objects.workloads.values().map(|it| &**it));
    let near = all.filter(|it| it.meta.namespace == me.id.namespace && it.is_top_level());
    near.map(WorkloadNames::of).filter(|it| it.is_sibling_of(me)).collect()
}

fn judge_with(cluster: &Cluster, workload: &Workload, constraints: &[Constraint]) -> Outcome {
    let mut changed = workload.clone();
    let spec = Arc::make_mut(&mut changed.template).spec_mut();
    constraints.iter().for_each(|constraint| grant(constraint, spec, workload.selector.as_ref()));
    let subject = Subject::Workload(Arc::new(changed));
    judge::judge(cluster, &subject, Mode::Apply, Detail::naming(3)).outcome
}

/// The end of a sentence that begins "With it, ".
fn effect(outcome: &Outcome) -> Message {
    let groups = outcome.groups.iter().filter(|it| it.verdict == outcome.verdict && it.id.kind != GroupKind::Ungrouped);
    let groups = list(groups.map(|group| &group.id.name));
    let groups = if groups.is_empty() { groups } else { format!(" in {groups}") };
    let nodes = match &outcome.daemon_coverage {
        Some(coverage) => coverage.covered_count,
        None => outcome.fitting_node_count,
    };
    match outcome.verdict {
        Verdict::Fits if nodes == 0 => message!("the pod would fit. {}", outcome.summary),
        Verdict::Fits => message!("the pod could run on {}{groups}.", count(nodes, "node")),
        Verdict::FitsAfterPreemption => message!("the pod would run{groups}, after preemption."),
        Verdict::FitsAfterScaleUp => message!("the pod would run{groups}, after a scale-up."),
        Verdict::Unknown => message!("the verdict would be unknown. {}", outcome.summary),
        Verdict::Blocked => message!("the pod would be blocked. {}", outcome.summary),
        Verdict::Rejected => message!("the pod would be rejected. {}", outcome.summary),
    }
}
