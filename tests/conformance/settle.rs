//! Lets a workload's controller and the scheduler work until neither can do more. A quiet spell alone never ends the
//! wait: each missing pod must be refused, and each pending pod turned away again after the last change.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    actors::is_ready,
    control_plane::{Refused, path_of},
    json::{Json, object},
    probe::submit,
    stage::{PATIENCE, Stage},
};

const SHORTEST_WAIT: Duration = Duration::from_millis(40);
const LONGEST_WAIT: Duration = Duration::from_millis(1280);
/// A Deployment's next step follows from several objects, whose watches do not keep step with each other.
const ROLLOUT_PAUSE: Duration = Duration::from_millis(300);

pub struct Settled {
    /// Of the workload's current template.
    pub placed: Vec<Value>,
    pub pending: Vec<Value>,
    /// Why the next pod cannot be created.
    pub refused: Option<Refused>,
}

/// What the controller has left to do.
#[derive(PartialEq)]
enum Work {
    Busy,
    /// Only to create a pod.
    Create,
    /// Nothing, unless a pending pod starts.
    None,
}

pub fn wanted(workload: &Value) -> usize {
    match workload.text("/kind") {
        "Job" if workload.has("/spec/completions") => {
            workload.count("/spec/parallelism").min(workload.count("/spec/completions"))
        }
        "Job" => workload.count("/spec/parallelism"),
        _ => workload.count("/spec/replicas"),
    }
}

fn revision(pod_or_template: &Value) -> &str {
    pod_or_template.text("/metadata/annotations/revision")
}

fn is_observed(object: &Value) -> bool {
    object.count("/status/observedGeneration") == object.count("/metadata/generation")
}

impl Stage {
    /// `workload` is as the API server last stored it.
    pub async fn settle(&mut self, workload: &Value) -> Result<Settled> {
        let (case, started) = (workload.name(), Instant::now());
        let (mut wait, mut idle) = (SHORTEST_WAIT, false);
        let (mut confirming, mut evicted) = (None, 0);
        loop {
            let messages = || self.pods(case).map(message).collect::<Vec<_>>();
            ensure!(started.elapsed() < PATIENCE, "{case} did not settle: {:?}  {:?}", self.state(case), messages());
            if self.play_kubelets(case).await? | self.play_storage().await? {
                self.mirror.advance(Duration::ZERO).await?;
                continue;
            }
            let (placed, pending): (Vec<_>, Vec<_>) = self.pods(case).cloned().partition(|pod| !pod.node().is_empty());
            let is_current = |pod: &Value| revision(pod) == revision(&workload["spec"]["template"]);
            let outdated = placed.iter().chain(&pending).any(|pod| !is_current(pod));
            let work = self.work(workload, outdated);
            let turned_away = pending.iter().all(|pod| self.is_turned_away(pod));
            let ask = work == Work::Create && turned_away && (idle || confirming.is_some());
            let refused = if ask { self.refusal(workload, wait == LONGEST_WAIT).await? } else { None };
            if turned_away && (work == Work::None || refused.is_some()) {
                let state = Some(self.state(case));
                let complete = pending.is_empty() && refused.is_none();
                // The scheduler retries a pending pod only on some events, and says nothing if its verdict stands.
                let woken: Vec<_> =
                    pending.iter().map(message).filter(|it| it.contains("were unschedulable")).collect();
                if workload["kind"] == "DaemonSet" && self.disturbed().len() > evicted {
                    evicted = self.disturbed().len();
                    self.retry(workload, &pending).await?;
                    continue;
                }
                if !complete && confirming != state {
                    if outdated {
                        tokio::time::sleep(ROLLOUT_PAUSE).await;
                    }
                    self.barrier().await?;
                    if !woken.is_empty() {
                        self.wake_pending_pods().await?;
                    }
                    confirming = state;
                    continue;
                }
                if woken.iter().all(|it| it.starts_with(&format!("0/{} ", self.node_count()))) {
                    let current = |pods: Vec<Value>| pods.into_iter().filter(is_current).collect();
                    return Ok(Settled { placed: current(placed), pending: current(pending), refused });
                }
            }
            if wait == LONGEST_WAIT {
                self.touch(workload).await?;
                // Kubernetes 1.34 does not wake a preemptor when its victim's anti-affinity was all that stood in its way.
                let nominated: Vec<_> = pending.into_iter().filter(|pod| !pod.nominated_node().is_empty()).collect();
                self.retry(workload, &nominated).await?;
            }
            idle = !self.mirror.advance(wait).await?;
            wait = if idle { LONGEST_WAIT.min(wait * 2) } else { SHORTEST_WAIT };
        }
    }

    /// A DaemonSet's pod looks at no other node, so no node wakes it; its controller makes it again instead.
    async fn retry(&mut self, workload: &Value, pending: &[Value]) -> Result<()> {
        match workload.text("/kind") {
            _ if pending.is_empty() => Ok(()),
            "DaemonSet" => self.remove(pending).await,
            _ => self.wake_pending_pods().await,
        }
    }

    fn pods(&self, case: &str) -> impl Iterator<Item = &Value> {
        self.mirror.all("Pod").filter(move |pod| pod.case() == case)
    }

    /// Changes whenever a pending pod's chances might.
    fn state(&self, case: &str) -> Vec<String> {
        let pods = self.pods(case).map(|pod| {
            format!("{} {} on {:?}, nominated {:?}", pod.name(), pod.uid(), pod.node(), pod.nominated_node())
        });
        let sets = self.mirror.all("ReplicaSet").map(|set| format!("{} wants {}", set.name(), wanted(set)));
        pods.chain(sets).chain(self.disturbed().into_iter().map(|it| it.name().to_owned())).collect()
    }

