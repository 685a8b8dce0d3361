//! Storage classes, volumes and claims in every state that the scheduler tells apart.

use serde_json::{Value, json};

use super::{
    Dice, HOSTNAME, World, ZONE, ZONES,
    nodes::{BETA_ZONE, EBS_ZONE, REGION},
};
use crate::json::{Json, merge, object};

pub const EBS_DRIVER: &str = "ebs.csi.aws.com";
const SIZED_DRIVER: &str = "lvm.example.com";
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const STORAGE: &str = "storage.k8s.io/v1";

/// Every cluster has these claims; what they ask for and are bound to varies.
pub const BOUND_CLAIMS: [&str; 7] = ["ebs-0", "ebs-1", "ebs-2", "labelled-0", "labelled-1", "in-tree", "exclusive"];
const WAITING_CLAIMS: [&str; 8] = ["wait", "zonal", "legacy", "local-0", "local-1", "sized-0", "sized-1", "selected"];
const BROKEN_CLAIMS: [&str; 8] =
    ["now", "unknown-class", "no-class", "half-bound", "lost", "deleting", "dangling", "never-made"];

pub fn bound_annotations() -> Value {
    json!({"pv.kubernetes.io/bind-completed": "yes"})
}

pub fn objects(dice: &mut Dice, world: &World) -> Vec<Value> {
    let mut objects = classes(dice, world);
    for name in BOUND_CLAIMS {
        let volume = bound_volume(dice, world, name);
        let rest = json!({
            "metadata": {"annotations": bound_annotations()},
            "spec": {"volumeName": name, "accessModes": volume["spec"]["accessModes"]},
        });
        objects.extend([claim(world, name, "wait", rest), volume]);
        if dice.chance(25) {
            let source = json!({"persistentVolumeName": name});
            let spec = json!({"attacher": EBS_DRIVER, "nodeName": dice.pick(&world.nodes), "source": source});
            objects.push(object(STORAGE, "VolumeAttachment", "", name, json!({"spec": spec})));
        }
    }
    objects.extend((0..dice.between(1..=5)).map(|i| local_volume(dice, world, &format!("local-{i}"))));
    for name in WAITING_CLAIMS {
        let class = name.split('-').next().filter(|class| *class != "selected").unwrap_or("zonal");
        let mut rest = json!({"spec": wishes(dice, class)});
        if name == "selected" {
            rest["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] = dice.pick(&world.nodes).into();
        }
        objects.push(claim(world, name, class, rest));
    }
    let bound = json!({"metadata": {"annotations": bound_annotations()}, "spec": {"volumeName": "gone"}});
    let mut lost = bound.clone();
    lost["status"]["phase"] = "Lost".into();
    objects.extend([
        claim(world, "now", "manual", json!({})),
        claim(world, "unknown-class", "gp9", json!({})),
        claim(world, "no-class", "", json!({})),
        claim(world, "half-bound", "wait", json!({"spec": {"volumeName": "ebs-0"}})),
        claim(world, "lost", "wait", lost),
        claim(world, "dangling", "wait", bound),
        claim(
            world,
            "deleting",
            "wait",
            json!({"metadata": {"finalizers": ["example.com/hold"]}, "terminating": true}),
        ),
    ]);
    objects
}

fn classes(dice: &mut Dice, world: &World) -> Vec<Value> {
    let zones = |zones: Vec<&str>| json!([{"matchLabelExpressions": [{"key": ZONE, "values": zones}]}]);
    let default = dice.pick(&["", "wait", "wait", "zonal"]);
    let mut objects = Vec::from(
        [
            ("wait", EBS_DRIVER, "WaitForFirstConsumer", Value::Null),
            ("zonal", EBS_DRIVER, "WaitForFirstConsumer", zones(dice.some(&ZONES, 2))),
            ("legacy", "kubernetes.io/aws-ebs", "WaitForFirstConsumer", Value::Null),
            ("local", NO_PROVISIONER, "WaitForFirstConsumer", Value::Null),
            ("sized", SIZED_DRIVER, "WaitForFirstConsumer", Value::Null),
            ("now", EBS_DRIVER, "Immediate", if dice.chance(50) { zones(dice.some(&ZONES, 1)) } else { Value::Null }),
            ("manual", NO_PROVISIONER, "Immediate", Value::Null),
        ]
        .map(|(name, provisioner, mode, topologies)| {
            let annotations = json!({"storageclass.kubernetes.io/is-default-class": (name == default).to_string()});
            let rest = json!({
                "metadata": {"annotations": annotations},
                "provisioner": provisioner,
                "volumeBindingMode": mode,
                "allowedTopologies": topologies,
            });
            object(STORAGE, "StorageClass", "", name, rest)
        }),
    );
    objects.push(object(STORAGE, "CSIDriver", "", SIZED_DRIVER, json!({"spec": {"storageCapacity": dice.chance(92)}})));
    for (i, zone) in dice.some(&ZONES, 3).into_iter().enumerate() {
        let mut rest = json!({"storageClassName": "sized", "capacity": dice.pick(&["5Gi", "10Gi", "50Gi"])});
        if dice.chance(90) {
            rest["nodeTopology"] = json!({"matchLabels": {ZONE: zone}});
        }
        if dice.chance(30) {
            rest["maximumVolumeSize"] = dice.pick(&["1Gi", "20Gi"]).into();
        }
        objects.push(object(STORAGE, "CSIStorageCapacity", &world.teams[2], &format!("capacity-{i}"), rest));
    }
    objects
}

fn claim(world: &World, name: &str, class: &str, rest: Value) -> Value {
    let spec = json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let mut claim = object("v1", "PersistentVolumeClaim", &world.teams[0], name, json!({"spec": spec}));
    merge(&mut claim, rest);
    claim
}

/// What a claim of this class asks for.
fn wishes(dice: &mut Dice, class: &str) -> Value {
    let size =
        dice.pick(if class == "sized" { &["5Gi", "10Gi", "20Gi", "60Gi"] } else { &["1Gi", "5Gi", "5Gi", "10Gi"] });
    let mut spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    if class == "local" && dice.chance(30) {
        let wish = dice.pick(&[
            json!({"selector": {"matchLabels": {"speed": "fast"}}}),
            json!({"volumeMode": "Block"}),
            json!({"accessModes": ["ReadWriteMany"]}),
        ]);
        merge(&mut spec, wish);
    }
    spec
}

fn node_affinity(key: &str, values: &[impl AsRef<str>]) -> Value {
    let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
    json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]}})
}

