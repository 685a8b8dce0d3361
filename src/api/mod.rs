//! The gRPC services. A handler parses its request into strong types first, and fails only with an [`ApiError`].

mod advisor;
pub mod audit;
pub mod convert;
mod deadline;
mod error;
mod ingest;
mod loaded;
pub mod question;
mod server;
mod upload;

pub use error::ApiError;
pub use server::{Settings, serve};

/// Runs work for the CPU off the async threads.
async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    tokio::task::spawn_blocking(work).await?
}

const LONGEST_CLUSTER_NAME: usize = 253;

/// Wide enough for a kubeconfig context or an EKS ARN.
fn is_cluster_name(name: &str) -> bool {
    name.len() <= LONGEST_CLUSTER_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c))
}
