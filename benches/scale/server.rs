//! The real binary: `podberth serve` on its private Postgres, and commands that talk to it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use sqlx::{ConnectOptions, postgres::PgConnectOptions};

use crate::{client::Client, collector::Collector, process::Process};

const POLL: Duration = Duration::from_millis(5);

pub struct Server {
    pub client: Client,
    pub process: Process,
    pub collector: Collector,
    url: String,
    token: String,
    binary: PathBuf,
    folder: PathBuf,
}

/// What a command left behind whose answer was good, or bad news.
pub struct Ran {
    pub output: String,
    pub peak_bytes: f64,
}

impl Server {
    /// The one place where the server is started. It finds the data that an earlier one left in `folder`.
    pub async fn start(binary: &Path, folder: &Path, flags: &[String]) -> Result<Self> {
        let data = format!("--data-dir={}", folder.join("data").display());
        let (auth_file, collector) = (folder.join("auth.yaml"), Collector::start().await?);
        _ = std::fs::remove_file(&auth_file);
        let auth = format!("--auth-file={}", auth_file.display());
        let made =
            std::process::Command::new(binary).args(["token", "create", "bench", "--role=admin", &auth]).output()?;
        let token = String::from_utf8(made.stdout)?.trim().to_owned();
        let args = [&["serve".into(), "--listen=127.0.0.1:0".into(), data, auth], flags].concat();
        let telemetry = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url.as_str()),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
            ("RUST_LOG", "info,podberth::store::incidents=debug"),
        ];
        let mut process = Process::start_with(&telemetry, binary, &args, folder.join("serve.log"), Signal::SIGTERM)?;
        let address = async |process: &Process| {
            let output = process.output();
            let url = output.split_once('\n').and_then(|(line, _)| line.strip_prefix("listening on "));
            url.map(String::from).context("it has printed no address")
        };
        let url = process.until(POLL, address).await?;
        Ok(Self {
            client: Client::connect(&url, &token).await?,
            process,
            collector,
            url,
            token,
            binary: binary.into(),
            folder: folder.into(),
        })
    }

    /// A client with a connection of its own.
    pub async fn connect(&self) -> Result<Client> {
        Client::connect(&self.url, &self.token).await
    }

    /// The one place where the command line is pointed at the server.
    pub async fn run(&self, args: &[&str]) -> Result<Ran> {
        let args: Vec<String> = args.iter().chain(&["--server", &self.url]).map(|arg| (*arg).into()).collect();
        let (token, log) = ([("PODBERTH_TOKEN", self.token.as_str())], self.folder.join("command.log"));
        let mut process = Process::start_with(&token, &self.binary, &args, log, Signal::SIGKILL)?;
        let (status, peak_bytes) = process.finish().await?;
        ensure!(
            matches!(status.code(), Some(0 | 1)),
            "podberth {} ended with {status}: {}",
            args[0],
            process.log_tail()
        );
        Ok(Ran { output: process.output(), peak_bytes })
    }

    /// Of all tables and their indexes, dead rows included.
    pub async fn database_bytes(&self) -> Result<f64> {
        let options = PgConnectOptions::new().socket(self.folder.join("data/postgres")).port(5432);
        let mut database = options.username("podberth").database("postgres").connect().await?;
        let query = "SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
                     WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'";
        Ok(sqlx::query_scalar(query).fetch_one(&mut database).await?)
    }

    /// How long it has spent on recording incidents since it started, by its log.
    pub fn time_on_incidents(&self) -> Duration {
        let log = self.process.log();
        let figures =
            log.split("recorded incidents microseconds=").skip(1).filter_map(|it| it.split_whitespace().next());
        figures.filter_map(|it| it.parse().ok()).map(Duration::from_micros).sum()
    }

    /// How many snapshots it has read from the database since it started.
    pub fn loads(&self) -> usize {
        self.process.log().matches("loaded a snapshot").count()
    }
}
