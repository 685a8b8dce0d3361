//! Asks what-if about removing a group, then removes it, and compares which workloads are left with pods waiting.

use std::{collections::BTreeMap, fs, path::Path, time::Instant};

use anyhow::Result;
use serde_json::Value;

use crate::{
    advisor::Advisor,
    fixes::site::Site,
    generate::removal::{Case, case},
    json::Json,
};

/// A run of this many clusters must have seen a workload stranded, and one that moves.
const ENOUGH_TO_SEE_BOTH: usize = 10;

/// Says whether Kubernetes agreed about every workload.
pub async fn run(advisor: &Advisor, first: u64, count: usize) -> Result<bool> {
    println!("Seed {first}: {count} removals of a group");
    let (started, mut site) = (Instant::now(), Site::start().await?);
    let (mut fates, mut failed) = (BTreeMap::new(), 0);
    for seed in first..first + count as u64 {
        let case = case(seed);
        failed += usize::from(!agrees(&mut site, advisor, seed, &case, &mut fates).await?);
        site.clear(&case.namespace, &case.nodes).await?;
    }
    println!("Took {} seconds. Workloads, by what podberth said: {fates:?}", started.elapsed().as_secs());
    println!("{} of {count} removals agreed", count - failed);
    Ok(failed == 0
        && (count < ENOUGH_TO_SEE_BOTH || ["STRANDED", "MOVES"].iter().all(|fate| fates.contains_key(*fate))))
}

async fn agrees(
    site: &mut Site,
    advisor: &Advisor,
    seed: u64,
    case: &Case,
    fates: &mut BTreeMap<String, usize>,
) -> Result<bool> {
    site.create(std::slice::from_ref(&case.namespace)).await?;
    site.create(&case.nodes).await?;
    site.create(&case.workloads).await?;
    let before = site.waiting_once_settled(&case.workloads).await?;
    let dump = site.dump().await?;
    let answer = advisor.answer(&dump, "", &["what-if", "--remove-group", case.group]).await?;
    site.delete_nodes(&case.removed).await?;
    let after = site.waiting_once_settled(&case.workloads).await?;

    let mut faults = Vec::new();
    for ((workload, before), after) in case.workloads.iter().zip(before).zip(after) {
        let said =
            answer["impacts"][0].items("/workloads").iter().find(|it| it.text("/workload/name") == workload.name());
        let said = said.unwrap_or(&Value::Null);
        let fate = said.text("/fate").strip_prefix("FATE_").unwrap_or("UNAFFECTED");
        let (stranded, least, most) =
            (after.saturating_sub(before), said.count("/strandedPodsMin"), said.count("/strandedPodsMax"));
        let holds = match fate {
            "STRANDED" => stranded > 0,
            "UNKNOWN" => least == 0 && most > 0,
            "HELPED" => after < before,
            _ => stranded == 0,
        };
        if !holds || !(least..=most).contains(&stranded) {
            let name = workload.name();
            faults.push(format!(
                "{name}: podberth has {fate}, {least} to {most}; Kubernetes went from {before} waiting to {after}"
            ));
        }
        *fates.entry(fate.into()).or_default() += 1;
    }
    if !faults.is_empty() {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("conformance/{seed}-removal"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("dump.json"), dump)?;
        fs::write(folder.join("podberth.json"), serde_json::to_string_pretty(&answer)?)?;
        fs::write(folder.join("after.json"), site.dump().await?)?;
        println!("seed {seed}, removing {}: saved in {}\n    {}", case.group, folder.display(), faults.join("\n    "));
    }
    Ok(faults.is_empty())
}
