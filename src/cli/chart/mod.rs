//! Helm charts: what they render, and which of their values reach a field.

mod helm;
mod keys;

pub use helm::{Chart, ChartArgs};
pub use keys::{Values, name_keys};
