//! Traces, metrics and logs, as a real OTLP collector and a real Prometheus get them.

mod exporters;
mod metrics;
mod programs;
mod traces;

use std::process::Command;

use serde_json::{Value, json};
use sqlx::Executor;

use crate::server::{Ran, Server, run_with_input};

const WEB: &str = include_str!("../../examples/manifests/web.yaml");
const PLACE: &str = "podberth.v1.AdvisorService/Place";

fn start_with(variables: &[(&str, &str)]) -> Server {
    Server::start_in(tempfile::tempdir().unwrap(), |command| _ = command.envs(variables.iter().copied()))
}

/// Another server on the same database.
fn replica_with(server: &Server, variables: &[(&str, &str)]) -> Server {
    let url = server.database_url();
    start_with(&[variables, [("DATABASE_URL", url.as_str())].as_slice()].concat())
}

fn call(server: &Server, method: &str, request: &str, headers: &[&str]) -> Ran {
    let mut grpcurl = Command::new("grpcurl");
    grpcurl.args(headers.iter().flat_map(|header| ["-rpc-header", header]));
    grpcurl.args(["-plaintext", "-d", "@", server.url.trim_start_matches("http://"), method]);
    run_with_input(&mut grpcurl, request.as_bytes())
}

fn place(server: &Server, manifest: &str, headers: &[&str]) -> Ran {
    call(server, PLACE, &json!({"manifest": manifest, "cluster": "prod"}).to_string(), headers)
}

fn http() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().build().unwrap()
}

fn get(url: &str) -> String {
    http().get(url).send().unwrap().text().unwrap()
}

fn alter(server: &Server, statement: &'static str) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { server.database().await.execute(statement).await.unwrap() });
}

fn json_lines(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}
