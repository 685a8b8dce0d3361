//! `podberth collect`.

mod every;
mod job;
mod sender;
mod sink;

use std::{path::PathBuf, time::Duration};

use anyhow::anyhow;
use backon::Retryable;
use clap::builder::NonEmptyStringValueParser as NotEmpty;

pub(super) use self::job::Aws;
use self::{
    job::{CollectJob, NO_AWS_IN_BUILD},
    sink::{Receipt, Sink},
};
use super::{
    exit::{Failure, Outcome},
    logging::Logging,
    output::{self, Output},
    remote::Remote,
    serve, times,
};
use crate::collect::{
    AwsSettings, Clues, Collected, backoff,
    kubernetes::{self, LiveCluster},
};

/// Without `--every`. The pauses add up to between 8 and 16 seconds, which outlasts a restart of the server.
const RETRIES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Your name for the cluster. The first snapshot creates it
    #[arg(long, value_name = "NAME", value_parser = NotEmpty::new())]
    cluster: String,
    /// Keep watching the cluster, and send a snapshot this often, such as 60s [default: collect once]
    #[arg(long, value_parser = interval, value_name = "DURATION")]
    every: Option<Duration>,
    /// Write to this folder, which --from and `podberth ingest` read, instead of the server
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The cluster was rebuilt, so take its first snapshot although it is of another cluster than those before it
    #[arg(long, conflicts_with = "out")]
    rebuilt: bool,
    /// Collect one half, and leave the other as it is
    #[arg(long, value_enum, value_name = "HALF")]
    only: Option<Only>,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    logging: Logging,
    /// The kubeconfig [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE", help_heading = "Kubernetes")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", help_heading = "Kubernetes")]
    context: Option<String>,
    /// The cluster's name in EKS and in tags [default: what the kubeconfig or the nodes tell, else --cluster]
    #[arg(long, value_name = "NAME", value_parser = NotEmpty::new(), help_heading = "AWS")]
    eks_name: Option<String>,
    /// The region [default: what the kubeconfig or the nodes tell, else the AWS SDK's]
    #[arg(long, value_name = "REGION", value_parser = NotEmpty::new(), help_heading = "AWS")]
    region: Option<String>,
    /// The profile in ~/.aws/config [default: the environment's credentials, else the kubeconfig's profile]
    #[arg(long, value_name = "NAME", value_parser = NotEmpty::new(), help_heading = "AWS")]
    profile: Option<String>,
    /// A role to assume
    #[arg(long, value_name = "ARN", value_parser = NotEmpty::new(), help_heading = "AWS")]
    role_arn: Option<String>,
    /// The external id that the role's trust policy asks for
    #[arg(long, value_name = "ID", requires = "role_arn", help_heading = "AWS")]
    external_id: Option<String>,
    /// With --every, how often to read AWS [default: 5m or --every, whichever is longer; with --only aws, --every]
    #[arg(long, value_parser = interval, value_name = "DURATION", requires = "every", help_heading = "AWS")]
    aws_every: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Only {
    Kubernetes,
    Aws,
}

fn interval(text: &str) -> Result<Duration, String> {
    const USEFUL: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(365 * 24);
    Some(times::duration(text)?).filter(|it| USEFUL.contains(it)).ok_or_else(|| "expected 1s to 365d".into())
}

pub async fn run(args: Args) -> Result<Outcome, Failure> {
    // The clients' own logs hold requests and replies, before any trimming.
    args.logging.start(|target| target.split("::").next() == Some("podberth"));
    let Args { cluster: name, only, eks_name, region, profile, role_arn, external_id, .. } = args;
    if only == Some(Only::Aws) && !cfg!(feature = "aws") {
        return Err(Failure::usage(anyhow!(NO_AWS_IN_BUILD)));
    }
    let is_asked_for = only.is_some() || [&eks_name, &region, &profile, &role_arn].iter().any(|flag| flag.is_some());
    let settings = AwsSettings { cluster: name.clone(), eks_name, region, profile, role_arn, external_id };
    let aws = (only != Some(Only::Kubernetes)).then_some(Aws { settings, is_asked_for });
    let sink = match args.out {
        Some(folder) => Sink::Folder(folder),
        None => Sink::server(args.remote, name, args.rebuilt),
    };
    let settings = kubernetes::Settings { kubeconfig: args.kubeconfig, context: args.context };
    let job = async {
        let cluster = if only == Some(Only::Aws) { None } else { Some(LiveCluster::open(&settings).await?) };
        Ok::<_, Failure>(CollectJob { cluster, aws, sink })
    };
    let Some(interval) = args.every else { return once(job.await?, &args.output).await };
    let stop = serve::on_signal().map_err(Failure::service)?;
    let forever = async { every::run(&job.await?, interval, args.aws_every).await };
    stop.run_until_cancelled(forever).await.transpose()?;
    tracing::info!("stopped");
    Ok(Outcome::Good)
}

async fn once(CollectJob { cluster, aws, sink }: CollectJob, output: &Output) -> Result<Outcome, Failure> {
    persist(|| sink.check()).await?;
    let (mut halves, mut clues, mut failure) = (Vec::new(), Clues::default(), None);
    if let Some(cluster) = cluster {
        let half = cluster.collect().await?;
        clues = cluster.clues(&half);
        halves.push(half);
    }
    if let Some(aws) = aws {
        match aws.why_skipped(&clues) {
            Some(reason) if cfg!(feature = "aws") => output::note(reason),
            Some(reason) => output::warning(reason),
            // What was read of the cluster is still worth sending.
            None => match aws.collect(&clues).await {
                Ok(half) => halves.push(half),
                Err(error) => failure = Some(error),
            },
        }
    }
    let is_whole = halves.iter().all(Collected::is_whole);
    halves.iter().flat_map(Collected::warnings).for_each(|warning| output::warning(&warning));
    halves.iter().flat_map(Collected::notes).for_each(|note| output::note(&note));
    if !halves.is_empty() {
        match persist(|| sink.deliver(halves.clone())).await? {
            Receipt::Stored(response) => output.show(&*response)?,
            written => output::note(&written.to_string()),
        }
    }
    failure.map_or(Ok(Outcome::of(is_whole)), |error| Err(error.into()))
}

/// A half carries its own time, so sending it twice stores it once.
async fn persist<T, F: Future<Output = Result<T, Failure>>>(attempt: impl FnMut() -> F) -> Result<T, Failure> {
    attempt
        .retry(backoff(Duration::MAX).take(RETRIES))
        .when(|failure| !failure.is_usage())
        .notify(|failure, pause| output::warning(&format!("{}; trying again in {pause:.0?}", failure.message())))
        .await
}
