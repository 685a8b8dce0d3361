//! The workloads of the change, and those whose bounds it sets, as one release.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    bystanders,
    report::is_worse,
    rollout::{self, is_same_rollout},
};
use crate::{
    advice::{
        answer::Steps,
        case::{Case, Origin},
        error::QuestionError,
        place, release,
        subject::check_size,
    },
    engine::{
        Cluster,
        controllers::{self, MOST_REPLICAS, Mode},
        judge::{self, Detail, Judgement, Subject},
    },
    model::{
        Answer, ChangeSet, CheckReport, CheckResult, Controller, FindingCode, Intent, Kind, Message, ObjectRef,
        Outcome, Placement, ReplicaBounds, Severity, Source, Submitted, Verdict, Worded, Workload, message,
        words::count,
    },
};

const DETAIL: Detail = Detail::naming(3);

/// A workload that the change states, or only bounds.
#[derive(Clone, Copy)]
struct Part<'a> {
    workload: &'a Workload,
    source: &'a Source,
    submitted: Option<&'a Submitted>,
    bounds: Option<&'a ReplicaBounds>,
}

struct Release<'a> {
    before: &'a Cluster,
    /// With the workloads that have been judged so far.
    world: Cluster,
    change: &'a ChangeSet,
    report: &'a mut CheckReport,
    /// The workloads that lose a pod to preemption, each with where the one that preempts is stated.
    preempted: BTreeMap<ObjectRef, (ObjectRef, Source)>,
}

/// A part as it is judged.
struct Trial {
    world: Cluster,
    workload: Arc<Workload>,
    /// `Apply` unless its template stays as it is, so that no rollout starts.
    mode: Mode,
    judgement: Judgement,
}

pub fn judge(
    before: &Cluster,
    world: Cluster,
    change: &ChangeSet,
    report: &mut CheckReport,
) -> Result<(), QuestionError> {
    let bounds_of = |id: ObjectRef| change.bounds.iter().rfind(|it| it.target == id);
    let mut parts = Vec::new();
    for it in &change.manifest.workloads {
        parts.push(Part {
            workload: &it.workload,
            source: &it.source,
            submitted: Some(it),
            bounds: bounds_of(it.workload.id()),
        });
    }
    let mut release = Release { before, world, change, report, preempted: BTreeMap::new() };
    for bounds in &change.bounds {
        match before.objects.workloads.get(&bounds.target) {
            _ if parts.iter().any(|it| it.workload.id() == bounds.target) => {}
            Some(workload) => {
                parts.push(Part { workload, source: &bounds.source, submitted: None, bounds: Some(bounds) })
            }
            None => release.unjudged(
                &bounds.id,
                &bounds.source,
                message!("Neither the change nor the snapshot has its target, {}.", bounds.target),
            ),
        }
    }
    for it in &change.manifest.unjudged {
        match &it.refusal {
            Some(_) => release.fail(place::unjudged(before, it).assemble(before)?, &it.source, Message::default()),
            None => release.unjudged(
                &it.id,
                &it.source,
                "It would start pods, and podberth does not know which. Describe its kind with --kinds.".into(),
            ),
        }
    }
    // A DaemonSet takes its share of each node that the others bring.
    parts.sort_by_key(|part| part.workload.id().kind != Kind::DaemonSet);
    // One that fails may only wait for a later one, to make room or to be near.
    let mut postponed = Vec::new();
    for part in parts {
        match release.try_out(part)? {
            Some(trial) if !trial.judgement.outcome.verdict.is_good() => postponed.push(part),
            Some(trial) => release.conclude(part, trial)?,
            None => {}
        }
    }
    for part in postponed {
        if let Some(trial) = release.try_out(part)? {
            release.conclude(part, trial)?;
        }
    }
    bystanders::after_preemption(before, &release.world, &release.preempted, release.report);
    Ok(())
}

