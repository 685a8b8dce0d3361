//! What the turns of one moment rest on: the changes since the snapshot before, and the earlier ones that set a trap.

use std::{cell::LazyCell, collections::BTreeMap, sync::Arc};

use super::{
    diff::{self, Depth, Step},
    symptoms::Symptoms,
    trials::{Leads, Trials},
};
use crate::{
    advice::audit::{Scope, audit_in_background},
    engine::Cluster,
    model::{
        Account, Aspect, Basis, Blame, ChangeRole, Difference, Finding, FindingCode, Kind, ObjectRef, STAND_IN, Str,
        Sufferer, Track, Turn,
    },
};

/// The nearest in time are named.
const MOST_TRAPS: usize = 3;

/// What a change is about.
type Topic = (ObjectRef, Aspect, Str);

pub struct Inquest {
    later: Arc<Cluster>,
    cases: Vec<TurnCase>,
}

struct TurnCase {
    symptoms: Symptoms,
    cause: Str,
    account: Account,
    leads: Leads,
    /// For each earlier value that was tried: whether going back to it mends the cause.
    tried: BTreeMap<(Topic, String), bool>,
    seeks_traps: bool,
}

/// An earlier state of something, with which a turn's cause would not have arisen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    turn: usize,
    topic: Topic,
}

fn topic(change: &Difference) -> Topic {
    (change.subject.clone(), change.aspect, change.key.clone())
}

fn finding_of<'a>(findings: &'a [Finding], sufferer: &Sufferer) -> Option<&'a Finding> {
    findings.iter().find(|it| Sufferer::of(it.code, it.severity, &it.subject).as_ref() == Some(sufferer))
}

impl Inquest {
    /// `later` shows the turns. Each comes with whether `earlier` shows how things stood before it.
    pub fn new(earlier: Option<&Cluster>, later: Arc<Cluster>, turns: &[(Sufferer, Turn, bool)]) -> Self {
        let codes = turns.iter().map(|(it, ..)| it.code.unwrap_or(FindingCode::WorkloadUnschedulable)).collect();
        let scope = Scope { codes, ..Scope::default() };
        let now = LazyCell::new(|| audit_in_background(&later, &scope).findings);
        let then = LazyCell::new(|| earlier.map(|it| audit_in_background(it, &scope).findings).unwrap_or_default());
        let trials = earlier
            .map(|earlier| (earlier, Trials::new(earlier, &later), LazyCell::new(|| Trials::new(&later, earlier))));
        let mut cases = Vec::new();
        for (sufferer, turn, is_compared) in turns {
            let is_end = turn.cause.is_empty();
            let finding = (!is_end).then(|| finding_of(&now, sufferer)).flatten();
            let telling = finding.or_else(|| sufferer.code.and_then(|_| finding_of(&then, sufferer)));
            let symptoms = Symptoms::new(sufferer, telling);
            let (leads, mut account) = (symptoms.leads(earlier, &later), finding.map(told).unwrap_or_default());
            let seeks_traps = *is_compared && !is_end && symptoms.are_modelled(&later);
            if let Some((earlier, forward, backward)) = trials.as_ref().filter(|_| *is_compared) {
                let (after, by) = (earlier.info().taken_at(), later.info().taken_at());
                let blame = |role| move |change| Blame { role, change, after, by };
                account.basis = Basis::Compared;
                if !turn.was.is_empty()
                    && symptoms.are_modelled(earlier)
                    && symptoms.lacks(&turn.was, &later, Track::Current)
                {
                    let mends = mends(&symptoms, turn, (earlier, &later), forward, backward);
                    account.changes.extend(mends.into_iter().map(blame(ChangeRole::Mend)));
                }
                if seeks_traps && (turn.was.is_empty() || symptoms.lacks(&turn.cause, earlier, Track::Current)) {
                    let is_mended = |it: &Cluster| match turn.was.as_str() {
                        "" => symptoms.is_well(it),
                        _ => symptoms.lacks(&turn.cause, it, Track::Current),
                    };
                    let triggers = forward.proofs(&leads, is_mended).concat().into_iter();
                    account.changes.extend(
                        triggers.map(|at| forward.steps[at].difference.clone()).map(blame(ChangeRole::Trigger)),
                    );
                }
            }
            cases.push(TurnCase {
                symptoms,
                cause: turn.cause.clone(),
                account,
                leads,
                tried: BTreeMap::new(),
                seeks_traps,
            });
        }
        drop(trials);
        Self { later: later.clone(), cases }
    }

    /// Whether earlier snapshots could add anything.
    pub fn seeks_traps(&self) -> bool {
        self.cases.iter().any(|it| it.seeks_traps)
    }

