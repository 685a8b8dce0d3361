//! One question to a live cluster, with no server.

use std::{os::unix::fs::symlink, time::Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;

use crate::{
    baseline::Store,
    figure::{Figure, Target},
    report::Report,
    site::Site,
};

const MOST_NODES: usize = 1000;
const RUNS: usize = 5;

pub async fn measure(site: &Site<'_>, report: &mut Report) -> Result<()> {
    if site.layout.node_count() > MOST_NODES {
        return Ok(());
    }
    let (store, folder) = (Store::start(&site.layout, report).await?, tempfile::tempdir()?);
    let plugin = folder.path().join("kubectl-berth");
    symlink(site.options.binary.canonicalize()?, &plugin)?;
    let run = async |words: &[&str]| {
        let mut command = Command::new(&plugin);
        let output =
            command.args(words).args(["--no-aws", "-o", "json"]).env("KUBECONFIG", &store.kubeconfig).output().await?;
        serde_json::from_slice::<Value>(&output.stdout)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
    };
    let stuck = run(&["-A"]).await?["placements"][0]["workload"].take();
    let [kind, namespace, name] = ["kind", "namespace", "name"].map(|field| stuck[field].as_str().unwrap_or_default());
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let started = Instant::now();
        let answer = run(&["explain", &format!("{kind}/{name}"), "-n", namespace]).await?;
        times.push(started.elapsed());
        ensure!(
            answer["placements"][0]["nodeCount"] == site.layout.node_count(),
            "the answer is not about the whole cluster"
        );
    }
    report.add(
        "`kubectl berth explain`, from a real API server",
        Figure::percentile(&times, 50)?,
        Target::seconds(3.0),
    );
    Ok(())
}
