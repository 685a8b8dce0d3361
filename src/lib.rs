//! podberth tells where a Kubernetes workload can run, why it cannot, and the smallest change that would let it.

mod advice;
mod engine;
mod input;
mod model;
pub mod v1;
