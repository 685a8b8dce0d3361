//! `podberth place` and `podberth explain`. One request goes either to a server or, with `--from`, to the function that
//! the server would call.

use std::path::PathBuf;

use anyhow::anyhow;
use jiff::Timestamp;
use tonic::{Request, Response, Status};

use super::{
    chart::{ChartArgs, name_keys},
    exit::{Failure, Outcome},
    files::{KindsArgs, check_stdin, read, read_manifests},
    output::{self, Output},
    remote::{Link, Remote},
    times,
};
use crate::{
    api::{limits::AnswerSize, question::Question},
    engine::Cluster,
    input,
    render::{Readable, by_workload, is_clean},
    service::{Fleet, Limits},
    v1::{self, advisor_service_client::AdvisorServiceClient},
};

/// What a snapshot from files is called without `--cluster`.
const UNNAMED: &str = "local";

/// What every question takes.
#[derive(clap::Args)]
pub(super) struct Common {
    /// The cluster to ask about [default: all]. With --from, it only names the snapshot
    #[arg(long, value_name = "NAME")]
    pub(super) cluster: Option<String>,
    /// Answer as of a time, such as 2026-03-01T09:00:00Z or '2d ago', or of a snapshot's id [default: the newest]
    #[arg(long, value_parser = times::point, conflicts_with = "from", value_name = "TIME")]
    pub(super) at: Option<v1::PointInTime>,
    /// Data from a server that is older than this gives an unknown answer [default: the server's limit, a day unless it
    /// was changed]
    #[arg(long, value_parser = times::max_age, value_name = "DURATION")]
    pub(super) max_age: Option<pbjson_types::Duration>,
    /// Read the snapshot from a file, a folder or - (standard input), and use no server. May be repeated
    #[arg(long, value_name = "PATH")]
    pub(super) from: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) remote: Remote,
    #[command(flatten)]
    pub(super) output: Output,
}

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
    /// The namespace of objects that state none
    #[arg(short, long, default_value = "default")]
    namespace: String,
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
    check_stdin(files.iter().chain(&intent.intent).chain(&common.from))?;
    let (operators, chart) = (kinds.read()?, chart.open(&namespace)?);
    let rendered = chart.as_ref().map(|chart| chart.manifests(&operators)).transpose()?;
    let mut files = read_manifests(&files, &operators)?.into_iter().chain(rendered.into_iter().flatten());
    let first = files.next().unwrap_or_default();
    let request = v1::PlaceRequest {
        manifest: first.manifest,
        file_name: first.file_name,
        additional_files: files.collect(),
        default_namespace: namespace,
        cluster: common.cluster.clone().unwrap_or_default(),
        together,
        intent_files: intent.read()?,
        at: common.at,
        max_age: common.max_age,
        max_nodes: detail.max_nodes,
        all_nodes: detail.all_nodes,
    };
    let mut response = common.ask(request, async |advisor, request| advisor.place(request).await).await?;
    if let Some(chart) = &chart {
        name_keys(chart, &operators, response.placements.iter_mut().filter_map(|it| it.fixes.first_mut()));
    }
    detail.show(&response, &common.output)?;

    // A workload needs only one cluster that takes it. One that was skipped cannot spoil that.
    Ok(Outcome::of(by_workload(&response.placements).all(|choices| choices.iter().any(is_clean))))
}

pub async fn explain(args: ExplainArgs) -> Result<Outcome, Failure> {
    let ExplainArgs { target, name, namespace, text, chart, intent, common, detail } = args;
    let mut target = target.unwrap_or_default();
    let text = text.or_else(|| (target == "-").then(|| std::mem::take(&mut target).into()));
    check_stdin(text.iter().chain(&intent.intent).chain(&common.from))?;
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
    let request = v1::ExplainRequest {
        kind: kind.into(),
        namespace: namespace.unwrap_or_default(),
        name: name.into(),
        cluster: common.cluster.clone().unwrap_or_default(),
        max_nodes: detail.max_nodes,
        all_nodes: detail.all_nodes,
        intent_files: intent.read()?,
        pasted_text: pasted_text.unwrap_or_default(),
        at: common.at,
        max_age: common.max_age,
    };
    let mut response = match &common.remote {
        remote if common.from.is_empty() => match remote.advisor().await {
            // Pasted text can be explained by itself, with no server.
            Err(_) if request.name.is_empty() && remote.is_default() => answer_locally(request, || Ok(None))?,
            advisor => remote.response(advisor?.explain(remote.request(request)).await)?,
        },
        _ => common.ask_files(request)?,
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

/// From `KIND/NAME`, `KIND NAME` or a name alone.
pub(super) fn kind_and_name<'a>(first: &'a str, second: Option<&'a str>) -> Result<(&'a str, &'a str), Failure> {
    match (first.split_once('/'), second) {
        (None, None) => Ok(("", first)),
        (None, Some(name)) => Ok((first, name)),
        (Some((kind, name)), None) if !name.contains('/') => Ok((kind, name)),
        _ => Err(Failure::usage(anyhow!("name one workload, as KIND/NAME, and give its namespace with -n"))),
    }
}

impl Common {
    /// Asks the server by way of `rpc`, or else the files of `--from`.
    pub(super) async fn ask<Q: Question>(
        &self,
        request: Q,
        rpc: impl AsyncFnOnce(&mut AdvisorServiceClient<Link>, Request<Q>) -> Result<Response<Q::Response>, Status>,
    ) -> Result<Q::Response, Failure> {
        if !self.from.is_empty() {
            return self.ask_files(request);
        }
        self.remote.response(rpc(&mut self.remote.advisor().await?, self.remote.request(request)).await)
    }

    fn ask_files<Q: Question>(&self, request: Q) -> Result<Q::Response, Failure> {
        answer_locally(request, || {
            let name = self.cluster.as_deref().unwrap_or(UNNAMED);
            let (mut snapshot, warnings) =
                input::read_snapshot(&self.from, name, Timestamp::now()).map_err(Failure::usage)?;
            snapshot.info.unnamed = self.cluster.is_none();
            warnings.iter().for_each(|warning| output::warning(warning));
            Ok(Some(Cluster::new(snapshot)))
        })
    }
}

/// The cluster is read only once the request is found sound.
fn answer_locally<Q: Question>(
    request: Q,
    read_cluster: impl FnOnce() -> Result<Option<Cluster>, Failure>,
) -> Result<Q::Response, Failure> {
    let question = request.parse(&Limits::DEFAULT)?;
    Ok(Q::respond(question, Fleet::local(read_cluster()?), AnswerSize::new(&Limits::DEFAULT))?)
}

impl DetailArgs {
    fn show(&self, response: &impl Readable, output: &Output) -> Result<(), Failure> {
        if self.wide || self.all_nodes { output.show(response) } else { output.show_short(response) }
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
