//! Check: what would this change make worse?

use super::files::{self, NamedText};
use crate::{
    advice,
    engine::controllers::{self, Mode},
    input,
    model::{ChangeSet, CheckReport, Worded, message},
    service::{
        error::Error,
        fleet::Fleet,
        limits::{Limit, Limits},
    },
};

pub struct Check {
    change: ChangeSet,
    replicas: Limit,
}

impl Check {
    /// `namespace` is that of objects which state none.
    pub fn read(texts: &[NamedText], namespace: &str, limits: &Limits) -> Result<Self, Error> {
        if texts.is_empty() {
            return Err(Error::field("files", "is empty; give at least one"));
        }
        let (budget, namespace) = (files::budget(texts.len(), limits)?, files::default_namespace(namespace)?);
        let change = input::read_change(&files::with_default_name(texts, "change"), namespace, &budget)?;
        Ok(Self { change, replicas: Limit::new("replicas", limits.replicas, "replicas") })
    }

    pub fn answer(&self, fleet: &mut Fleet) -> Result<CheckReport, Error> {
        let ChangeSet { manifest, bounds, .. } = &self.change;
        if let Some(own) = fleet.caller.namespaces() {
            let workloads = manifest.workloads.iter().map(|it| &it.workload.meta.namespace);
            let others = manifest
                .unjudged
                .iter()
                .map(|it| &it.id)
                .chain(bounds.iter().map(|it| &it.id))
                .chain(manifest.stated.iter().map(|(id, ..)| id));
            workloads
                .chain(others.map(|id| &id.namespace))
                .filter(|it| !it.is_empty())
                .try_for_each(|it| own.require(it))?;
        }
        if fleet.len() > 1 {
            return Err(Error::field(
                "cluster",
                "is empty, and there are several: name the one that the change is for",
            ));
        }
        let at = fleet.at;
        let mut reports = fleet.ask_each(|cluster| {
            let stated = manifest.workloads.iter().map(|it| controllers::wanted(cluster, &it.workload, Mode::Apply));
            let total: usize = stated.chain(bounds.iter().map(|it| it.max as usize)).sum();
            if total > self.replicas.maximum {
                return Err(Error::over(self.replicas, message!("the request, with {total},")));
            }
            let mut report = advice::check(cluster, &self.change)?;
            report.assumptions.splice(..0, at.caveat(cluster.info()).map(|it| it.message()));
            Ok(report)
        })?;
        reports.pop().ok_or(Error::NoClusters)
    }
}
