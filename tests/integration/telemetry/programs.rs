//! Rotel, an OpenTelemetry collector, and Prometheus. Both listen on loopback only, and send nothing anywhere else.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    net::TcpStream,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::http;
use crate::{
    control_plane::free_ports,
    server::{Server, eventually},
};

/// The copy that `make tools` installed, or else whatever is on PATH, with none of the caller's settings.
pub fn program(name: &str) -> Command {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache")).join("podberth");
    let installed = Some(cache.join("telemetry").join(name)).filter(|path| path.exists());
    let mut command = Command::new(installed.unwrap_or_else(|| name.into()));
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    // Rotel links to the library of the Python that installed it.
    command.env("LD_LIBRARY_PATH", cache.join("moto/lib")).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

struct Running {
    process: Child,
    scratch: TempDir,
}

impl Running {
    fn start(command: &mut Command, scratch: TempDir, mut is_ready: impl FnMut() -> bool) -> Self {
        let log = File::create(scratch.path().join("log")).unwrap();
        let process = command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let process = process.unwrap_or_else(|error| panic!("{command:?}: {error}; `make tools` installs it"));
        let mut running = Self { process, scratch };
        eventually("the program is ready", || {
            assert!(running.process.try_wait().unwrap().is_none(), "{command:?} ended:\n{}", running.log());
            is_ready()
        });
        running
    }

    fn log(&self) -> String {
        fs::read_to_string(self.scratch.path().join("log")).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub struct Collector {
    pub grpc: String,
    pub http: String,
    running: Running,
}

/// A span's fields, such as `Trace ID`, and its attributes, with values such as `Str(grpc)`.
pub type Span = BTreeMap<String, String>;

impl Collector {
    pub fn start() -> Self {
        let [grpc, http] = free_ports::<2>().unwrap().map(|port| format!("127.0.0.1:{port}"));
        let mut command = program("rotel-agent");
        command.args([
            "start",
            "--exporter",
            "blackhole",
            "--otlp-grpc-endpoint",
            &grpc,
            "--otlp-http-endpoint",
            &http,
        ]);
        command.args(["--debug-log", "traces", "--debug-log", "metrics", "--debug-log-verbosity", "detailed"]);
        let is_ready = || [&grpc, &http].iter().all(|address| TcpStream::connect(address).is_ok());
        let running = Running::start(&mut command, tempfile::tempdir().unwrap(), is_ready);
        Self { grpc: format!("http://{grpc}"), http: format!("http://{http}"), running }
    }

    /// All that it has received, as it prints it.
    pub fn received(&self) -> String {
        self.running.log()
    }

    pub fn spans(&self) -> Vec<Span> {
        let field = |line: &str| {
            let (key, value) = line.trim_start().trim_start_matches("-> ").split_once(':')?;
            Some((key.trim().to_owned(), value.trim().to_owned()))
        };
        let span =
            |text: &str| text.lines().take_while(|line| !line.starts_with("Resource")).filter_map(field).collect();
        self.received().split("\nSpan #").skip(1).map(span).collect()
    }
}

pub struct Prometheus {
    url: String,
    _running: Running,
}

impl Prometheus {
    /// Scrapes the server, and evaluates the alerts.
    pub fn start(server: &Server) -> Self {
        let (scratch, [port]) = (tempfile::tempdir().unwrap(), free_ports::<1>().unwrap());
        let target = json!({"targets": [server.url.trim_start_matches("http://")]});
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/prometheus/alerts.yaml")],
            "scrape_configs": [{"job_name": "podberth", "honor_labels": true, "static_configs": [target]}],
        });
        let path = scratch.path().join("prometheus.yaml");
        fs::write(&path, config.to_string()).unwrap();
        let mut command = program("prometheus");
        command.arg("--config.file").arg(path).arg("--storage.tsdb.path").arg(scratch.path().join("data"));
        command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
        let url = format!("http://127.0.0.1:{port}");
        let is_ready = || http().get(format!("{url}/-/ready")).send().is_ok_and(|reply| reply.status().is_success());
        Self { _running: Running::start(&mut command, scratch, is_ready), url }
    }

    pub fn api(&self, path: &str) -> Value {
        let reply: Value = http().get(format!("{}/api/v1/{path}", self.url)).send().unwrap().json().unwrap();
        assert_eq!(reply["status"], "success", "{path}: {reply}");
        reply["data"].clone()
    }

    pub fn query(&self, expression: &str) -> Vec<Value> {
        let query = serde_urlencoded::to_string([("query", expression)]).unwrap();
        self.api(&format!("query?{query}"))["result"].as_array().unwrap().clone()
    }
}
