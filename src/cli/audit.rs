//! `podberth audit`.

use std::{collections::BTreeMap, path::PathBuf};

use super::{
    exit::{Failure, Outcome},
    files::read_manifests,
    source::Common,
};
use crate::{input, model::ObjectRef, render, v1};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Severity {
    Note = v1::Severity::Note as isize,
    Warning = v1::Severity::Warning as isize,
    Error = v1::Severity::Error as isize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Threshold {
    Note = Severity::Note as isize,
    Warning = Severity::Warning as isize,
    Error = Severity::Error as isize,
    Never = i32::MAX as isize,
}

/// Which findings to report.
#[derive(clap::Args)]
pub(super) struct ScopeArgs {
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
    scope: ScopeArgs,
    /// Only findings about the workloads of this manifest or folder, each with its line. One that states no namespace
    /// stands for any. May be repeated
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Exit with 1 if a reported finding matters at least this much. With any value but never, so does data that is
    /// partly missing or too old
    #[arg(long, default_value = "error", value_name = "SEVERITY")]
    fail_on: Threshold,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Args { scope, files, fail_on, common }: Args) -> Result<Outcome, Failure> {
    let ScopeArgs { codes, severity, mut namespaces } = scope;
    let namespace = common.source.live.namespace_to_search(namespaces.first().cloned()).await?;
    if namespaces.len() <= 1 {
        namespaces = Vec::from_iter(Some(namespace.clone()).filter(|it| !it.is_empty()));
    }
    let request = v1::AuditRequest {
        cluster: common.cluster(),
        codes,
        min_severity: severity as i32,
        namespaces,
        at: common.at,
        max_age: common.max_age,
    };
    let sources = (!files.is_empty()).then(|| sources(&files)).transpose()?;
    let mut response = common.ask(request, &namespace, async |advisor, request| advisor.audit(request).await).await?;
    if let Some(sources) = sources {
        response.findings.retain_mut(|finding| {
            let v1::ObjectRef { kind, namespace, name } = finding.subject.clone().unwrap_or_default();
            let source = |namespace: &str| sources.get(&ObjectRef::new(kind.as_str(), namespace, &name));
            finding.source = source(&namespace).or(source(ANY_NAMESPACE)).cloned();
            finding.source.is_some()
        });
    }
    common.output.show(&response)?;
    let is_complete = render::is_whole(&response) || matches!(fail_on, Threshold::Never);
    Ok(Outcome::of(is_complete && response.findings.iter().all(|finding| finding.severity < fail_on as i32)))
}

const ANY_NAMESPACE: &str = "any-namespace-at-all";

/// Where each workload is stated.
fn sources(paths: &[PathBuf]) -> Result<BTreeMap<ObjectRef, v1::Source>, Failure> {
    let files = read_manifests(paths, &input::Operators::default())?;
    let files: Vec<_> = files.iter().map(|file| (file.file_name.as_str(), file.manifest.as_bytes())).collect();
    let workloads = input::read_manifests(&files, ANY_NAMESPACE, &input::Budget::default())
        .map_err(Failure::usage)?
        .workloads
        .into_iter();
    Ok(workloads
        .map(|it| (it.workload.id(), v1::Source { file: it.source.file.into(), line: it.source.line }))
        .collect())
}
