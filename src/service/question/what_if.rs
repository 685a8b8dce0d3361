//! What-if: what would these changes do?

use super::files;
use crate::{
    advice::what_if::{self, WhatIfError},
    input,
    model::{Change, ChangeSet, Impact, Planned, Worded},
    service::{error::Error, fleet::Fleet, limits::Limits},
};

/// The groups, pools and classes of some manifests.
pub fn read_plans(manifests: &[String], limits: &Limits) -> Result<Vec<Planned>, Error> {
    if manifests.is_empty() {
        return Ok(Vec::new());
    }
    let named: Vec<_> = manifests.iter().map(|text| ("the manifest", text.as_bytes())).collect();
    let ChangeSet { manifest, bounds, plans } =
        input::read_change(&named, "default", &files::budget(named.len(), limits)?)?;
    let workloads = manifest.workloads.iter().map(|it| it.workload.id()).chain(bounds.into_iter().map(|it| it.id));
    let others = manifest.unjudged.iter().map(|it| &it.id).chain(manifest.stated.iter().map(|(id, ..)| id));
    match workloads.chain(others.cloned()).next() {
        Some(other) => Err(Error::field(
            "changes",
            format!("can apply only groups, and not {}: use check for that", other.full_name()),
        )),
        None if plans.is_empty() => {
            Err(Error::field("changes", "has a manifest with no NodePool, node class or eksctl group"))
        }
        None => Ok(plans),
    }
}

/// One impact for each cluster that has what the changes name, the worst first. `cap` bounds each list in an impact.
pub fn what_if<T>(
    fleet: &mut Fleet,
    changes: &[Change],
    plans: &[Planned],
    cap: usize,
    mut present: impl FnMut(Impact) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let (at, names_clusters) = (fleet.at, fleet.len() > 1);
    let (audience, is_limited) = (fleet.caller.audience(), fleet.caller.namespaces().is_some());
    let mut impacts = fleet.ask_each(|cluster| {
        let place = if names_clusters { format!("in the cluster {}, ", cluster.info().cluster) } else { String::new() };
        let mut impact = match what_if::what_if(cluster, changes, plans, if is_limited { usize::MAX } else { cap }) {
            Ok(impact) => impact,
            Err(WhatIfError::Impossible(why)) => {
                return Err(Error::field("changes", format!("cannot be made: {place}{why}")));
            }
            Err(WhatIfError::NotFound { what, similar, hint }) => {
                return Err(Error::NotInCluster { message: format!("{place}there is no {what}{hint}"), similar });
            }
        };
        if is_limited {
            audience.cap_own_first(&mut impact, cap);
        }
        impact.assumptions.splice(..0, at.caveat(cluster.info()).map(|it| it.message()));
        Ok((impact.verdict, present(impact)?))
    })?;
    impacts.sort_by_key(|(verdict, _)| *verdict);
    Ok(impacts.into_iter().map(|(_, impact)| impact).collect())
}
