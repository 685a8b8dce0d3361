//! Asks for a workload's capacity, then gives Karpenter that many replicas, and one more.

use std::{fs, path::Path};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    advisor::{self, Advisor},
    cases::{Finding, Runs},
    dice::Dice,
    generate::{Scenario, scenario},
    json::Json,
    judge::Judge,
    outcome::Outcome,
};

const WORKLOADS_PER_CLUSTER: usize = 10;
/// Karpenter settles ties by chance, so a size at which it and podberth differ is played so often.
const MOST_RUNS: usize = 10;
/// A larger case takes the judge too long.
const MOST_REPLICAS: usize = 100;

#[derive(Default)]
struct Tally {
    agreed: usize,
    /// One more replica was unknown, or the difference may be the scheduler's doing.
    open: usize,
    wrong: usize,
}

/// Goes on until `count` workloads with room for some replicas were tried. Says whether podberth was right about all.
pub fn run(advisor: &Advisor, program: &str, first: u64, count: usize) -> Result<bool> {
    let (judge, mut tally, mut seeds) = (&mut Judge::start(program)?, Tally::default(), first..);
    println!("Seed {first}: {count} capacities for Karpenter {}", judge.version);
    while let Some(seed) = seeds.next().filter(|_| tally.agreed + tally.open + tally.wrong < count) {
        let scenario = limited(seed, &judge.version);
        judge.load(&scenario)?;
        let answer = advisor.ask(&scenario, &scenario.workloads, &["capacity"])?;
        for (workload, capacity) in scenario.workloads.iter().zip(answer.items("/capacities")) {
            if !(1..=MOST_REPLICAS).contains(&capacity.count("/mostReplicas")) {
                continue;
            }
            match compare(advisor, judge, &scenario, workload, capacity)? {
                Finding::Agrees => tally.agreed += 1,
                Finding::Differs(faults) => {
                    tally.wrong += 1;
                    let label = format!("karpenter/{}-{seed}-{}-capacity", judge.version, workload.name());
                    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(label);
                    advisor::write(&folder, &scenario, std::slice::from_ref(workload))?;
                    fs::write(folder.join("podberth.json"), format!("{capacity:#}"))?;
                    println!("{}: {}", folder.display(), faults.join("; "));
                }
                _ => tally.open += 1,
            }
        }
    }
    let Tally { agreed, open, wrong } = tally;
    println!("{agreed} capacities agreed, {open} stayed open, and podberth was wrong about {wrong}");
    Ok(wrong == 0)
}

/// One in which every pool has a limit.
fn limited(seed: u64, version: &str) -> Scenario {
    let (mut scenario, dice) = (scenario(seed, version), &mut Dice(fastrand::Rng::with_seed(!seed)));
    for pool in scenario.of_kind("NodePool").filter(|it| !it.has("/spec/limits")) {
        pool["spec"]["limits"] = json!({"cpu": dice.between(4..=64).to_string()});
    }
    scenario.workloads.truncate(WORKLOADS_PER_CLUSTER);
    scenario
}

fn compare(
    advisor: &Advisor,
    judge: &mut Judge,
    scenario: &Scenario,
    workload: &Value,
    capacity: &Value,
) -> Result<Finding> {
    let most = capacity.count("/mostReplicas");
    for (replicas, should_fit) in [(most, true), (most + 1, false)] {
        if !should_fit && capacity["nextVerdict"] != "VERDICT_BLOCKED" {
            return Ok(Finding::Unknown);
        }
        let mut sized = workload.clone();
        sized["spec"]["replicas"] = replicas.into();
        let mut runs = Runs::default();
        let agrees = |runs: &Runs| runs.outcomes.iter().any(|it: &Outcome| (it.placed == replicas) == should_fit);
        while !agrees(&runs) && runs.count < MOST_RUNS {
            runs.once_more(judge, scenario, &sized)?;
        }
        if !agrees(&runs) {
            let placed = advisor.ask(scenario, std::slice::from_ref(&sized), &["place", "--all-nodes"])?;
            return Ok(match runs.judge(judge, scenario, &sized, &placed["placements"][0])? {
                Finding::Agrees if agrees(&runs) => continue,
                Finding::LeftToScheduler => Finding::LeftToScheduler,
                _ => Finding::Differs(vec![format!("Karpenter placed {} of {replicas}", runs.outcomes[0].placed)]),
            });
        }
    }
    Ok(Finding::Agrees)
}
