//! What is each group, and who runs on it?

use crate::{
    advice::overview::groups,
    engine::{Cluster, index::GroupEntry},
    model::{GroupDetail, SnapshotInfo, words},
    service::{error::Error, fleet::Fleet},
};

/// In order of cluster and name. An empty name stands for all.
pub fn describe_groups<T>(
    fleet: &mut Fleet,
    name: &str,
    mut present: impl FnMut(&SnapshotInfo, GroupDetail) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let caller = fleet.caller.clone();
    let is_shown = |namespace: &str| caller.namespaces().is_none_or(|own| own.has(namespace));
    let by_cluster = fleet.ask_each(|cluster| {
        let mut chosen = if name.is_empty() { cluster.groups.iter().collect() } else { named(cluster, "", name)? };
        chosen.sort_by_key(|group| (group.id.name.clone(), group.id.kind));
        let told = chosen.into_iter().map(|group| present(cluster.info(), groups::detail(cluster, group, is_shown)));
        told.collect::<Result<Vec<T>, Error>>()
    })?;
    Ok(by_cluster.into_iter().flatten().collect())
}

/// At least one. An empty kind stands for any.
pub fn named<'a>(cluster: &'a Cluster, kind: &str, name: &str) -> Result<Vec<&'a GroupEntry>, Error> {
    let is_meant = |group: &&GroupEntry| {
        group.id.name == name && (kind.is_empty() || group.id.kind.as_str().eq_ignore_ascii_case(kind))
    };
    let found = Vec::from_iter(cluster.groups.iter().filter(is_meant));
    if !found.is_empty() {
        return Ok(found);
    }
    let names = cluster.groups.iter().map(|group| group.id.name.as_str());
    let similar: Vec<String> = words::similar(name, names).into_iter().map(String::from).collect();
    let kind = if kind.is_empty() { "group" } else { kind };
    let hint = similar.iter().find(|near| *near != name).map(|near| format!("; did you mean {near}?"));
    Err(Error::NotInCluster { message: format!("there is no {kind} {name:?}{}", hint.unwrap_or_default()), similar })
}
