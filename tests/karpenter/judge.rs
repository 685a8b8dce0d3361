//! The real Karpenter, in the program of `tests/judges/karpenter`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    generate::{Scenario, pods_of},
    json::Json,
};

/// The newest release, and one from before 1.9.
pub const PROGRAMS: [&str; 2] = ["karpenter-judge", "karpenter-older-judge"];

pub struct Judge {
    process: Child,
    answers: BufReader<ChildStdout>,
    pub version: String,
}

impl Judge {
    pub fn start(program: &str) -> Result<Self> {
        let mut command = Command::new(program);
        // It calls only stand-ins in its own process. Should that ever change, the SDK must not look for an account.
        command.envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_REGION", "us-west-2"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ]);
        let started = command.env("GOGC", "400").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = started.with_context(|| format!("cannot run {program}; `make conformance` builds it"))?;
        let answers = BufReader::new(process.stdout.take().context("no output")?);
        let mut judge = Self { process, answers, version: String::new() };
        judge.version = judge.ask(&json!({}))?.text("/version").into();
        Ok(judge)
    }

    pub fn load(&mut self, scenario: &Scenario) -> Result<()> {
        let mut cluster = scenario.aws.clone();
        (cluster["objects"], cluster["flags"]) = (json!(scenario.objects), scenario.flags().into());
        self.ask(&json!({"cluster": cluster})).map(drop)
    }

    /// In the scenario that was last loaded.
    pub fn provision(&mut self, scenario: &Scenario, workload: &Value) -> Result<Value> {
        let (pods, claims) = pods_of(workload, &scenario.objects);
        let ordered = workload.text("/spec/podManagementPolicy") == "OrderedReady";
        self.ask(&json!({"case": {"pods": pods, "objects": claims, "ordered": ordered}}))
    }

    /// Places the pods in one batch. The answer holds the objects that this made.
    pub fn place_pods(&mut self, pods: &[Value]) -> Result<Value> {
        self.ask(&json!({"case": {"pods": pods, "keep": true}}))
    }

    /// The names of the NodeClaims.
    pub fn drifted(&mut self) -> Result<Vec<Value>> {
        Ok(self.ask(&json!({"drift": true}))?.items("/drifted").into())
    }

    fn ask(&mut self, request: &Value) -> Result<Value> {
        self.process.stdin.as_mut().context("no input")?.write_all(format!("{request}\n").as_bytes())?;
        let mut line = String::new();
        ensure!(self.answers.read_line(&mut line)? > 0, "the judge has stopped");
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        // It ends when its input does.
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
