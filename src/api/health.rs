//! Health, over gRPC and HTTP. It follows the database, but for questions, which loaded snapshots can still answer.

use std::time::Duration;

use axum::{Router, extract::State, http::StatusCode, routing::get};
use tokio_util::sync::CancellationToken;
use tonic_health::{ServingStatus, server::HealthReporter};

use super::catalog::Catalog;
use crate::v1::{advisor_service_server, ask_service_server, history_service_server, ingest_service_server};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Health {
    pub catalog: Catalog,
    pub reporter: HealthReporter,
    pub stopping: CancellationToken,
}

impl Health {
    fn is_whole(&self) -> bool {
        !self.stopping.is_cancelled() && self.catalog.store.is_up()
    }

    fn can_answer(&self) -> bool {
        !self.stopping.is_cancelled() && (self.catalog.store.is_up() || !self.catalog.loaded.is_empty())
    }

    pub async fn report(&self) {
        for (service, is_serving) in [
            ("", self.is_whole()),
            (advisor_service_server::SERVICE_NAME, self.can_answer()),
            (ask_service_server::SERVICE_NAME, self.can_answer()),
            (history_service_server::SERVICE_NAME, self.is_whole()),
            (ingest_service_server::SERVICE_NAME, self.is_whole()),
        ] {
            let status = if is_serving { ServingStatus::Serving } else { ServingStatus::NotServing };
            self.reporter.set_service_status(service, status).await;
        }
    }

    pub async fn watch_database(&self) {
        let mut was_up = true;
        loop {
            tokio::time::sleep(INTERVAL).await;
            let is_up = self.catalog.store.ping().await;
            match (std::mem::replace(&mut was_up, is_up), is_up) {
                (true, false) => tracing::error!("the database does not answer"),
                (false, true) => tracing::info!("the database answers again"),
                _ => continue,
            }
            self.report().await;
        }
    }

    pub fn routes(&self) -> Router {
        let reply = |health: &Self, is_ready: bool| {
            let text = match (health.stopping.is_cancelled(), health.is_whole(), health.can_answer()) {
                (true, ..) => "stopping\n",
                (_, true, _) => "ok\n",
                (.., true) => "the database is out of reach; loaded snapshots still answer\n",
                _ => "the database is out of reach\n",
            };
            (if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, text)
        };
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(async move |State(it): State<Self>| reply(&it, it.is_whole())))
            .route("/readyz/advisor", get(async move |State(it): State<Self>| reply(&it, it.can_answer())))
            .with_state(self.clone())
    }
}
