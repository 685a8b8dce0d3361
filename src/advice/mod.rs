//! The questions that podberth answers. The server and the CLI both come through here.

use crate::{engine::Cluster, model::*};

/// How much of an answer to spell out.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// The cap on lists of node names.
    pub max_nodes: usize,
    /// Give every node's verdict, and lift the cap.
    pub all_nodes: bool,
}

/// A workload or pod as a user names it.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// In any spelling that kubectl takes. Empty means any kind.
    pub kind: String,
    /// Empty means any namespace.
    pub namespace: String,
    pub name: String,
}

#[derive(Debug, thiserror::Error)]
pub enum QuestionError {
    #[error("{kind:?} is not a kind of workload")]
    UnknownKind { kind: String },
    #[error("there is no {target}")]
    NotFound { target: String, similar: Vec<ObjectRef> },
    #[error("{target} could be any of several")]
    Ambiguous { target: String, choices: Vec<ObjectRef> },
    #[error("{workload} asks for {replicas} replicas, and the limit is {limit}")]
    TooManyReplicas { workload: ObjectRef, replicas: usize, limit: usize },
}

/// Judges each workload of the manifest in each cluster: in the order of the input, then best cluster first.
pub fn place(
    _clusters: &[&Cluster],
    _manifest: &Manifest,
    _together: bool,
    _detail: Detail,
) -> Result<Answer, QuestionError> {
    todo!()
}

/// Judges a workload that exists, in each cluster that has it.
pub fn explain(_clusters: &[&Cluster], _target: &Target, _detail: Detail) -> Result<Answer, QuestionError> {
    todo!()
}
