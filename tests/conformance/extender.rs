//! A scheduler extender that records what kube-scheduler would do, and by default stops it from doing so.
//!
//! Its filter receives the nodes that passed every built-in filter, and its preemption hook each node's victims.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::Result;
use axum::{Json, Router, extract::State, routing::post};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};

/// The reason given for each node that the filter turns away.
pub const HELD: &str = "held by the test";

/// What may really happen.
#[derive(Default)]
pub enum Allow {
    #[default]
    Nothing,
    /// For the pod of this name.
    Preemption(String),
    /// For the pods of this case.
    PreemptionAndBinding(String),
}

/// For one pod, the latest call to each hook.
#[derive(Clone, Default)]
pub struct Seen {
    pub feasible: BTreeSet<String>,
    pub victims_by_node: BTreeMap<String, Victims>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Victims {
    #[serde(rename = "Pods")]
    pub pods: Vec<Victim>,
    #[serde(rename = "NumPDBViolations")]
    pub budget_violations: usize,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Victim {
    #[serde(rename = "UID")]
    pub uid: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Call {
    pod: Pod,
    node_names: Option<BTreeSet<String>>,
    node_name_to_meta_victims: Option<BTreeMap<String, Victims>>,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    uid: String,
    name: String,
    #[serde(default)]
    labels: Labels,
}

#[derive(Default, Deserialize)]
struct Labels {
    case: Option<String>,
}

#[derive(Default)]
struct Record {
    allow: Allow,
    by_uid: HashMap<String, Seen>,
}

type Shared = Arc<Mutex<Record>>;

pub struct Extender {
    record: Shared,
    url: String,
    _server: JoinSet<std::io::Result<()>>,
}

impl Extender {
    pub async fn start() -> Result<Self> {
        let record = Shared::default();
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let routes = Router::new().route("/filter", post(filter)).route("/preempt", post(preempt));
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, routes.with_state(record.clone())).into_future());
        Ok(Self { record, url, _server: server })
    }

    /// Its entry in kube-scheduler's configuration.
    pub fn config(&self) -> Value {
        json!({
            "urlPrefix": self.url,
            "filterVerb": "filter",
            "preemptVerb": "preempt",
            "nodeCacheCapable": true,
            "httpTimeout": "60s",
        })
    }

    pub fn allow(&self, allow: Allow) {
        lock(&self.record).allow = allow;
    }

    pub fn seen(&self, uid: &str) -> Seen {
        lock(&self.record).by_uid.get(uid).cloned().unwrap_or_default()
    }
}

fn lock(record: &Shared) -> MutexGuard<'_, Record> {
    record.lock().expect("no holder panics")
}

async fn filter(State(record): State<Shared>, Json(call): Json<Call>) -> Json<Value> {
    let (mut record, pod, nodes) = (lock(&record), call.pod.metadata, call.node_names.unwrap_or_default());
    record.by_uid.entry(pod.uid).or_default().feasible = nodes.clone();
    Json(match &record.allow {
        Allow::PreemptionAndBinding(case) if pod.labels.case.as_ref() == Some(case) => json!({"NodeNames": nodes}),
        _ => {
            let failed: BTreeMap<_, _> = nodes.iter().map(|node| (node, HELD)).collect();
            json!({"NodeNames": [], "FailedAndUnresolvableNodes": failed})
        }
    })
}

async fn preempt(State(record): State<Shared>, Json(call): Json<Call>) -> Json<Value> {
    let (mut record, pod, victims) =
        (lock(&record), call.pod.metadata, call.node_name_to_meta_victims.unwrap_or_default());
    record.by_uid.entry(pod.uid).or_default().victims_by_node = victims.clone();
    Json(match &record.allow {
        Allow::Preemption(name) if *name == pod.name => json!({"NodeNameToMetaVictims": victims}),
        Allow::PreemptionAndBinding(case) if pod.labels.case.as_ref() == Some(case) => {
            json!({"NodeNameToMetaVictims": victims})
        }
        _ => json!({"NodeNameToMetaVictims": {}}),
    })
}
