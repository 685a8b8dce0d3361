//! Everything that the one port serves: the gRPC services, and the HTTP routes.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header::CONTENT_TYPE},
    middleware,
    response::IntoResponse,
};
use tonic::{
    Status,
    codec::CompressionEncoding::{Gzip, Zstd},
    service::Routes,
};
use tonic_health::{pb::health_server::HealthServer, server::HealthService};

use super::{
    Limits,
    access::Locked,
    advisor::Advisor,
    ask::{Asker, Links},
    chat::Chat,
    health::Health,
    history::History,
    ingest::Ingest,
    limits::IngestMemory,
    server::ServeError,
    upkeep::Upkeep,
    web,
};
use crate::v1::{
    self, advisor_service_server::AdvisorServiceServer, ask_service_server::AskServiceServer,
    history_service_server::HistoryServiceServer, ingest_service_server::IngestServiceServer,
};

/// It holds the services that it asks, which are the ones that are served.
pub(super) fn asker(health: &Health, upkeep: &Upkeep, limits: Limits, links: Links) -> Arc<Asker> {
    let (catalog, stopping) = (health.catalog.clone(), health.stopping.clone());
    let advisor = Locked::new(Advisor { catalog: catalog.clone(), limits, rankings: Default::default() });
    let history = Locked::new(History { catalog, upkeep: upkeep.clone(), stopping, limits });
    Arc::new(Asker { advisor: advisor.into(), history: history.into(), links })
}

pub(super) fn all(health: &Health, upkeep: &Upkeep, limits: Limits, chat: &Arc<Chat>) -> Result<Router, ServeError> {
    macro_rules! configured {
        ($service:expr) => {
            $service
                .accept_compressed(Gzip)
                .accept_compressed(Zstd)
                .send_compressed(Gzip)
                .send_compressed(Zstd)
                .max_decoding_message_size(limits.message_bytes)
        };
    }
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(v1::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // So that clients can print the details of an error.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let memory = IngestMemory::new(limits.ingest_bytes);
    let ingest = Ingest { catalog: health.catalog.clone(), upkeep: upkeep.clone(), limits, memory };
    let grpc = Routes::new(configured!(AdvisorServiceServer::from_arc(chat.asker.advisor.clone())))
        .add_service(configured!(HistoryServiceServer::from_arc(chat.asker.history.clone())))
        .add_service(configured!(AskServiceServer::from_arc(chat.asker.clone())))
        .add_service(configured!(IngestServiceServer::new(Locked::new(ingest))))
        .add_service(configured!(HealthServer::new(HealthService::from_health_reporter(health.reporter.clone()))))
        .add_service(configured!(reflection().build_v1()?))
        .add_service(configured!(reflection().build_v1alpha()?));
    let http = health.routes().merge(super::telemetry::routes()).merge(web::page::routes()).merge(chat.routes());
    Ok(grpc.into_axum_router().merge(http).fallback(not_found).layer(middleware::from_fn(web::refuse_unsupported)))
}

pub(super) fn is_grpc(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

async fn not_found(headers: HeaderMap) -> axum::response::Response {
    if is_grpc(&headers) {
        Status::unimplemented("").into_http()
    } else {
        (StatusCode::NOT_FOUND, "not found\n").into_response()
    }
}
