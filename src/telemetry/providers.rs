//! The process's tracer and meter, from their start to the last export.

use std::{sync::OnceLock, time::Duration};

use opentelemetry::{
    KeyValue, global,
    metrics::{Meter, MeterProvider},
    trace::TracerProvider,
};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkError,
    metrics::{Instrument, InstrumentKind, SdkMeterProvider, Stream},
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{Sampler, SdkTracer, SdkTracerProvider},
};
use prometheus::{Registry, TextEncoder};
use tokio::task::spawn_blocking;

use super::otlp;

const SCOPE: &str = "podberth";
/// The SDK's own limit is 2,000, which the groups of twenty large clusters would reach.
pub const SERIES_PER_GAUGE: usize = 20_000;
/// How long the last export may hold up the stop.
const LAST_EXPORT: Duration = Duration::from_secs(2);

/// Never dropped, since that would wait for an exporter that may be down.
static PROVIDERS: OnceLock<Providers> = OnceLock::new();

struct Providers {
    tracer: SdkTracer,
    traces: SdkTracerProvider,
    metrics: SdkMeterProvider,
    registry: Registry,
}

/// Exporters work on threads of their own, and drop what they cannot send.
pub fn start() -> Result<(), OTelSdkError> {
    let resource = resource();
    let traces = SdkTracerProvider::builder().with_resource(resource.clone());
    let traces = match otlp::span_exporter() {
        Some(exporter) => traces.with_batch_exporter(exporter).build(),
        // Calls still get ids, for the log.
        None => traces.with_sampler(Sampler::AlwaysOff).build(),
    };

    let registry = Registry::new();
    let scraped = opentelemetry_prometheus::exporter().with_registry(registry.clone()).build()?;
    let roomy = |instrument: &Instrument| match instrument.kind() {
        InstrumentKind::ObservableGauge => Stream::builder().with_cardinality_limit(SERIES_PER_GAUGE).build().ok(),
        _ => None,
    };
    let mut metrics = SdkMeterProvider::builder().with_resource(resource).with_reader(scraped).with_view(roomy);
    if let Some(exporter) = otlp::metric_exporter() {
        metrics = metrics.with_periodic_exporter(exporter);
    }
    PROVIDERS.get_or_init(|| Providers { tracer: traces.tracer(SCOPE), traces, metrics: metrics.build(), registry });
    Ok(())
}

fn resource() -> Resource {
    let defaults = [
        KeyValue::new("service.name", "podberth"),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        // Without it, a backend takes the counts of all replicas for one series.
        KeyValue::new("service.instance.id", format!("{:032x}", fastrand::u128(..))),
    ];
    Resource::builder_empty()
        .with_attributes(defaults)
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(otlp::variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)))
        .build()
}

/// Sends what is still waiting, if that is quick.
pub async fn stop() {
    let Some(providers) = PROVIDERS.get() else { return };
    let (traces, metrics) =
        (spawn_blocking(|| providers.traces.shutdown()), spawn_blocking(|| providers.metrics.shutdown()));
    if tokio::time::timeout(LAST_EXPORT, futures::future::join(traces, metrics)).await.is_err() {
        tracing::warn!("the last telemetry was not exported in time");
    }
}

pub(super) fn tracer() -> Option<&'static SdkTracer> {
    PROVIDERS.get().map(|providers| &providers.tracer)
}

/// Before [`start`], its instruments record nothing.
pub fn meter() -> Meter {
    PROVIDERS.get().map_or_else(|| global::meter(SCOPE), |providers| providers.metrics.meter(SCOPE))
}

/// All metrics, in Prometheus's text format.
pub fn scrape() -> Result<String, prometheus::Error> {
    let families = PROVIDERS.get().map(|providers| providers.registry.gather()).unwrap_or_default();
    TextEncoder::new().encode_to_string(&families)
}
