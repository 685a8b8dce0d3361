//! NodePools and NodeOverlays.

use serde_json::{Value, json};

use super::{ARCH, CAPACITY, TYPE, ZONE, ZONES, conditions, of_type, requirement};
use crate::{
    dice::Dice,
    json::{Json, object},
};

/// The custom label of the documented split between spot and on-demand.
pub const SPLIT: &str = "capacity-spread";

pub fn pools(dice: &mut Dice, classes: &[Value]) -> Vec<Value> {
    let linux: Vec<&str> = classes.iter().map(Json::name).filter(|name| *name != "windows").collect();
    let mut names = dice.some(&["general", "general", "fallback", "team", "gpu", "split"], 4);
    names.sort_unstable();
    names.dedup();
    let mut pools = Vec::new();
    for name in names {
        let class = dice.pick(&linux);
        let mut pool = pool(dice, name, class);
        let template = &mut pool["spec"]["template"];
        let spec = &mut template["spec"];
        match name {
            "gpu" => {
                spec["requirements"] = json!([of_type("category", "In", &["g", "p", "inf", "trn"])]);
                spec["taints"].push(json!({"key": "accelerator", "value": "true", "effect": "NoSchedule"}));
            }
            "team" => {
                if dice.chance(60) {
                    spec["taints"]
                        .push(json!({"key": "team", "value": "a", "effect": dice.pick(&["NoSchedule", "NoExecute"])}));
                }
                match dice.between(0..=3) {
                    0 => spec["requirements"].push(requirement("team", "In", &["a", "b", "c"])),
                    1 => spec["requirements"].push(requirement("team", "Exists", &[])),
                    _ => template["metadata"]["labels"]["team"] = "a".into(),
                }
            }
            "split" => {
                let halves = [("spot", &["2", "3", "4"][..dice.between(1..=3)]), ("on-demand", &["1"][..])];
                pools.extend(halves.map(|(capacity, values)| half(pool.clone(), capacity, values)));
                continue;
            }
            _ if dice.chance(12) => spec["taints"].push(json!({"key": "spare", "effect": "PreferNoSchedule"})),
            _ => {}
        }
        pools.push(pool);
    }
    if classes.iter().any(|class| class.name() == "windows") {
        let mut pool = pool(dice, "windows", "windows");
        let spec = &mut pool["spec"]["template"]["spec"];
        spec["requirements"] = json!([requirement("kubernetes.io/os", "In", &["windows"])]);
        spec["taints"] = json!([{"key": "os", "value": "windows", "effect": "NoSchedule"}]);
        pools.push(pool);
    }
    // With no ready pool Karpenter does not look at the pods at all, so it would not say which fit the existing nodes.
    if pools.iter().all(|pool| pool.text("/status/conditions/0/status") != "True") {
        pools[0]["status"]["conditions"] = conditions(&[("Ready", "True")]);
    }
    pools
}

fn half(mut pool: Value, capacity: &str, values: &[&str]) -> Value {
    pool["metadata"]["name"] = capacity.into();
    let requirements = &mut pool["spec"]["template"]["spec"]["requirements"];
    requirements.as_array_mut().unwrap().retain(|it| it["key"] != CAPACITY);
    requirements.push(requirement(CAPACITY, "In", &[capacity]));
    requirements.push(requirement(SPLIT, "In", values));
    pool
}

fn pool(dice: &mut Dice, name: &str, class: &str) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": class});
    let mut spec = json!({"template": {"spec": {"nodeClassRef": class, "requirements": requirements(dice)}}});
    if dice.chance(25) {
        spec["template"]["spec"]["startupTaints"] =
            json!([{"key": "node.cilium.io/agent-not-ready", "effect": "NoExecute"}]);
    }
    if dice.chance(50) {
        spec["weight"] = dice.pick(&[10, 10, 50, 100]).into();
    }
    if dice.chance(50) {
        let limits = [
            ("cpu", json!(dice.pick(&["8", "20", "48", "100", "400", "1000"]))),
            ("cpu", json!(dice.pick(&["30", "64", "2000"]))),
            ("memory", json!(dice.pick(&["64Gi", "200Gi", "1000Gi"]))),
            ("nvidia.com/gpu", json!(dice.pick(&["0", "2", "8"]))),
            ("nodes", json!(dice.pick(&["1", "3", "10"]))),
        ];
        spec["limits"] = dice.some(&limits, 2).into_iter().collect();
    }
    let status = json!({"conditions": conditions(&[("Ready", if dice.chance(4) { "False" } else { "True" })])});
    object("karpenter.sh/v1", "NodePool", "", name, json!({"spec": spec, "status": status}))
}

