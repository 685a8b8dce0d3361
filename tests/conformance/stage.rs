//! One generated cluster on a control plane: loading it, dumping it, putting it back after a case, and clearing it.

use std::{
    collections::{BTreeMap, HashSet},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    control_plane::{Api, ControlPlane, Process, Refused, collection, path_of},
    extender::{Allow, Extender},
    generate::{FIRST_WITH_DEVICES, IDLE_CLASS},
    json::{Json, object},
    mirror::{CLAIM, DEVICE_CLAIM, Mirror, RESOURCE, VOLUME},
};

/// How long any one step may take before the run gives up on the cluster.
pub const PATIENCE: Duration = Duration::from_secs(90);
const STORAGE: &str = "storage.k8s.io/v1";

/// These do not change between the cases of one phase.
const STEADY_KINDS: [(&str, &str); 11] = [
    ("v1", "ServiceAccount"),
    ("v1", "Namespace"),
    ("v1", "LimitRange"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("policy/v1", "PodDisruptionBudget"),
    (STORAGE, "StorageClass"),
    (STORAGE, "CSINode"),
    (STORAGE, "CSIDriver"),
    (STORAGE, "CSIStorageCapacity"),
    (STORAGE, "VolumeAttachment"),
];
const CHANGING_KINDS: [(&str, &str); 10] = [
    ("v1", "Node"),
    ("v1", "Pod"),
    ("v1", CLAIM),
    ("v1", VOLUME),
    ("v1", "ResourceQuota"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
];

pub struct Stage {
    pub api: Api,
    pub mirror: Mirror,
    pub extender: Extender,
    /// By path: each fixture as generated, and as the API server stored it.
    fixtures: BTreeMap<String, (Value, Value)>,
    steady_dump: String,
    minor: u32,
    /// Empty nodes that were added to wake pending pods.
    spare_nodes: Vec<Value>,
    scheduler: Option<Process>,
}

pub fn refusal(error: &anyhow::Error) -> Option<&Refused> {
    error.downcast_ref()
}

impl Stage {
    pub async fn new(plane: &ControlPlane) -> Result<Self> {
        let (api, minor) = (plane.api().clone(), plane.minor());
        Ok(Self {
            mirror: Mirror::start(&api, minor >= FIRST_WITH_DEVICES).await?,
            minor,
            extender: Extender::start().await?,
            api,
            fixtures: BTreeMap::new(),
            steady_dump: String::new(),
            spare_nodes: Vec::new(),
            scheduler: None,
        })
    }

    /// Adds fixtures, then starts a scheduler if none runs, so that its caches begin complete.
    pub async fn load(&mut self, plane: &ControlPlane, layers: &[Vec<Value>]) -> Result<()> {
        for layer in layers {
            self.install(layer.clone()).await?;
        }
        if self.scheduler.is_none() {
            self.scheduler = Some(plane.start_scheduler(&[self.extender.config()])?);
        }
        self.barrier().await?;
        let started = Instant::now();
        let counted = |quota: &Value| {
            quota["spec"]["hard"]
                .as_object()
                .into_iter()
                .flatten()
                .all(|(name, _)| !quota["status"]["used"][name].is_null())
        };
        while !self.api.get("/api/v1/resourcequotas").await?.items("/items").iter().all(counted) {
            ensure!(started.elapsed() < PATIENCE, "the quota controller did not count the quotas");
            sleep(Duration::from_millis(50)).await;
        }
        self.steady_dump = self.list(&STEADY_KINDS).await?;
        Ok(())
    }

    async fn install(&mut self, objects: Vec<Value>) -> Result<()> {
        let installs = stream::iter(objects).map(|object| install(&self.api, object)).buffered(8);
        for (object, stored) in installs.try_collect::<Vec<_>>().await? {
            self.mirror.note(stored.clone());
            self.fixtures.insert(path_of(&object), (object, stored));
        }
        Ok(())
    }

    async fn list(&self, kinds: &[(&str, &str)]) -> Result<String> {
        let mut text = String::new();
        for (api_version, kind) in kinds {
            text += &self.api.get_text(&collection(api_version, kind, "")).await?;
        }
        Ok(text)
    }

    /// The API server's lists, one after the other and untouched.
    pub async fn dump(&self) -> Result<String> {
        let kinds =
            ["DeviceClass", "ResourceSlice", DEVICE_CLAIM, "ResourceClaimTemplate"].map(|kind| (RESOURCE, kind));
        let devices = match self.minor >= FIRST_WITH_DEVICES {
            true => self.list(&kinds).await?,
            // What the collector records for a kind that the cluster does not serve.
            false => json!({"apiVersion": RESOURCE, "kind": "DeviceClassList", "items": []}).to_string(),
        };
        Ok(self.list(&CHANGING_KINDS).await? + &self.steady_dump + &devices)
    }

    pub fn fixtures(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.fixtures.values().map(|(_, stored)| stored).filter(move |stored| stored["kind"] == kind)
    }

    /// The fixture as it was stored, if this object is one.
    pub fn fixture(&self, object: &Value) -> Option<&Value> {
        self.fixtures.get(&path_of(object)).map(|(_, stored)| stored)
    }

    pub fn node_count(&self) -> usize {
        self.fixtures("Node").count() + self.spare_nodes.len()
    }

    /// Returns once the scheduler and the mirror have seen every earlier change to a pod.
    pub async fn barrier(&mut self) -> Result<()> {
        let spec = json!({
            "priorityClassName": IDLE_CLASS,
            "nodeSelector": {"no-such": "label"},
            "containers": [{"name": "main", "image": "app:1"}],
        });
        let pod = self.api.create(&object("v1", "Pod", "default", "barrier", json!({"spec": spec}))).await?;
        let started = Instant::now();
        while !self.mirror.current(&pod).is_some_and(|now| now.uid() == pod.uid() && now.unscheduled().is_some()) {
            ensure!(started.elapsed() < PATIENCE, "the scheduler does not answer");
            if !self.mirror.advance(Duration::from_secs(1)).await? {
                self.scheduler.as_mut().context("no scheduler runs")?.check()?;
            }
        }
        self.remove(&[pod]).await
    }

    /// Makes the scheduler try again each pod that a cordon turned away. The node takes no pod and is in no domain,
    /// but changes the count in the scheduler's message, which shows that the new attempt has been made.
    pub async fn wake_pending_pods(&mut self) -> Result<()> {
        let node = object("v1", "Node", "", &format!("spare-{}", self.spare_nodes.len()), json!({}));
        self.spare_nodes.push(self.api.create(&node).await?);
        // Kubernetes 1.31 ignores a node that has no room for the pod, but it retries a pod that has changed.
        if self.minor < 32 {
            self.barrier().await?;
            let is_pending = |pod: &&Value| pod.node().is_empty() && !self.fixtures.contains_key(&path_of(pod));
            let change = json!({"metadata": {"annotations": {"woken-by": node.name()}}});
            for pod in self.mirror.all("Pod").filter(is_pending) {
                if let Err(error) = self.api.patch(&path_of(pod), &change).await {
                    ensure!(refusal(&error).is_some_and(|it| it.code == 404), error);
                }
            }
        }
        Ok(())
    }

    /// At once, whatever their grace periods and finalizers.
    pub async fn remove(&mut self, objects: &[Value]) -> Result<()> {
        stream::iter(objects).map(|object| remove(&self.api, object)).buffered(8).try_collect::<()>().await?;
        objects.iter().for_each(|object| self.mirror.forget(object));
        Ok(())
    }

    /// Removes fixtures for good.
    pub async fn retire(&mut self, kind: &str) -> Result<()> {
        let objects: Vec<_> = self.fixtures(kind).cloned().collect();
        self.fixtures.retain(|_, (object, _)| object["kind"] != kind);
        self.remove(&objects).await
    }

    /// The fixtures that were evicted or bound, or lost their nomination.
    pub fn disturbed(&self) -> Vec<&Value> {
        let state = |it: &Value| {
            (it.is_terminating(), it.is_evicted(), it.nominated_node().to_owned(), it["spec"]["claimRef"].clone())
        };
        let fixtures = self.fixtures("Pod").chain(self.fixtures(VOLUME));
        fixtures.filter(|stored| self.mirror.current(stored).is_none_or(|now| state(now) != state(stored))).collect()
    }

    /// Removes what a case made, and makes again the fixtures that it disturbed.
    pub async fn restore(&mut self) -> Result<()> {
        self.extender.allow(Allow::Nothing);
        let spare_nodes = std::mem::take(&mut self.spare_nodes);
        self.remove(&spare_nodes).await?;
        // A controller or an eviction that was under way can leave more behind, so look again until nothing has.
        for round in 0.. {
            ensure!(round < 50, "the cluster does not return to its fixtures");
            self.mirror.advance(Duration::ZERO).await?;
            let known: HashSet<_> = self.fixtures.values().map(|(_, stored)| stored.uid().to_owned()).collect();
            let mut clean = true;
            for kind in ["ReplicaSet", "Pod", CLAIM, VOLUME, DEVICE_CLAIM] {
                let strays: Vec<_> = self.mirror.all(kind).filter(|it| !known.contains(it.uid())).cloned().collect();
                self.remove(&strays).await?;
                clean &= strays.is_empty();
            }
            let disturbed: Vec<_> = self.disturbed().into_iter().cloned().collect();
            if clean && disturbed.is_empty() {
                break;
            }
            self.remove(&disturbed).await?;
            self.install(disturbed.iter().map(|stored| self.fixtures[&path_of(stored)].0.clone()).collect()).await?;
            self.barrier().await?;
        }
        Ok(())
    }

    /// Leaves the control plane empty for the next cluster.
    pub async fn clear(mut self) -> Result<()> {
        // A quota may refuse a fixture that was preempted.
        let quotas = self.fixtures.extract_if(.., |_, (_, stored)| stored["kind"] == "ResourceQuota");
        let quotas: Vec<Value> = quotas.map(|(_, (_, stored))| stored).collect();
        self.remove(&quotas).await?;
        self.restore().await?;
        self.scheduler = None;
        let (namespaces, others): (Vec<_>, Vec<_>) =
            self.fixtures.values().map(|(_, stored)| stored.clone()).partition(|it| it["kind"] == "Namespace");
        self.remove(&others).await?;
        self.remove(&namespaces).await?;
        for namespace in namespaces {
            let emptied = object("v1", "Namespace", "", namespace.name(), json!({"spec": {"finalizers": []}}));
            self.api.put(&format!("{}/finalize", path_of(&namespace)), &emptied).await?;
        }
        Ok(())
    }
}

async fn install(api: &Api, fixture: Value) -> Result<(Value, Value)> {
    let mut object = fixture.clone();
    let terminating = object.as_object_mut().and_then(|fields| fields.remove("terminating")).is_some();
    // Admission learns of new namespaces and classes, and of deleted ones, a moment after they are written.
    let mut attempts = 0;
    let mut stored = loop {
        match api.create_with_status(&object).await {
            Err(error) if refusal(&error).is_some_and(|it| it.code == 403) && attempts < 100 => attempts += 1,
            result => break result.with_context(|| format!("the fixture {object} was refused"))?,
        }
        sleep(Duration::from_millis(50)).await;
    };
    if object["kind"] == "Namespace" {
        unless_overtaken(api.create(&self::object("v1", "ServiceAccount", object.name(), "default", json!({}))).await)?;
    }
    if terminating {
        api.delete(&path_of(&object), 3600).await?;
        stored = api.get(&path_of(&object)).await?;
    }
    Ok((fixture, stored))
}

async fn remove(api: &Api, object: &Value) -> Result<()> {
    let path = path_of(object);
    if object.has("/metadata/finalizers") {
        unless_overtaken(api.patch(&path, &json!({"metadata": {"finalizers": null}})).await)?;
    }
    // The precondition spares a successor of the same name, such as a StatefulSet's next pod.
    unless_overtaken(api.delete_uid(&path, object.uid()).await).map(drop)
}

/// `None` if the object was deleted or replaced in the meantime.
pub fn unless_overtaken<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if refusal(&error).is_some_and(|it| matches!(it.code, 404 | 409)) => Ok(None),
        result => result.map(Some),
    }
}
