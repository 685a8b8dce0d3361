//! `podberth check`. Charts and kustomize folders are rendered here, and every file is trimmed before it leaves.

mod diff;
mod kustomize;
mod sources;

use std::path::PathBuf;

use self::sources::Sources;
use super::{
    audit::Threshold,
    chart::ChartArgs,
    exit::{Failure, Outcome},
    files::{KindsArgs, check_stdin},
    output,
    source::Common,
};
use crate::v1;

#[derive(clap::Args)]
pub struct Args {
    /// A manifest, an eksctl file, a plan from `terraform show -json`, a folder of such files, a kustomize folder, or -
    /// (standard input). May be repeated
    #[arg(short, long = "filename", required_unless_present = "chart", value_name = "PATH")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    chart: ChartArgs,
    /// The namespace of objects that state none, and of the chart's release [default: default, or that of a live cluster's
    /// context]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    kinds: KindsArgs,
    /// Exit with 1 if a finding matters at least this much. With any value but never, so does data that is too old or too
    /// incomplete to tell
    #[arg(long, default_value = "error", value_name = "SEVERITY")]
    fail_on: Threshold,
    /// Show every object, fix and assumption
    #[arg(long)]
    wide: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Args { files, chart, namespace, kinds, fail_on, wide, common }: Args) -> Result<Outcome, Failure> {
    check_stdin(files.iter().chain(&common.source.from))?;
    let namespace = common.source.live.namespace_to_apply(namespace).await?;
    let (operators, chart) = (kinds.read()?, chart.open(&namespace)?);
    let sources = Sources::read(&files, chart.as_ref())?;
    let request = v1::CheckRequest {
        files: sources.stripped(&operators)?,
        default_namespace: namespace.clone(),
        with_diff: false,
        cluster: common.cluster(),
        at: common.at,
        max_age: common.max_age,
    };
    let mut response = common.ask(request, &namespace, async |advisor, request| advisor.check(request).await).await?;
    let mut edits = diff::Edits::new(&sources, chart.as_ref(), &namespace, &operators);
    for finding in &mut response.findings {
        edits.mend(finding);
    }
    let places = response
        .findings
        .iter_mut()
        .map(|it| &mut it.source)
        .chain(response.objects.iter_mut().map(|it| &mut it.source));
    places.flatten().for_each(|source| sources.relocate(source));

    if common.output.wants_diff() {
        edits.unmended.iter().for_each(|note| output::note(note));
        let (folder, diff) = edits.unified();
        folder.iter().for_each(|it| output::note(&format!("apply the diff in {}", it.display())));
        output::print_verbatim(&diff)?;
    } else {
        common.output.show_at_length(wide, &response)?;
    }
    let is_complete = response.gaps.iter().all(|gap| !gap.decisive) || matches!(fail_on, Threshold::Never);
    Ok(Outcome::of(is_complete && response.findings.iter().all(|finding| finding.severity < fail_on as i32)))
}
