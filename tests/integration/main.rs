//! Tests of the real binary against real Postgres. `make test` installs the other programs that they run.

mod access;
mod audit;
mod by_change;
mod causes;
mod chat;
mod check;
mod cli;
mod collect;
#[path = "../support/control_plane/mod.rs"]
mod control_plane;
mod database;
mod deploy;
mod docs;
mod example;
mod failover;
mod faults;
mod history;
mod history_causes;
mod http;
mod incidents;
mod ingest;
mod input;
mod intent;
mod layers;
mod limits;
#[path = "../support/moto/mod.rs"]
mod moto;
mod overview;
mod page;
mod planning;
mod plugin;
mod poor_data;
mod postgres;
mod promises;
mod reingest;
mod retention;
mod scheduling;
#[path = "../support/server.rs"]
mod server;
mod service;
#[path = "../support/standalone/mod.rs"]
mod standalone;
mod store;
mod telemetry;
mod tools;
mod what_if;
