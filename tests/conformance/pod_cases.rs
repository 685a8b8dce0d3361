//! Single pods: refusals, feasible nodes, and the scheduler's message.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    advisor::{Advice, Advisor},
    extender::Seen,
    json::Json,
    preemption,
    probe::{Probe, first_sentence, submit},
    report::{Faults, Outcome},
    rules,
    stage::{PATIENCE, Stage},
};

const BATCH: usize = 12;

pub async fn run(stage: &mut Stage, advisor: &Advisor, pods: &[Value], outcomes: &mut Vec<Outcome>) -> Result<()> {
    let advice = advisor.place(stage.dump().await?, pods).await?;
    let probes = observe(stage, pods).await?;
    let swayed = swayed_by_nominations(stage, pods, &probes).await?;
    // Victims are known by UID, which putting them back changes.
    let names: BTreeMap<_, _> =
        stage.mirror.all("Pod").map(|pod| (pod.uid().to_owned(), pod.name().to_owned())).collect();
    for (advice, probe) in advice.iter().zip(&probes) {
        let (mut outcome, mut faults) = (Outcome::new(&advice.manifest), Faults::default());
        match probe {
            Probe::Refused(refused) => {
                outcome.decided.insert(rules::of_refusal(refused));
                faults.equal("verdict", advice.verdict(), "REJECTED");
            }
            Probe::Gated => {
                outcome.decided.insert(rules::GATES);
                faults.equal("verdict", advice.verdict(), "BLOCKED");
            }
            Probe::Judged { message, seen } => {
                compare(advice, message, seen, &mut outcome, &mut faults);
                if seen.feasible.is_empty() && !seen.victims_by_node.is_empty() {
                    preemption::compare(stage, advice, seen, &names, &mut faults).await?;
                    outcome.decided.insert(rules::PREEMPTION);
                }
            }
        }
        if swayed.contains(&outcome.name) {
            outcome.decided.insert(rules::NOMINATED);
        }
        outcome.record("place", faults, advice, probe.to_json());
        outcomes.push(outcome);
    }
    stage.restore().await
}

/// Each real pod would use up quota, so quota is met in a dry run, and is then lifted.
async fn observe(stage: &mut Stage, pods: &[Value]) -> Result<Vec<Probe>> {
    let metered: BTreeSet<_> = stage.fixtures("ResourceQuota").map(|quota| quota.namespace().to_owned()).collect();
    let mut probes = BTreeMap::new();
    for pod in pods.iter().filter(|pod| metered.contains(pod.namespace())) {
        if let Err(refused) = submit(&stage.api, pod, true).await? {
            probes.insert(pod.name(), Probe::Refused(refused));
        }
    }
    stage.retire("ResourceQuota").await?;
    let started = Instant::now();
    while probes.len() < pods.len() {
        ensure!(started.elapsed() < PATIENCE * 5, "admission still applies a deleted quota");
        let batch: Vec<_> = pods.iter().filter(|pod| !probes.contains_key(pod.name())).take(BATCH).collect();
        let found = stage.probe(&batch.iter().copied().cloned().collect::<Vec<_>>()).await?;
        for (pod, probe) in batch.into_iter().zip(found) {
            if !matches!(&probe, Probe::Refused(refused) if rules::of_refusal(refused) == rules::QUOTA) {
                probes.insert(pod.name(), probe);
            }
        }
    }
    stage.restore().await?;
    Ok(pods.iter().map(|pod| probes[pod.name()].clone()).collect())
}

/// No message names nominated pods, so some pods are judged again without them. These gained a node.
async fn swayed_by_nominations(stage: &mut Stage, pods: &[Value], probes: &[Probe]) -> Result<BTreeSet<String>> {
    let nominated: Vec<_> = stage.fixtures("Pod").filter(|pod| !pod.nominated_node().is_empty()).cloned().collect();
    if nominated.is_empty() {
        return Ok(BTreeSet::new());
    }
    let short_of_room = |probe: &Probe| matches!(probe, Probe::Judged { message, .. } if message.contains("Insufficient") || message.contains("Too many"));
    let (again, before): (Vec<_>, Vec<_>) =
        pods.iter().cloned().zip(probes).filter(|(_, probe)| short_of_room(probe)).take(2 * BATCH).unzip();
    stage.remove(&nominated).await?;
    stage.barrier().await?;
    let after = stage.probe(&again).await?;
    stage.restore().await?;
    let gained = |before: &Probe, after: &Probe| {
        nominated.iter().map(Json::nominated_node).any(|node| after.fits_on(node) && !before.fits_on(node))
    };
    let swayed = again.iter().zip(before).zip(after).filter(|((_, before), after)| gained(before, after));
    Ok(swayed.map(|((pod, _), _)| pod.name().to_owned()).collect())
}

fn compare(advice: &Advice, message: &str, seen: &Seen, outcome: &mut Outcome, faults: &mut Faults) {
    let sentence = first_sentence(message);
    faults.equal("fitting nodes", advice.names("/fittingNodes"), seen.feasible.iter().map(String::as_str).collect());
    if !seen.feasible.is_empty() {
        faults.equal("verdict", advice.verdict(), "FITS");
        outcome.narrowed.extend(rules::named_in(sentence));
        return;
    }
    if seen.victims_by_node.is_empty() {
        faults.equal("verdict", advice.verdict(), "BLOCKED");
    }
    faults.equal("message", advice.placement.text("/schedulerMessage"), sentence);
    outcome.decided.extend(rules::named_in(sentence));
    if message.contains("preemptionPolicy=Never") {
        outcome.decided.insert(rules::NEVER_PREEMPTS);
    }
    if seen.victims_by_node.values().any(|victims| victims.budget_violations > 0) {
        outcome.decided.insert(rules::BUDGET);
    }
}
