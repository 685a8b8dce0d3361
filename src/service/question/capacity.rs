//! Capacity: how many replicas could run?

use std::cmp::Reverse;

use super::files::{self, NamedText};
use crate::{
    advice::{Target, capacity},
    engine::Cluster,
    input,
    model::{Capacity, Manifest, Worded},
    service::{
        error::Error,
        fleet::Fleet,
        limits::{Limit, Limits},
    },
};

/// Each takes a search of its own.
const WORKLOADS: Limit = Limit::new("workloads", 50, "workloads");

pub enum CapacityOf {
    Existing(Target),
    Manifest(Box<Manifest>),
}

impl CapacityOf {
    /// With manifests, the target's namespace is that of objects which state none.
    pub fn read(target: Target, manifests: &[NamedText], limits: &Limits) -> Result<Self, Error> {
        match (target.name.is_empty(), manifests.is_empty()) {
            (false, true) => return Ok(Self::Existing(target)),
            (true, false) => {}
            _ => return Err(Error::field("name", "or files is required, and not both")),
        }
        let (budget, namespace) =
            (files::budget(manifests.len(), limits)?, files::default_namespace(&target.namespace)?);
        let manifest = input::read_manifests(&files::with_default_name(manifests, "manifest"), namespace, &budget)?;
        if manifest.workloads.len() > WORKLOADS.maximum {
            return Err(Error::over(WORKLOADS, "the request"));
        }
        Ok(Self::Manifest(manifest.into()))
    }

    pub fn answer(&self, fleet: &mut Fleet) -> Result<Vec<Capacity>, Error> {
        match (self, fleet.caller.namespaces().cloned()) {
            (Self::Manifest(manifest), own) => {
                let namespaces = manifest.workloads.iter().map(|it| &it.workload.meta.namespace);
                let mut namespaces = namespaces.chain(manifest.unjudged.iter().map(|it| &it.id.namespace));
                own.map_or(Ok(()), |own| namespaces.try_for_each(|it| own.require(it)))?;
                merged(fleet, |cluster| Ok(capacity::of_manifest(cluster, manifest)?))
            }
            (Self::Existing(target), own) => {
                let mut ask = |namespace: &str| {
                    let target = Target { namespace: namespace.into(), ..target.clone() };
                    merged(fleet, |cluster| Ok(vec![capacity::of_existing(cluster, &target)?]))
                };
                match own {
                    Some(own) => own.search(target, ask, |all| Some(all.first()?.workload.clone())),
                    None => ask(&target.namespace),
                }
            }
        }
    }
}

fn merged(fleet: &mut Fleet, ask: impl Fn(&Cluster) -> Result<Vec<Capacity>, Error>) -> Result<Vec<Capacity>, Error> {
    let at = fleet.at;
    let by_cluster = fleet.ask_each(ask)?;
    let mut all: Vec<(usize, Capacity)> = by_cluster.into_iter().flat_map(|own| own.into_iter().enumerate()).collect();
    all.sort_by_key(|(position, it)| (*position, Reverse(it.most)));
    for (_, it) in &mut all {
        it.assumptions.splice(..0, at.caveat(&it.snapshot).map(|it| it.message()));
    }
    Ok(all.into_iter().map(|(_, it)| it).collect())
}
