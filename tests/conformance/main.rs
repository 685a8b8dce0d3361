//! Compares podberth with a real Kubernetes control plane on seeded random clusters. See docs/conformance.md.

mod actors;
mod advisor;
mod capacity;
mod changes;
#[path = "../support/control_plane/mod.rs"]
mod control_plane;
#[path = "../support/dice.rs"]
mod dice;
mod extender;
mod fixes;
mod generate;
mod json;
mod mirror;
mod pod_cases;
mod preemption;
mod probe;
mod removals;
mod report;
mod rules;
mod settle;
mod stage;
mod workload_cases;

use std::{cell::RefCell, ops::Range, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Result, bail, ensure};
use clap::Parser;
use futures::future::try_join_all;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    advisor::Advisor,
    control_plane::ControlPlane,
    report::{Outcome, Report},
    stage::Stage,
};

const CASES_PER_CLUSTER: usize = generate::POD_CASES + generate::WORKLOAD_CASES;
/// Cases, fixes, removals, changes and capacities.
const SHORT_RUN: [usize; 5] = [1000, 40, 10, 50, 20];

#[derive(Parser)]
struct Options {
    /// The first cluster's seed; each further cluster takes the next number [default: random]
    #[arg(long)]
    seed: Option<u32>,
    /// How many cases, rounded up to whole clusters of 100 [default: 1000, or none beside another number]
    #[arg(long)]
    count: Option<usize>,
    /// How many fixes to apply to stuck workloads [default: 40, or none beside another number]
    #[arg(long)]
    fixes: Option<usize>,
    /// How many groups to remove after asking what-if [default: 10, or none beside another number]
    #[arg(long)]
    removals: Option<usize>,
    /// How many harmless changes to check and apply, beside a fifth as many harmful ones [default: 50, or none beside another
    /// number]
    #[arg(long)]
    changes: Option<usize>,
    /// How many workloads to start at their capacity, and with one replica more [default: 20, or none beside another number]
    #[arg(long)]
    capacities: Option<usize>,
    /// How many control planes run side by side
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// The program under test
    #[arg(long, default_value = env!("CARGO_BIN_EXE_podberth"))]
    podberth: PathBuf,
}

#[tokio::main(worker_threads = 2)]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let first = u64::from(options.seed.unwrap_or_else(|| fastrand::u32(..)));
    let stated = [options.count, options.fixes, options.removals, options.changes, options.capacities];
    let sizes = if stated == [None; 5] { SHORT_RUN } else { stated.map(|it| it.unwrap_or(0)) };
    let [count, fixes, removals, changes, capacities] = sizes;
    ensure!(sizes != [0; 5], "there is nothing to run");
    let (advisor, jobs) = (Advisor { binary: options.podberth.canonicalize()? }, options.jobs.into());
    let all = async {
        let agrees = count == 0 || compare(&advisor, first, count, jobs).await?;
        let agrees = (removals == 0 || removals::run(&advisor, first, removals).await?) && agrees;
        let agrees = (changes == 0 || changes::run(&advisor, first, changes, jobs).await?) && agrees;
        let agrees = (capacities == 0 || capacity::run(&advisor, first, capacities, jobs).await?) && agrees;
        anyhow::Ok((fixes == 0 || fixes::run(&advisor, first, fixes, jobs).await?) && agrees)
    };
    // Leaving by a return drops the workers, which ends their processes.
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        passed = all => Ok(if passed? { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
}

async fn compare(advisor: &Advisor, first: u64, count: usize, jobs: usize) -> Result<bool> {
    let clusters = count.div_ceil(CASES_PER_CLUSTER);
    println!("Seed {first}: {clusters} clusters of {CASES_PER_CLUSTER} cases");
    let seeds = RefCell::new(first..first + clusters as u64);
    let report = RefCell::new(Report::new(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("conformance")));
    let started = Instant::now();
    try_join_all((0..clusters.min(jobs)).map(|_| work(advisor, &seeds, &report))).await?;
    println!("Took {} seconds", started.elapsed().as_secs());
    Ok(report.into_inner().finish())
}

/// Runs one cluster after another on a control plane, which is replaced if a cluster could not be cleared from it.
async fn work(advisor: &Advisor, seeds: &RefCell<Range<u64>>, report: &RefCell<Report>) -> Result<()> {
    let next_seed = || seeds.borrow_mut().next();
    while !seeds.borrow().is_empty() {
        let plane = ControlPlane::start_checking_accounts().await?;
        let _controllers = plane.start_controllers()?;
        while let Some(seed) = next_seed() {
            let mut outcomes = Vec::new();
            let error = run_cluster(&plane, advisor, seed, &mut outcomes).await.err();
            let broken = error.is_some();
            report.borrow_mut().add_cluster(seed, outcomes, error)?;
            if broken {
                break;
            }
        }
    }
    Ok(())
}

async fn run_cluster(plane: &ControlPlane, advisor: &Advisor, seed: u64, outcomes: &mut Vec<Outcome>) -> Result<()> {
    let scenario = generate::scenario(seed, &plane.version, plane.minor());
    let mut stage = Stage::new(plane).await?;
    stage.load(plane, &scenario.layers).await?;
    pod_cases::run(&mut stage, advisor, &scenario.pods, outcomes).await?;
    stage.load(plane, &scenario.workload_layers).await?;
    workload_cases::run(&mut stage, advisor, &scenario.workloads, outcomes).await?;
    stage.clear().await
}
