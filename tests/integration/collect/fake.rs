//! An HTTP server that records its requests, and a Kubernetes API made of one.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    Form, Router,
    body::Body,
    extract::rejection::FormRejection,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};

#[derive(Clone, Debug)]
pub struct Call {
    pub path: String,
    /// Of the query, or of a form.
    pub parameters: BTreeMap<String, String>,
    #[cfg_attr(not(feature = "aws"), allow(dead_code))]
    pub authorization: String,
    /// The operation, for AWS's JSON services.
    #[cfg_attr(not(feature = "aws"), allow(dead_code))]
    pub target: String,
}

impl Call {
    /// Empty if it is absent.
    pub fn get(&self, parameter: &str) -> &str {
        self.parameters.get(parameter).map_or("", String::as_str)
    }

    pub fn lists(&self, plural: &str) -> bool {
        self.path.ends_with(&format!("/{plural}")) && !self.is_watch()
    }

    pub fn watches(&self, plural: &str) -> bool {
        self.path.ends_with(&format!("/{plural}")) && self.is_watch()
    }

    pub fn is_watch(&self) -> bool {
        self.get("watch") == "true"
    }
}

pub struct Fake {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    runtime: Option<Runtime>,
}

impl Fake {
    pub fn start(answer: impl FnMut(&Call) -> Response + Send + 'static) -> Self {
        let (calls, answer) = (Arc::<Mutex<Vec<Call>>>::default(), Arc::new(Mutex::new(answer)));
        let seen = calls.clone();
        let handle = move |uri: Uri,
                           headers: HeaderMap,
                           form: Result<Form<BTreeMap<String, String>>, FormRejection>| async move {
            let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap()).into();
            let (parameters, authorization, target) =
                (form.unwrap_or_default().0, header("authorization"), header("x-amz-target"));
            let call = Call { path: uri.path().into(), parameters, authorization, target };
            seen.lock().unwrap().push(call.clone());
            answer.lock().unwrap()(&call)
        };
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async { axum::serve(TcpListener::from_std(listener)?, Router::new().fallback(handle)).await });
        Self { url, calls, runtime: Some(runtime) }
    }

    /// For a side that must not be called.
    pub fn unused() -> Self {
        Self::start(|_| StatusCode::IM_A_TEAPOT.into_response())
    }

    /// An API server that has every kind and holds `objects`, wherever `special` has no answer of its own.
    pub fn cluster(objects: Vec<Value>, mut special: impl FnMut(&Call) -> Option<Response> + Send + 'static) -> Self {
        Self::start(move |call| {
            let is_listed = |it: &&Value| {
                let kind = it["kind"].as_str().unwrap().to_lowercase();
                call.lists(&format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }))
            };
            special(call).unwrap_or_else(|| match call {
                _ if call.is_watch() => {
                    Body::from_stream(futures::stream::pending::<Result<String, Infallible>>()).into_response()
                }
                _ if call.path.contains("/configmaps/") => status(404),
                _ => page(objects.iter().filter(is_listed).cloned().collect(), ""),
            })
        })
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn count(&self, matches: impl Fn(&Call) -> bool) -> usize {
        self.calls().iter().filter(|call| matches(call)).count()
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

pub fn page(items: Vec<Value>, next: &str) -> Response {
    let metadata = json!({"resourceVersion": "1", "continue": next});
    axum::Json(json!({"apiVersion": "v1", "kind": "List", "metadata": metadata, "items": items})).into_response()
}

pub fn status(code: u16) -> Response {
    let body = json!({"kind": "Status", "status": "Failure", "reason": "Test", "message": "refused", "code": code});
    (StatusCode::from_u16(code).unwrap(), axum::Json(body)).into_response()
}
