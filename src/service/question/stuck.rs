//! Explain, for every workload that waits.

use std::collections::BTreeSet;

use super::placements::{ClusterEntries, Entry, Placements};
use crate::{
    advice::{self, Detail, Target},
    model::{Gap, GapCause, Intent, Kind, ObjectRef, Placement, SnapshotHalf, SnapshotInfo},
    service::{error::Error, fleet::Fleet},
};

/// Of each cluster. A search for fixes takes time.
const MOST_EXPLAINED: usize = 30;

pub struct StuckIn {
    pub snapshot: SnapshotInfo,
    pub count: usize,
    /// Workloads of other namespaces that have a pod waiting, as far as the caller may know.
    pub elsewhere: usize,
    /// What could hide one that is stuck.
    pub gaps: Vec<Gap>,
}

/// An empty namespace stands for all.
pub fn stuck<T>(
    fleet: &mut Fleet,
    namespace: &str,
    detail: Detail,
    mut present: impl FnMut(Placement) -> Result<T, Error>,
) -> Result<(Placements<T>, Vec<StuckIn>), Error> {
    let (at, caller, mut tallies) = (fleet.at, fleet.caller.clone(), Vec::new());
    let wanted = caller.narrow(Vec::from_iter((!namespace.is_empty()).then(|| namespace.to_owned())))?;
    let is_asked = |namespace: &str| wanted.is_empty() || wanted.iter().any(|it| it == namespace);
    let is_shown = |namespace: &str| caller.namespaces().is_none_or(|own| own.has(namespace));
    let clusters = fleet.ask_each(|cluster| {
        let (info, all, mut entries) = (cluster.info(), advice::stuck(cluster, is_asked), Vec::new());
        if !namespace.is_empty() && !cluster.may_have_namespace(namespace) {
            return Err(Error::NotInCluster {
                message: format!("there is no namespace {namespace:?}"),
                similar: Vec::new(),
            });
        }
        for id in all.iter().take(MOST_EXPLAINED) {
            let target =
                Target { kind: id.kind.to_string(), namespace: id.namespace.to_string(), name: id.name.to_string() };
            entries.push(Entry::new(
                entries.len(),
                advice::explain(cluster, &target, &Intent::default(), detail)?,
                &mut present,
            )?);
        }
        let waiting = cluster.waiting_pods().map(|pod| &*pod.workload);
        let elsewhere =
            BTreeSet::from_iter(waiting.filter(|id| !is_asked(&id.namespace) && is_shown(&id.namespace))).len();
        let unlisted = (!info.is_collected_in(Kind::Pod, namespace)).then(|| {
            let absent = Gap::new(ObjectRef::new(Kind::Pod, "", ""), GapCause::KindAbsent);
            info.coverage(Kind::Pod).and_then(|it| it.gap(Kind::Pod)).unwrap_or(absent)
        });
        let gaps = info.age_gap(SnapshotHalf::Kubernetes).into_iter().chain(unlisted).collect();
        tallies.push(StuckIn { snapshot: info.clone(), count: all.len(), elsewhere, gaps });
        Ok(ClusterEntries { caveat: at.caveat(info), entries })
    })?;
    Ok((Placements::merge(clusters, None), tallies))
}