fn bound_volume(dice: &mut Dice, world: &World, name: &str) -> Value {
    let mode = if name == "exclusive" { "ReadWriteOncePod" } else { "ReadWriteOnce" };
    let mut spec = json!({
        "storageClassName": "wait",
        "capacity": {"storage": "10Gi"},
        "accessModes": [mode],
        "claimRef": {"namespace": world.teams[0], "name": name},
    });
    let mut labels = json!({});
    if name == "in-tree" {
        spec["awsElasticBlockStore"] = json!({"volumeID": dice.pick(&["vol-1", "aws://us-east-1a/vol-2", "vol-9"])});
    } else {
        spec["csi"] = json!({"driver": EBS_DRIVER, "volumeHandle": format!("vol-{name}")});
    }
    if name.starts_with("labelled") || name == "in-tree" && dice.chance(50) {
        labels[dice.pick(&[ZONE, ZONE, BETA_ZONE])] = dice.some(&ZONES, 2).join("__").into();
        if dice.chance(30) {
            labels[REGION] = dice.pick(&["us-east-1", "us-west-2"]).into();
        }
    } else if dice.chance(8) {
        let field = json!({"key": "metadata.name", "operator": "In", "values": ["n0"]});
        spec["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": [{"matchFields": [field]}]}});
    } else if dice.chance(80) {
        let key = dice.pick(&[ZONE, EBS_ZONE]);
        spec["nodeAffinity"] = node_affinity(key, &[dice.pick(&ZONES)]);
    }
    object("v1", "PersistentVolume", "", name, json!({"metadata": {"labels": labels}, "spec": spec}))
}

