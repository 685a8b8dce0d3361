//! The Kubernetes half: listed once, or kept current by watches.

mod api;
mod config;
mod finish;
mod list;
mod source;
mod status;
mod watch;

use futures::future::join_all;
use jiff::Timestamp;

use self::{api::ApiServer, finish::finish, source::Source};
pub use self::{config::Settings, watch::Mirror};
use super::{
    clues::Clues,
    error::CollectError,
    half::{Collected, Fault},
};
use crate::model::{Half, Kind};

pub struct LiveCluster {
    api: ApiServer,
    clues: Clues,
    /// Empty for a pod's service account.
    pub context: String,
    /// The context's.
    pub namespace: String,
}

impl LiveCluster {
    /// Reads the settings and runs the credential plugin, if there is one. It does not call the cluster yet.
    pub async fn open(settings: &Settings) -> Result<Self, CollectError> {
        let (config, clues, context) = settings.load().await?;
        Ok(Self { namespace: config.default_namespace.clone(), api: ApiServer::new(config).await?, clues, context })
    }

    /// What the kubeconfig and a collected half tell of the AWS side.
    pub fn clues(&self, half: &Collected) -> Clues {
        self.clues.clone().with_objects(half)
    }

    pub async fn collect(&self) -> Result<Collected, CollectError> {
        Ok(self.collect_for(None, |_| {}).await?.0)
    }

    /// A kind that is denied across the cluster is listed in the namespace, if one is given. Also gives the kinds that this
    /// worked for. `on_listed` is told of each list as it ends, with the number of its objects.
    pub async fn collect_for(
        &self,
        namespace: Option<&str>,
        on_listed: impl Fn(usize),
    ) -> Result<(Collected, Vec<Kind>), CollectError> {
        let mut half = Collected::new(Half::Kubernetes, Timestamp::now());
        self.api.greet().await?;
        let sources = Source::all();
        let list = async |source: &Source| {
            let all = list::list(&self.api, source).await.map(|listing| listing.objects);
            let own = match (&all, namespace) {
                (Err(Fault::Denied(_)), Some(namespace)) => list::within(&self.api, source, namespace).await,
                _ => None,
            };
            on_listed(all.as_ref().ok().or(own.as_ref()).map_or(0, Vec::len));
            (all, own)
        };
        let mut only_in_namespace = Vec::new();
        for (source, (all, own)) in sources.iter().zip(join_all(sources.iter().map(&list)).await) {
            half.add(source.kind, all);
            only_in_namespace.extend(own.is_some().then_some(source.kind));
            half.objects.extend(own.into_iter().flatten());
        }
        only_in_namespace.dedup();
        Ok((finish(&self.api, half).await?, only_in_namespace))
    }

    /// Starts the watches, which end with the mirror.
    pub fn mirror(&self) -> Mirror {
        Mirror::start(self.api.clone())
    }
}
