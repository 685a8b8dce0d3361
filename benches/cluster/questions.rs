//! Manifests to ask about. No two numbers give the same pod spec, so no answer can be remembered.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    Layout, ZONES,
    apps::{self, APP_LABEL, App, HOST, Role, ZONE},
    groups::{BATCH, CAPACITY_TYPE, CORES, LEGACY, REPORTS},
    text::with,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// A pod with requests only.
    Plain,
    /// A pod that wants on-demand nodes in two zones.
    NodeAffinity,
    /// One more pod of an app that runs, spread with it over the zones.
    ZoneSpread,
    /// One more pod of an app that runs, on a node that has none.
    AntiAffinity,
    /// A Deployment that needs a fix. Successive numbers go through [`Obstacle::ALL`].
    Blocked,
    /// A Deployment of 1,000, spread over the zones and one to a node.
    Replicas,
}

impl Question {
    /// Those that are one pod, which fits.
    pub const PODS: [Self; 4] = [Self::Plain, Self::NodeAffinity, Self::ZoneSpread, Self::AntiAffinity];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::NodeAffinity => "node affinity",
            Self::ZoneSpread => "zone spread",
            Self::AntiAffinity => "anti-affinity",
            Self::Blocked => "blocked",
            Self::Replicas => "replicas",
        }
    }
}

/// Why a workload is blocked. Each takes another kind of fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Misspelling,
    Taint,
    Request,
    MissingTag,
    MaxSize,
    OneToAZone,
}

impl Obstacle {
    pub const ALL: [Self; 6] =
        [Self::Misspelling, Self::Taint, Self::Request, Self::MissingTag, Self::MaxSize, Self::OneToAZone];
    /// Those that stop even the first replica. The cluster has a workload that is stuck on each.
    pub const LASTING: [Self; 5] = [Self::Misspelling, Self::Taint, Self::Request, Self::MissingTag, Self::MaxSize];

    pub fn of(number: usize) -> Self {
        Self::ALL[number % Self::ALL.len()]
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Misspelling => "misspelling",
            Self::Taint => "taint",
            Self::Request => "request",
            Self::MissingTag => "missing-tag",
            Self::MaxSize => "max-size",
            Self::OneToAZone => "one-to-a-zone",
        }
    }

    pub(super) fn millicores(self) -> u32 {
        match self {
            Self::Request => (CORES + 1) * 1000,
            Self::MaxSize => (CORES - 1) * 1000,
            _ => 250,
        }
    }

    pub(super) fn rules(self, app: &str) -> Value {
        let pool = match self {
            Self::Misspelling => "genral",
            Self::Taint => BATCH.name,
            Self::MissingTag => REPORTS.name,
            Self::MaxSize => LEGACY.name,
            Self::Request => return json!({}),
            Self::OneToAZone => return json!({"affinity": apps::anti_affinity(app, ZONE)}),
        };
        json!({"nodeSelector": {"pool": pool}})
    }
}

impl Layout {
    /// As YAML, which is what people send.
    pub fn manifest(&self, question: Question, number: usize) -> String {
        serde_saphyr::to_string(&self.question(question, number)).expect("JSON can be written as YAML")
    }

    pub fn question(&self, question: Question, number: usize) -> Value {
        let mut random = Rng::with_seed(self.seed ^ ((question as u64) << 32 | number as u64));
        let mut drawn = std::iter::repeat_with(|| &self.apps[random.usize(..self.apps.len())]);
        let neighbour: &App = drawn.find(|app| app.role == Role::Service).expect("the draws do not end");
        let name = format!("ask-{}-{number}", question.name().replace(' ', "-"));
        // The larger of these are too much for some nodes.
        let millicores = random.u32(100..1500);
        let (app, millicores, replicas, rules) = match question {
            Question::Plain => (&name, millicores, None, json!({})),
            Question::NodeAffinity => {
                let zones = [ZONES[number % 3], ZONES[(number + 1) % 3]];
                let expressions = json!([
                    {"key": ZONE, "operator": "In", "values": zones},
                    {"key": CAPACITY_TYPE, "operator": "In", "values": ["ON_DEMAND"]},
                ]);
                (&name, millicores, None, json!({"affinity": apps::node_affinity(expressions)}))
            }
            Question::ZoneSpread => {
                let rules = json!({"topologySpreadConstraints": apps::zone_spread(&neighbour.name)});
                (&neighbour.name, millicores, None, rules)
            }
            Question::AntiAffinity => {
                (&neighbour.name, millicores, None, json!({"affinity": apps::anti_affinity(&neighbour.name, HOST)}))
            }
            Question::Blocked => (&name, Obstacle::of(number).millicores(), Some(5), Obstacle::of(number).rules(&name)),
            Question::Replicas => {
                let (affinity, spread) = (apps::anti_affinity(&name, HOST), apps::zone_spread(&name));
                (&name, millicores / 3, Some(1000), json!({"affinity": affinity, "topologySpreadConstraints": spread}))
            }
        };
        let container = json!({
            "name": "main",
            "image": "registry.example.com/services/new:1.0.0",
            "ports": [{"name": "http", "containerPort": 8080}],
            "env": [{"name": "LOG_LEVEL", "value": "info"}],
            "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
            "resources": {"requests": {"cpu": format!("{millicores}m"), "memory": format!("{}Ki", 262_144 + number)}},
        });
        let (labels, spec) = (json!({APP_LABEL: app}), with(json!({"containers": [container]}), rules));
        let metadata = json!({"name": name, "namespace": neighbour.namespace, "labels": labels});
        match replicas {
            None => json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
            Some(replicas) => {
                let template = json!({"metadata": {"labels": labels}, "spec": spec});
                let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
            }
        }
    }
}
