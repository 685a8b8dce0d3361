//! Takes what the server exports over OTLP, and counts it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use anyhow::Result;
use axum::{Router, body::Bytes, extract::DefaultBodyLimit, http::Uri};
use tokio::{net::TcpListener, task::JoinHandle};

pub struct Collector {
    pub url: String,
    trace_bytes: Arc<AtomicUsize>,
    task: JoinHandle<std::io::Result<()>>,
}

impl Collector {
    pub async fn start() -> Result<Self> {
        let (listener, trace_bytes) = (TcpListener::bind("127.0.0.1:0").await?, Arc::<AtomicUsize>::default());
        let (url, count) = (format!("http://{}", listener.local_addr()?), trace_bytes.clone());
        let take = async move |uri: Uri, body: Bytes| {
            count.fetch_add(if uri.path() == "/v1/traces" { body.len() } else { 0 }, Ordering::Relaxed);
        };
        let routes = Router::new().fallback(take).layer(DefaultBodyLimit::disable());
        Ok(Self { url, trace_bytes, task: tokio::spawn(axum::serve(listener, routes).into_future()) })
    }

    pub fn has_traces(&self) -> bool {
        self.trace_bytes.load(Ordering::Relaxed) > 0
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.task.abort();
    }
}
