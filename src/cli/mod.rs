//! The command line: arguments and wiring. A command is one variant of `Command` and one `run` function.

mod access;
mod ask;
mod audit;
mod chart;
mod check;
mod clusters;
mod collect;
mod credentials;
mod example;
mod exit;
mod files;
mod history;
mod ingest;
mod limits;
mod live;
mod logging;
mod mcp;
mod output;
mod planning;
mod plugin;
mod question;
mod remote;
mod serve;
mod source;
mod times;
mod token;
mod tool;
mod web;
mod what_if;

use std::{panic, process::ExitCode};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind, parser::ValueSource};
use exit::{Failure, Outcome};

/// Without optimisation, each level of a nested future takes its whole size on the stack. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;

/// Tells where a Kubernetes workload can run, why it cannot, and what to change
#[derive(Parser)]
#[command(name = "podberth", version, after_help = exit::HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge where the workloads of a manifest could run
    Place(question::PlaceArgs),
    /// Explain why a workload or pod that exists runs, or does not
    Explain(question::ExplainArgs),
    /// List what waits for a node, and why
    Stuck(question::StuckArgs),
    /// Tell how many replicas of a workload could run, and what ends it
    Capacity(planning::CapacityArgs),
    /// Show the groups of nodes: their labels, taints, bounds, room and tenants
    Groups(planning::GroupsArgs),
    /// Tell what a change to manifests, charts, NodePools, eksctl files or Terraform would make worse
    Check(check::Args),
    /// Look for trouble before a pod is stuck
    Audit(audit::Args),
    /// Tell what a change to groups, zones or nodes would strand, move, add or cost
    WhatIf(what_if::Args),
    /// Look at the past: snapshots, changes, causes, trends and findings
    #[command(subcommand)]
    History(history::Command),
    /// Ask in plain words, and get a short answer
    Ask(ask::Args),
    /// Read a live cluster and its AWS account, and send the snapshot to the server or a folder
    Collect(collect::Args),
    /// Send a snapshot of a cluster to the server
    Ingest(ingest::Args),
    /// Send the server a made-up fleet with a past, to try podberth on. It replaces the one that was sent before
    Example(example::Args),
    /// List the clusters that the server has, or delete one
    Clusters(clusters::Args),
    /// Run the gRPC service
    Serve(Box<serve::Args>),
    /// Make tokens for the service
    #[command(subcommand)]
    Token(token::Command),
    /// Give the questions to a language model as read-only tools, by MCP on standard input and output
    Mcp(mcp::Args),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Pairs of flags that cannot both be typed. The first may come from the environment, and the second then wins.
const ALTERNATIVES: [(&str, &str); 5] = [
    ("server", "from"),
    ("server", "kubeconfig"),
    ("server", "context"),
    ("server", "out"),
    ("database_url", "data_dir"),
];

/// The definition of the arguments, from which the reference is generated.
pub fn command() -> clap::Command {
    Cli::command()
}

/// The whole of the `podberth` program.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let matches = match arguments.first() {
        Some(program) if plugin::is_meant(program) => {
            command().bin_name("kubectl berth").get_matches_from(plugin::rewritten(&command(), arguments))
        }
        _ => command().get_matches_from(arguments),
    };
    let cli = check_alternatives("", &matches).and_then(|()| Cli::from_arg_matches(&matches));
    let cli = cli.unwrap_or_else(|error| error.format(&mut command()).exit());
    let panicked = |_| Err(Failure::service(anyhow::anyhow!("podberth failed; this is a bug")));
    ExitCode::from(match panic::catch_unwind(panic::AssertUnwindSafe(|| run(cli.command))).unwrap_or_else(panicked) {
        Ok(Outcome::Good) => 0,
        Ok(Outcome::BadNews) => 1,
        Err(failure) => {
            output::error(&failure.message_with_hint());
            failure.status
        }
    })
}

fn check_alternatives(command: &str, matches: &ArgMatches) -> Result<(), clap::Error> {
    let typed =
        |flag: &str| matches.ids().any(|id| id == flag) && matches.value_source(flag) == Some(ValueSource::CommandLine);
    // `collect` reads a live cluster and sends it to a server.
    let clashes = |(a, b): &(&str, &str)| {
        typed(a) && typed(b) && !(command == "collect" && ["kubeconfig", "context"].contains(b))
    };
    if let Some((a, b)) = ALTERNATIVES.into_iter().find(clashes) {
        let message = format!("--{a} cannot be used with --{b}").replace('_', "-");
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
    }
    let Some((name, inner)) = matches.subcommand() else { return Ok(()) };
    let wants =
        |format| inner.try_get_raw("output").ok().flatten().is_some_and(|mut values| values.any(|it| it == format));
    if wants("sarif") && !["place", "audit", "check"].contains(&name) {
        return Err(clap::Error::raw(ErrorKind::InvalidValue, "-o sarif is only for place, audit and check"));
    }
    if wants("diff") && name != "check" {
        return Err(clap::Error::raw(ErrorKind::InvalidValue, "-o diff is only for check"));
    }
    check_alternatives(name, inner)
}

fn run(chosen: Command) -> Result<Outcome, Failure> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()
        .map_err(Failure::service)?;
    let result = runtime.block_on(async {
        match chosen {
            Command::Place(args) => question::place(args).await,
            Command::Explain(args) => question::explain(args).await,
            Command::Stuck(args) => question::stuck(args).await,
            Command::Capacity(args) => planning::capacity(args).await,
            Command::Groups(args) => planning::groups(args).await,
            Command::Check(args) => check::run(args).await,
            Command::Audit(args) => audit::run(args).await,
            Command::WhatIf(args) => what_if::run(args).await,
            Command::History(command) => history::run(command).await,
            Command::Ask(args) => ask::run(args).await,
            Command::Mcp(args) => mcp::run(args).await,
            Command::Collect(args) => collect::run(args).await,
            Command::Ingest(args) => ingest::run(args).await,
            Command::Example(args) => example::run(args).await,
            Command::Clusters(args) => clusters::run(args).await,
            Command::Serve(args) => serve::run(*args).await,
            Command::Token(command) => token::run(command),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command(), "podberth", &mut script);
                output::print(&String::from_utf8_lossy(&script)).map(|()| Outcome::Good)
            }
        }
    });
    // Dropping the runtime would wait for a thread that is still reading standard input, or judging for nobody.
    runtime.shutdown_background();
    result
}
