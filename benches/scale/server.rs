//! The real binary: `podberth serve` on its private Postgres, and commands that talk to it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;

use crate::{client::Client, process::Process};

const POLL: Duration = Duration::from_millis(5);

pub struct Server {
    pub client: Client,
    pub process: Process,
    url: String,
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
        let args = [&["serve".into(), "--listen=127.0.0.1:0".into(), data], flags].concat();
        let mut process = Process::start(binary, &args, folder.join("serve.log"), Signal::SIGTERM)?;
        let address = async |process: &Process| {
            let output = process.output();
            let url = output.split_once('\n').and_then(|(line, _)| line.strip_prefix("listening on "));
            url.map(String::from).context("it has printed no address")
        };
        let url = process.until(POLL, address).await?;
        Ok(Self { client: Client::connect(&url).await?, process, url, binary: binary.into(), folder: folder.into() })
    }

    /// A client with a connection of its own.
    pub async fn connect(&self) -> Result<Client> {
        Client::connect(&self.url).await
    }

    /// The one place where the command line is pointed at the server.
    pub async fn run(&self, args: &[&str]) -> Result<Ran> {
        let args: Vec<String> = args.iter().chain(&["--server", &self.url]).map(|arg| (*arg).into()).collect();
        let mut process = Process::start(&self.binary, &args, self.folder.join("command.log"), Signal::SIGKILL)?;
        let mut peak_bytes = 0.0;
        let status = loop {
            // The kernel keeps the peak, but only while the process lives.
            peak_bytes = process.peak_bytes().unwrap_or(peak_bytes);
            match process.ended()? {
                Some(status) => break status,
                None => tokio::time::sleep(POLL).await,
            }
        };
        ensure!(
            matches!(status.code(), Some(0 | 1)),
            "podberth {} ended with {status}: {}",
            args[0],
            process.log_tail()
        );
        Ok(Ran { output: process.output(), peak_bytes })
    }

    /// How many snapshots it has read from the database since it started.
    pub fn loads(&self) -> usize {
        self.process.log().matches("loaded a snapshot").count()
    }
}
