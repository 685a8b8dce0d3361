//! moto, which stands in for AWS on loopback, and the real AWS CLI aimed at it.

use std::{
    env,
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::server::{Ran, eventually, run};

pub struct Moto {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    process: Child,
    _scratch: TempDir,
}

/// With none of the settings, credentials or proxies of whoever runs the tests.
fn program(name: &str) -> Command {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let cache = cache.or_else(|| env::home_dir().map(|home| home.join(".cache")));
    let installed = cache.map(|cache| cache.join("podberth/moto/bin").join(name)).filter(|path| path.exists());
    let mut command = Command::new(installed.unwrap_or_else(|| name.into()));
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path))).envs([
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
    ]);
    command
}

impl Moto {
    pub fn start() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let log = scratch.path().join("log");
        let mut command = program("moto_server");
        command.args(["--host", "127.0.0.1", "--port", "0"]).stdout(Stdio::null()).stderr(File::create(&log).unwrap());
        let process = command.spawn().expect("cannot start moto_server; `make tools` installs it");
        let mut moto = Self { url: String::new(), process, _scratch: scratch };
        eventually("moto listens", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(moto.process.try_wait().unwrap().is_none(), "moto ended:\n{log}");
            let url = log.split_once("Running on ").and_then(|(_, rest)| rest.split_once('\n'));
            url.map(|(url, _)| moto.url = url.trim().into()).is_some()
        });
        moto
    }

    /// What `aws SERVICE OPERATION` prints in us-east-1. `input` has the API's own field names.
    pub fn aws(&self, command: &str, input: Value) -> Value {
        let mut aws = program("aws");
        aws.args(["--endpoint-url", &self.url, "--output", "json"]).args(command.split(' '));
        let ran = run(aws.args(["--cli-input-json", &input.to_string()])).exits(0);
        if ran.stdout.trim().is_empty() { Value::Null } else { ran.json() }
    }

    /// Runs a line in a shell whose `aws` talks to moto alone, even a version too old to read `AWS_ENDPOINT_URL`.
    pub fn shell(&self, line: &str) -> Ran {
        let mut shell = program("sh");
        shell.env("AWS_ENDPOINT_URL", &self.url).env("CLI", program("aws").get_program());
        let aws = r#"aws() { command "$CLI" --endpoint-url "$AWS_ENDPOINT_URL" "$@"; }"#;
        run(shell.args(["-c", &format!("{aws}\n{line}")]))
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
