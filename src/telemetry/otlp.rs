//! The exporters that the `OTEL_*` variables ask for. The SDK reads most of them itself, but would export unasked.
//!
//! These variables are often set for all of a cluster's pods at once, so a bad one costs its signal and not the server.

use std::env;

use opentelemetry_otlp::{ExporterBuildError, MetricExporter, SpanExporter, WithTonicConfig};
use tonic::transport::ClientTlsConfig;

enum Transport {
    Http,
    Grpc,
    /// The exporter would otherwise trust no certificate at all.
    GrpcOverTls,
}

pub(super) fn span_exporter() -> Option<SpanExporter> {
    exporter("TRACES", |transport| match transport {
        Transport::Http => SpanExporter::builder().with_http().build(),
        Transport::Grpc => SpanExporter::builder().with_tonic().build(),
        Transport::GrpcOverTls => SpanExporter::builder().with_tonic().with_tls_config(system_roots()).build(),
    })
}

pub(super) fn metric_exporter() -> Option<MetricExporter> {
    exporter("METRICS", |transport| match transport {
        Transport::Http => MetricExporter::builder().with_http().build(),
        Transport::Grpc => MetricExporter::builder().with_tonic().build(),
        Transport::GrpcOverTls => MetricExporter::builder().with_tonic().with_tls_config(system_roots()).build(),
    })
}

fn system_roots() -> ClientTlsConfig {
    ClientTlsConfig::new().with_native_roots()
}

fn exporter<T>(signal: &str, build: impl FnOnce(Transport) -> Result<T, ExporterBuildError>) -> Option<T> {
    let built = match transport(signal).transpose()? {
        Ok(transport) => build(transport).map_err(|error| without_credentials(error.to_string(), signal)),
        Err(problem) => Err(problem),
    };
    let signal = signal.to_lowercase();
    match &built {
        Ok(_) => tracing::info!("exporting {signal} over OTLP"),
        Err(problem) => tracing::warn!("{signal} are not exported: {problem}"),
    }
    built.ok()
}

/// The SDK quotes an endpoint that it cannot read, which may have a password in it.
fn without_credentials(problem: String, signal: &str) -> String {
    match setting(signal, "ENDPOINT") {
        Some((_, endpoint)) => problem.replace(&endpoint, "..."),
        None => problem,
    }
}

/// `None` if the signal is not to be exported.
fn transport(signal: &str) -> Result<Option<Transport>, String> {
    let is_true = |value: String| value.eq_ignore_ascii_case("true");
    if variable("OTEL_SDK_DISABLED").is_some_and(is_true) {
        return Ok(None);
    }
    let (choice, endpoint) = (format!("OTEL_{signal}_EXPORTER"), setting(signal, "ENDPOINT"));
    let is_asked_for = match variable(&choice) {
        Some(list) => lists_otlp(&list).map_err(|other| format!("{choice} names {other:?}; expected otlp or none"))?,
        None => endpoint.is_some(),
    };
    if !is_asked_for {
        return Ok(None);
    }
    let is_plain = endpoint.is_none_or(|(_, endpoint)| match endpoint.split_once("://") {
        Some((scheme, _)) => !scheme.eq_ignore_ascii_case("https"),
        None => setting(signal, "INSECURE").is_some_and(|(_, value)| is_true(value)),
    });
    let Some((name, protocol)) = setting(signal, "PROTOCOL") else { return Ok(Some(Transport::Http)) };
    match protocol.to_lowercase().as_str() {
        "http/protobuf" => Ok(Some(Transport::Http)),
        "grpc" => Ok(Some(if is_plain { Transport::Grpc } else { Transport::GrpcOverTls })),
        _ => Err(format!("{name} is {protocol:?}; expected grpc or http/protobuf")),
    }
}

/// The error is an exporter that there is not. `prometheus` asks for `/metrics`, which is always served.
fn lists_otlp(list: &str) -> Result<bool, &str> {
    let names = || list.split(',').map(str::trim);
    if names().any(|name| name.eq_ignore_ascii_case("otlp")) {
        return Ok(true);
    }
    names().find(|name| !["none", "prometheus"].contains(&name.to_lowercase().as_str())).map_or(Ok(false), Err)
}

/// The variable for this signal, or else the one for all, with its value.
fn setting(signal: &str, suffix: &str) -> Option<(String, String)> {
    [format!("OTEL_EXPORTER_OTLP_{signal}_{suffix}"), format!("OTEL_EXPORTER_OTLP_{suffix}")]
        .into_iter()
        .find_map(|name| variable(&name).map(|value| (name, value)))
}

/// An empty one is not set.
pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
