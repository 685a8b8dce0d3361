//! Lists one source, page by page.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{
    api::{ApiServer, RequestError, escape},
    source::Source,
};
use crate::{
    collect::half::{Fault, trim},
    input::Object,
    model::Kind,
};

const PAGE_SIZE: usize = 500;
const MOST_RESTARTS: u32 = 3;

#[derive(Default)]
pub(super) struct Listing {
    pub objects: Vec<Arc<Object>>,
    /// `None` if the cluster does not have the kind.
    pub position: Option<Position>,
}

/// Where a watch goes on from.
pub(super) struct Position {
    pub api_version: String,
    pub resource_version: String,
}

#[derive(Deserialize)]
struct Page {
    kind: String,
    metadata: PageMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    r#continue: Option<String>,
}

pub(super) async fn list(api: &ApiServer, source: &Source) -> Result<Listing, Fault> {
    let _turn = api.turn().await;
    let (kind, usual) = (source.kind, source.kind.api_version());
    let listed = match list_at(api, source, usual).await {
        // The server authorises before it routes, so a kind that it lacks may also be a 403.
        Err(error) if matches!(error.code, Some(403 | 404)) && !kind.group().is_empty() => {
            match served_version(api, kind).await {
                Ok(None) => Ok(Listing::default()),
                Ok(Some(served)) if served != usual => list_at(api, source, &served).await,
                _ => Err(error),
            }
        }
        listed => listed,
    };
    listed.map_err(|error| error.into_fault(source.permission("list")))
}

/// What one namespace has of the source. Of namespaces, that is itself.
pub(super) async fn within(api: &ApiServer, source: &Source, namespace: &str) -> Option<Vec<Arc<Object>>> {
    match source.kind {
        Kind::Namespace => {
            trim(Kind::Namespace, &api.get(&format!("/api/v1/namespaces/{}", escape(namespace))).await.ok()?).ok()
        }
        kind if kind.is_namespaced() => Some(list(api, &source.within(namespace)).await.ok()?.objects),
        _ => None,
    }
}

/// Each page is trimmed while the server prepares the next.
async fn list_at(api: &ApiServer, source: &Source, api_version: &str) -> Result<Listing, RequestError> {
    let (mut objects, mut token, mut restarts, kind) = (Vec::new(), String::new(), 0, source.kind);
    let mut untrimmed = None::<String>;
    loop {
        let query = match token.as_str() {
            "" => format!("limit={PAGE_SIZE}"),
            token => format!("limit={PAGE_SIZE}&continue={}", escape(token)),
        };
        let path = source.path(api_version, &query);
        let (reply, earlier) = tokio::join!(api.get(&path), trimmed(kind, untrimmed.take()));
        objects.extend(earlier?);
        let text = match reply {
            // The token that comes with the refusal would join pages from two moments.
            Err(error) if error.code == Some(410) && restarts < MOST_RESTARTS => {
                tracing::debug!("the list of {} expired, and starts again", kind.plural());
                (objects, token, restarts) = (Vec::new(), String::new(), restarts + 1);
                continue;
            }
            reply => reply?,
        };
        let (metadata, text) = off_thread(move || Ok((metadata_of(&text)?, text))).await?;
        untrimmed = Some(text);
        match metadata.r#continue.filter(|next| !next.is_empty()) {
            Some(next) if next == token => return Err(RequestError::new(None, "the same page came twice")),
            Some(next) => token = next,
            None => {
                objects.extend(trimmed(kind, untrimmed).await?);
                tracing::debug!("listed {} {}", objects.len(), kind.plural());
                let (api_version, resource_version) = (api_version.into(), metadata.resource_version);
                return Ok(Listing { objects, position: Some(Position { api_version, resource_version }) });
            }
        }
    }
}

fn metadata_of(text: &str) -> Result<PageMetadata, RequestError> {
    let page = serde_json::from_str(text).ok().filter(|page: &Page| page.kind.ends_with("List"));
    Ok(page.ok_or_else(|| RequestError::new(None, "the reply is not a whole list"))?.metadata)
}

async fn trimmed(kind: Kind, page: Option<String>) -> Result<Vec<Arc<Object>>, RequestError> {
    let Some(text) = page else { return Ok(Vec::new()) };
    off_thread(move || Ok(trim(kind, &text)?)).await
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RequestError> + Send + 'static,
) -> Result<T, RequestError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| RequestError::new(None, error.to_string()))?
}

/// The version in which the cluster serves a kind, by discovery. An older Karpenter has no `v1`, yet has pools.
async fn served_version(api: &ApiServer, kind: Kind) -> Result<Option<String>, RequestError> {
    let discover = async |path: &str, list: &str, field: &str| -> Result<Vec<String>, RequestError> {
        let reply = match api.get(&format!("/apis/{path}")).await {
            Err(error) if error.code == Some(404) => return Ok(Vec::new()),
            reply => serde_json::from_str::<Value>(&reply?).unwrap_or_default(),
        };
        let items = reply[list].as_array().ok_or_else(|| RequestError::new(None, "discovery gave no list"))?;
        Ok(items.iter().filter_map(|item| item[field].as_str()).map(String::from).collect())
    };
    for version in discover(kind.group(), "versions", "groupVersion").await? {
        if discover(&version, "resources", "name").await?.iter().any(|name| name == kind.plural()) {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

impl From<Fault> for RequestError {
    fn from(fault: Fault) -> Self {
        let (Fault::Denied(message) | Fault::Failed(message)) = fault;
        Self::new(None, message)
    }
}
