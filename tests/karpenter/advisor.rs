//! podberth as a black box: its binary, given files.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{generate::Scenario, json::Json};

pub struct Advisor {
    pub binary: PathBuf,
}

/// Writes the files that podberth is given: `snapshot/` and `workloads.json`.
pub fn write(folder: &Path, scenario: &Scenario, workloads: &[Value]) -> Result<()> {
    let list = |items: &[Value]| json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    fs::create_dir_all(folder.join("snapshot"))?;
    fs::write(folder.join("snapshot/cluster.json"), list(&scenario.objects))?;
    for (name, output) in scenario.aws.as_object().into_iter().flatten() {
        fs::write(folder.join(format!("snapshot/{name}.json")), output.to_string())?;
    }
    Ok(fs::write(folder.join("workloads.json"), list(workloads))?)
}

impl Advisor {
    /// A placement for each of the scenario's workloads, judged alone.
    pub fn place(&self, scenario: &Scenario) -> Result<Vec<Value>> {
        let mut answer = self.ask(scenario, &scenario.workloads, &["place", "--all-nodes"])?;
        let placements: Vec<Value> = serde_json::from_value(answer["placements"].take())?;
        let names = placements.iter().map(|placement| placement.text("/workload/name"));
        ensure!(names.eq(scenario.workloads.iter().map(Json::name)), "podberth did not answer for each workload");
        Ok(placements)
    }

    /// `question` is a command that takes `manifests` with `-f`.
    pub fn ask(&self, scenario: &Scenario, manifests: &[Value], question: &[&str]) -> Result<Value> {
        let folder = tempfile::tempdir()?;
        write(folder.path(), scenario, manifests)?;
        let mut command = Command::new(&self.binary);
        command.args(question).args(["-f", "workloads.json", "--from", "snapshot", "-o", "json"]);
        let output = command.current_dir(folder.path()).output().context("cannot run podberth")?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(matches!(output.status.code(), Some(0 | 1)), "podberth ended with {}: {stderr}", output.status);
        serde_json::from_slice(&output.stdout).context("podberth's answer is not JSON")
    }
}
