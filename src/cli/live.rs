//! A question put to a live cluster, with no server. It is read as the collector reads it, and nothing is stored.

use std::{path::PathBuf, sync::Arc, time::Duration};

use indicatif::ProgressBar;
use tokio::sync::OnceCell;

use super::{collect::Aws, exit::Failure, output};
use crate::{
    collect::{
        AwsSettings, Clues, Collected,
        kubernetes::{LiveCluster, Settings},
    },
    engine::Cluster,
    input::SnapshotBuilder,
    model::{Kind, Live, SnapshotInfo, words},
};

#[derive(clap::Args)]
#[command(next_help_heading = "A live cluster, with no server")]
pub struct LiveArgs {
    /// Read the cluster of this kubeconfig
    #[arg(long, value_name = "FILE", conflicts_with = "from")]
    kubeconfig: Option<PathBuf>,
    /// Read the cluster of this context in your kubeconfig
    #[arg(long, value_name = "NAME", conflicts_with = "from")]
    context: Option<String>,
    /// The AWS profile [default: the environment's credentials, else the kubeconfig's profile]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The cluster's name in EKS [default: what the kubeconfig or the nodes tell]
    #[arg(long, value_name = "NAME")]
    eks_name: Option<String>,
    /// Do not read AWS
    #[arg(long, conflicts_with_all = ["profile", "eks_name"])]
    no_aws: bool,
    /// As `kubectl berth`: look in all namespaces, and not only in that of the context
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The program adds this when it runs as kubectl's plugin.
    #[arg(long, hide = true)]
    as_plugin: bool,
    #[arg(skip)]
    cluster: OnceCell<LiveCluster>,
}

impl LiveArgs {
    pub fn is_chosen(&self) -> bool {
        self.as_plugin || self.kubeconfig.is_some() || self.context.is_some()
    }

    async fn open(&self) -> Result<&LiveCluster, Failure> {
        let settings = Settings { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() };
        Ok(self.cluster.get_or_try_init(async || LiveCluster::open(&settings).await).await?)
    }

    /// Where to look for what exists. Empty stands for everywhere.
    pub async fn namespace_to_search(&self, typed: Option<String>) -> Result<String, Failure> {
        Ok(match typed {
            _ if self.all_namespaces => String::new(),
            None if self.as_plugin => self.open().await?.namespace.clone(),
            typed => typed.unwrap_or_default(),
        })
    }

    /// That of objects which state none, as kubectl would apply them.
    pub async fn namespace_to_apply(&self, typed: Option<String>) -> Result<String, Failure> {
        Ok(match typed {
            Some(typed) => typed,
            None if self.is_chosen() => self.open().await?.namespace.clone(),
            None => "default".into(),
        })
    }

    /// `namespace` is the one to list where the whole cluster is denied, unless it is empty.
    pub async fn read(&self, name: Option<&str>, namespace: &str) -> Result<Cluster, Failure> {
        if name.is_some() && self.kubeconfig.is_none() && self.context.is_none() {
            return Err(Failure::usage(anyhow::anyhow!(
                "--cluster is for a server's clusters; choose a live one with --context"
            )));
        }
        let cluster = self.open().await?;
        let namespace = if namespace.is_empty() { &cluster.namespace } else { namespace };
        let name = name.unwrap_or(if cluster.context.is_empty() { "this cluster" } else { &cluster.context });
        // It draws only on a terminal.
        let progress = ProgressBar::new_spinner().with_message("reading the cluster");
        progress.enable_steady_tick(Duration::from_millis(100));
        let on_listed = |objects| {
            progress.inc(objects as u64);
            progress.set_message(format!("reading the cluster: {} objects", progress.position()));
        };
        let read = async {
            let (kubernetes, only_in_namespace) = cluster.collect_for(Some(namespace), on_listed).await?;
            progress.set_message("reading AWS");
            let aws = self.read_aws(name, &cluster.clues(&kubernetes)).await;
            Ok::<_, Failure>((kubernetes, only_in_namespace, aws))
        };
        let read = read.await;
        progress.finish_and_clear();
        let (kubernetes, only_in_namespace, aws) = read?;
        unseen(&kubernetes, &only_in_namespace, namespace).iter().for_each(|note| output::note(note));
        let aws = aws.inspect_err(|why| output::note(&format!("AWS is not read: {why}"))).unwrap_or_default();
        aws.iter().flat_map(Collected::warnings).for_each(|warning| output::note(&warning));

        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string().into()).unwrap_or_default();
        let live = Live {
            kubeconfig,
            context: cluster.context.as_str().into(),
            namespace: namespace.into(),
            only_in_namespace,
        };
        let info = SnapshotInfo {
            cluster: name.into(),
            live: Some(Arc::new(live)),
            kubernetes: Some(kubernetes.info()),
            aws: aws.as_ref().map(Collected::info),
            ..SnapshotInfo::default()
        };
        let mut builder = SnapshotBuilder::default();
        aws.iter().chain([&kubernetes]).flat_map(|half| &half.objects).for_each(|object| builder.add(object));
        Ok(Cluster::new(builder.finish(info)))
    }

    /// The error is the first line of why it could not be read.
    async fn read_aws(&self, name: &str, clues: &Clues) -> Result<Option<Collected>, String> {
        let (eks_name, profile) = (self.eks_name.clone(), self.profile.clone());
        let is_asked_for = eks_name.is_some() || profile.is_some();
        if self.no_aws || !is_asked_for && !clues.on_aws {
            return Ok(None);
        }
        let settings = AwsSettings { cluster: name.into(), eks_name, profile, ..AwsSettings::default() };
        let collected = Aws { settings, is_asked_for }.collect(clues).await;
        collected.map(Some).map_err(|error| error.to_string().lines().next().unwrap_or_default().into())
    }
}

/// What the user's rights hide, in a line or two.
fn unseen(half: &Collected, only_in_namespace: &[Kind], namespace: &str) -> Vec<String> {
    let (partly, wholly): (Vec<Kind>, Vec<Kind>) =
        half.denied().into_iter().partition(|kind| only_in_namespace.contains(kind));
    let names = |kinds: &[Kind]| words::join(kinds.iter().map(|kind| kind.plural()), ", ");
    let partly = (!partly.is_empty())
        .then(|| format!("you may see these only in the namespace {namespace}: {}", names(&partly)));
    let wholly = (!wholly.is_empty()).then(|| format!("you may not see these at all: {}", names(&wholly)));
    partly.into_iter().chain(wholly).chain(half.failures()).collect()
}
