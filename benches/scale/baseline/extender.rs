//! A scheduler extender that learns which nodes passed every built-in filter, and turns them all away.

use std::collections::BTreeSet;

use anyhow::Result;
use axum::{Json, Router, extract::State, routing::post};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Call {
    pod: Value,
    node_names: BTreeSet<String>,
}

pub struct Extender {
    url: String,
    calls: mpsc::UnboundedReceiver<Call>,
    _server: JoinSet<std::io::Result<()>>,
}

impl Extender {
    pub async fn start() -> Result<Self> {
        let (listener, (sender, calls)) = (TcpListener::bind("127.0.0.1:0").await?, mpsc::unbounded_channel());
        let url = format!("http://{}", listener.local_addr()?);
        let mut server = JoinSet::new();
        server.spawn(
            axum::serve(listener, Router::new().route("/filter", post(filter)).with_state(sender)).into_future(),
        );
        Ok(Self { url, calls, _server: server })
    }

    /// Its entry in kube-scheduler's configuration.
    pub fn config(&self) -> Value {
        json!({"urlPrefix": self.url, "filterVerb": "filter", "nodeCacheCapable": true, "httpTimeout": "60s"})
    }

    /// Waits for the call about this pod. There is none if no node passes.
    pub async fn nodes_for(&mut self, pod: &Value) -> Option<BTreeSet<String>> {
        loop {
            let call = self.calls.recv().await?;
            if call.pod["metadata"]["uid"] == pod["metadata"]["uid"] {
                return Some(call.node_names);
            }
        }
    }
}

async fn filter(State(calls): State<mpsc::UnboundedSender<Call>>, Json(call): Json<Call>) -> Json<Value> {
    _ = calls.send(call);
    Json(json!({"NodeNames": []}))
}
