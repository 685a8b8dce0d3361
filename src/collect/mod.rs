//! Reading a live cluster and its AWS account, which are never written to.
//!
//! Each reply goes through `input`'s trimming as it arrives, so nothing here holds or hands on anything else. A kind
//! that could not be listed is denied or failed, and never empty.

#[cfg(feature = "aws")]
pub mod aws;
mod backoff;
mod clues;
pub mod folder;
mod half;
pub mod kubernetes;

pub use backoff::Backoff;
pub use clues::Clues;
pub use half::Collected;

/// What the user says of the AWS side. It comes before what the cluster tells.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "aws"), allow(dead_code, reason = "they are for the AWS half"))]
pub struct AwsSettings {
    /// The user's name for the cluster, which is the last guess at its name in AWS.
    pub cluster: String,
    pub eks_name: Option<String>,
    pub region: Option<String>,
    pub profile: Option<String>,
    pub role_arn: Option<String>,
    pub external_id: Option<String>,
}

/// Why there is nothing to send of a half.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CollectError {
    /// Trying again will not help.
    #[error("{0}")]
    Settings(String),
    #[error("{0}")]
    Unreachable(String),
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
