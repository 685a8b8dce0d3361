//! Which other web sites may use the server through a visitor's browser: none, unless a flag names them.

use std::{net::IpAddr, str::FromStr};

use http::{
    HeaderMap, HeaderValue, Request, Uri, Version,
    header::{self, HOST, ORIGIN},
    uri::Authority,
};

use crate::api::{ApiError, routes::is_grpc};

/// `scheme://host[:port]`, as a browser writes it.
#[derive(Clone, Debug)]
pub struct Origin {
    text: String,
    host: String,
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let uri: Uri = text.to_lowercase().parse().ok()?;
            let (scheme, authority) = (uri.scheme_str()?, uri.authority()?);
            let usual_port = [("http", 80), ("https", 443)].into_iter().find(|it| it.0 == scheme)?.1;
            let port = authority.port_u16().filter(|port| *port != usual_port).map(|port| format!(":{port}"));
            let (host, port) = (authority.host().to_owned(), port.unwrap_or_default());
            let is_bare = uri.path() == "/" && uri.query().is_none() && !authority.as_str().contains(['@', '*']);
            is_bare.then(|| Self { text: format!("{scheme}://{host}{port}"), host })
        };
        parse().ok_or("an origin is like https://portal.example.com, with no path and no wildcard")
    }
}

pub struct Sites {
    pub allowed: Vec<Origin>,
    /// Nothing guards the server but that it listens on loopback.
    pub trusts_loopback: bool,
}

impl Sites {
    /// A site can point its own name at 127.0.0.1, and is then of one origin with the server. Its name gives it away.
    pub(super) fn check_host<B>(&self, request: &Request<B>) -> Result<(), ApiError> {
        // Browsers speak HTTP/2 only over TLS, where the certificate has already told the names apart.
        if !self.trusts_loopback || request.version() == Version::HTTP_2 && is_grpc(request.headers()) {
            return Ok(());
        }
        // These prove themselves by a secret, and come through a tunnel under its name.
        if request.uri().path().starts_with("/chat/") {
            return Ok(());
        }
        let stated = request.headers().get(HOST).map(|host| String::from_utf8_lossy(host.as_bytes()).into_owned());
        let Some(stated) = stated.or_else(|| request.uri().authority().map(Authority::to_string)) else {
            return Ok(());
        };
        let is_known = |authority: Authority| {
            let host = authority.host().to_lowercase();
            host == "localhost"
                || host.ends_with(".localhost")
                || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || self.allowed.iter().any(|origin| origin.host == host)
        };
        if stated.parse().is_ok_and(is_known) { Ok(()) } else { Err(ApiError::ForeignHost(stated)) }
    }

    /// Empty unless the request comes from a site that is allowed.
    pub(super) fn cors_headers<B>(&self, request: &Request<B>) -> HeaderMap {
        let is_allowed = |origin: &&HeaderValue| self.allowed.iter().any(|allowed| **origin == allowed.text);
        let Some(origin) = request.headers().get(ORIGIN).filter(is_allowed) else { return HeaderMap::new() };
        let fixed = [
            (header::VARY, "origin"),
            (header::ACCESS_CONTROL_ALLOW_METHODS, "POST"),
            (
                header::ACCESS_CONTROL_ALLOW_HEADERS,
                "authorization, content-type, grpc-timeout, traceparent, tracestate, x-grpc-web, x-user-agent",
            ),
            (header::ACCESS_CONTROL_EXPOSE_HEADERS, "grpc-message, grpc-status, grpc-status-details-bin, retry-after"),
            (header::ACCESS_CONTROL_MAX_AGE, "600"),
        ];
        let fixed = fixed.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value)));
        fixed.chain([(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone())]).collect()
    }
}