fn local_volume(dice: &mut Dice, world: &World, name: &str) -> Value {
    let rest = json!({
        "metadata": {"labels": {"speed": dice.pick(&["fast", "slow"])}},
        "spec": {
            "storageClassName": "local",
            "capacity": {"storage": dice.pick(&["2Gi", "5Gi", "10Gi", "20Gi"])},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": "/disk"},
            "nodeAffinity": node_affinity(HOSTNAME, &dice.some(&world.nodes, 2)),
        },
        "status": {"phase": "Available"},
    });
    let mut volume = object("v1", "PersistentVolume", "", name, rest);
    let oddity = match dice.between(0..=14) {
        0 => json!({"spec": {"volumeMode": "Block"}}),
        1 => json!({"spec": {"accessModes": ["ReadWriteOnce", "ReadWriteMany"]}}),
        2 => json!({"spec": {"claimRef": {"namespace": world.teams[0], "name": "local-0"}}}),
        3 => json!({"status": {"phase": "Released"}}),
        _ => json!({}),
    };
    merge(&mut volume, oddity);
    volume
}

fn add_volume(pod: &mut Value, mut source: Value) {
    source["name"] = format!("v{}", pod.items("/spec/volumes").len()).into();
    pod["spec"]["volumes"].push(source);
}

pub fn mount(world: &World, pod: &mut Value, claim: &str) {
    pod["metadata"]["namespace"] = world.teams[0].as_str().into();
    add_volume(pod, json!({"persistentVolumeClaim": {"claimName": claim}}));
}

pub fn bound_claims(dice: &mut Dice, world: &World, pod: &mut Value) {
    dice.some(&BOUND_CLAIMS, 2).into_iter().for_each(|claim| mount(world, pod, claim));
}

pub fn zone_labelled_claim(dice: &mut Dice, world: &World, pod: &mut Value) {
    mount(world, pod, dice.pick(&["labelled-0", "labelled-1", "in-tree"]));
}

pub fn exclusive_claim(_: &mut Dice, world: &World, pod: &mut Value) {
    mount(world, pod, "exclusive");
}

pub fn sized_claim(dice: &mut Dice, world: &World, pod: &mut Value) {
    mount(world, pod, dice.pick(&["sized-0", "sized-1"]));
}

pub fn waiting_claims(dice: &mut Dice, world: &World, pod: &mut Value) {
    dice.some(&WAITING_CLAIMS, 2).into_iter().for_each(|claim| mount(world, pod, claim));
}

pub fn broken_claims(dice: &mut Dice, world: &World, pod: &mut Value) {
    let claims = [&BROKEN_CLAIMS[..], &["never-made"]].concat();
    dice.some(&claims, 2).into_iter().for_each(|claim| mount(world, pod, claim));
}

pub fn inline_disk(dice: &mut Dice, _: &World, pod: &mut Value) {
    let read_only = dice.chance(35);
    let source = match dice.between(0..=9) {
        0..=5 => {
            json!({"awsElasticBlockStore": {"volumeID": dice.pick(&["vol-1", "vol-1", "vol-2"]), "readOnly": read_only}})
        }
        6 => json!({"gcePersistentDisk": {"pdName": "disk", "readOnly": read_only}}),
        7 => {
            json!({"iscsi": {"targetPortal": "127.0.0.1:3260", "iqn": "iqn.2001-04.com.example:disk", "lun": 0, "readOnly": read_only}})
        }
        8 => json!({"rbd": {"monitors": dice.some(&["a", "b"], 2), "image": "disk", "readOnly": read_only}}),
        _ => json!({"csi": {"driver": EBS_DRIVER}}),
    };
    add_volume(pod, source);
}

/// The spec of a claim that a workload brings with it.
pub fn claim_template(dice: &mut Dice) -> Value {
    let classes = ["wait", "wait", "zonal", "zonal", "legacy", "local", "local", "sized", "now", "manual", "gp9", ""];
    let class = dice.pick(&classes);
    let mut spec = wishes(dice, class);
    if !class.is_empty() {
        spec["storageClassName"] = class.into();
    }
    spec
}

pub fn ephemeral_volume(dice: &mut Dice, _: &World, pod: &mut Value) {
    add_volume(pod, json!({"ephemeral": {"volumeClaimTemplate": {"spec": claim_template(dice)}}}));
}
