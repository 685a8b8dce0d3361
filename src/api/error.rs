//! The one place where an error becomes a gRPC status.

use std::{collections::HashMap, fmt::Display, time::Duration};

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::{
    model::{ObjectRef, words::join},
    service::{Audience, Error, Limit, Skipped},
    store::StoreError,
    v1::{self, ErrorReason},
};

const DOMAIN: &str = "podberth";
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Errors travel in headers, of which clients commonly take 8 KiB, and the message is there twice and escaped.
const LONGEST_TEXT: usize = 1000;
/// The most names that an error offers to choose from.
pub const MOST_NAMES: usize = 10;

/// The service's errors, and those of a call that does not reach it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Service(#[from] Error),
    #[error("nothing was stored: {0}")]
    Stream(&'static str),
    #[error("this caller is over {limit}; try again")]
    RateLimited { limit: Limit, wait: Duration },
    #[error("the caller sent nothing for {0}")]
    Idle(Limit),
    #[error("{0}")]
    Unsupported(String),
    #[error(
        "this server has no authentication, so it answers only to its own names; if {0:?} is one, give it in --allow-host"
    )]
    ForeignHost(String),
}

fn classify(error: &Error) -> (Code, ErrorReason) {
    match error {
        Error::Field { .. } => (Code::InvalidArgument, ErrorReason::InvalidField),
        Error::NotInCluster { .. } => (Code::NotFound, ErrorReason::NotInCluster),
        Error::Document(_) => (Code::InvalidArgument, ErrorReason::InvalidDocument),
        Error::EmptySnapshot => (Code::InvalidArgument, ErrorReason::EmptySnapshot),
        Error::BaseNotFound => (Code::FailedPrecondition, ErrorReason::BaseNotFound),
        Error::OverLimit { .. } => (Code::InvalidArgument, ErrorReason::LimitExceeded),
        Error::Overloaded(_) => (Code::ResourceExhausted, ErrorReason::Overloaded),
        Error::Ambiguous { .. } => (Code::InvalidArgument, ErrorReason::AmbiguousWorkload),
        Error::NoClusters | Error::ClusterNotFound { .. } => (Code::NotFound, ErrorReason::ClusterNotFound),
        Error::WorkloadNotFound { .. } => (Code::NotFound, ErrorReason::WorkloadNotFound),
        Error::SnapshotNotFound { .. } => (Code::NotFound, ErrorReason::SnapshotNotFound),
        Error::TimeOutOfRange { .. } => (Code::OutOfRange, ErrorReason::TimeOutOfRange),
        Error::Unauthenticated(_) => (Code::Unauthenticated, ErrorReason::Unauthenticated),
        Error::Denied(_) => (Code::PermissionDenied, ErrorReason::PermissionDenied),
        Error::Stopping => (Code::Unavailable, ErrorReason::ServerStopping),
        Error::Deadline => (Code::DeadlineExceeded, ErrorReason::DeadlineExceeded),
        Error::Internal(_) => (Code::Internal, ErrorReason::Internal),
        Error::Store(cause) => match **cause {
            StoreError::Conflict { .. } => (Code::AlreadyExists, ErrorReason::SnapshotConflict),
            StoreError::OtherCluster { .. } => (Code::FailedPrecondition, ErrorReason::OtherCluster),
            StoreError::Damaged { .. } => (Code::DataLoss, ErrorReason::SnapshotDamaged),
            StoreError::Pruned { .. } => (Code::NotFound, ErrorReason::SnapshotNotFound),
            _ if error.is_transient() => (Code::Unavailable, ErrorReason::DatabaseUnavailable),
            _ => (Code::Internal, ErrorReason::Internal),
        },
    }
}

impl ApiError {
    pub(super) fn classify(&self) -> (Code, ErrorReason) {
        match self {
            Self::Service(error) => classify(error),
            Self::Stream(_) => (Code::InvalidArgument, ErrorReason::IncompleteStream),
            Self::RateLimited { .. } => (Code::ResourceExhausted, ErrorReason::RateLimited),
            Self::Idle(_) => (Code::DeadlineExceeded, ErrorReason::DeadlineExceeded),
            Self::Unsupported(_) => (Code::Unimplemented, ErrorReason::UnsupportedCall),
            Self::ForeignHost(_) => (Code::PermissionDenied, ErrorReason::HostNotAllowed),
        }
    }

