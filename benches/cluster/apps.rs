//! Which workloads there are, and the node of each pod.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    NAME, NAMESPACES, Obstacle, PODS_PER_NODE, ZONES,
    groups::{ALLOCATABLE_MILLICORES, CAPACITY_TYPE, GENERAL, POOLS, Pool, SYSTEM, TAINT_KEY},
    nodes::Node,
    text::with,
};

pub const APP_LABEL: &str = "app.kubernetes.io/name";
pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
/// Name, CPU in millicores, and host port.
pub const DAEMONS: [(&str, u32, u16); 3] =
    [("aws-node", 50, 61678), ("kube-proxy", 100, 10249), ("node-exporter", 75, 9100)];

const REPLICAS: usize = 50;
/// Their mean fills nodes to about 73%, so two zones have room for about three quarters of the third's pods.
const MILLICORES: [u32; 8] = [50, 100, 100, 150, 200, 250, 300, 500];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Service,
    Autoscaler,
    Daemon { port: u16 },
    Stuck,
}

#[derive(Clone)]
pub struct App {
    pub name: String,
    pub namespace: String,
    pub role: Role,
    /// Gives its uids and hashes.
    pub seed: u64,
    pub millicores: u32,
    /// The fields of its pod spec that bear on placement.
    pub rules: Value,
    pub has_budget: bool,
    /// Each pod's node, if it has one.
    pub pods: Vec<Option<usize>>,
}

impl App {
    fn new(name: &str, namespace: &str, role: Role, millicores: u32, rules: Value, random: &mut Rng) -> Self {
        let (name, namespace, seed) = (name.into(), namespace.into(), random.u64(..));
        Self { name, namespace, role, seed, millicores, rules, has_budget: false, pods: Vec::new() }
    }

    pub fn command(&self) -> Vec<String> {
        let discovery = format!("asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/{NAME}");
        let flags = match self.role {
            Role::Autoscaler => ["--cloud-provider=aws".into(), format!("--node-group-auto-discovery={discovery}")],
            _ => ["--config=/etc/app/config.yaml".into(), "--log-format=json".into()],
        };
        [format!("./{}", self.name)].into_iter().chain(flags).collect()
    }
}

pub fn namespace(number: usize) -> String {
    format!("team-{:02}", number % NAMESPACES)
}

pub fn anti_affinity(app: &str, key: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {APP_LABEL: app}}, "topologyKey": key});
    json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
}

pub fn node_affinity(expressions: Value) -> Value {
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": expressions}]});
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})
}

