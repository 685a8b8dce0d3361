//! The gRPC services. A handler parses its request into strong types first, and fails only with an [`ApiError`].

pub mod access;
mod advisor;
mod ask;
pub mod audit;
mod catalog;
pub mod chat;
pub mod convert;
mod deadline;
mod error;
mod fleet;
mod health;
mod history;
mod ingest;
mod limits;
mod loaded;
mod overview;
mod paging;
pub mod question;
mod routes;
mod server;
mod telemetry;
mod upkeep;
mod upload;
pub mod web;
pub mod what_if;

pub use error::ApiError;
pub use limits::Limits;
pub use server::{Settings, serve};

use crate::engine::cancel::{Cancel, Cancelled};

/// Runs work for the CPU off the async threads. Dropping the future stops it at the engine's next checkpoint.
async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    let cancel = Cancel::default();
    let _guard = cancel.on_drop();
    let work = crate::telemetry::carried(work);
    tokio::task::spawn_blocking(|| cancel.run(work)).await?.map_err(|Cancelled| ApiError::Deadline)?
}

const LONGEST_CLUSTER_NAME: usize = 253;

/// Wide enough for a kubeconfig context or an EKS ARN.
fn is_cluster_name(name: &str) -> bool {
    name.len() <= LONGEST_CLUSTER_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::engine::cancel::checkpoint;

    #[tokio::test]
    async fn work_stops_at_its_next_checkpoint_once_the_call_is_dropped() {
        let ((tell, told), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
        let mut call = Box::pin(compute(move || {
            checkpoint();
            tell.send("started").unwrap();
            let () = resumed.recv().unwrap();
            checkpoint();
            tell.send("went on").unwrap();
            Ok(())
        }));
        assert!(futures::poll!(&mut call).is_pending());
        assert_eq!(told.recv(), Ok("started"));
        drop(call);
        resume.send(()).unwrap();
        assert_eq!(told.recv(), Err(mpsc::RecvError));
    }
}
