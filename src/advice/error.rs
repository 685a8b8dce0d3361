//! Why a question has no answer.

use super::target::NotFound;
use crate::model::ObjectRef;

#[derive(Debug)]
pub enum QuestionError {
    UnknownKind { kind: String },
    NotFound(Box<NotFound>),
    Ambiguous { target: String, choices: Vec<ObjectRef> },
    TooManyReplicas { workload: ObjectRef, replicas: usize, limit: usize },
    NoReplicas(ObjectRef),
    TooManyBlockers { workload: ObjectRef, limit: usize },
}
