//! Checks an edit to a NodePool, then has Karpenter say which nodes drift, and whether their pods get others.

use std::{fs, path::Path};

use anyhow::Result;
use serde_json::Value;

use crate::{
    advisor::{self, Advisor},
    dice::Dice,
    generate::{Scenario, edits},
    json::Json,
    judge::Judge,
};

const EDITS_PER_CLUSTER: usize = 10;
/// Karpenter settles ties by chance, so an edit that it and podberth differ on is played so often.
const MOST_RUNS: usize = 10;

#[derive(Default)]
struct Tally {
    harmless: usize,
    harmful: usize,
    with_drift: usize,
    by_chance: usize,
    wrong: usize,
}

/// Goes on until `count` edits were harmless, and a fifth as many harmful. Says whether podberth was right about all.
pub fn run(advisor: &Advisor, program: &str, first: u64, count: usize) -> Result<bool> {
    let (judge, mut tally, mut seeds) = (&mut Judge::start(program)?, Tally::default(), first..);
    println!("Seed {first}: {count} harmless edits for Karpenter {}", judge.version);
    while let Some(seed) = seeds.next().filter(|_| tally.harmless < count || tally.harmful < count / 5) {
        let (scenario, dice) = (populated(judge, seed)?, &mut Dice(fastrand::Rng::with_seed(!seed)));
        let is_in_use = |it: &&Value| it["kind"] == "NodePool" && it["status"]["resources"]["nodes"] != "0";
        let pools: Vec<&Value> = scenario.objects.iter().filter(is_in_use).collect();
        for number in (0..EDITS_PER_CLUSTER).filter(|_| !pools.is_empty()) {
            let mut pool = dice.pick(&pools).clone();
            edits::edit(dice, &mut pool);
            let answer = advisor.ask(&scenario, std::slice::from_ref(&pool), &["check"])?;
            if let Some(fault) = compare(judge, &scenario, &pool, &answer, &mut tally)? {
                tally.wrong += 1;
                let label = format!("karpenter/{}-{seed}-edit-{number}", judge.version);
                let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(label);
                advisor::write(&folder, &scenario, &[pool])?;
                fs::write(folder.join("podberth.json"), format!("{answer:#}"))?;
                println!("{}: {fault}", folder.display());
            }
        }
    }
    let Tally { harmless, harmful, with_drift, by_chance, wrong } = tally;
    println!("Of {harmless} harmless and {harmful} harmful edits, podberth was wrong about {wrong}");
    println!(
        "Nodes drifted in {with_drift}. In {by_chance} more, chance decided whether a pod was left without a node"
    );
    Ok(wrong == 0)
}

/// With the workloads that get their nodes, one after another.
fn populated(judge: &mut Judge, seed: u64) -> Result<Scenario> {
    let mut scenario = edits::empty_scenario(seed, &judge.version);
    for workload in std::mem::take(&mut scenario.workloads) {
        judge.load(&scenario)?;
        let answer = judge.place_pods(&edits::owned_pods(&workload))?;
        if errors(&answer).is_empty() {
            edits::add_made(&mut scenario, answer.items("/made"));
            scenario.objects.push(workload);
        }
    }
    Ok(scenario)
}

fn errors(answer: &Value) -> Vec<&Value> {
    answer["errors"].as_object().into_iter().flat_map(|all| all.values()).collect()
}

/// Gives what podberth has wrong.
fn compare(
    judge: &mut Judge,
    before: &Scenario,
    pool: &Value,
    answer: &Value,
    tally: &mut Tally,
) -> Result<Option<String>> {
    let mut after = before.clone();
    after.of_kind("NodePool").filter(|it| it.name() == pool.name()).for_each(|it| it.clone_from(pool));
    judge.load(&after)?;
    let drifted: Vec<String> = serde_json::from_value(judge.drifted()?.into())?;
    let mut pods = edits::remove_nodes(&mut after, &drifted);
    pods.iter_mut().for_each(|pod| pod["spec"]["nodeName"] = Value::Null);
    judge.load(&after)?;

    let fails = answer.items("/findings").iter().any(|it| it["severity"] == "SEVERITY_ERROR");
    let first = judge.place_pods(&pods)?;
    let is_harmful = !errors(&first).is_empty();
    for _ in (1..MOST_RUNS).filter(|_| is_harmful != fails) {
        if errors(&judge.place_pods(&pods)?).is_empty() == is_harmful {
            tally.by_chance += 1;
            return Ok(None);
        }
    }
    *(if is_harmful { &mut tally.harmful } else { &mut tally.harmless }) += 1;
    tally.with_drift += usize::from(!drifted.is_empty());
    let summary = answer.items("/objects")[0].text("/summary");
    let told = summary.split_once("replaces ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok()).unwrap_or(0);
    Ok(match () {
        _ if drifted.len() != told => Some(format!("{} nodes drift, and podberth says: {summary}", drifted.len())),
        _ if is_harmful != fails => Some(format!("the check fails: {fails}. Karpenter: {:?}", errors(&first).first())),
        _ => None,
    })
}
