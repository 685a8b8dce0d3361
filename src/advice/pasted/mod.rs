//! Explain for pasted text: the workload that it is about, or else what it shows by itself.

mod alone;
mod search;

use std::collections::BTreeSet;

pub use search::{Match, candidates};

use super::{error::QuestionError, target::Target};
use crate::model::{Assumption, ObjectRef, Pasted, Placement, Str, message};

pub enum Identified {
    /// The one workload or pod that the text is about, the clusters that have it, and how it was told.
    Found { clusters: Vec<Str>, target: Target, assumption: Option<Box<Assumption>> },
    /// A placement of no cluster, with an unknown verdict.
    TextAlone(Box<Placement>),
}

/// Chooses among the [`candidates`] of each cluster that was searched.
pub fn identify(by_cluster: &[Vec<Match>], pasted: &Pasted) -> Result<Identified, QuestionError> {
    let mut found: Vec<&Match> = by_cluster.iter().flatten().collect();
    let has_direct: BTreeSet<usize> = found.iter().filter(|it| it.is_direct).map(|it| it.pod).collect();
    found.retain(|it| it.is_direct || !has_direct.contains(&it.pod));
    found.sort_by_key(|it| it.pod);
    let choices: BTreeSet<_> = found.iter().map(|it| &it.workload).collect();
    let Some(first) = found.first() else {
        return Ok(Identified::TextAlone(Box::new(alone::placement(pasted, !by_cluster.is_empty()))));
    };
    if choices.len() > 1 {
        let target = "the workload that the text is about".into();
        return Err(QuestionError::Ambiguous { target, choices: choices.into_iter().cloned().collect() });
    }
    let ObjectRef { kind, namespace, name } =
        if found.iter().all(|it| it.target == first.target) { &first.target } else { &first.workload };
    Ok(Identified::Found {
        clusters: found.iter().map(|it| it.cluster.clone()).collect(),
        target: Target { kind: kind.to_string(), namespace: namespace.to_string(), name: name.to_string() },
        assumption: first.because.clone().map(|(pod, evidence)| {
            Box::new(Assumption::TextIsAbout { workload: first.workload.clone(), pod, evidence })
        }),
    })
}

/// Leads the answer with what the text shows of its pod since that got a node, unless the snapshot has the workload stuck.
pub fn with_sequel(mut placement: Placement, pasted: &Pasted) -> Placement {
    if let ([pod], true) = (&pasted.pods[..], placement.outcome.verdict.is_good())
        && let Some(sequel) = alone::sequel(pod)
    {
        placement.outcome.summary = message!("{sequel} In the snapshot: {}", placement.outcome.summary);
    }
    placement
}
