//! `podberth place`, `podberth explain` and `podberth stuck`.

use std::path::PathBuf;

use anyhow::anyhow;

use super::{
    chart::{ChartArgs, name_keys},
    exit::{Failure, Outcome},
    files::{KindsArgs, check_stdin, read, read_manifests},
    output::Output,
    source::Common,
};
use crate::{
    api::{limits::AnswerSize, question::Question},
    input,
    render::{Readable, Stuck, by_workload, is_clean},
    service::{Fleet, Limits},
    v1,
};

#[derive(clap::Args)]
struct DetailArgs {
    /// Show every group, blocker, fix and assumption. Without it, an answer takes at most 25 lines for each workload
    #[arg(long)]
    wide: bool,
    /// The cap on lists of node names
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..), value_name = "COUNT")]
    max_nodes: u32,
    /// Give every node's verdict, and lift all caps. Implies --wide
    #[arg(long)]
    all_nodes: bool,
}

#[derive(clap::Args)]
struct IntentArgs {
    /// Helm values, a HelmRelease, an Argo CD Application or an operator's resource: tell which of its placement
    /// settings the pod lacks. May be repeated
    #[arg(long, value_name = "FILE")]
    intent: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct PlaceArgs {
    /// A manifest in YAML or JSON, a folder of them, or - (standard input). May be repeated
    #[arg(short, long = "filename", required_unless_present = "chart", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    chart: ChartArgs,
    #[command(flatten)]
    kinds: KindsArgs,
    /// The namespace of objects that state none [default: default, or that of a live cluster's context]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Place the workloads in order, as one release, rather than each alone
    #[arg(long)]
    together: bool,
    #[command(flatten)]
    intent: IntentArgs,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    detail: DetailArgs,
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// The workload or pod, such as deploy/checkout. A name alone looks in every kind. Or a scheduling message in
    /// quotes, or - to read text from standard input
    #[arg(value_name = "KIND/NAME", required_unless_present = "text")]
    target: Option<String>,
    /// The name, when the kind is given apart as in `explain deploy checkout`
    name: Option<String>,
    /// The namespace [default: any]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Find the workload from `kubectl describe pod` output or events, in a file or - (standard input)
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,
    /// Judge it as if it were scaled to this size
    #[arg(long, value_name = "COUNT")]
    replicas: Option<u32>,
    #[command(flatten)]
    chart: ChartArgs,
    #[command(flatten)]
    intent: IntentArgs,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    detail: DetailArgs,
}

pub async fn place(args: PlaceArgs) -> Result<Outcome, Failure> {
    let PlaceArgs { files, chart, kinds, namespace, together, intent, common, detail } = args;
    check_stdin(files.iter().chain(&intent.intent).chain(&common.source.from))?;
    let namespace = common.source.live.namespace_to_apply(namespace).await?;
    let (operators, chart) = (kinds.read()?, chart.open(&namespace)?);
    let rendered = chart.as_ref().map(|chart| chart.manifests(&operators)).transpose()?;
    let mut files = read_manifests(&files, &operators)?.into_iter().chain(rendered.into_iter().flatten());
    let first = files.next().unwrap_or_default();
    let request = v1::PlaceRequest {
        manifest: first.manifest,
        file_name: first.file_name,
        additional_files: files.collect(),
        default_namespace: namespace.clone(),
        cluster: common.cluster(),
        together,
        intent_files: intent.read()?,
        at: common.at,
        max_age: common.max_age,
        max_nodes: detail.max_nodes,
        all_nodes: detail.all_nodes,
    };
    let mut response = common.ask(request, &namespace, async |advisor, request| advisor.place(request).await).await?;
    if let Some(chart) = &chart {
        name_keys(chart, &operators, response.placements.iter_mut().filter_map(|it| it.fixes.first_mut()));
    }
    detail.show(&response, &common.output)?;

    // A workload needs only one cluster that takes it. One that was skipped cannot spoil that.
    Ok(Outcome::of(by_workload(&response.placements).all(|choices| choices.iter().any(is_clean))))
}

pub async fn explain(args: ExplainArgs) -> Result<Outcome, Failure> {
    let ExplainArgs { target, name, namespace, text, replicas, chart, intent, common, detail } = args;
    let mut target = target.unwrap_or_default();
    let text = text.or_else(|| (target == "-").then(|| std::mem::take(&mut target).into()));
    check_stdin(text.iter().chain(&intent.intent).chain(&common.source.from))?;
    // No name has a space in it.
    let text = match text {
        Some(path) => Some(read(&path)?),
        None if target.trim().contains(char::is_whitespace) => {
            Some(("the argument".into(), std::mem::take(&mut target).into_bytes()))
        }
        None => None,
    };
    // The environment in a description stays on this machine.
    let pasted_text =
        text.map(|(name, bytes)| input::strip_pasted(&name, &bytes)).transpose().map_err(Failure::usage)?;
    let (kind, name) = kind_and_name(&target, name.as_deref())?;
    // Pasted text tells its own namespace.
    let namespace = if name.is_empty() {
        namespace.unwrap_or_default()
    } else {
        common.source.live.namespace_to_search(namespace).await?
    };
    let request = v1::ExplainRequest {
        replicas,
        stuck: false,
        kind: kind.into(),
        namespace: namespace.clone(),
        name: name.into(),
        cluster: common.cluster(),
        max_nodes: detail.max_nodes,
        all_nodes: detail.all_nodes,
        intent_files: intent.read()?,
        pasted_text: pasted_text.unwrap_or_default(),
        at: common.at,
        max_age: common.max_age,
    };
    // Pasted text can be explained by itself, with no server.
    let may_stand_alone = request.name.is_empty() && common.source.is_server() && common.source.remote.is_default();
    let mut response = if may_stand_alone && common.source.remote.advisor().await.is_err() {
        v1::ExplainRequest::respond(
            request.parse(&Limits::DEFAULT)?,
            Fleet::local([]),
            AnswerSize::new(&Limits::DEFAULT),
        )?
    } else {
        common.ask(request, &namespace, async |advisor, request| advisor.explain(request).await).await?
    };
    let workload = response.placements.first().and_then(|it| it.workload.as_ref());
    if let Some(chart) = chart.open(workload.map_or("default", |it| &it.namespace))? {
        name_keys(
            &chart,
            &input::Operators::default(),
            response.placements.iter_mut().filter_map(|it| it.fixes.first_mut()),
        );
    }
    detail.show(&response, &common.output)?;
    Ok(Outcome::of(response.skipped_clusters.is_empty() && response.placements.iter().all(is_clean)))
}

#[derive(clap::Args)]
pub struct StuckArgs {
    /// The namespace [default: all]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Explain each in full
    #[arg(long)]
    wide: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn stuck(StuckArgs { namespace, wide, common }: StuckArgs) -> Result<Outcome, Failure> {
    let namespace = common.source.live.namespace_to_search(namespace).await?;
    let (cluster, at, max_age) = (common.cluster(), common.at, common.max_age);
    let request =
        v1::ExplainRequest { stuck: true, namespace: namespace.clone(), cluster, at, max_age, ..Default::default() };
    let response = common.ask(request, &namespace, async |advisor, request| advisor.explain(request).await).await?;
    let stuck = Stuck { response, namespace };
    common.output.show_at_length(wide, &stuck)?;
    Ok(Outcome::of(stuck.is_whole() && stuck.response.placements.iter().all(is_clean)))
}

/// From `KIND/NAME`, `KIND NAME` or a name alone.
pub(super) fn kind_and_name<'a>(first: &'a str, second: Option<&'a str>) -> Result<(&'a str, &'a str), Failure> {
    match (first.split_once('/'), second) {
        (None, None) => Ok(("", first)),
        (None, Some(name)) => Ok((first, name)),
        (Some((kind, name)), None) if !name.contains('/') => Ok((kind, name)),
        _ => Err(Failure::usage(anyhow!("name one workload, as KIND/NAME, and give its namespace with -n"))),
    }
}

impl DetailArgs {
    fn show(&self, response: &impl Readable, output: &Output) -> Result<(), Failure> {
        output.show_at_length(self.wide || self.all_nodes, response)
    }
}

impl IntentArgs {
    /// Values files hold passwords, which stay on this machine.
    fn read(&self) -> Result<Vec<v1::IntentFile>, Failure> {
        let one = |path: &PathBuf| {
            let (file_name, bytes) = read(path)?;
            Ok(v1::IntentFile { content: input::strip_intent(&file_name, &bytes).map_err(Failure::usage)?, file_name })
        };
        self.intent.iter().map(one).collect()
    }
}
