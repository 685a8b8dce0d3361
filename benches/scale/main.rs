//! `make bench`: one generated cluster in kube-scheduler and in podberth, and a table of how they compare.
//!
//! Figures go to standard error as they are measured, and the table to standard output. A missed target is a result;
//! only a wrong answer or a part that could not be measured fails the run.

mod baseline;
mod client;
#[path = "../cluster/mod.rs"]
mod cluster;
mod collector;
#[path = "../../tests/support/control_plane/mod.rs"]
mod control_plane;
mod figure;
mod files;
mod machine;
mod parts;
mod process;
mod report;
mod server;
mod shapes;
mod site;

use std::{panic::AssertUnwindSafe, path::PathBuf, process::ExitCode};

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};

use crate::{baseline::Baseline, cluster::Layout, parts::Part, report::Report, site::Site};

/// The same as the binary's, for the engine's rows.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

const SEED: u64 = 1;

#[derive(Parser)]
struct Options {
    /// The sizes of the cluster
    #[arg(long, value_delimiter = ',', default_value = "500,5000", value_parser = at_least(cluster::FEWEST_NODES))]
    nodes: Vec<usize>,
    /// Measure only these parts
    #[arg(long, value_delimiter = ',', value_name = "PARTS")]
    only: Vec<Part>,
    /// Leave out kube-scheduler, and with it the check of the answers and the targets that are set by it
    #[arg(long)]
    no_scheduler: bool,
    /// How many pods of each kind to ask about
    #[arg(long, default_value_t = 50, value_parser = at_least(1), value_name = "COUNT")]
    questions: usize,
    /// How many clusters the fleet has
    #[arg(long, default_value_t = 200, value_parser = at_least(1), value_name = "COUNT")]
    fleet_clusters: usize,
    /// How many nodes each of them has
    #[arg(long, default_value_t = 200, value_parser = at_least(cluster::FEWEST_NODES), value_name = "COUNT")]
    fleet_nodes: usize,
    /// The podberth to run. The engine's rows always measure the code that was built with the benchmark
    #[arg(long, default_value = env!("CARGO_BIN_EXE_podberth"), hide_default_value = true, value_name = "FILE")]
    binary: PathBuf,
    /// Measure nothing: write the cluster, at the first size, and some questions into this folder
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn at_least(least: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least as u64..)
}

// One thread, so that the callers take no more than one core from the server.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let mut options = Options::parse();
    if let Some(folder) = &options.write {
        return files::write_all(&Layout::new(options.nodes[0], SEED), folder).map(|()| ExitCode::SUCCESS);
    }
    options.nodes.sort_unstable();
    options.nodes.dedup();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut report = Report::new(machine::describe());
    // Dropping the run ends its servers and removes gigabytes of files.
    let ran = tokio::select! {
        ran = run(&options, &mut report) => ran,
        _ = interrupt.recv() => interrupted(),
        _ = terminate.recv() => interrupted(),
    };
    report.note_failure("The run", ran);
    print!("{}", report.markdown());
    Ok(if report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The engine runs in this process, and a panic in it must not lose the other rows.
async fn guarded<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| bail!("it panicked"))
}

fn interrupted() -> Result<()> {
    bail!("interrupted")
}

async fn run(options: &Options, report: &mut Report) -> Result<()> {
    let wanted = |part: &Part| options.only.is_empty() || options.only.contains(part);
    let parts: Vec<Part> = Part::value_variants().iter().copied().filter(wanted).collect();
    let sized: Vec<Part> = parts.iter().copied().filter(|part| part.is_sized()).collect();
    for nodes in options.nodes.iter().filter(|_| !sized.is_empty()) {
        let mut site = Site::new(Layout::new(*nodes, SEED), options)?;
        report.begin_size(*nodes, site.layout.pod_count());
        // It has the machine to itself, and has ended before podberth starts.
        if !options.no_scheduler && sized.iter().any(|part| part.needs_scheduler()) {
            let mut questions: Vec<_> = sized.iter().flat_map(|part| part.questions()).copied().collect();
            questions.sort_by_key(|question| *question as u8);
            questions.dedup();
            let baseline = guarded(Baseline::measure(&site, &questions, report)).await;
            site.baseline = report.note_failure("kube-scheduler", baseline);
        }
        for part in &sized {
            let measured = guarded(part.measure(&mut site, report)).await;
            report.note_failure(&format!("The part `{}`", part.name()), measured);
        }
        site.stop().await;
    }
    report.end_sizes();
    for part in parts.iter().filter(|part| !part.is_sized()) {
        let mut site = Site::new(Layout::new(cluster::FEWEST_NODES, SEED), options)?;
        let measured = guarded(part.measure(&mut site, report)).await;
        report.note_failure(&format!("The part `{}`", part.name()), measured);
    }
    Ok(())
}
