//! The kinds that Kubernetes itself serves. `scripts/generate_schema.py` writes the table.

use crate::{
    input::documents::Type,
    model::{Refusal, group_of, words},
};

/// Stands for the suffix that the API server gives a `generateName`.
pub(super) const GENERATED: &str = "xxxxx";

/// Each `apiVersion` with each of its kinds.
fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows =
        include_str!("kinds.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
    rows.flat_map(|(api_version, kinds)| kinds.split(' ').map(move |kind| (api_version, kind)))
}

pub(super) fn is_served(of: &Type) -> bool {
    all().any(|(api_version, kind)| api_version == of.api_version && kind == of.kind)
}

/// Whether no custom resource can be in this group. The name of theirs has a dot.
pub(super) fn is_built_in(api_version: &str) -> bool {
    let group = group_of(api_version);
    !group.contains('.') || all().any(|(own, _)| group_of(own) == group)
}

/// Why the API server has no such kind. `None` if it has, or may have by a custom resource.
pub(super) fn fault(of: &Type) -> Option<Refusal> {
    let Type { api_version, kind } = of;
    // Other projects put kinds of their own in some of Kubernetes' groups, under other versions.
    let is_closed = !group_of(api_version).contains('.') || all().any(|(own, _)| own == api_version);
    let elsewhere = all()
        .filter(|(_, own)| own == kind)
        .map(|(own, _)| own)
        .min_by_key(|own| (group_of(own) != group_of(api_version), own.len()));
    match elsewhere {
        _ if is_served(of) || !is_built_in(api_version) => None,
        Some(served) if api_version.is_empty() => {
            Some(Refusal::invalid("apiVersion", format!("it is missing: write apiVersion: {served}")))
        }
        Some(served) => Some(Refusal::invalid(
            "apiVersion",
            format!("Kubernetes does not serve {kind} in {api_version:?}: write {served}"),
        )),
        None if is_closed => {
            let near = words::similar(kind, all().filter(|(own, _)| own == api_version).map(|(_, kind)| kind));
            let advice = near.first().map(|near| format!(": did you mean {near}?")).unwrap_or_default();
            Some(Refusal::invalid("kind", format!("{kind:?} is not a kind in {api_version:?}{advice}")))
        }
        None => None,
    }
}
