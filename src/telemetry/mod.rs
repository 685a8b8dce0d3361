//! Logs, traces and metrics. Nothing is exported unless an `OTEL_*` variable asks for it.
//!
//! Spans are made with OpenTelemetry's own API and never from `tracing`'s, so nothing that a library logs can reach one.

mod json;
mod logs;
mod otlp;
mod providers;
mod spans;

pub use logs::{LogFormat, start_logging};
pub use providers::{SERIES_PER_GAUGE, meter, scrape, start, stop};
pub use spans::{InSpan, annotate, carried, child_span, in_span, server_span};
