//! Tests of the real binary against real Postgres. `make test` installs the other programs that they run.

mod cli;
mod docs;
mod ingest;
mod input;
mod layers;
mod postgres;
mod scheduling;
#[path = "../support/server.rs"]
mod server;
mod service;
mod store;
