//! The real binary: single commands, and a server on its private Postgres in a scratch folder.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use sqlx::{ConnectOptions, PgConnection, postgres::PgConnectOptions};
use tempfile::TempDir;
use tonic::transport::Channel;

/// This build, or the one that `PODBERTH_TEST_BINARY` names.
pub fn binary() -> PathBuf {
    std::env::var_os("PODBERTH_TEST_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_podberth").into()).into()
}

/// The binary, run from the project's root, with none of the settings of whoever runs the tests.
pub fn podberth(args: &[&str]) -> Command {
    let mut command = Command::new(binary());
    let is_setting =
        |name: &String| (name.starts_with("PODBERTH_") || name.starts_with("OTEL_")) && name != "PODBERTH_POSTGRES_BIN";
    std::env::vars().map(|(name, _)| name).filter(is_setting).for_each(|name| _ = command.env_remove(name));
    for variable in ["DATABASE_URL", "RUST_LOG", "CLICOLOR", "CLICOLOR_FORCE", "NO_COLOR"] {
        command.env_remove(variable);
    }
    for (variable, _) in std::env::vars().filter(|(name, _)| name.starts_with("OTEL_") || name == "PODBERTH_LOG_FORMAT")
    {
        command.env_remove(variable);
    }
    command.args(args).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    run_with_input(command, b"")
}

pub fn run_with_input(command: &mut Command, input: &[u8]) -> Ran {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` installs what tests need"));
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    /// However the lines are wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let text = Vec::from_iter(self.stdout.split_whitespace()).join(" ");
        assert!(text.contains(words), "no {words:?} in {}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn complains(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {:?}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Waits for something that must come about. The limit is only there to end a test that would hang.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "never came about: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub struct Server {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    process: Child,
    scratch: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), |_| {})
    }

    /// Unless `adjust` names a database, the data folder is `podberth` in `scratch`.
    pub fn start_in(scratch: TempDir, adjust: impl FnOnce(&mut Command)) -> Self {
        let (process, url) = spawn(scratch.path(), adjust);
        Self { url, process, scratch }
    }

    /// Another server on this one's database.
    pub fn replica(&self, flags: &[&str]) -> Self {
        Self::on(&self.database_url(), flags)
    }

    pub fn on(url: &str, flags: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), |command| _ = command.env("DATABASE_URL", url).args(flags))
    }

    /// After [`Self::end`], starts again on the same data.
    pub fn restart(&mut self) {
        (self.process, self.url) = spawn(self.scratch.path(), |_| {});
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.process.id().cast_signed())
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    pub fn end(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.process.wait().unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = podberth(args);
        command.env("PODBERTH_SERVER", &self.url);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args))
    }

    /// Ingests one of `examples/clusters` under its own name.
    pub fn ingest_example(&self, name: &str) {
        self.ingest_files(&format!("examples/clusters/{name}.yaml"), name);
    }

    /// As taken now, however long ago the files were checked out.
    pub fn ingest_files(&self, path: &str, cluster: &str) {
        self.run(&["ingest", path, "--cluster", cluster, "--taken-at", &jiff::Timestamp::now().to_string()]).exits(0);
    }

    pub fn ingest_text(&self, text: &str, cluster: &str, flags: &[&str]) -> Ran {
        run_with_input(self.command(&["ingest", "-", "--cluster", cluster]).args(flags), text.as_bytes())
    }

    /// The status of a plain HTTP route.
    pub fn status_of(&self, path: &str) -> u16 {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let line = BufReader::new(stream).lines().next().unwrap().unwrap();
        line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub async fn channel(&self) -> Channel {
        Channel::from_shared(self.url.clone()).unwrap().connect().await.unwrap()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.scratch.path().join("podberth")
    }

    pub fn database_url(&self) -> String {
        format!("postgres:///postgres?user=podberth&port=5432&host={}", self.data_dir().join("postgres").display())
    }

    pub async fn database(&self) -> PgConnection {
        self.database_url().parse::<PgConnectOptions>().unwrap().connect().await.unwrap()
    }

    /// The main process of its Postgres, if that runs or was killed.
    pub fn postmaster(&self) -> Option<Pid> {
        let lock = fs::read_to_string(self.data_dir().join("postgres/data/postmaster.pid")).ok()?;
        lock.lines().next()?.parse().ok().filter(|pid| *pid > 0).map(Pid::from_raw)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.scratch.path().join("log")).unwrap()
    }
}

/// `serve` on a free port, whose default data folder is `podberth` in `scratch`.
pub fn serve_command(scratch: &Path) -> Command {
    let mut command = podberth(&["serve", "--listen", "127.0.0.1:0"]);
    command.env("XDG_DATA_HOME", scratch);
    command
}

fn spawn(scratch: &Path, adjust: impl FnOnce(&mut Command)) -> (Child, String) {
    let (mut command, log) = (serve_command(scratch), scratch.join("log"));
    adjust(&mut command);
    let mut process = command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let Some(url) = line.trim().strip_prefix("listening on ") else {
        panic!("the server ended with {:?}:\n{}", process.wait(), fs::read_to_string(log).unwrap());
    };
    (process, url.into())
}

impl Drop for Server {
    fn drop(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) {
            self.end(Signal::SIGTERM);
        }
    }
}
