//! What the real kube-scheduler makes of the questions: the nodes that it finds, its time and its memory.

mod etcd;
mod extender;
mod plane;

pub use plane::Store;

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use self::{extender::Extender, plane::Plane};
use crate::{
    cluster::Question,
    control_plane::{Api, path_of},
    figure::{Figure, Target},
    report::Report,
    site::Site,
};

const TIMES: &str = "scheduler_framework_extension_point_duration_seconds";
/// The first pod waits for the scheduler to copy its cache.
const PATIENCE: Duration = Duration::from_secs(120);
/// Pods that are judged before any is timed.
const WARM_UP: usize = 5;

pub struct Baseline {
    nodes_by_question: HashMap<(Question, usize), BTreeSet<String>>,
    median_by_kind: HashMap<Question, Figure>,
    pub memory: Figure,
}

impl Baseline {
    pub async fn measure(site: &Site<'_>, questions: &[Question], report: &mut Report) -> Result<Self> {
        let extender = Extender::start().await?;
        let mut judge = Judge { plane: Plane::start(&site.layout, extender.config(), report).await?, extender };
        for number in 0..WARM_UP {
            judge.ask(&site.layout.question(Question::Plain, site.count(Question::Plain) + number), false).await?;
        }
        let (mut nodes_by_question, mut median_by_kind) = (HashMap::new(), HashMap::new());
        for question in questions.iter().copied() {
            let (is_timed, mut times) = (Question::PODS.contains(&question), Vec::new());
            for number in 0..site.count(question) {
                let (nodes, time) = judge.ask(&first_pod(site.layout.question(question, number)), is_timed).await?;
                nodes_by_question.insert((question, number), nodes);
                times.extend(time);
            }
            if is_timed {
                let median = Figure::percentile(&times, 50)?;
                report.add(&format!("kube-scheduler, {}", question.name()), median, Target::Baseline);
                median_by_kind.insert(question, median);
            }
        }
        let memory = Figure::Bytes(judge.plane.scheduler.resident_bytes()?);
        report.add("kube-scheduler, resident memory", memory, Target::Baseline);
        let heap = sum(&judge.metrics().await?, "go_gc_heap_live_bytes", "");
        if heap > 0.0 {
            report.add("kube-scheduler, live heap", Figure::Bytes(heap), Target::Baseline);
        }
        Ok(Self { nodes_by_question, median_by_kind, memory })
    }

    pub fn median(&self, question: Question) -> Option<Figure> {
        self.median_by_kind.get(&question).copied()
    }

    /// Fails unless these are the nodes that kube-scheduler found.
    pub fn check<'a>(&self, question: Question, number: usize, nodes: impl Iterator<Item = &'a str>) -> Result<()> {
        let theirs = self.nodes_by_question.get(&(question, number)).context("kube-scheduler was not asked")?;
        let (ours, theirs): (BTreeSet<_>, BTreeSet<_>) = (nodes.collect(), theirs.iter().map(String::as_str).collect());
        ensure!(
            ours == theirs,
            "for {} question {number}, podberth finds {} nodes and kube-scheduler {}; they differ on {:?}",
            question.name(),
            ours.len(),
            theirs.len(),
            ours.symmetric_difference(&theirs).take(3).collect::<Vec<_>>()
        );
        Ok(())
    }
}

struct Judge {
    plane: Plane,
    extender: Extender,
}

impl Judge {
    /// The nodes that pass, and the time in PreFilter and Filter unless a waiting pod was tried again meanwhile.
    async fn ask(&mut self, pod: &Value, is_timed: bool) -> Result<(BTreeSet<String>, Option<Duration>)> {
        let before = if is_timed { Some(self.spent().await?) } else { None };
        let pod = self.plane.store.api.create(pod).await?;
        // Asking the API server takes from the scheduler's cores, so a pod that is timed is left alone for longer.
        let refused =
            until_refused(&self.plane.store.api, &pod, Duration::from_millis(if is_timed { 500 } else { 20 }));
        let verdict = async {
            tokio::select! {
                biased;
                Some(nodes) = self.extender.nodes_for(&pod) => Ok(nodes),
                refused = refused => refused.map(|()| BTreeSet::new()),
            }
        };
        let nodes = timeout(PATIENCE, verdict).await;
        self.plane.scheduler.check()?;
        let nodes = nodes.with_context(|| format!("no verdict on {}", pod["metadata"]["name"]))??;
        let mut time = None;
        if let Some((pods_before, seconds_before)) = before {
            let (pods, seconds) = self.spent().await?;
            time = (pods - pods_before == 1.0).then(|| Duration::from_secs_f64(seconds - seconds_before));
        }
        self.plane.store.api.delete(&path_of(&pod), 0).await?;
        Ok((nodes, time))
    }

    /// How many pods the scheduler has judged, and in how many seconds.
    async fn spent(&self) -> Result<(f64, f64)> {
        let metrics = self.metrics().await?;
        let of = |part, point| sum(&metrics, &format!("{TIMES}_{part}"), &format!("extension_point=\"{point}\""));
        Ok((of("count", "PreFilter"), of("sum", "PreFilter") + of("sum", "Filter")))
    }

    async fn metrics(&self) -> Result<String> {
        self.plane.scheduler_api.get_text("/metrics").await
    }
}

async fn until_refused(api: &Api, pod: &Value, interval: Duration) -> Result<()> {
    loop {
        sleep(interval).await;
        if let Some(condition) = api.get(&path_of(pod)).await?.pointer("/status/conditions/0") {
            ensure!(condition["reason"] == "Unschedulable", "the scheduler failed: {condition}");
            return Ok(());
        }
    }
}

/// Over the series of a Prometheus metric that have this label.
fn sum(metrics: &str, name: &str, label: &str) -> f64 {
    let series = metrics.lines().filter_map(|line| line.strip_prefix(name));
    let series = series.filter(|rest| rest.starts_with(['{', ' ']) && rest.contains(label));
    series.filter_map(|rest| rest.rsplit(' ').next()?.parse::<f64>().ok()).sum()
}

/// A pod as it is, or the first that a Deployment would make.
fn first_pod(mut question: Value) -> Value {
    match question.pointer_mut("/spec/template/spec").map(Value::take) {
        Some(spec) => json!({"apiVersion": "v1", "kind": "Pod", "metadata": question["metadata"], "spec": spec}),
        None => question,
    }
}
