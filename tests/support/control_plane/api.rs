//! The Kubernetes API as plain JSON, so that a test sends and sees exactly what is on the wire.

use std::{fmt, path::Path};

use anyhow::{Context, Result, ensure};
use futures::{AsyncBufReadExt, Stream, StreamExt};
use http::{Method, Request, header::CONTENT_TYPE};
use kube::{
    Client, Config,
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Api {
    client: Client,
}

/// A reply that is not a success. Get it from an error with `downcast_ref`.
#[derive(Clone, Debug)]
pub struct Refused {
    pub code: u16,
    pub message: String,
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for Refused {}

/// The URL path of all objects of a kind, in one namespace or, if that is empty, in the cluster.
pub fn collection(api_version: &str, kind: &str, namespace: &str) -> String {
    let root = if api_version == "v1" { "api" } else { "apis" };
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    let kind = kind.to_lowercase();
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    };
    format!("/{root}/{api_version}{scope}/{plural}")
}

/// The URL path at which this object is created.
pub fn collection_of(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    collection(text("/apiVersion"), text("/kind"), text("/metadata/namespace"))
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), object["metadata"]["name"].as_str().unwrap_or_default())
}

impl Api {
    pub async fn connect(kubeconfig: &Path) -> Result<Self> {
        let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        config.proxy_url = None;
        config.read_timeout = None;
        config.disable_compression = true;
        Ok(Self { client: Client::try_from(config)? })
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<String> {
        let media = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = Body::from(body.map(serde_json::to_vec).transpose()?.unwrap_or_default());
        let request = Request::builder().method(&method).uri(path).header(CONTENT_TYPE, media).body(body)?;
        let response = self.client.send(request).await.with_context(|| format!("{method} {path}"))?;
        let status = response.status();
        let text = String::from_utf8(response.into_body().collect_bytes().await?.into())?;
        if status.is_success() {
            return Ok(text);
        }
        let reply = serde_json::from_str::<Value>(&text).unwrap_or_default();
        let message = reply["message"].as_str().unwrap_or(&text).to_owned();
        Err(Refused { code: status.as_u16(), message }).with_context(|| format!("{method} {path}"))
    }

    pub async fn get_text(&self, path: &str) -> Result<String> {
        self.send(Method::GET, path, None).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.get_text(path).await?)?)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.send(Method::POST, path, Some(body)).await?)?)
    }

    pub async fn put(&self, path: &str, body: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.send(Method::PUT, path, Some(body)).await?)?)
    }

    /// A JSON merge patch.
    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.send(Method::PATCH, path, Some(patch)).await?)?)
    }

    pub async fn create(&self, object: &Value) -> Result<Value> {
        self.post(&collection_of(object), object).await
    }

    /// Also writes the object's `status`, if it has one, which creation drops for most kinds.
    pub async fn create_with_status(&self, object: &Value) -> Result<Value> {
        let created = self.create(object).await?;
        match object.get("status") {
            Some(status) if object["kind"] != "Node" => {
                self.patch(&format!("{}/status", path_of(object)), &json!({"status": status})).await
            }
            _ => Ok(created),
        }
    }

    /// Deletes an object or a collection, if it is there. A bound pod that is given any grace stays terminating.
    pub async fn delete(&self, path: &str, grace_seconds: u32) -> Result<()> {
        // Any other policy leaves a finalizer for the garbage collector, which does not run.
        let options = json!({"gracePeriodSeconds": grace_seconds, "propagationPolicy": "Background"});
        match self.send(Method::DELETE, path, Some(&options)).await {
            Err(error) if error.downcast_ref::<Refused>().is_none_or(|refused| refused.code != 404) => Err(error),
            _ => Ok(()),
        }
    }

    /// Deletes at once, and is refused if the object is gone or has another UID.
    pub async fn delete_uid(&self, path: &str, uid: &str) -> Result<()> {
        let options =
            json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background", "preconditions": {"uid": uid}});
        self.send(Method::DELETE, path, Some(&options)).await.map(drop)
    }

    /// The events of a collection, as `{"type": ..., "object": ...}`, beginning with an `ADDED` for each object.
    pub async fn watch(&self, collection: &str) -> Result<impl Stream<Item = Result<Value>> + use<>> {
        // Without a version the server waits for its cache to prove itself current, which etcd 3.4.16 cannot tell it.
        let request = Request::get(format!("{collection}?watch=true&resourceVersion=0")).body(Vec::new())?;
        Ok(self.client.request_stream(request).await?.lines().map(|line| {
            let event: Value = serde_json::from_str(&line?)?;
            ensure!(event["type"] != "ERROR", "the watch failed: {}", event["object"]["message"]);
            Ok(event)
        }))
    }
}
