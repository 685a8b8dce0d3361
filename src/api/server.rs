//! The services on one port, with health, reflection, compression and a clean stop.

use std::{any::Any, time::Duration};

use tokio::{net::TcpListener, time::timeout};
use tonic::{
    Status,
    body::Body,
    codec::CompressionEncoding::{Gzip, Zstd},
    transport::{Server, server::TcpIncoming},
};
use tonic_health::{ServingStatus, server::HealthReporter};
use tower_http::catch_panic::CatchPanicLayer;

use super::{
    ApiError, advisor::Advisor, catalog::Catalog, deadline::Deadline, history::History, ingest::Ingest, upkeep::Upkeep,
};
use crate::{
    store::{Retention, Store},
    v1::{
        self,
        advisor_service_server::{self, AdvisorServiceServer},
        history_service_server::{self, HistoryServiceServer},
        ingest_service_server::{self, IngestServiceServer},
    },
};

const LARGEST_MESSAGE: usize = 16 << 20;
/// How long calls in flight get to finish. Kubernetes allows 30 seconds in all.
const GRACE: Duration = Duration::from_secs(10);
const HEALTH_INTERVAL: Duration = Duration::from_secs(1);
const HEALTH_TIMEOUT: Duration = Duration::from_secs(3);
/// Finds callers that vanished in the middle of a stream.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub struct Settings {
    /// For a question whose caller set none.
    pub deadline: Duration,
    /// How many objects the loaded snapshots may hold together.
    pub cache_objects: u32,
    pub retention: Retention,
    pub prune_every: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot describe the API: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("cannot serve: {0}")]
    Transport(#[from] tonic::transport::Error),
}

/// Serves until `stop` is ready, then lets the calls in flight finish.
pub async fn serve(
    listener: TcpListener,
    store: Store,
    settings: Settings,
    stop: impl Future<Output = ()>,
) -> Result<(), ServeError> {
    macro_rules! configured {
        ($service:expr) => {
            $service
                .accept_compressed(Gzip)
                .accept_compressed(Zstd)
                .send_compressed(Gzip)
                .send_compressed(Zstd)
                .max_decoding_message_size(LARGEST_MESSAGE)
        };
    }
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(v1::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // So that clients can print the details of an error.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let (reporter, health) = tonic_health::server::health_reporter();
    report(&reporter, ServingStatus::Serving).await;
    let stopping = tokio_util::sync::CancellationToken::new();
    let catalog = Catalog::new(store.clone(), settings.cache_objects);
    let upkeep = Upkeep::new(catalog.clone(), settings.retention);
    let advisor = Advisor { catalog: catalog.clone() };
    let history = History { catalog: catalog.clone(), upkeep: upkeep.clone(), stopping: stopping.clone() };
    let ingest = Ingest { catalog, upkeep: upkeep.clone() };

    let server = Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .layer(CatchPanicLayer::custom(after_panic))
        .layer(tower::layer::layer_fn(move |inner| Deadline { inner, default: settings.deadline }))
        .add_service(configured!(AdvisorServiceServer::new(advisor)))
        .add_service(configured!(HistoryServiceServer::new(history)))
        .add_service(configured!(IngestServiceServer::new(ingest)))
        .add_service(configured!(health))
        .add_service(configured!(reflection().build_v1()?))
        .add_service(configured!(reflection().build_v1alpha()?))
        .serve_with_incoming_shutdown(TcpIncoming::from(listener).with_nodelay(Some(true)), stopping.cancelled());
    let mut server = std::pin::pin!(server);

    tokio::select! {
        ended = &mut server => return Ok(ended?),
        () = watch_database(&store, &reporter) => {}
        () = upkeep.run(settings.prune_every) => {}
        () = stop => {}
    }
    tracing::info!("stopping");
    report(&reporter, ServingStatus::NotServing).await;
    stopping.cancel();
    Ok(timeout(GRACE, server).await.unwrap_or_else(|_| {
        tracing::warn!("cut off the calls that were still running");
        Ok(())
    })?)
}

/// Every call needs the database, so the server is as healthy as that is.
async fn watch_database(store: &Store, reporter: &HealthReporter) {
    let mut was_up = true;
    loop {
        tokio::time::sleep(HEALTH_INTERVAL).await;
        let up = matches!(timeout(HEALTH_TIMEOUT, store.ping()).await, Ok(Ok(())));
        match (std::mem::replace(&mut was_up, up), up) {
            (true, false) => tracing::error!("the database does not answer"),
            (false, true) => tracing::info!("the database answers again"),
            _ => continue,
        }
        report(reporter, if up { ServingStatus::Serving } else { ServingStatus::NotServing }).await;
    }
}

async fn report(reporter: &HealthReporter, status: ServingStatus) {
    for service in [
        "",
        advisor_service_server::SERVICE_NAME,
        history_service_server::SERVICE_NAME,
        ingest_service_server::SERVICE_NAME,
    ] {
        reporter.set_service_status(service, status).await;
    }
}

/// The panic hook has already written the message and the place to standard error.
fn after_panic(_: Box<dyn Any + Send>) -> http::Response<Body> {
    Status::from(ApiError::Internal("a call panicked".into())).into_http()
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use tonic::Code;
    use tower::{Layer, ServiceExt};

    use super::*;
    use crate::api::compute;

    #[tokio::test]
    async fn a_panic_in_a_handler_or_in_its_work_becomes_an_internal_error() {
        async fn handler(_: http::Request<()>) -> Result<http::Response<Body>, Infallible> {
            panic!("private detail")
        }
        let service = CatchPanicLayer::custom(after_panic).layer(tower::service_fn(handler));
        let response = service.oneshot(http::Request::new(())).await.unwrap();
        let in_handler = Status::from_header_map(response.headers()).unwrap();
        let in_work = Status::from(compute::<()>(|| panic!("private detail")).await.unwrap_err());
        for status in [in_handler, in_work] {
            assert_eq!(status.code(), Code::Internal);
            assert!(!status.message().contains("private"));
        }
    }
}
