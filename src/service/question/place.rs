//! Place: where would these manifests run?

use super::{
    files::{self, NamedText},
    placements::{ClusterEntries, Entry, Placements},
};
use crate::{
    advice::{self, Detail},
    engine::{
        Cluster,
        controllers::{self, Mode},
    },
    input,
    model::{Assumption, Intent, Manifest, Placement, message},
    service::{
        error::Error,
        fleet::Fleet,
        limits::{Limit, Limits},
    },
};

pub struct Place {
    manifest: Manifest,
    intent: Intent,
    together: bool,
    replicas: Limit,
}

impl Place {
    /// `namespace` is that of objects which state none. With `together`, each workload finds those before it placed.
    pub fn read(
        manifests: &[NamedText],
        intents: &[NamedText],
        namespace: &str,
        together: bool,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let budget = files::budget(manifests.len() + intents.len(), limits)?;
        let namespace = files::default_namespace(namespace)?;
        Ok(Self {
            manifest: input::read_manifests(&files::with_default_name(manifests, "manifest"), namespace, &budget)?,
            intent: files::read_intent(intents, &budget)?,
            together,
            replicas: Limit::new("replicas", limits.replicas, "replicas"),
        })
    }

    pub fn answer<T>(
        &self,
        fleet: &mut Fleet,
        detail: Detail,
        mut present: impl FnMut(Placement) -> Result<T, Error>,
    ) -> Result<Placements<T>, Error> {
        if let Some(own) = fleet.caller.namespaces() {
            self.manifest.workloads.iter().try_for_each(|it| own.require(&it.workload.meta.namespace))?;
            self.manifest.unjudged.iter().try_for_each(|it| own.require(&it.id.namespace))?;
        }
        let at = fleet.at;
        let clusters = fleet.ask_each(|cluster| {
            self.check_replicas(cluster)?;
            let answers = advice::place(cluster, &self.manifest, self.together, &self.intent, detail);
            let entries = answers.enumerate().map(|(position, answer)| Entry::new(position, answer?, &mut present));
            Ok(ClusterEntries { caveat: at.caveat(cluster.info()), entries: entries.collect::<Result<_, _>>()? })
        })?;
        let mut merged = Placements::merge(clusters, None);
        if !merged.placements.is_empty() {
            merged.assumptions.push(Assumption::WebhooksAdmit);
        }
        Ok(merged)
    }

    /// It takes the cluster, since a manifest that states no number keeps that of the workload which it replaces.
    fn check_replicas(&self, cluster: &Cluster) -> Result<(), Error> {
        let mut total = 0;
        for submitted in &self.manifest.workloads {
            total += controllers::wanted(cluster, &submitted.workload, Mode::Apply);
            if total > self.replicas.maximum {
                let what = message!("the request, with {total} as far as {},", submitted.workload.id());
                return Err(Error::over(self.replicas, what));
            }
        }
        Ok(())
    }
}
