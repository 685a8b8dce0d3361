//! podberth tells where a Kubernetes workload can run, why it cannot, and the smallest change that would let it.

mod advice;
mod api;
#[doc(hidden)]
pub mod cli;
mod collect;
mod engine;
mod input;
mod model;
mod render;
mod store;
pub mod v1;