    /// Those that had not been set yet in this snapshot, and are not named already.
    pub fn traps_since(&mut self, past: &Cluster) -> Vec<Trap> {
        let trials = Trials::new(past, &self.later);
        let mut traps = Vec::new();
        for (turn, case) in self.cases.iter_mut().enumerate().filter(|(_, it)| it.seeks_traps) {
            let mut steps = Vec::from_iter(trials.steps.iter().enumerate().filter(|(_, step)| case.may_be_trap(step)));
            steps.sort_by_key(|(_, step)| !case.is_suspect(step));
            for (at, step) in steps {
                let key = (topic(&step.difference), step.difference.before.clone());
                // Half of the trials are kept for the suspects that lie further back.
                let budget = if case.is_suspect(step) { 2 * trials.budget() } else { trials.budget() };
                if !case.tried.contains_key(&key) && case.tried.len() < budget {
                    // With fewer replicas, those that run might be enough, whatever stops the next one.
                    let helps =
                        |track| case.symptoms.is_relieved(&case.cause, &trials.undone(&[at]), &self.later, track);
                    let mends = helps(Track::Current) && helps(Track::Restart);
                    case.tried.insert(key.clone(), mends);
                }
                traps.extend(case.tried.get(&key).filter(|mends| **mends).map(|_| Trap { turn, topic: key.0 }));
            }
        }
        traps
    }

    /// Names the traps that were set between two snapshots. The later is the one with the turns, if it is `None`.
    pub fn blame(&mut self, traps: &[Trap], before: &Cluster, after: Option<&Cluster>) {
        let role = if after.is_some() { ChangeRole::Trap } else { ChangeRole::Trigger };
        let after = after.unwrap_or(&self.later);
        let steps = diff::steps(before, after);
        for trap in traps {
            let Some(step) = steps.iter().find(|step| topic(&step.difference) == trap.topic) else { continue };
            let case = &mut self.cases[trap.turn];
            if case.seeks_traps {
                let (after, by) = (before.info().taken_at(), after.info().taken_at());
                case.account.changes.push(Blame { role, change: step.difference.clone(), after, by });
                case.seeks_traps =
                    case.account.changes.iter().filter(|it| it.role == ChangeRole::Trap).count() < MOST_TRAPS;
            }
        }
    }

    /// In the order of the turns.
    pub fn accounts(&self) -> Vec<Account> {
        let sorted = |case: &TurnCase| {
            let mut account = case.account.clone();
            account.changes.sort_by_key(|it| (it.by, it.role));
            account
        };
        self.cases.iter().map(sorted).collect()
    }
}

impl TurnCase {
    /// Nodes and pods come and go all the time, and any of them might have made room. That a workload exists and has a replica
    /// is no news either.
    fn may_be_trap(&self, Step { difference: it, depth, .. }: &Step) -> bool {
        let is_lasting = *depth == Depth::Setting && it.aspect != Aspect::Coverage
            || (*depth, it.aspect) == (Depth::Capacity, Aspect::Status);
        let is_start = it.aspect == Aspect::Added || it.aspect == Aspect::Replicas && it.before == "0";
        let is_own = it.subject == self.leads.subject || it.subject == self.symptoms.sufferer.subject;
        let is_named = self
            .account
            .changes
            .iter()
            .any(|named| named.role != ChangeRole::Mend && topic(&named.change) == topic(it));
        is_lasting && !(is_start && is_own) && !is_named
    }

    fn is_suspect(&self, step: &Step) -> bool {
        let subject = &step.difference.subject;
        let is_policy = matches!(subject.kind.known(), Some(Kind::ResourceQuota | Kind::LimitRange));
        self.leads.suspects.contains(subject) || is_policy && subject.namespace == self.leads.subject.namespace
    }
}

/// The later snapshot has the pods running, so undoing a mend there would show nothing. It is made in the earlier one instead.
fn mends(
    symptoms: &Symptoms,
    turn: &Turn,
    (earlier, later): (&Cluster, &Cluster),
    forward: &Trials,
    backward: &Trials,
) -> Vec<Difference> {
    let is_mended = |it: &Cluster| match turn.cause.as_str() {
        "" => symptoms.is_well(it),
        _ => symptoms.lacks(&turn.was, it, Track::Current),
    };
    let as_made = |at: usize| {
        let Difference { subject, aspect, key, .. } = backward.steps[at].difference.clone();
        let aspect = match aspect {
            Aspect::Added => Aspect::Removed,
            Aspect::Removed => Aspect::Added,
            other => other,
        };
        let wanted = (subject, aspect, key);
        forward.steps.iter().map(|step| &step.difference).find(|it| topic(it) == wanted).cloned()
    };
    backward.proofs(&symptoms.leads(Some(later), earlier), is_mended).concat().into_iter().filter_map(as_made).collect()
}

fn told(finding: &Finding) -> Account {
    let fix = finding.fixes.first().map(|fix| match &fix.changes[..] {
        [] => fix.summary.clone(),
        changes => {
            let targets = changes.iter().map(|it| it.target.clone());
            fix.summary.clone().about(targets, format!("This needed a change to {STAND_IN}."))
        }
    });
    Account { effect: finding.message.clone(), fix: fix.unwrap_or_default(), ..Account::default() }
}
