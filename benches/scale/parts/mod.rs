//! The parts of the benchmark. Each adds its rows to the report, and can be run without the others.

mod answers;
mod engine;
mod fleet;
mod history;
mod incidents;
mod load;
mod plugin;
mod race;
mod shapes;
mod snapshots;

use anyhow::Result;
use clap::ValueEnum;

use crate::{cluster::Question, report::Report, site::Site};

/// In the order in which they run. Those whose answers are checked come before `Churn` changes the cluster.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// In this process, from an admitted pod to the fitting nodes and every group's blockers. The median of each kind
    Engine,
    /// `kubectl-berth explain`, from start to end, against a real API server. The median of five, at up to 1,000 nodes
    Plugin,
    /// From starting `podberth ingest` on the JSON files to the first answer, and that command's peak memory
    Ingest,
    /// A gRPC call as its caller sees it, YAML in and the answer decoded. The median of each kind
    Place,
    /// The same for 200 Deployments, blocked in six ways. Each answer must hold a tried fix
    Blocked,
    /// The same for 25 Deployments of 1,000 replicas, one to a node and spread over the zones
    Replicas,
    /// The first audit of the whole cluster
    Audit,
    /// `podberth what-if`, from start to end, for the loss of one of the three zones
    WhatIf,
    /// `podberth check`, from start to end, for 50 new workloads that fit
    Check,
    /// 16 callers in one thread, for 10 seconds or 50,000 questions
    Sustained,
    /// An ingest of trimmed objects with 1% of the pods replaced. Meanwhile a Place is due every 10 ms, and is timed
    /// from when it was due
    Churn,
    /// The same churn as a collector sends it: only what has changed. The median of three
    Changes,
    /// The time that the server logs for recording incidents, against that of three ingests with churn
    Recording,
    /// From starting `podberth serve` and its Postgres to the first answer, with the kernel's file cache warm
    Restart,
    /// `podberth place --at`, from start to end, about a snapshot that the server has not loaded
    Old,
    /// The server's resident memory after a restart and 200 answers, and again 15 seconds later
    Memory,
    /// 32 callers at once on a server that has just started, and how many loads they cause
    Cold,
    /// The growth of all tables and indexes: for the first snapshot, for an unchanged one, and for 1% of churn
    Storage,
    /// Every metric and forecast over 2,160 hourly snapshots of five small groups. The median of 20 calls
    Trend,
    /// The incidents of 20 workloads over 540 snapshots, with their changes. The median of 20 calls
    Incidents,
    /// Many clusters on a server whose cache holds a fifth of them: ingested, asked in turn, then asked in one call
    Fleet,
    /// The command line on awkward clusters from files, from start to end, at their size and at a tenth of it
    Shapes,
    /// Karpenter's `Solve` and podberth's plan for 10,000 pods, 5 pools and 768 types. Their nodes must be the same
    Race,
}

impl Part {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// Those for which it needs kube-scheduler's answers.
    pub fn questions(self) -> &'static [Question] {
        match self {
            Self::Engine | Self::Place => &Question::PODS,
            Self::Blocked => &[Question::Blocked],
            Self::Replicas => &[Question::Replicas],
            _ => &[],
        }
    }

    /// Whether it is measured at each size. The others bring their own clusters.
    pub fn is_sized(self) -> bool {
        !matches!(self, Self::Trend | Self::Incidents | Self::Fleet | Self::Shapes | Self::Race)
    }

    pub fn needs_scheduler(self) -> bool {
        self == Self::Memory || !self.questions().is_empty()
    }

    pub async fn measure(self, site: &mut Site<'_>, report: &mut Report) -> Result<()> {
        match self {
            Self::Engine => engine::measure(site, report),
            Self::Plugin => plugin::measure(site, report).await,
            Self::Ingest => snapshots::first_ingest(site, report).await,
            Self::Place => answers::place(site, report).await,
            Self::Blocked => answers::blocked(site, report).await,
            Self::Replicas => answers::replicas(site, report).await,
            Self::Audit => answers::audit(site, report).await,
            Self::WhatIf => answers::what_if(site, report).await,
            Self::Check => answers::check(site, report).await,
            Self::Sustained => load::sustained(site, report).await,
            Self::Churn => load::churn(site, report).await,
            Self::Changes => load::changes(site, report).await,
            Self::Shapes => shapes::measure(site.options, report).await,
            Self::Race => race::measure(report),
            Self::Recording => incidents::recording(site, report).await,
            Self::Restart => snapshots::restart(site, report).await,
            Self::Old => snapshots::old(site, report).await,
            Self::Memory => snapshots::memory(site, report).await,
            Self::Cold => load::cold(site, report).await,
            Self::Storage => history::storage(site, report).await,
            Self::Trend => history::trend(site.options, report).await,
            Self::Incidents => incidents::listing(site.options, report).await,
            Self::Fleet => fleet::measure(site.options, report).await,
        }
    }
}
