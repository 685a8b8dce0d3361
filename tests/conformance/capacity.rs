//! Asks for a workload's capacity, then starts that many replicas, and one more.

use std::{cell::RefCell, fs, path::Path, time::Instant};

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    advisor::Advisor,
    control_plane::{ControlPlane, path_of},
    extender::Allow,
    generate,
    json::Json,
    probe::submit,
    stage::Stage,
};

/// A larger case takes the controllers too long.
const MOST_REPLICAS: usize = 60;

#[derive(Default)]
struct Tally {
    next_seed: u64,
    exact: usize,
    /// podberth said that the order of placement decides about one more.
    at_least: usize,
    failed: usize,
}

/// Goes on until `count` workloads with room for some replicas were tried. Says whether podberth was right about all.
pub async fn run(advisor: &Advisor, first: u64, count: usize, jobs: usize) -> Result<bool> {
    println!("Seed {first}: {count} capacities");
    let (started, tally) = (Instant::now(), RefCell::new(Tally { next_seed: first, ..Tally::default() }));
    let next_seed = || {
        let mut tally = tally.borrow_mut();
        tally.next_seed += 1;
        (tally.exact + tally.at_least + tally.failed < count).then_some(tally.next_seed - 1)
    };
    let work = async |_| {
        let plane = ControlPlane::start_checking_accounts().await?;
        let _controllers = plane.start_controllers()?;
        while let Some(seed) = next_seed() {
            run_cluster(&plane, advisor, seed, &tally).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..jobs).map(work)).await?;
    let Tally { exact, at_least, failed, .. } = tally.into_inner();
    println!("Took {} seconds", started.elapsed().as_secs());
    println!("{exact} capacities were exact, {at_least} held as a least number, and podberth was wrong about {failed}");
    Ok(failed == 0)
}

async fn run_cluster(plane: &ControlPlane, advisor: &Advisor, seed: u64, tally: &RefCell<Tally>) -> Result<()> {
    let scenario = generate::scenario(seed, &plane.version, plane.minor());
    let mut stage = Stage::new(plane).await?;
    stage.load(plane, &scenario.layers).await?;
    stage.load(plane, &scenario.workload_layers).await?;
    let has_replicas = |it: &&Value| it.has("/spec/replicas");
    let workloads: Vec<&Value> = scenario.workloads.iter().map(|it| &it.object).filter(has_replicas).collect();
    let (dump, manifest) = (stage.dump().await?, json!({"apiVersion": "v1", "kind": "List", "items": workloads}));
    let answer = advisor.answer(&dump, &manifest.to_string(), &["capacity", "-f", "manifest.json"]).await?;
    for (workload, capacity) in workloads.into_iter().zip(answer.items("/capacities")) {
        let most = capacity.count("/mostReplicas");
        if !(1..=MOST_REPLICAS).contains(&most) {
            continue;
        }
        let is_ended = capacity["nextVerdict"] != "VERDICT_UNKNOWN";
        let placed = play(&mut stage, workload, most).await?;
        // A quota may refuse a pod that was preempted, and then the cluster is no longer the one that was asked about.
        let is_restored = stage.restore().await.is_ok();
        let mut tally = tally.borrow_mut();
        match placed {
            [first, _] if first == most && !is_ended => tally.at_least += 1,
            _ if placed == [most, most] => tally.exact += 1,
            _ => {
                tally.failed += 1;
                let label = format!("conformance/{seed}-{}-capacity", workload.name());
                let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(label);
                fs::create_dir_all(&folder)?;
                for (name, text) in
                    [("dump", dump.clone()), ("manifest", workload.to_string()), ("podberth", format!("{capacity:#}"))]
                {
                    fs::write(folder.join(format!("{name}.json")), text)?;
                }
                println!("{}: podberth has {most}, and Kubernetes placed {placed:?}", folder.display());
            }
        }
        if !is_restored {
            break;
        }
    }
    stage.clear().await
}

/// How many replicas get a node at that size, and after one more is asked for.
async fn play(stage: &mut Stage, workload: &Value, replicas: usize) -> Result<[usize; 2]> {
    let mut sized = workload.clone();
    sized["spec"]["replicas"] = replicas.into();
    stage.extender.allow(Allow::PreemptionAndBinding(workload.name().to_owned()));
    let Ok(created) = submit(&stage.api, &sized, false).await? else { return Ok([0, 0]) };
    let first = stage.settle(&created).await?.placed.len();
    let grown = stage.api.patch(&path_of(workload), &json!({"spec": {"replicas": replicas + 1}})).await?;
    let second = stage.settle(&grown).await?.placed.len();
    stage.remove(&[created]).await?;
    Ok([first, second])
}
