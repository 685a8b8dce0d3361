//! The page's files, built into the binary. They hold no data, so anybody may have them.

use std::sync::LazyLock;

use axum::{
    Router,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderMap, StatusCode, Uri, header};
use sha2::{Digest, Sha256};

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        &[$((concat!("/ui/assets/", $name), include_str!(concat!("../../../web/page/", $name))),)+]
    };
}

static ASSETS: &[(&str, &str)] = files![
    "address.js",
    "api.js",
    "base.css",
    "changes.js",
    "chart.js",
    "dom.js",
    "editor.js",
    "fix.js",
    "frame.js",
    "freshness.js",
    "grid.js",
    "icon.svg",
    "incident.js",
    "main.js",
    "parts.js",
    "placement.js",
    "vendor/uplot.LICENSE",
    "vendor/uplot.css",
    "vendor/uplot.js",
    "views.css",
    "views/check.js",
    "views/cluster.js",
    "views/fleet.js",
    "views/group.js",
    "views/history.js",
    "views/incidents.js",
    "views/place.js",
    "views/what-if.js",
    "views/workload.js",
    "words.js",
];

const INDEX: &str = include_str!("../../../web/page/index.html");
const VIEWS: [&str; 9] = [
    "/ui/",
    "/ui/cluster",
    "/ui/workload",
    "/ui/group",
    "/ui/place",
    "/ui/history",
    "/ui/incidents",
    "/ui/check",
    "/ui/what-if",
];

/// With Trusted Types required and no policy allowed, the browser refuses to parse any string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// One for all the files, so that a browser never mixes two releases.
static ETAG: LazyLock<String> = LazyLock::new(|| {
    let digest = ASSETS.iter().fold(Sha256::new().chain_update(INDEX), |all, (_, text)| all.chain_update(text));
    format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(&digest.finalize()[..12]))
});

pub fn routes() -> Router {
    // Relative, like every address in the page, so that a proxy may put it all under a prefix.
    let entrance = || get(async || Redirect::temporary("ui/"));
    Router::new()
        .route("/", entrance())
        .route("/ui", entrance())
        .route("/ui/", get(file))
        .route("/ui/{*file}", get(file))
}

async fn file(uri: Uri, request: HeaderMap) -> Response {
    let mut files = VIEWS.into_iter().map(|path| (path, INDEX)).chain(ASSETS.iter().copied());
    let Some((path, text)) = files.find(|(path, _)| *path == uri.path()) else {
        return (StatusCode::NOT_FOUND, "not found\n").into_response();
    };
    let content_type = match path.rsplit_once('.').map(|(_, extension)| extension) {
        None => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some(_) => "text/plain; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, ETAG.as_str()),
    ];
    if request.get(header::IF_NONE_MATCH).is_some_and(|held| held == ETAG.as_str()) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, text).into_response()
    }
}
