//! Nodes, with the status that a kubelet gives them.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    CREATED, REGION,
    groups::{self, ALLOCATABLE_MILLICORES, CORES, GROUPS, Group, TAINT_KEY},
    text::{digest, uid, with},
};

/// A kubelet lists up to 50.
const IMAGES: usize = 30;

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub address: String,
    pub instance_id: String,
    pub group: &'static Group,
    pub zone: &'static str,
}

impl Node {
    pub fn new(at: usize, random: &mut Rng) -> Self {
        let (group, member) = (at % (groups::COUNT - 1), at / (groups::COUNT - 1));
        let zones = GROUPS[group].zones;
        let address = format!("10.{}.{}.{}", at / 50_000, at / 200 % 250, at % 200 + 10);
        Self {
            name: format!("ip-{}.{REGION}.compute.internal", address.replace('.', "-")),
            address,
            instance_id: format!("i-0{:016x}", random.u64(..)),
            group: &GROUPS[group],
            zone: zones[(group + member) % zones.len()],
        }
    }

    pub fn object(&self, random: &mut Rng) -> Value {
        let Self { name, instance_id, group, zone, .. } = self;
        let labels = json!({
            "beta.kubernetes.io/arch": "amd64",
            "beta.kubernetes.io/instance-type": group.instance_type,
            "beta.kubernetes.io/os": "linux",
            "failure-domain.beta.kubernetes.io/region": REGION,
            "failure-domain.beta.kubernetes.io/zone": zone,
            "k8s.io/cloud-provider-aws": "5f0c1d7e9a3b46c28d1e7f60a4b9c3d2",
            "kubernetes.io/arch": "amd64",
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "node.kubernetes.io/instance-type": group.instance_type,
            "topology.kubernetes.io/region": REGION,
            "topology.kubernetes.io/zone": zone,
        });
        let metadata = json!({
            "annotations": {
                "alpha.kubernetes.io/provided-node-ip": self.address,
                "node.alpha.kubernetes.io/ttl": "0",
                "volumes.kubernetes.io/controller-managed-attach-detach": "true",
            },
            "creationTimestamp": CREATED,
            "labels": with(labels, json!(group.labels())),
            "name": name,
            "resourceVersion": random.u32(10_000_000..100_000_000).to_string(),
            "uid": uid(random),
        });
        let mut spec = json!({"providerID": format!("aws:///{zone}/{instance_id}")});
        if group.pool.is_tainted {
            spec["taints"] = json!([{"effect": "NoSchedule", "key": TAINT_KEY, "value": group.pool.name}]);
        }
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": self.status(random)})
    }

    fn status(&self, random: &mut Rng) -> Value {
        let resources = |cpu: String, storage: &str, memory_kib: u64| {
            let memory = format!("{memory_kib}Ki");
            json!({"cpu": cpu, "ephemeral-storage": storage, "hugepages-1Gi": "0", "hugepages-2Mi": "0",
                "memory": memory, "pods": "58"})
        };
        let memory_kib = groups::memory_gib(self.group.instance_type) * 1_010_000;
        let condition = |(kind, status, reason, message)| {
            json!({"lastHeartbeatTime": "2026-03-09T11:42:07Z", "lastTransitionTime": CREATED, "message": message,
                "reason": reason, "status": status, "type": kind})
        };
        let conditions = [
            ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
            ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
            ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
            ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
        ];
        let info = json!({
            "architecture": "amd64",
            "bootID": uid(random),
            "containerRuntimeVersion": "containerd://2.1.4",
            "kernelVersion": "6.12.53-69.119.amzn2023.x86_64",
            "kubeProxyVersion": "",
            "kubeletVersion": "v1.34.3-eks-ecaa3a6",
            "machineID": digest(random)[..32],
            "operatingSystem": "linux",
            "osImage": "Amazon Linux 2023.9.20251117",
            "systemUUID": uid(random),
        });
        json!({
            "addresses": [
                {"address": self.address, "type": "InternalIP"},
                {"address": self.name, "type": "InternalDNS"},
                {"address": self.name, "type": "Hostname"},
            ],
            "allocatable": resources(format!("{ALLOCATABLE_MILLICORES}m"), "76224326324", memory_kib - 1_016_832),
            "capacity": resources(CORES.to_string(), "83873772Ki", memory_kib),
            "conditions": conditions.map(condition),
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "images": (0..IMAGES).map(|_| image(random.u64(..3000))).collect::<Vec<_>>(),
            "nodeInfo": info,
        })
    }
}

/// The same number gives the same image on every node.
fn image(number: u64) -> Value {
    let (mut random, name) = (Rng::with_seed(number), format!("registry.example.com/services/app-{number:04}"));
    let names = [format!("{name}@sha256:{}", digest(&mut random)), format!("{name}:1.8.2")];
    json!({"names": names, "sizeBytes": random.u32(20_000_000..900_000_000)})
}