    /// When the caller should try again, if that can help.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { wait, .. } => Some(*wait),
            Self::Service(error) if error.is_transient() || matches!(error, Error::Overloaded(_)) => Some(RETRY_AFTER),
            _ => None,
        }
    }

    fn reason(&self) -> &'static str {
        self.classify().1.as_str_name().trim_start_matches("ERROR_REASON_")
    }

    fn metadata(&self) -> HashMap<String, String> {
        match self {
            Self::Service(Error::NotInCluster { similar, .. } | Error::ClusterNotFound { similar, .. }) => {
                names("similar", similar)
            }
            Self::Service(Error::WorkloadNotFound { missing, .. }) => {
                names("similar", missing.similar.iter().map(ObjectRef::full_name))
            }
            Self::Service(Error::Ambiguous { choices, .. }) => {
                names("choices", choices.iter().map(ObjectRef::full_name))
            }
            Self::Service(Error::TimeOutOfRange { earliest, .. }) => [("earliest".into(), earliest.to_string())].into(),
            Self::Service(Error::OverLimit { limit, .. } | Error::Overloaded(limit))
            | Self::RateLimited { limit, .. }
            | Self::Idle(limit) => {
                [("limit".into(), limit.name.into()), ("maximum".into(), limit.maximum.to_string())].into()
            }
            _ => HashMap::new(),
        }
    }

    pub(super) fn log(&self) {
        tracing::debug!(reason = self.reason(), "refused a call");
        if let Self::Service(error) = self {
            error.log();
        }
    }
}

fn names(key: &str, names: impl IntoIterator<Item = impl Display>) -> HashMap<String, String> {
    [(key.into(), shortened(join(names.into_iter().take(MOST_NAMES), ",")))].into()
}

fn shortened(mut text: String) -> String {
    if text.len() > LONGEST_TEXT {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text.push_str("...");
    }
    text
}

impl From<ApiError> for Status {
    fn from(error: ApiError) -> Self {
        error.log();
        let (code, _) = error.classify();
        let mut details = ErrorDetails::with_error_info(error.reason(), DOMAIN, error.metadata());
        if let ApiError::Service(Error::Field { field, problem }) = &error {
            details.add_bad_request_violation(*field, shortened(problem.clone()));
        }
        if let Some(wait) = error.retry_after() {
            details.set_retry_info(Some(wait));
        }
        Status::with_error_details(code, shortened(error.to_string()), details)
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        ApiError::from(error).into()
    }
}

pub(super) fn skipped_clusters(all: Vec<Skipped>, to: &Audience) -> Vec<v1::SkippedCluster> {
    let convert = |Skipped { cluster, error }| {
        let error = ApiError::from(to.error(error));
        error.log();
        v1::SkippedCluster { cluster: cluster.into(), reason: error.reason().into(), message: error.to_string() }
    };
    all.into_iter().map(convert).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_of_a_fault_does_not_reach_the_caller() {
        let failed_query = StoreError::Query(std::io::Error::other("private detail").into());
        let cases = [
            (Error::Internal("private detail".into()), Code::Internal, "INTERNAL"),
            (failed_query.into(), Code::Unavailable, "DATABASE_UNAVAILABLE"),
        ];
        for (error, code, reason) in cases {
            let status = Status::from(error);
            assert_eq!((status.code(), &*status.get_details_error_info().unwrap().reason), (code, reason));
            assert!(!status.message().contains("private"));
            assert!(!String::from_utf8_lossy(status.details()).contains("private"));
        }
    }

    #[test]
    fn a_long_message_is_cut_to_fit_in_a_header() {
        assert!(Status::from(Error::Document("é".repeat(50_000))).message().len() <= LONGEST_TEXT + 3);
    }
}