    fn is_turned_away(&self, pod: &Value) -> bool {
        let unschedulable = pod.unscheduled().is_some_and(|condition| condition["reason"] == "Unschedulable");
        unschedulable && pod.nominated_node().is_empty() && !self.awaits_storage(pod, message(pod))
    }

    fn work(&self, workload: &Value, outdated: bool) -> Work {
        let pods = || self.pods(workload.name());
        let (count, waiting) = (pods().count(), pods().any(|pod| !is_ready(pod)));
        let stored = self.mirror.current(workload).filter(|stored| is_observed(stored));
        let stored = stored.filter(|stored| stored["metadata"]["generation"] == workload["metadata"]["generation"]);
        let work = match (workload.text("/kind"), stored) {
            ("Deployment" | "DaemonSet", None) => Work::Busy,
            ("Deployment", Some(stored)) => self.deployment_work(stored),
            ("DaemonSet", Some(stored)) => toward(stored.count("/status/desiredNumberScheduled"), count),
            ("StatefulSet", _)
                if waiting && count <= wanted(workload) && workload["spec"]["podManagementPolicy"] != "Parallel" =>
            {
                Work::None
            }
            _ => toward(wanted(workload), count),
        };
        let finished = !outdated && (workload["kind"] == "DaemonSet" || count == wanted(workload));
        if work == Work::None && !waiting && !finished { Work::Busy } else { work }
    }

    fn deployment_work(&self, deployment: &Value) -> Work {
        let sets: Vec<_> = self.mirror.all("ReplicaSet").filter(|set| set.case() == deployment.name()).collect();
        let is_current = |set: &Value| revision(&set["spec"]["template"]) == revision(&deployment["spec"]["template"]);
        let pods = |set: &Value| {
            let of_set = |pod: &&Value| revision(pod) == revision(&set["spec"]["template"]);
            self.pods(deployment.name()).filter(of_set).collect::<Vec<_>>()
        };
        let reports = |object: &Value, pods: Vec<&Value>| {
            let ready = pods.iter().filter(|pod| is_ready(pod)).count();
            (object.count("/status/replicas"), object.count("/status/availableReplicas")) == (pods.len(), ready)
        };
        let caught_up = reports(deployment, self.pods(deployment.name()).collect())
            && sets.iter().all(|set| is_observed(set) && reports(set, pods(set)))
            && sets.iter().all(|set| is_current(set) || pods(set).len() == wanted(set));
        match sets.iter().find(|set| is_current(set)) {
            Some(set) if caught_up => toward(wanted(set), pods(set).len()),
            _ => Work::Busy,
        }
    }

    /// Why one more pod of the template would be refused, once the quota's usage agrees with the pods that exist.
    async fn refusal(&self, workload: &Value, recount: bool) -> Result<Option<Refused>> {
        let mut pod = object("v1", "Pod", workload.namespace(), "dry-run", workload["spec"]["template"].clone());
        // A selector's `matchLabelKeys` may name these, which the controllers add.
        match workload.text("/kind") {
            "Deployment" => pod["metadata"]["labels"]["pod-template-hash"] = "hash".into(),
            "StatefulSet" | "DaemonSet" => pod["metadata"]["labels"]["controller-revision-hash"] = "hash".into(),
            _ => {}
        }
        let Some(before) = self.exact_quota(workload, recount).await? else { return Ok(None) };
        let refused = submit(&self.api, &pod, true).await?.err();
        Ok(if self.exact_quota(workload, false).await? == Some(before) { refused } else { None })
    }

    /// The workload's quota, or null if it has none. `None` while its usage differs from the pods that exist.
    async fn exact_quota(&self, workload: &Value, recount: bool) -> Result<Option<Value>> {
        let Some(path) = self.fixtures("ResourceQuota").find(|it| it.namespace() == workload.namespace()).map(path_of)
        else {
            return Ok(Some(Value::Null));
        };
        let quota = self.api.get(&path).await?;
        if quota.text("/status/used/pods") == self.pods(workload.name()).count().to_string() {
            return Ok(Some(quota));
        }
        // A create that passed admission and then failed stays charged until a change to the quota has it recounted.
        if recount {
            let hard = json!({"services": quota["metadata"]["resourceVersion"]});
            self.api.patch(&path, &json!({"spec": {"hard": hard}})).await?;
        }
        Ok(None)
    }

    /// Waits until the quota no longer counts pods that are gone.
    pub async fn await_quota(&mut self, workload: &Value) -> Result<()> {
        let (started, mut wait) = (Instant::now(), SHORTEST_WAIT);
        while self.exact_quota(workload, wait == LONGEST_WAIT).await?.is_none() {
            ensure!(started.elapsed() < PATIENCE, "the quota of {} stays wrong", workload.name());
            self.mirror.advance(wait).await?;
            wait = LONGEST_WAIT.min(wait * 2);
        }
        Ok(())
    }
}

fn toward(wanted: usize, count: usize) -> Work {
    match count.cmp(&wanted) {
        std::cmp::Ordering::Less => Work::Create,
        std::cmp::Ordering::Equal => Work::None,
        std::cmp::Ordering::Greater => Work::Busy,
    }
}

pub fn message(pod: &Value) -> &str {
    pod.unscheduled().map(|condition| condition.text("/message")).unwrap_or_default()
}
