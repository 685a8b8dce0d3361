//! Writes the benchmarks' cluster and questions.

#[path = "../cluster/mod.rs"]
mod cluster;
mod files;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
struct Options {
    /// The size of the cluster
    #[arg(long, default_value_t = 500)]
    nodes: usize,
    /// Write the cluster and some questions into this folder
    #[arg(long, value_name = "DIR")]
    write: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    files::write_all(&cluster::Layout::new(options.nodes, 1), &options.write)
}
