//! A child process that ends with its handle, and how much memory it holds.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

/// Only there to end a run that would hang.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
    ends_with: Signal,
}

impl Process {
    /// Its standard error goes to `log`, and its output beside that. Of the environment, it gets only what
    /// finds programs.
    pub fn start(program: &Path, args: &[String], log: PathBuf, ends_with: Signal) -> Result<Self> {
        Self::start_with(&[], program, args, log, ends_with)
    }

    pub fn start_with(
        variables: &[(&str, &str)],
        program: &Path,
        args: &[String],
        log: PathBuf,
        ends_with: Signal,
    ) -> Result<Self> {
        let (name, file) = (program.display().to_string(), File::create(&log)?);
        let kept = ["PATH", "HOME", "XDG_CACHE_HOME"].map(|key| Some((key, std::env::var_os(key)?)));
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(kept.into_iter().flatten()).env("AWS_EC2_METADATA_DISABLED", "true");
        command.envs(variables.iter().copied());
        command.stdin(Stdio::null()).stdout(File::create(log.with_extension("out"))?).stderr(file);
        let child = command.spawn().with_context(|| format!("cannot start {name}; `make bench` installs it"))?;
        Ok(Self { name, child, log, ends_with })
    }

    pub fn output(&self) -> String {
        fs::read_to_string(self.log.with_extension("out")).unwrap_or_default()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }

    pub fn ended(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Fails if the process has ended.
    pub fn check(&mut self) -> Result<()> {
        match self.ended()? {
            Some(status) => bail!("{} ended with {status}:\n{}", self.name, self.log_tail()),
            None => Ok(()),
        }
    }

    /// Tries `ready` at intervals until it succeeds or the process ends.
    pub async fn until<T>(&mut self, interval: Duration, ready: impl AsyncFn(&Self) -> Result<T>) -> Result<T> {
        let started = Instant::now();
        loop {
            let error = match ready(self).await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            self.check()?;
            ensure!(started.elapsed() < PATIENCE, "{} is not ready: {error:#}\n{}", self.name, self.log_tail());
            tokio::time::sleep(interval).await;
        }
    }

    /// Waits for its end. Also gives its peak memory.
    pub async fn finish(&mut self) -> Result<(ExitStatus, f64)> {
        let mut peak_bytes = 0.0;
        loop {
            // The kernel keeps the peak, but only while the process lives.
            peak_bytes = self.peak_bytes().unwrap_or(peak_bytes);
            match self.ended()? {
                Some(status) => return Ok((status, peak_bytes)),
                None => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        }
    }

    /// Unlike a drop, this lets our connections answer a server that closes them politely.
    pub async fn stop(mut self) {
        self.signal();
        while matches!(self.ended(), Ok(None)) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    fn signal(&mut self) {
        if matches!(self.ended(), Ok(None)) {
            _ = kill(Pid::from_raw(self.child.id().cast_signed()), self.ends_with);
        }
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        self.bytes("VmRSS")
    }

    pub fn peak_bytes(&self) -> Result<f64> {
        self.bytes("VmHWM")
    }

    fn bytes(&self, field: &str) -> Result<f64> {
        let text = proc_field(&format!("/proc/{}/status", self.child.id()), field)?;
        Ok(text.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal();
        _ = self.child.wait();
    }
}

/// The value of the first line of the form `field: value`.
pub fn proc_field(path: &str, field: &str) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}; the benchmark needs Linux"))?;
    let line = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == field);
    Ok(line.with_context(|| format!("{path} has no {field}"))?.1.trim().into())
}
