//! Compares podberth with a real Kubernetes control plane on seeded random clusters. See docs/conformance.md.

mod actors;
mod advisor;
#[path = "../support/control_plane/mod.rs"]
mod control_plane;
mod extender;
mod generate;
mod json;
mod mirror;
mod pod_cases;
mod preemption;
mod probe;
mod report;
mod rules;
mod settle;
mod stage;
mod workload_cases;

use std::{cell::RefCell, ops::Range, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::{Result, bail};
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

#[derive(Parser)]
struct Options {
    /// The first cluster's seed; each further cluster takes the next number [default: random]
    #[arg(long)]
    seed: Option<u32>,
    /// How many cases, rounded up to whole clusters of 100
    #[arg(long, default_value_t = 1000)]
    count: usize,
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
    let clusters = options.count.div_ceil(CASES_PER_CLUSTER);
    println!("Seed {first}: {clusters} clusters of {CASES_PER_CLUSTER} cases");

    let advisor = Advisor { binary: options.podberth.canonicalize()? };
    let seeds = RefCell::new(first..first + clusters as u64);
    let report = RefCell::new(Report::new(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("conformance")));
    let started = Instant::now();
    let workers = try_join_all((0..clusters.min(options.jobs.into())).map(|_| work(&advisor, &seeds, &report)));
    // Leaving by a return drops the workers, which ends their processes.
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        result = workers => result?,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    };
    println!("Took {} seconds", started.elapsed().as_secs());
    Ok(if report.borrow().finish() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs one cluster after another on a control plane, which is replaced if a cluster could not be cleared from it.
async fn work(advisor: &Advisor, seeds: &RefCell<Range<u64>>, report: &RefCell<Report>) -> Result<()> {
    let next_seed = || seeds.borrow_mut().next();
    while !seeds.borrow().is_empty() {
        let plane = ControlPlane::start().await?;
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
    let scenario = generate::scenario(seed);
    let mut stage = Stage::new(plane).await?;
    stage.load(plane, &scenario.layers).await?;
    pod_cases::run(&mut stage, advisor, &scenario.pods, outcomes).await?;
    stage.load(plane, &scenario.workload_layers).await?;
    workload_cases::run(&mut stage, advisor, &scenario.workloads, outcomes).await?;
    stage.clear().await
}
