//! podberth tells where a Kubernetes workload can run, why it cannot, and the smallest change that would let it.

// The layout of an optimised RPC handler's future is nested more deeply than the default allows.
#![recursion_limit = "256"]
// These are about public types, and the feature makes inner ones look public.
#![cfg_attr(feature = "bench", allow(clippy::len_without_is_empty, clippy::new_without_default))]

mod advice;
mod api;
mod aws;
mod chat;
#[doc(hidden)]
pub mod cli;
mod collect;
#[cfg(test)]
#[path = "../tests/support/library_docs.rs"]
mod docs;
mod engine;
mod example;
mod input;
mod model;
mod render;
mod server;
mod service;
mod store;
mod telemetry;
pub mod v1;

/// The insides, for `benches/`. This is no part of the API, and any release may change it.
#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench {
    pub mod advice {
        pub use crate::advice::*;
    }
    pub mod engine {
        pub use crate::engine::*;
    }
    pub mod input {
        pub use crate::input::*;
    }
    pub mod model {
        pub use crate::model::*;
    }
}