pub fn requirements(dice: &mut Dice) -> Vec<Value> {
    let zones = dice.some(&ZONES[..3], 3);
    let choices = [
        (
            70,
            requirement(
                CAPACITY,
                "In",
                dice.pick(&[&["spot"][..], &["on-demand"], &["spot", "on-demand"], &["reserved", "on-demand"]]),
            ),
        ),
        (55, requirement(ARCH, "In", dice.weighted(&[(4, &["amd64"][..]), (1, &["arm64"]), (2, &["amd64", "arm64"])]))),
        (30, requirement("kubernetes.io/os", "In", &["linux"])),
        (25, requirement(ZONE, "In", &zones)),
        (4, requirement(ZONE, "NotIn", &zones[..1])),
        (55, of_type("category", "In", dice.pick(&[&["c", "m", "r"][..], &["m"], &["c", "m", "t"], &["m", "r", "i"]]))),
        (30, of_type("generation", "Gt", &[dice.pick(&["2", "4", "5"])])),
        (20, of_type("size", "NotIn", &["nano", "micro", "small", "metal"])),
        (15, of_type("cpu", "In", dice.pick(&[&["2", "4"][..], &["4", "8", "16"], &["8", "32", "64"]]))),
        (15, of_type("cpu", "Lt", &[dice.pick(&["9", "17", "33"])])),
        (8, of_type("hypervisor", "In", &["nitro"])),
        (8, of_type("family", "In", &["m5", "m6i", "c5", "m6g", "m5d"])),
        (5, requirement(TYPE, "In", &["m5.xlarge", "m5.2xlarge", "c5.2xlarge", "m6g.large"])),
    ];
    let mut chosen: Vec<Value> =
        choices.into_iter().filter(|(percent, _)| dice.chance(*percent)).map(|(_, it)| it).collect();
    if dice.chance(18) {
        let (mut flexible, least) = match dice.between(0..=4) {
            0 => (requirement(ZONE, "Exists", &[]), 2),
            1 | 2 => (of_type("family", "Exists", &[]), dice.between(2..=5)),
            _ => (requirement(TYPE, "Exists", &[]), dice.between(2..=12)),
        };
        flexible["minValues"] = least.into();
        chosen.push(flexible);
    }
    chosen
}

pub fn overlays(dice: &mut Dice) -> Vec<Value> {
    let specs = [
        json!({"requirements": [of_type("category", "In", &["m"])], "capacity": {"smarter-devices/fuse": "4"}}),
        json!({"requirements": [], "capacity": {"smarter-devices/fuse": "20"}}),
        json!({"requirements": [of_type("cpu", "Gt", &["3"])], "capacity": {"hugepages-2Mi": "2Gi"}}),
        json!({"requirements": [requirement(ARCH, "In", &["arm64"])], "priceAdjustment": "-40%"}),
        json!({"requirements": [requirement(CAPACITY, "In", &["spot"])], "priceAdjustment": "+0.3"}),
        json!({"requirements": [requirement(TYPE, "In", &["m5.2xlarge"]), requirement("team", "NotIn", &["a"])], "price": "0.01"}),
    ];
    let chosen = if dice.chance(45) { dice.some(&specs, 4) } else { Vec::new() };
    let overlay = |(at, mut spec): (usize, Value)| {
        spec["weight"] = (at + 1).into();
        object("karpenter.sh/v1alpha1", "NodeOverlay", "", &format!("overlay-{at}"), json!({"spec": spec}))
    };
    chosen.into_iter().enumerate().map(overlay).collect()
}
