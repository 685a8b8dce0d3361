//! The service over gRPC and HTTP. It tells who is calling, holds calls to their limits, and translates messages.

pub mod access;
mod audit;
mod check;
pub mod convert;
pub mod deadline;
pub mod error;
mod grpc;
pub mod health;
mod history;
mod http_error;
mod ingest;
pub mod limits;
mod new_group;
mod overview;
pub mod patch;
pub mod paths;
mod planning;
pub mod question;
pub mod rpc;
pub mod telemetry;
pub mod web;
mod what_if;
