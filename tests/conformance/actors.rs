//! Stand-ins for the kubelets, the volume binder, the CSI provisioners and the garbage collector. They leave fixtures as they are.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    control_plane::path_of,
    generate::{EBS_DRIVER, HOSTNAME, ZONE, bound_annotations},
    json::{Json, object},
    mirror::{CLAIM, VOLUME},
    stage::{Stage, unless_overtaken},
};

pub fn is_ready(pod: &Value) -> bool {
    pod.text("/status/phase") == "Running"
}

impl Stage {
    /// Starts the case's bound pods and ends those that were deleted. False if there was nothing to do.
    pub async fn play_kubelets(&mut self, case: &str) -> Result<bool> {
        let pods = || self.mirror.all("Pod");
        // A fixture that was terminating all along goes only when a preemptor waits for it.
        let awaited: Vec<_> = pods()
            .filter(|pod| pod.case() == case && pod.node().is_empty())
            .filter_map(|pod| self.extender.seen(pod.uid()).victims_by_node.remove(pod.nominated_node()))
            .flat_map(|victims| victims.pods)
            .map(|victim| victim.uid)
            .collect();
        let stays = |pod: &Value| {
            self.fixture(pod).is_some_and(Json::is_terminating)
                && !pod.is_evicted()
                && !awaited.iter().any(|it| it == pod.uid())
        };
        let ending: Vec<_> = pods().filter(|pod| pod.is_terminating() && !stays(pod)).cloned().collect();
        let starting = pods().filter(|pod| pod.case() == case && !pod.node().is_empty());
        let starting: Vec<_> = starting.filter(|pod| !pod.is_terminating() && !is_ready(pod)).cloned().collect();
        self.remove(&ending).await?;
        for pod in &starting {
            let conditions = ["PodScheduled", "Ready"].map(|kind| json!({"type": kind, "status": "True"}));
            let status = json!({"phase": "Running", "conditions": conditions});
            self.amend(pod, "/status", json!({"status": status})).await?;
        }
        Ok(!ending.is_empty() || !starting.is_empty())
    }

    /// Binds the claims that the scheduler matched to a volume, provisions those that are due, and collects those of
    /// deleted pods' ephemeral volumes.
    pub async fn play_storage(&mut self) -> Result<bool> {
        let is_orphan = |claim: &&Value| {
            let Some(owner) = claim.items("/metadata/ownerReferences").first() else { return false };
            self.mirror.is_gone(owner.text("/uid"))
        };
        let orphans: Vec<_> = self.mirror.all(CLAIM).filter(is_orphan).cloned().collect();
        self.remove(&orphans).await?;
        let unbound =
            self.mirror.all(CLAIM).filter(|claim| !claim.has("/spec/volumeName") && self.fixture(claim).is_none());
        let mut acted = false;
        for claim in unbound.cloned().collect::<Vec<_>>() {
            let matched = self.mirror.all(VOLUME).find(|volume| volume.text("/spec/claimRef/uid") == claim.uid());
            let volume = match (matched, self.volume_for(&claim)?) {
                (Some(volume), _) => volume.clone(),
                (None, Some(volume)) => self.api.create(&volume).await?,
                (None, None) => continue,
            };
            let binding =
                json!({"metadata": {"annotations": bound_annotations()}, "spec": {"volumeName": volume.name()}});
            self.mirror.note(volume);
            self.amend(&claim, "", binding).await?;
            acted = true;
        }
        Ok(acted)
    }

    /// An empty update to a case's claims and controllers. It cuts short a controller's back-off after quota refused it,
    /// and wakes a pod whose claim was bound while the scheduler was turning it away.
    pub async fn touch(&self, subject: &Value) -> Result<()> {
        let claims = self.mirror.all(CLAIM).filter(|claim| self.fixture(claim).is_none());
        let controller = matches!(subject.text("/kind"), "StatefulSet" | "Job").then_some(subject);
        for object in claims.chain(self.mirror.all("ReplicaSet")).chain(controller) {
            let patch = json!({"metadata": {"annotations": {"touched": fastrand::u64(..).to_string()}}});
            unless_overtaken(self.api.patch(&path_of(object), &patch).await)?;
        }
        Ok(())
    }

    async fn amend(&mut self, object: &Value, subresource: &str, mut patch: Value) -> Result<()> {
        patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        match unless_overtaken(self.api.patch(&(path_of(object) + subresource), &patch).await)? {
            Some(amended) => self.mirror.note(amended),
            None => drop(self.mirror.advance(std::time::Duration::from_millis(100)).await?),
        }
        Ok(())
    }

    fn class_of(&self, claim: &Value) -> Option<&Value> {
        self.fixtures("StorageClass").find(|class| class.name() == claim.text("/spec/storageClassName"))
    }

    /// The volume that a provisioner would make now: in the chosen node's zone, or else where the class allows.
    fn volume_for(&self, claim: &Value) -> Result<Option<Value>> {
        let Some(class) = self.class_of(claim).filter(|class| can_provision(class)) else { return Ok(None) };
        let place = match claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].as_str() {
            Some(name) => {
                let node =
                    self.fixtures("Node").find(|node| node.name() == name).context("an unknown node was selected")?;
                let label = |key| node["metadata"]["labels"].get(key).map(|value| (key, json!([value])));
                label(ZONE).or_else(|| label(HOSTNAME))
            }
            None if class["volumeBindingMode"] == "Immediate" => class["allowedTopologies"][0]["matchLabelExpressions"]
                [0]
            .get("values")
            .map(|zones| (ZONE, zones.clone())),
            None => return Ok(None),
        };
        let name = format!("pvc-{}", claim.uid());
        let driver = class.text("/provisioner").replace("kubernetes.io/aws-ebs", EBS_DRIVER);
        let mut spec = json!({
            "storageClassName": class.name(),
            "capacity": claim["spec"]["resources"]["requests"],
            "accessModes": claim["spec"]["accessModes"],
            "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
            "csi": {"driver": driver, "volumeHandle": name},
        });
        if let Some((key, values)) = place {
            let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": values}]});
            spec["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": [term]}});
        }
        Ok(Some(object("v1", VOLUME, "", &name, json!({"spec": spec}))))
    }

    /// Whether the scheduler's message is only about a claim of the pod's own that is about to be made or bound.
    pub fn awaits_storage(&self, pod: &Value, message: &str) -> bool {
        let claim_of = |volume: &Value| match volume.has("/ephemeral") {
            true => format!("{}-{}", pod.name(), volume.text("/name")),
            false => volume.text("/persistentVolumeClaim/claimName").to_owned(),
        };
        let names: Vec<_> = pod.items("/spec/volumes").iter().map(claim_of).filter(|name| !name.is_empty()).collect();
        let claims = || names.iter().filter_map(|name| self.mirror.get(CLAIM, pod.namespace(), name));
        let never_bound = |claim: &Value| match self.class_of(claim) {
            _ if claim.has("/spec/volumeName") => claim.name() == "half-bound",
            Some(class) => class["volumeBindingMode"] == "Immediate" && !can_provision(class),
            None => true,
        };
        let is_own = |name: &&String| name.contains(pod.name());
        let volume_of_own = message.contains("persistentvolume \"pvc-") || message.contains("non-existent pv(s)");
        names.iter().any(|name| is_own(&name))
            && (names.iter().filter(is_own).any(|name| message.contains(name.as_str()))
                || volume_of_own
                || message.contains("unbound immediate") && !claims().any(never_bound))
    }
}

fn can_provision(class: &Value) -> bool {
    class["provisioner"] != "kubernetes.io/no-provisioner"
}