impl Release<'_> {
    fn unjudged(&mut self, id: &ObjectRef, source: &Source, why: Message) {
        self.report.add(FindingCode::ChangeNotJudged, Severity::Error, id, why.clone(), source);
        self.report.list(id, source, CheckResult::NotJudged, why);
    }

    /// `opening` comes before the cause.
    fn fail(&mut self, Answer { placement, assumptions }: Answer, source: &Source, opening: Message) {
        let Placement { workload, outcome, cause, fixes, .. } = placement;
        let why = message!("{}{}", opening, if cause.is_empty() { outcome.summary } else { cause });
        let (code, result) = match outcome.verdict {
            Verdict::Unknown => (FindingCode::ChangeNotJudged, CheckResult::NotJudged),
            verdict if verdict.is_good() => (FindingCode::ChangeBlocksRestart, CheckResult::Worse),
            _ => (FindingCode::ChangeBlocksWorkload, CheckResult::Worse),
        };
        self.report.add(code, Severity::Error, &workload, why.clone(), source).fixes = fixes;
        self.report.list(&workload, source, result, why);
        self.report.assumptions.extend(assumptions.iter().map(Worded::message));
    }

    /// `None` if it never gets as far as the nodes, which is then reported.
    fn try_out(&mut self, part: Part) -> Result<Option<Trial>, QuestionError> {
        let (manifest, id) = (&self.change.manifest, part.workload.id());
        let (mut world, workload) = match part.submitted.map(|it| place::prepare(&self.world, manifest, it)) {
            Some(Ok(prepared)) => prepared,
            Some(Err(steps)) => {
                return steps
                    .assemble(self.before)
                    .map(|it| self.fail(it, part.source, Message::default()))
                    .map(|()| None);
            }
            None => (
                self.world.clone(),
                release::with_template(self.before, None, part.workload).unwrap_or(Arc::new(part.workload.clone())),
            ),
        };
        // Helm deletes a hook's Job before it makes the next one.
        let has_finished = |it: &Arc<Workload>| matches!(&it.controller, Controller::Job(job) if job.finished);
        if world.objects.workloads.get(&id).is_some_and(has_finished) {
            Arc::make_mut(&mut world.objects.workloads).remove(&id);
        }
        let stored =
            world.objects.workloads.get(&id).filter(|it| part.submitted.is_none() || is_same_rollout(it, &workload));
        let (kept, mode) = match stored {
            Some(stored) if part.submitted.is_some() => (stored, Mode::Current),
            Some(_) => (&workload, Mode::Current),
            None => (&workload, Mode::Apply),
        };
        let wanted = controllers::wanted(&world, &workload, Mode::Apply) as i32;
        let replicas = part.bounds.map(|it| wanted.clamp(it.min, it.max)).or(workload.replicas).or(kept.replicas);
        let workload = Arc::new(Workload { replicas, ..Workload::clone(kept) });
        check_size(&world, &workload, mode)?;
        let judgement = judge::judge_quickly(&world, &Subject::Workload(workload.clone()), mode);
        Ok(Some(Trial { world, workload, mode, judgement }))
    }

    fn as_it_is(&self, workload: &Workload, mode: Mode) -> Option<Outcome> {
        let subject = match self.before.objects.workloads.get(&workload.id()) {
            Some(stored) => Subject::Workload(release::with_template(self.before, None, stored).ok()?),
            None => {
                let resource = release::resource_of(workload)?;
                let pods: Vec<_> = self.before.pods_of(&resource).map(|entry| entry.id).collect();
                (!pods.is_empty()).then_some(Subject::Pods(resource, pods))?
            }
        };
        Some(judge::judge_quickly(self.before, &subject, mode).outcome)
    }

    fn conclude(&mut self, part: Part, trial: Trial) -> Result<(), QuestionError> {
        let (id, outcome) = (trial.workload.id(), &trial.judgement.outcome);
        let subject = Subject::Workload(trial.workload.clone());
        let worsens = |outcome: &Outcome, mode| {
            !outcome.verdict.is_good() && self.as_it_is(&trial.workload, mode).is_none_or(|it| is_worse(outcome, &it))
        };
        // With the same template and under the same rules, a restart goes as it would have.
        let has_new_rules = !self.change.plans.is_empty() || !self.change.manifest.stated.is_empty();
        let fails_on_restart = || {
            let restart = || judge::judge_quickly(&trial.world, &subject, Mode::Restart).outcome;
            trial.mode == Mode::Current && has_new_rules && id.kind != Kind::Pod && worsens(&restart(), Mode::Restart)
        };
        let is_harmed = worsens(outcome, Mode::Current) || outcome.verdict.is_good() && fails_on_restart();
        self.report.findings.extend(
            part.submitted
                .into_iter()
                .flat_map(|it| &it.findings)
                .filter(|it| it.subject == id)
                .map(|it| (it.clone(), part.source.clone())),
        );
        if is_harmed {
            let origin = part
                .submitted
                .filter(|_| trial.mode == Mode::Apply)
                .map_or(Origin::Explain, |it| Origin::Place(&self.change.manifest, it));
            let answer = Steps::of(Case::judge(&trial.world, &subject, origin, Some(DETAIL)), &Intent::default())
                .assemble(self.before)?;
            let raised = part.bounds.filter(|it| Some(it.min) == trial.workload.replicas && it.min > 1);
            self.fail(
                answer,
                part.source,
                raised.map(|it| message!("{} asks for at least {}. ", it.id, it.min.to_string())).unwrap_or_default(),
            );
        } else if outcome.verdict.is_good() {
            self.report.list(&id, part.source, CheckResult::Fine, outcome.summary.clone());
            let may_roll_out = trial.mode == Mode::Current && part.submitted.is_some();
            if let Some(note) = may_roll_out.then(|| rollout::unseen(&trial.world, &trial.workload)).flatten() {
                self.report.add(FindingCode::ChangeNotJudged, Severity::Note, &id, note, part.source);
            }
        } else {
            self.report.list(&id, part.source, CheckResult::AsBefore, outcome.summary.clone());
        }
        self.preempted.retain(|victim, _| *victim != id);
        self.preempted
            .extend(outcome.victims.iter().map(|it| (it.workload.clone(), (id.clone(), part.source.clone()))));
        self.lost_coverage(part, &trial);
        if !outcome.victims.is_empty() {
            let victims = Message::list(outcome.victims.iter().map(|it| &it.pod));
            self.report.add(
                FindingCode::ChangeDisrupts,
                Severity::Warning,
                &id,
                message!("It preempts {}.", victims),
                part.source,
            );
        }
        if let Some(bounds) = part.bounds {
            self.at_most(bounds, &trial);
        }
        self.report.assumptions.extend(trial.judgement.assumptions.iter().map(Worded::message));
        // A run takes its room only for a time.
        if !matches!(trial.workload.controller, Controller::Job(_) | Controller::CronJob(_)) {
            self.world = trial.judgement.after;
        }
        if id.kind == Kind::DaemonSet && trial.mode == Mode::Apply {
            Arc::make_mut(&mut self.world.objects.workloads).insert(id.clone(), trial.workload);
            self.world.regroup();
            if self.preempted.is_empty() {
                bystanders::beside_daemon_set(&trial.world, &self.world, self.change, (&id, part.source), self.report);
            }
        }
        Ok(())
    }

    /// A DaemonSet that selects no node has a good verdict.
    fn lost_coverage(&mut self, part: Part, Trial { world, workload, judgement, mode }: &Trial) {
        let id = workload.id();
        if id.kind != Kind::DaemonSet || *mode != Mode::Apply || !judgement.outcome.verdict.is_good() {
            return;
        }
        let wanted = controllers::reconcile_daemon_set(&mut world.clone(), workload, Mode::Apply).targets;
        let left = world.pods_of(&id).filter(|it| it.node.is_some_and(|node| !wanted.contains(node))).count();
        if left > 0 {
            let (severity, rest) =
                if wanted.is_empty() { (Severity::Error, ", and then runs nowhere") } else { (Severity::Warning, "") };
            let harm = message!("It leaves {} that it runs on{rest}.", count(left, "node"));
            self.report.add(FindingCode::ChangeDisrupts, severity, &id, harm, part.source);
        }
    }

    fn at_most(&mut self, bounds: &ReplicaBounds, Trial { world, workload, mode, judgement }: &Trial) {
        let range = format!("It allows {} to {} replicas", bounds.min, bounds.max);
        if !judgement.outcome.verdict.is_good() {
            self.report.list(
                &bounds.id,
                &bounds.source,
                self.report.result_of(&bounds.source, ""),
                format!("{range}."),
            );
            return;
        }
        let most = Workload { replicas: Some(bounds.max.min(MOST_REPLICAS as i32)), ..Workload::clone(workload) };
        let outcome = judge::judge_quickly(world, &Subject::Workload(Arc::new(most)), *mode).outcome;
        if outcome.verdict.is_good() {
            self.report.list(&bounds.id, &bounds.source, CheckResult::Fine, format!("{range}, and they fit."));
        } else {
            let why = message!(
                "It could not reach the {} replicas that {} allows. {}",
                bounds.max.to_string(),
                bounds.id,
                outcome.summary
            );
            self.report.add(FindingCode::ChangeLimitsScaling, Severity::Warning, &workload.id(), why, &bounds.source);
            self.report.list(
                &bounds.id,
                &bounds.source,
                CheckResult::Worse,
                format!("{range}, and not all of them fit."),
            );
        }
    }
}
