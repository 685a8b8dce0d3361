//! Single pods for which the scheduler found victims: whom it evicts, and whether that makes room.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    advisor::Advice,
    extender::{Allow, Seen, Victims},
    json::Json,
    probe::Probe,
    report::Faults,
    stage::{PATIENCE, Stage},
};

/// The node is podberth's to choose, among those that break the fewest budgets. Its victims must be the scheduler's.
pub async fn compare(
    stage: &mut Stage,
    advice: &Advice,
    seen: &Seen,
    names_by_uid: &BTreeMap<String, String>,
    faults: &mut Faults,
) -> Result<()> {
    let named = advice.placement.items("/victims");
    let chosen = named.first().map(|victim| victim.text("/node"));
    let mut freed = None;
    for (node, victims) in seen.victims_by_node.iter().filter(|(node, _)| chosen.is_none_or(|chosen| chosen == *node)) {
        let names = victims.pods.iter().filter_map(|victim| names_by_uid.get(&victim.uid).cloned()).collect();
        freed = evict_until_it_fits(stage, &advice.manifest, node, names).await?.map(|all| (victims, all));
        stage.restore().await?;
        if freed.is_some() {
            break;
        }
    }
    faults.equal("verdict", advice.verdict(), if freed.is_some() { "FITS_AFTER_PREEMPTION" } else { "BLOCKED" });
    if let Some((first_round, all)) = freed {
        let fewest = seen.victims_by_node.values().map(|victims| victims.budget_violations).min();
        if all.len() == first_round.pods.len() {
            faults.equal("broken budgets", Some(named.iter().filter(|it| it["breaksBudget"] == true).count()), fewest);
        }
        faults.equal("victims", named.iter().map(|it| it.text("/pod/name").to_owned()).collect(), all);
    }
    if !nominates(stage, &advice.manifest).await? {
        faults.add("the scheduler found victims, but nominated no node".into());
    }
    stage.restore().await
}

fn pods_among(stage: &Stage, victims: &Victims) -> Vec<Value> {
    stage.mirror.all("Pod").filter(|pod| victims.pods.iter().any(|it| it.uid == pod.uid())).cloned().collect()
}

/// Deletes the victims and asks again. One round nearly always does; the scheduler needs more if it took a pod that
/// was already terminating as lowering a spread count. `None` if the node cannot be freed after all.
async fn evict_until_it_fits(
    stage: &mut Stage,
    pod: &Value,
    node: &str,
    mut names: BTreeSet<String>,
) -> Result<Option<BTreeSet<String>>> {
    loop {
        let victims: Vec<_> = stage.mirror.all("Pod").filter(|it| names.contains(it.name())).cloned().collect();
        stage.remove(&victims).await?;
        stage.barrier().await?;
        let probe = stage.probe(slice::from_ref(pod)).await?.remove(0);
        if probe.fits_on(node) {
            return Ok(Some(names));
        }
        let Probe::Judged { seen, .. } = probe else { return Ok(None) };
        let more = seen.victims_by_node.get(node).map(|victims| pods_among(stage, victims)).unwrap_or_default();
        if more.is_empty() {
            return Ok(None);
        }
        names.extend(more.iter().map(|victim| victim.name().to_owned()));
    }
}

/// Lets the scheduler preempt for real.
async fn nominates(stage: &mut Stage, pod: &Value) -> Result<bool> {
    stage.extender.allow(Allow::Preemption(pod.name().to_owned()));
    let pod = stage.api.create(pod).await?;
    stage.verdict(&pod).await?;
    let node = stage.mirror.current(&pod).map(Json::nominated_node).unwrap_or_default();
    let Some(victims) = stage.extender.seen(pod.uid()).victims_by_node.remove(node) else { return Ok(false) };
    // The mirror must show every eviction before the fixtures are put back.
    let started = Instant::now();
    while !pods_among(stage, &victims).iter().all(Json::is_terminating) {
        ensure!(started.elapsed() < PATIENCE, "the victims of {} were not evicted", pod.name());
        stage.mirror.advance(Duration::from_secs(1)).await?;
    }
    Ok(true)
}
