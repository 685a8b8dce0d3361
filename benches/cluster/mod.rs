//! A made-up EKS cluster of any size, as `kubectl` and `aws` would print it, and questions to ask about it.
//!
//! The same size and seed give the same bytes. Only the layout is held in memory; objects are printed one at a time.

// Each benchmark uses its own part of this.
#![allow(dead_code)]

mod apps;
mod aws;
mod groups;
mod nodes;
mod pods;
mod questions;
pub mod text;
mod workloads;

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result};
use podberth::bench::{
    engine::{
        Cluster,
        controllers::{self, Mode},
        index::PodEntry,
    },
    input,
};

pub use self::questions::{Obstacle, Question};
use self::{apps::App, nodes::Node};

/// The cluster's name in EKS.
pub const NAME: &str = "bench";
pub const REGION: &str = "eu-west-1";
pub static ZONES: [&str; 3] = ["eu-west-1a", "eu-west-1b", "eu-west-1c"];
/// The pods of its DaemonSets are among these.
pub const PODS_PER_NODE: usize = 30;
/// With fewer, some groups would have no node.
pub const FEWEST_NODES: usize = groups::COUNT;
const NAMESPACES: usize = 100;
/// When everything was made, but for the pods that churn replaces.
const CREATED: &str = "2026-03-02T09:15:00Z";

/// Which nodes and workloads there are, and where each pod runs.
#[derive(Clone)]
pub struct Layout {
    seed: u64,
    nodes: Vec<Node>,
    apps: Vec<App>,
}

impl Layout {
    pub fn new(nodes: usize, seed: u64) -> Self {
        assert!(nodes >= FEWEST_NODES, "a cluster needs at least {FEWEST_NODES} nodes");
        let mut random = fastrand::Rng::with_seed(seed);
        let nodes: Vec<Node> = (0..nodes).map(|at| Node::new(at, &mut random)).collect();
        Self { seed, apps: apps::plan(&nodes, &mut random), nodes }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Those that wait for a node included.
    pub fn pod_count(&self) -> usize {
        self.apps.iter().map(|app| app.pods.len()).sum()
    }

    /// Gives each Kubernetes object as JSON, namespaces first. Each `generation` after 0 replaces one pod in a hundred.
    pub fn objects(&self, generation: usize, each: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        for object in workloads::cluster_wide(&mut random) {
            each(&text::item(object))?;
        }
        for node in &self.nodes {
            each(&text::item(node.object(&mut random)))?;
        }
        for object in self.apps.iter().flat_map(workloads::objects) {
            each(&text::item(object))?;
        }
        pods::print(self, generation, each)
    }

    /// Writes `cluster.json` and the AWS inventory into a folder, ready for `podberth ingest` or `--from`.
    pub fn write(&self, generation: usize, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        for (name, output) in aws::outputs(&self.nodes) {
            fs::write(folder.join(format!("aws-{name}.json")), text::pretty(&output))?;
        }
        let mut file = BufWriter::with_capacity(1 << 20, File::create(folder.join("cluster.json"))?);
        let mut before = "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ";
        self.objects(generation, &mut |object| {
            file.write_all(std::mem::replace(&mut before, ",\n        ").as_bytes())?;
            Ok(file.write_all(object.as_bytes())?)
        })?;
        let end =
            "\n    ],\n    \"kind\": \"List\",\n    \"metadata\": {\n        \"resourceVersion\": \"\"\n    }\n}\n";
        file.write_all(end.as_bytes())?;
        Ok(file.flush()?)
    }
}

/// Reads and indexes a folder that [`Layout::write`] wrote.
pub fn index(folder: &Path) -> Result<Cluster> {
    let (snapshot, warnings) = input::read_snapshot(&[folder.into()], NAME, jiff::Timestamp::now())?;
    anyhow::ensure!(warnings.is_empty() && snapshot.unreadable.is_empty(), "{warnings:?} {:?}", snapshot.unreadable);
    Ok(Cluster::new(snapshot))
}

/// The first pod of a manifest after admission, and the copy of the cluster to judge it in.
pub fn first_pod(cluster: &Cluster, manifest: &str) -> Result<(Cluster, PodEntry)> {
    let manifest = input::read_manifests(&[("question", manifest.as_bytes())], "default", &Default::default())?;
    let workload = &manifest.workloads.first().context("the manifest has no workload")?.workload;
    let mut cluster = cluster.clone();
    let work = controllers::reconcile(&mut cluster, workload, Mode::Apply);
    Ok((cluster, work.pods.first().context("the workload makes no pod")?.clone()))
}
