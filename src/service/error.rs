//! Every way that the service can fail. An error's `Display` is for the caller; the cause of a fault goes to the log only.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::task::JoinError;

use super::limits::Limit;
use crate::{
    advice::{NotFound, QuestionError},
    input::ReadError,
    model::{
        Message, ObjectRef, Str, Worded, message,
        words::{join, list},
    },
    store::StoreError,
};

const FAULT: &str = "the server failed; its log has the cause";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{field} {problem}")]
    Field { field: &'static str, problem: String },
    #[error("{message}")]
    NotInCluster { message: String, similar: Vec<String> },
    #[error("{0}")]
    Document(String),
    #[error("nothing was stored: the input holds no object of a kind that podberth reads")]
    EmptySnapshot,
    #[error("nothing was stored: the base is not in the cluster's newest snapshot; send the whole half")]
    BaseNotFound,
    #[error("{} is over {limit}", what.clone().unredacted())]
    OverLimit { what: Message, limit: Limit },
    #[error("the server is busy, at {0}; try again")]
    Overloaded(Limit),
    #[error("there is no cluster yet; add one with `podberth ingest`")]
    NoClusters,
    #[error("there is no cluster {name:?}{}", cluster_hint(similar, known))]
    ClusterNotFound { name: String, similar: Vec<String>, known: Vec<String> },
    #[error("there is no snapshot {id}{}; it may have been pruned", of_cluster(cluster))]
    SnapshotNotFound { id: i64, cluster: String },
    #[error("{time:.0} is {} {cluster}: its history begins at {earliest}", out_of_range(*was_pruned))]
    TimeOutOfRange { cluster: String, time: Timestamp, earliest: Timestamp, was_pruned: bool },
    #[error("there is no {}{}{}", missing.message().unredacted(), not_searched(unsearched), did_you_mean(&full_names(&missing.similar)))]
    WorkloadNotFound { missing: Box<NotFound>, unsearched: Vec<Str> },
    #[error("{target} could be any of {}; give its kind and namespace", list(full_names(choices)))]
    Ambiguous { target: String, choices: Vec<ObjectRef> },
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Denied(String),
    #[error("the deadline passed before the answer was ready")]
    Deadline,
    #[error("the server is stopping; call again")]
    Stopping,
    #[error("{}", store_message(.0))]
    Store(Arc<StoreError>),
    #[error("{FAULT}")]
    Internal(String),
}

/// A cluster that a question was put to, and why it gave no answer.
pub struct Skipped {
    pub cluster: Str,
    pub error: Error,
}

fn full_names(objects: &[ObjectRef]) -> Vec<String> {
    objects.iter().map(ObjectRef::full_name).collect()
}

fn did_you_mean(similar: &[String]) -> String {
    if similar.is_empty() { String::new() } else { format!("; did you mean {}?", join(similar.iter().take(3), " or ")) }
}

fn cluster_hint(similar: &[String], known: &[String]) -> String {
    if similar.is_empty() && !known.is_empty() {
        format!("; the server has {}", list(known))
    } else {
        did_you_mean(similar)
    }
}

fn of_cluster(cluster: &str) -> String {
    if cluster.is_empty() { String::new() } else { format!(" of cluster {cluster:?}") }
}

fn out_of_range(was_pruned: bool) -> &'static str {
    if was_pruned { "past the retention of" } else { "before the first snapshot of" }
}

fn not_searched(clusters: &[Str]) -> String {
    if clusters.is_empty() { String::new() } else { format!(" ({} could not be searched)", list(clusters)) }
}

fn store_message(error: &StoreError) -> String {
    match error {
        StoreError::Conflict { .. } => format!("{error}; give this one a time of its own"),
        StoreError::OtherCluster { .. } => format!(
            "nothing was stored: {error}. Give it a name of its own, or add --rebuilt if the cluster was rebuilt"
        ),
        StoreError::Damaged { .. } => format!("{error}; ingest a new one"),
        StoreError::Overtaken => format!("{error}; send it again"),
        StoreError::Pruned { .. } => error.to_string(),
        _ if error.is_read_only() => "the server's database is read-only; try again".into(),
        _ if error.is_unavailable() => "the server cannot reach its database; try again".into(),
        _ => FAULT.into(),
    }
}

impl Error {
    pub fn field(field: &'static str, problem: impl Into<String>) -> Self {
        Self::Field { field, problem: problem.into() }
    }

    pub fn over(limit: Limit, what: impl Into<Message>) -> Self {
        Self::OverLimit { what: what.into(), limit }
    }

    /// Whether the same work may succeed once the database or another server is back.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Store(error) => matches!(**error, StoreError::Overtaken) || error.is_unavailable(),
            _ => matches!(self, Self::Stopping),
        }
    }

    /// Logs the cause, if this is a fault of the server's.
    pub fn log(&self) {
        match self {
            Self::Store(error) => match **error {
                StoreError::Conflict { .. } | StoreError::Pruned { .. } | StoreError::Down => {}
                _ => tracing::error!("{error}"),
            },
            Self::Internal(cause) => tracing::error!("{cause}"),
            _ => {}
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Store(Arc::new(error))
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        let Some(excess) = &error.excess else { return Self::Document(error.to_string()) };
        Self::over(Limit::new(excess.limit, excess.maximum, excess.unit), format!("{}: {}", error.place(), excess.what))
    }
}

impl From<JoinError> for Error {
    fn from(error: JoinError) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<QuestionError> for Error {
    fn from(error: QuestionError) -> Self {
        match error {
            QuestionError::UnknownKind { kind } => Self::field("kind", format!("{kind:?} is not one that makes pods")),
            QuestionError::NotFound(missing) => Self::WorkloadNotFound { missing, unsearched: Vec::new() },
            QuestionError::Ambiguous { target, choices } => Self::Ambiguous { target, choices },
            QuestionError::TooManyReplicas { workload, replicas, limit } => Self::over(
                Limit::new("workload_replicas", limit, "replicas"),
                message!("{}, with {replicas},", workload),
            ),
            QuestionError::NoReplicas(workload) => Self::field(
                "name",
                format!(
                    "is that of {}, whose number of pods cannot be set; name a Deployment, StatefulSet, ReplicaSet, Job or Rollout",
                    workload.full_name()
                ),
            ),
            QuestionError::TooManyBlockers { workload, limit } => Self::over(
                Limit::new("node_blockers", limit, "blockers"),
                message!("the list of every node for {}", workload),
            ),
        }
    }
}
