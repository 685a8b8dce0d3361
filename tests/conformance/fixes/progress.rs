//! How far a workload has got, by its controller's status and by its pods.

use serde_json::Value;

use crate::{actors::is_ready, json::Json, mirror::Mirror, settle::wanted};

pub struct Progress<'a> {
    mirror: &'a Mirror,
    workload: &'a Value,
    pods: Vec<&'a Value>,
}

fn is_observed(object: &Value) -> bool {
    object.count("/status/observedGeneration") == object.count("/metadata/generation")
}

impl<'a> Progress<'a> {
    /// `None` while no object has the workload's name.
    pub fn of(mirror: &'a Mirror, workload: &Value) -> Option<Self> {
        let is_own = |pod: &&Value| pod.namespace() == workload.namespace() && pod.case() == workload.name();
        Some(Self { mirror, workload: mirror.current(workload)?, pods: mirror.all("Pod").filter(is_own).collect() })
    }

    fn wanted(&self) -> usize {
        match self.workload.text("/kind") {
            "Pod" => 1,
            "DaemonSet" => self.workload.count("/status/desiredNumberScheduled"),
            _ => wanted(self.workload),
        }
    }

    /// Every replica is of the current template and has a node, and no other pod is left.
    pub fn is_finished(&self) -> bool {
        let counts: &[&str] = match self.workload.text("/kind") {
            "Deployment" | "StatefulSet" => &["replicas", "updatedReplicas", "readyReplicas"],
            "DaemonSet" => &["updatedNumberScheduled", "numberReady"],
            "ReplicaSet" => &["replicas", "readyReplicas"],
            _ => &[],
        };
        let is_of_job = |pod: &Value| pod["metadata"]["ownerReferences"][0]["uid"] == self.workload.uid();
        self.is_observed()
            && self.has_all_pods()
            && counts.iter().all(|field| self.workload.count(&format!("/status/{field}")) == self.wanted())
            && self.pods.iter().all(|pod| !pod.node().is_empty() && is_ready(pod) && !pod.is_terminating())
            && (self.workload["kind"] != "Job" || self.pods.iter().all(|pod| is_of_job(pod)))
    }

    /// A DaemonSet leaves its pod on a node whose NoSchedule taint it has ceased to tolerate.
    fn has_all_pods(&self) -> bool {
        !self.pods.is_empty() && self.pods.len() == self.wanted() + self.workload.count("/status/numberMisscheduled")
    }

    /// A DaemonSet that selects no node has no pod to be stuck.
    pub fn wants_nothing(&self) -> bool {
        self.is_observed() && self.wanted() == 0 && self.pods.is_empty()
    }

    fn is_observed(&self) -> bool {
        matches!(self.workload.text("/kind"), "Pod" | "Job") || is_observed(self.workload)
    }

    /// Its replicas all run, and it leaves it to a person to replace them. That is not stuck.
    pub fn awaits_deletion(&self) -> bool {
        self.workload["spec"]["updateStrategy"]["type"] == "OnDelete"
            && self.is_observed()
            && self.has_all_pods()
            && self.pods.iter().all(|pod| is_ready(pod))
    }

    /// The scheduler has turned away each pod that has no node, and the controller has made all that it can.
    pub fn is_held_up(&self) -> bool {
        let waiting: Vec<_> = self.pods.iter().filter(|pod| !is_ready(pod)).collect();
        let in_namespace = |kind| self.mirror.all(kind).filter(|it| it.namespace() == self.workload.namespace());
        let quota = in_namespace("ResourceQuota").next();
        let is_counted = |quota: &Value| quota.text("/status/used/pods") == in_namespace("Pod").count().to_string();
        let has_made_all = match self.workload.text("/kind") {
            "Deployment" => {
                let sets: Vec<_> =
                    in_namespace("ReplicaSet").filter(|set| set.case() == self.workload.name()).collect();
                sets.iter().all(|set| is_observed(set))
                    && sets.iter().map(|set| wanted(set)).sum::<usize>() == self.pods.len()
                    && self.workload.count("/status/readyReplicas") == self.pods.len() - waiting.len()
            }
            "StatefulSet" if self.workload["spec"]["podManagementPolicy"] != "Parallel" => true,
            _ => self.pods.len() >= self.wanted(),
        };
        self.is_observed()
            && self.pods.iter().all(|pod| !pod.is_terminating())
            && waiting.iter().all(|pod| pod.unscheduled().is_some() && pod.nominated_node().is_empty())
            && quota.map_or(has_made_all && !waiting.is_empty(), is_counted)
    }
}
