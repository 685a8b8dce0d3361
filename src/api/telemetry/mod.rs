//! What the server tells of itself: a span and a measurement for each call, the clusters' gauges, and `/metrics`.

mod call;
mod gauges;
mod layer;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::get,
};
pub(super) use gauges::report_clusters;
pub(super) use layer::Observe;

const METRICS_PATH: &str = "/metrics";

pub(super) fn routes() -> Router {
    Router::new().route(METRICS_PATH, get(metrics))
}

async fn metrics() -> Response {
    // A large fleet has tens of thousands of series.
    let failure = match tokio::task::spawn_blocking(crate::telemetry::scrape).await {
        Ok(Ok(text)) => return ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    };
    tracing::error!("cannot write the metrics: {failure}");
    (StatusCode::INTERNAL_SERVER_ERROR, "cannot write the metrics\n").into_response()
}
