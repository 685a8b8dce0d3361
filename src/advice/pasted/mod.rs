//! Explain for pasted text: the workload that it is about, or else what it shows by itself.

mod alone;
mod search;

use std::collections::BTreeSet;

pub use search::ReadMessages;

use super::{QuestionError, Target};
use crate::{engine::Cluster, model::*};

pub enum Identified<'a> {
    /// The one workload or pod that the text is about, the clusters that have it, and how it was told.
    Found { clusters: Vec<&'a Cluster>, target: Target, assumption: Option<String> },
    /// A placement of no cluster, with an unknown verdict.
    TextAlone(Box<Placement>),
}

/// `namespace`, unless empty, is where to look for what the text gives no namespace of.
pub fn identify<'a>(
    clusters: &[&'a Cluster],
    pasted: &Pasted,
    namespace: &str,
    read: ReadMessages,
) -> Result<Identified<'a>, QuestionError> {
    let found = search::find(clusters, pasted, namespace, read);
    let choices: BTreeSet<_> = found.iter().map(|it| &it.workload).collect();
    let Some(first) = found.first() else {
        return Ok(Identified::TextAlone(Box::new(alone::placement(pasted, !clusters.is_empty()))));
    };
    if choices.len() > 1 {
        let target = "the workload that the text is about".into();
        return Err(QuestionError::Ambiguous { target, choices: choices.into_iter().cloned().collect() });
    }
    let ObjectRef { kind, namespace, name } =
        if found.iter().all(|it| it.target == first.target) { &first.target } else { &first.workload };
    let holds = |cluster: &&Cluster| found.iter().any(|it| std::ptr::eq(it.cluster, *cluster));
    Ok(Identified::Found {
        clusters: clusters.iter().copied().filter(holds).collect(),
        target: Target { kind: kind.to_string(), namespace: namespace.to_string(), name: name.to_string() },
        assumption: first.because.as_ref().map(|because| format!("The text is about {}: {because}.", first.workload)),
    })
}