pub fn zone_spread(app: &str) -> Value {
    let selector = json!({"matchLabels": {APP_LABEL: app}});
    json!([{"labelSelector": selector, "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}])
}

/// What sends a pod to the pool. Those of the general pool may run on any node without a taint.
fn rules_for(pool: &Pool) -> Value {
    let selector = json!({"pool": pool.name});
    if pool.is_tainted {
        let toleration = json!({"effect": "NoSchedule", "key": TAINT_KEY, "operator": "Equal", "value": pool.name});
        json!({"nodeSelector": selector, "tolerations": [toleration]})
    } else if pool.is_spot {
        json!({"affinity": node_affinity(json!([{"key": CAPACITY_TYPE, "operator": "In", "values": ["SPOT"]}]))})
    } else if *pool == GENERAL {
        json!({})
    } else {
        json!({"nodeSelector": selector})
    }
}

pub fn plan(nodes: &[Node], random: &mut Rng) -> Vec<App> {
    let (mut apps, mut services) = (Vec::new(), 0);
    for (name, millicores, port) in DAEMONS {
        let rules = json!({"priorityClassName": "system-node-critical", "tolerations": [{"operator": "Exists"}]});
        let app = App::new(name, "kube-system", Role::Daemon { port }, millicores, rules, random);
        apps.push(App { pods: (0..nodes.len()).map(Some).collect(), ..app });
    }
    for pool in &POOLS {
        let mut room = Room::new(nodes, pool);
        let size = room.open.len();
        if *pool == SYSTEM {
            let rules = with(rules_for(pool), json!({"priorityClassName": "system-cluster-critical"}));
            let app = App::new("cluster-autoscaler", "kube-system", Role::Autoscaler, 500, rules, random);
            apps.push(App { pods: vec![room.take(app.millicores, |_| true, random)], ..app });
        }
        while !room.open.is_empty() {
            let app = service(services, pool, size, nodes, &mut room, random);
            services += 1;
            apps.extend(Some(app).filter(|app| !app.pods.is_empty()));
        }
    }
    for (number, obstacle) in Obstacle::LASTING.into_iter().enumerate() {
        let name = format!("stuck-{}", obstacle.name());
        let app =
            App::new(&name, &namespace(number), Role::Stuck, obstacle.millicores(), obstacle.rules(&name), random);
        apps.push(App { pods: vec![None; 2], ..app });
    }
    apps
}

/// It has fewer than fifty pods where the pool is nearly full, or too small for its anti-affinity.
fn service(number: usize, pool: &Pool, pool_size: usize, nodes: &[Node], room: &mut Room, random: &mut Rng) -> App {
    let (name, millicores) = (format!("app-{number:04}"), MILLICORES[random.usize(..MILLICORES.len())]);
    let mut app = App::new(&name, &namespace(number), Role::Service, millicores, rules_for(pool), random);
    let (repels, spreads) = (number.is_multiple_of(20), number % 10 == 3 && *pool == GENERAL);
    if repels {
        let affinity = app.rules.get("affinity").cloned().unwrap_or_else(|| json!({}));
        app.rules["affinity"] = with(affinity, anti_affinity(&name, HOST));
    }
    if spreads {
        app.rules["topologySpreadConstraints"] = zone_spread(&name);
    }
    if number % 25 == 7 {
        app.rules["priorityClassName"] = "important".into();
    }
    app.has_budget = number.is_multiple_of(4);
    for replica in 0..if repels { REPLICAS.min(pool_size.div_ceil(2)) } else { REPLICAS } {
        let suits = |node: usize| {
            !(repels && app.pods.contains(&Some(node))) && (!spreads || nodes[node].zone == ZONES[replica % 3])
        };
        let Some(node) = room.take(millicores, suits, random) else { break };
        app.pods.push(Some(node));
    }
    app
}

/// The nodes of a pool that do not have all their pods yet.
struct Room {
    open: Vec<Free>,
}

struct Free {
    node: usize,
    pods: u32,
    millicores: u32,
}

impl Room {
    fn new(nodes: &[Node], pool: &Pool) -> Self {
        let millicores = ALLOCATABLE_MILLICORES - DAEMONS.iter().map(|daemon| daemon.1).sum::<u32>();
        let members = (0..nodes.len()).filter(|node| nodes[*node].group.pool == pool);
        let pods = (PODS_PER_NODE - DAEMONS.len()) as u32;
        Self { open: members.map(|node| Free { node, pods, millicores }).collect() }
    }

    /// The emptier of two nodes that suit. Each keeps enough CPU to fill its other places with the smallest pods.
    fn take(&mut self, millicores: u32, suits: impl Fn(usize) -> bool, random: &mut Rng) -> Option<usize> {
        let fits = |free: &Free| free.millicores >= millicores + (free.pods - 1) * MILLICORES[0] && suits(free.node);
        let drawn = (0..100).filter_map(|_| random.choice(0..self.open.len()));
        let at = drawn.filter(|at| fits(&self.open[*at])).take(2).max_by_key(|at| self.open[*at].pods)?;
        let free = &mut self.open[at];
        (free.pods, free.millicores) = (free.pods - 1, free.millicores - millicores);
        Some(if free.pods == 0 { self.open.swap_remove(at).node } else { free.node })
    }
}
