//! Checks of one group. Each file lists its own in `CHECKS`.
//!
//! A check proposes changes, which become its fix only if the check passes with them applied.

mod discovery;
mod eksctl;
mod inspection;
mod launches;
mod lifecycle;
mod missing_tags;
mod size;
mod subnets;
mod wrong_tags;

use std::sync::Arc;

use crate::{
    advice::diagnosis::{Diagnosis, Proposal},
    engine::{Cluster, index::GroupEntry},
    model::{Change, Finding, FindingCode, Fix},
};
pub use inspection::Needs;
use inspection::{Check, DraftFinding, Inspection};

const CHECKS: &[&[Check]] = &[
    discovery::CHECKS,
    missing_tags::CHECKS,
    wrong_tags::CHECKS,
    size::CHECKS,
    launches::CHECKS,
    subnets::CHECKS,
    eksctl::CHECKS,
    lifecycle::CHECKS,
];

pub fn diagnose(cluster: &Cluster, group: &GroupEntry, needs: &Arc<Needs>) -> Vec<Diagnosis> {
    inspect(cluster, group, needs, None)
}

/// Those with these codes, for a group that is known to hold up the pod in `needs`.
pub fn blocking(cluster: &Cluster, group: &GroupEntry, needs: &Arc<Needs>, codes: &[FindingCode]) -> Vec<Diagnosis> {
    inspect(cluster, group, needs, Some(codes))
}

fn inspect(
    cluster: &Cluster,
    group: &GroupEntry,
    needs: &Arc<Needs>,
    blocking: Option<&[FindingCode]>,
) -> Vec<Diagnosis> {
    let (subject, blocks_a_pod) = (group.reference(), blocking.is_some());
    let run = |check: Check| {
        let DraftFinding { code, severity, message, edits, advice } =
            check(&Inspection { cluster, group, needs, blocks_a_pod })
                .filter(|draft| blocking.is_none_or(|codes| codes.contains(&draft.code)))?;
        let changes = edits.into_iter().map(|edit| Change::new(&subject, edit)).collect();
        let (id, needs) = (group.id.clone(), needs.clone());
        let is_cured = Box::new(move |cluster: &Cluster| {
            let group = cluster.groups.get(&id);
            group.is_some_and(|group| check(&Inspection { cluster, group, needs: &needs, blocks_a_pod }).is_none())
        });
        let mut proposals = vec![Proposal::GroupChanges { changes, is_cured }, Proposal::WorkloadFixesToSubject];
        proposals.extend(advice.map(|advice| Proposal::Advice(Fix::advice(advice).into())));
        Some(Diagnosis { finding: Finding::new(code, severity, subject.clone(), message), proposals })
    };
    CHECKS.iter().copied().flatten().copied().filter_map(run).collect()
}
