//! The parts of the benchmark. Each adds its rows to the report, and can be run without the others.

mod answers;
mod engine;
mod fleet;
mod history;
mod load;
mod snapshots;

use anyhow::Result;
use clap::ValueEnum;

use crate::{cluster::Question, report::Report, site::Site};

/// In the order in which they run. Those whose answers are checked come before `Churn` changes the cluster.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    Engine,
    Ingest,
    Place,
    Blocked,
    Replicas,
    Audit,
    WhatIf,
    Sustained,
    Churn,
    Restart,
    Old,
    Memory,
    Cold,
    Storage,
    Trend,
    Fleet,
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
        !matches!(self, Self::Trend | Self::Fleet)
    }

    pub fn needs_scheduler(self) -> bool {
        self == Self::Memory || !self.questions().is_empty()
    }

    pub async fn measure(self, site: &mut Site<'_>, report: &mut Report) -> Result<()> {
        match self {
            Self::Engine => engine::measure(site, report),
            Self::Ingest => snapshots::first_ingest(site, report).await,
            Self::Place => answers::place(site, report).await,
            Self::Blocked => answers::blocked(site, report).await,
            Self::Replicas => answers::replicas(site, report).await,
            Self::Audit => answers::audit(site, report).await,
            Self::WhatIf => answers::what_if(site, report).await,
            Self::Sustained => load::sustained(site, report).await,
            Self::Churn => load::churn(site, report).await,
            Self::Restart => snapshots::restart(site, report).await,
            Self::Old => snapshots::old(site, report).await,
            Self::Memory => snapshots::memory(site, report).await,
            Self::Cold => load::cold(site, report).await,
            Self::Storage => history::storage(site, report).await,
            Self::Trend => history::trend(site.options, report).await,
            Self::Fleet => fleet::measure(site.options, report).await,
        }
    }
}
