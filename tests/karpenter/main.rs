//! Compares podberth with the real Karpenter on seeded random clusters. See docs/conformance.md.

mod advisor;
mod capacity;
mod cases;
mod changes;
#[path = "../support/dice.rs"]
mod dice;
mod fixes;
mod generate;
#[allow(dead_code, reason = "the comparison with kube-scheduler uses the rest")]
#[path = "../conformance/json.rs"]
mod json;
mod judge;
mod outcome;
mod recording;
mod report;
mod rules;
mod run;

use std::{path::PathBuf, process::ExitCode, time::Instant};

use anyhow::Result;
use clap::Parser;

use crate::{advisor::Advisor, generate::CASES_PER_CLUSTER, judge::PROGRAMS, report::LONG_RUN, run::Run};

#[derive(Parser)]
struct Options {
    /// How many cases for each version, rounded up to whole clusters. Without it, the recording is replayed
    #[arg(long)]
    count: Option<usize>,
    /// The first cluster's seed; each further cluster takes the next number [default: random]
    #[arg(long)]
    seed: Option<u32>,
    /// How many fixes to apply for each version [default: one for every 25 cases]
    #[arg(long)]
    fixes: Option<usize>,
    /// Instead of cases: check edits to NodePools, until so many were harmless and a fifth as many harmful
    #[arg(long, conflicts_with = "count")]
    changes: Option<usize>,
    /// Instead of cases: ask for the capacity of so many workloads, and start that many replicas and one more
    #[arg(long, conflicts_with_all = ["count", "changes"])]
    capacities: Option<usize>,
    /// Run only the judge of this name
    #[arg(long, value_parser = PROGRAMS)]
    judge: Option<String>,
    /// How many judges run side by side. They spend much of their time waiting
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// Write the recording afresh
    #[arg(long)]
    record: bool,
    /// The program under test
    #[arg(long, default_value = env!("CARGO_BIN_EXE_podberth"))]
    podberth: PathBuf,
    /// `cargo test` passes on its filter. The replay runs only if its name, `karpenter`, holds that
    filter: Option<String>,
    /// `cargo test` passes these on too
    #[arg(hide = true, long, short, aliases = ["nocapture", "no-capture", "exact", "show-output"])]
    quiet: bool,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let advisor = Advisor { binary: options.podberth.canonicalize()? };
    if options.record {
        recording::record(&advisor)?;
    }
    let first = u64::from(options.seed.unwrap_or_else(|| fastrand::u32(..)));
    let passed = match (options.count, options.changes, options.capacities) {
        (Some(count), ..) => for_each_judge(&options, |program| compare(&advisor, &options, program, first, count))?,
        (_, Some(count), _) => for_each_judge(&options, |program| changes::run(&advisor, program, first, count))?,
        (.., Some(count)) => for_each_judge(&options, |program| capacity::run(&advisor, program, first, count))?,
        _ if options.filter.is_some_and(|filter| !"karpenter".contains(&filter)) => true,
        _ => recording::replay(&advisor)?,
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Says whether each passed.
fn for_each_judge(options: &Options, run: impl Fn(&str) -> Result<bool>) -> Result<bool> {
    let mut passed = true;
    for program in PROGRAMS.into_iter().filter(|program| options.judge.as_ref().is_none_or(|only| only == program)) {
        let started = Instant::now();
        passed &= run(program)?;
        println!("Took {} seconds", started.elapsed().as_secs());
    }
    Ok(passed)
}

fn compare(advisor: &Advisor, options: &Options, program: &str, first: u64, count: usize) -> Result<bool> {
    let clusters = count.div_ceil(CASES_PER_CLUSTER);
    println!("Seed {first}: {clusters} clusters of {CASES_PER_CLUSTER} cases");
    let fixes = options.fixes.unwrap_or(clusters);
    let run = Run { advisor, program, fixes, breaks_rules: count >= LONG_RUN, report: Default::default() };
    run.finish(first..first + clusters as u64, options.jobs.into())
}
