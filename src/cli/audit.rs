//! `podberth audit`.

use super::{
    Failure, Outcome,
    ask::{Common, outcome},
};
use crate::{api::audit::Audit, v1};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Severity {
    Note = v1::Severity::Note as isize,
    Warning = v1::Severity::Warning as isize,
    Error = v1::Severity::Error as isize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Threshold {
    Note = Severity::Note as isize,
    Warning = Severity::Warning as isize,
    Error = Severity::Error as isize,
    Never = i32::MAX as isize,
}

/// Which findings to report.
#[derive(clap::Args)]
pub(super) struct Scope {
    /// Only findings with this code. May be repeated, or hold several with commas between them
    #[arg(long = "code", value_name = "CODE", value_delimiter = ',')]
    pub(super) codes: Vec<String>,
    /// Only findings that matter at least this much
    #[arg(long, default_value = "note")]
    pub(super) severity: Severity,
    /// Only findings about workloads in this namespace. May be repeated
    #[arg(short, long = "namespace", value_name = "NAMESPACE", value_delimiter = ',')]
    pub(super) namespaces: Vec<String>,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Exit with 1 if a reported finding matters at least this much
    #[arg(long, default_value = "error", value_name = "SEVERITY")]
    fail_on: Threshold,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Args { scope, fail_on, common }: Args) -> Result<Outcome, Failure> {
    let Scope { codes, severity, namespaces } = scope;
    let request = v1::AuditRequest {
        cluster: common.cluster.clone().unwrap_or_default(),
        codes,
        min_severity: severity as i32,
        namespaces,
        at: common.at,
    };
    let response = match &common.remote {
        remote if common.from.is_empty() => {
            remote.response(remote.advisor().await?.audit(remote.request(request)).await)?
        }
        _ => common.ask_files::<Audit>(request)?,
    };
    common.output.show(&response)?;
    let is_complete = response.skipped_clusters.is_empty() || matches!(fail_on, Threshold::Never);
    Ok(outcome(is_complete && response.findings.iter().all(|finding| finding.severity < fail_on as i32)))
}
