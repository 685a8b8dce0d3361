//! Checks a repository of manifests after each edit, then applies the edit, and compares whether more pods wait.

use std::{cell::RefCell, fs, path::Path, time::Instant};

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    advisor::Advisor,
    dice::Dice,
    fixes::site::Site,
    generate::removal::{Case, case, workload},
    json::Json,
};

const EDITS_PER_CLUSTER: usize = 12;
const BY_CHANCE: [&str; 2] = ["depending on the nodes", "take that first"];

/// Changes, by what Kubernetes made of them.
#[derive(Default)]
struct Tally {
    next_seed: u64,
    harmless: usize,
    harmful: usize,
    /// podberth said that the order of placement decides.
    by_chance: usize,
    failed: usize,
}

/// Goes on until `count` changes were harmless, and a fifth as many harmful. Says whether podberth was right about all.
pub async fn run(advisor: &Advisor, first: u64, count: usize, jobs: usize) -> Result<bool> {
    println!("Seed {first}: {count} harmless changes");
    let (started, tally) = (Instant::now(), RefCell::new(Tally { next_seed: first, ..Tally::default() }));
    let next_seed = || {
        let mut tally = tally.borrow_mut();
        tally.next_seed += 1;
        (tally.harmless < count || tally.harmful < count / 5).then_some(tally.next_seed - 1)
    };
    let work = async |_| {
        let mut site = Site::start().await?;
        while let Some(seed) = next_seed() {
            let case = case(seed);
            edit_in_turn(&mut site, advisor, seed, &case, &tally).await?;
            site.clear(&case.namespace, &case.nodes).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..jobs).map(work)).await?;
    let Tally { harmless, harmful, by_chance, failed, .. } = tally.into_inner();
    println!("Took {} seconds", started.elapsed().as_secs());
    println!("Of {harmless} harmless and {harmful} harmful changes, podberth was wrong about {failed}");
    println!("It also failed {by_chance} that depend on the order of placement, and that did no harm this time");
    Ok(failed == 0)
}

async fn edit_in_turn(
    site: &mut Site,
    advisor: &Advisor,
    seed: u64,
    case: &Case,
    tally: &RefCell<Tally>,
) -> Result<()> {
    let (dice, mut workloads) = (&mut Dice(fastrand::Rng::with_seed(!seed)), case.workloads.clone());
    site.create(std::slice::from_ref(&case.namespace)).await?;
    site.create(&case.nodes).await?;
    site.create(&workloads).await?;
    let mut before = site.waiting_once_settled(&workloads).await?;
    for _ in 0..EDITS_PER_CLUSTER {
        let (dump, mut at) = (site.dump().await?, dice.between(0..=workloads.len() - 1));
        let mut rolls_out = false;
        match dice.between(0..=5) {
            0 => {}
            1 => {
                at = workloads.len();
                workloads.push(workload(dice, case.namespace.name(), &format!("w{at}"), case.group));
            }
            2 if workloads[at]["kind"] == "Deployment" && before[at] == 0 => {
                let mut other = workload(dice, case.namespace.name(), workloads[at].name(), case.group);
                (workloads[at]["spec"]["template"], rolls_out) = (other["spec"]["template"].take(), true);
            }
            _ => workloads[at]["spec"]["replicas"] = dice.between(0..=4).into(),
        }
        let manifest = json!({"apiVersion": "v1", "kind": "List", "items": workloads}).to_string();
        let answer = advisor.answer(&dump, &manifest, &["check", "-f", "manifest.json"]).await?;
        if at == before.len() {
            before.push(0);
            site.create(&workloads[at..]).await?;
        } else {
            site.roll_out(&workloads[at], &workloads[at]["spec"]["template"]).await?;
        }
        let is_stuck = rolls_out && site.sticks(&workloads[at]).await?;
        let after = if is_stuck { before.clone() } else { site.waiting_once_settled(&workloads).await? };
        let is_harmful = is_stuck || after.iter().zip(&before).any(|(after, before)| after > before);
        if !tally.borrow_mut().add(&answer, is_harmful) {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("conformance/{seed}-change"));
            fs::create_dir_all(&folder)?;
            for (name, text) in [("dump", dump), ("manifest", manifest), ("podberth", format!("{answer:#}"))] {
                fs::write(folder.join(format!("{name}.json")), text)?;
            }
            println!(
                "seed {seed}, editing w{at}: saved in {}\n    waiting: {before:?}, then {after:?}; stuck: {is_stuck}",
                folder.display()
            );
            break;
        }
        if is_stuck {
            break;
        }
        before = after;
    }
    Ok(())
}

impl Tally {
    /// Says whether the answer stands.
    fn add(&mut self, answer: &Value, is_harmful: bool) -> bool {
        let errors: Vec<&Value> =
            answer.items("/findings").iter().filter(|it| it["severity"] == "SEVERITY_ERROR").collect();
        let is_by_chance = |it: &&Value| {
            it["code"] == "change-not-judged" && BY_CHANCE.iter().any(|words| it.text("/message").contains(words))
        };
        if !is_harmful && !errors.is_empty() && errors.iter().all(is_by_chance) {
            self.by_chance += 1;
            return true;
        }
        *(if is_harmful { &mut self.harmful } else { &mut self.harmless }) += 1;
        let is_right = errors.is_empty() != is_harmful;
        self.failed += usize::from(!is_right);
        is_right
    }
}
