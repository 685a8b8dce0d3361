//! Ordinary clusters on a bad day, each with the question that is hardest to answer about it.

pub mod objects;
pub mod scalers;

use serde_json::{Value, json};

use self::{
    objects::{App, HOST, ZONE, full_cluster, nodes},
    scalers::{karpenter, untagged_groups},
};

/// For the shapes whose size is not that of the cluster.
const NODES: usize = 200;

pub struct Shape {
    /// Follows the size.
    pub name: &'static str,
    pub size: usize,
    pub command: &'static str,
    pub cluster: fn(usize) -> Vec<Value>,
    /// Empty for a command that takes none.
    pub manifests: fn(usize) -> Vec<Value>,
}

impl Shape {
    const fn of(size: usize, name: &'static str, command: &'static str, cluster: fn(usize) -> Vec<Value>) -> Self {
        Self { name, size, command, cluster, manifests: |_| Vec::new() }
    }

    const fn placing(
        size: usize,
        name: &'static str,
        command: &'static str,
        manifests: fn(usize) -> Vec<Value>,
    ) -> Self {
        Self { name, size, command, cluster: |_| with_pools(5, false), manifests }
    }
}

pub const ALL: &[Shape] = &[
    Shape::of(5000, "pending Jobs", "audit", |size| [with_pools(5, false), jobs(size)].concat()),
    Shape::of(20, "tainted pools, and 100 pending Jobs", "audit", |size| [with_pools(size, true), jobs(100)].concat()),
    Shape::of(200, "pools", "audit", |size| with_pools(size, false)),
    Shape::of(1000, "full nodes, and 10 pools", "audit", |size| [full_cluster(size), karpenter(10, false)].concat()),
    Shape::of(300, "groups that lack a tag", "audit", |size| [full_cluster(NODES), untagged_groups(size)].concat()),
    Shape::of(5000, "tainted nodes, and as many stuck workloads", "audit", all_stuck),
    Shape::of(5000, "workloads with anti-affinity", "audit", |size| with_rules(size, App::kept_apart)),
    Shape::of(5000, "workloads spread over hosts", "audit", |size| with_rules(size, |it| it.spread_over(HOST))),
    Shape::of(5000, "workloads with anti-affinity lose a zone", "what-if --lose-zone us-west-2a", |size| {
        with_rules(size, App::kept_apart)
    }),
    Shape::of(1000, "full nodes with pools lose a zone", "what-if --lose-zone us-west-2a", |size| {
        [full_cluster(size), karpenter(5, false)].concat()
    }),
    Shape::of(500, "pending Jobs, and a drain", "what-if --drain node-5", |size| {
        [with_pools(5, false), jobs(size)].concat()
    }),
    Shape::placing(10_000, "replicas, one to a node", "place", |size| vec![large(0).kept_apart().deployment(size)]),
    Shape::placing(10_000, "replicas, spread over zones", "place", |size| {
        vec![large(0).spread_over(ZONE).deployment(size)]
    }),
    Shape::placing(2000, "workloads in one release", "place --together", |size| {
        (0..size).map(|number| large(number).deployment(3)).collect()
    }),
];

/// No two are alike, and none fits a full node.
pub fn large(number: usize) -> App {
    App::new("large", number, "2", 1024 + number)
}

fn with_pools(pools: usize, are_tainted: bool) -> Vec<Value> {
    [full_cluster(NODES), karpenter(pools, are_tainted)].concat()
}

fn jobs(count: usize) -> Vec<Value> {
    (0..count).flat_map(|number| large(number).pending_job()).collect()
}

fn all_stuck(count: usize) -> Vec<Value> {
    let taints = json!([{"key": "reserved", "value": "true", "effect": "NoSchedule"}]);
    nodes(count, 50, &taints)
        .into_iter()
        .chain((0..count).flat_map(|number| large(number).running_on([None])))
        .collect()
}

/// Each has three replicas, and a rule about its own pods.
fn with_rules(count: usize, rule: fn(App) -> App) -> Vec<Value> {
    let app = |number| {
        let homes = (0..3).map(|replica| Some((number * 3 + replica) % (count / 10)));
        rule(App::new("ruled", number, "100m", 256)).running_on(homes)
    };
    nodes(count / 10, 10, &json!([])).into_iter().chain((0..count).flat_map(app)).collect()
}
