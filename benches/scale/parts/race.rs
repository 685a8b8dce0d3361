//! New nodes for many pending pods: Karpenter's `Solve` and podberth's plan, on the same pods, pools and types.

use std::{
    collections::BTreeSet,
    io::Write,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use podberth::bench::engine::scale_up::karpenter;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shapes::write;
use crate::{
    cluster,
    figure::{Figure, Target},
    report::{Report, count},
    shapes::{large, objects::ZONE, scalers},
};

const PODS: usize = 10_000;
const POOLS: usize = 5;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Solved {
    version: String,
    solve_seconds: f64,
    node_claims: Vec<Claim>,
}

#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    pool: String,
    pods: usize,
    candidates: BTreeSet<String>,
}

pub fn measure(report: &mut Report) -> Result<()> {
    let (types, pools) = (scalers::instance_types(), scalers::pools(POOLS, false));
    let (offerings, [prices, spot]) = (scalers::offerings(&types), scalers::prices(&types));
    for (kind, app) in [("plain", large(0)), ("spread over zones", large(0).spread_over(ZONE))] {
        let pods: Vec<Value> = (0..PODS).map(|replica| app.pod(replica, None, None)).collect();
        let given =
            json!({"objects": pools, "types": types, "offerings": offerings, "prices": prices, "spotPrices": spot});
        let mut solved = solve(&json!({"cluster": given, "case": {"pods": pods, "race": true}}))?;

        let (folder, controller) = (tempfile::tempdir()?, scalers::controller(&solved.version).deployment(1));
        let others = [controller, types.clone(), offerings.clone(), prices.clone(), spot.clone()];
        write(&folder.path().join("cluster.json"), &[&pods[..], &pools, &others].concat())?;
        let cluster = cluster::index(folder.path())?;
        let pending: Vec<_> = cluster.waiting_pods().collect();
        // Karpenter has resolved its instance types before its clock starts, too.
        karpenter::plan(&cluster, &pending[..1]).for_each(drop);
        let started = Instant::now();
        let plan = karpenter::plan(&cluster, &pending).next().context("podberth plans no node")?;
        let took = started.elapsed();

        let claim = |node: &karpenter::PlannedNode| Claim {
            pool: node.group.name.to_string(),
            pods: node.pods.len(),
            candidates: node.summary.candidates.iter().map(ToString::to_string).collect(),
        };
        let mut planned: Vec<Claim> = plan.nodes.iter().map(claim).collect();
        planned.sort();
        solved.node_claims.sort();
        let sizes = |claims: &[Claim]| Vec::from_iter(claims.iter().map(|it| (it.pods, it.candidates.len())));
        let (ours, theirs) = (sizes(&planned), sizes(&solved.node_claims));
        ensure!(
            planned == solved.node_claims,
            "podberth's nodes have {ours:?} pods and types, and Karpenter's {theirs:?}"
        );

        let (name, theirs) = (format!("{} pending pods, {kind}", count(PODS)), Figure::Seconds(solved.solve_seconds));
        report.add(&format!("Karpenter {}, {name}", solved.version), theirs, Target::Baseline);
        report.add(&format!("New nodes for {name}"), took, Target::Beats(100.0, Some(theirs)));
    }
    Ok(())
}

fn solve(request: &Value) -> Result<Solved> {
    let mut command = Command::new("karpenter-judge");
    // It calls only stand-ins in its own process.
    command.env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_REGION", "us-west-2");
    command.env("AWS_ENDPOINT_URL", "http://127.0.0.1:9").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut judge = command.spawn().context("cannot run karpenter-judge; `make judges` builds it")?;
    judge.stdin.take().context("no input")?.write_all(request.to_string().as_bytes())?;
    serde_json::from_slice(&judge.wait_with_output()?.stdout).context("Karpenter gave no answer")
}
