//! Random nodes and pods, from so few names that the rules often meet.

use std::sync::Arc;

use fastrand::Rng;

use super::slow::World;
use crate::model::*;

const NAMESPACES: [&str; 3] = ["shop", "bank", "lab"];
const TOPOLOGY_KEYS: [&str; 3] = [HOSTNAME_LABEL, ZONE_LABEL, "rack"];
type Vocabulary = &'static [(&'static str, &'static [&'static str])];
const NODE_LABELS: Vocabulary =
    &[(ZONE_LABEL, &["a", "b", "c"]), ("rack", &["1", "2", "3", "x"]), ("disk", &["ssd", ""])];
const POD_LABELS: Vocabulary = &[("app", &["web", "db", "job"]), ("tier", &["front", "back"])];
const NAMESPACE_LABELS: Vocabulary = &[("team", &["red", "blue"])];

/// A workload's name. The slow side tells workloads apart by that alone.
pub fn job(shape: &PodShape, number: usize) -> Str {
    format!("{}-{number}", shape.namespace).into()
}

pub struct Dice(pub Rng);

impl Dice {
    pub fn one_in(&mut self, number: u32) -> bool {
        self.0.u32(..number) == 0
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())].clone()
    }

    /// None, but for one time in `rarity`. Then one or two.
    fn few<T>(&mut self, rarity: u32, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        let count = if self.one_in(rarity) { self.pick(&[1, 1, 2]) } else { 0 };
        (0..count).map(|_| make(self)).collect()
    }

    pub fn world(&mut self) -> World {
        // Some have more nodes than one word of a bitset.
        let size = if self.one_in(12) { 66 } else { self.0.usize(1..9) };
        let nodes: Vec<Node> = (0..size).map(|at| self.node(format!("node-{at:02}").into())).collect();
        let shapes: Vec<_> = (0..6).map(|_| self.shape()).collect();
        let pods = (0..self.0.usize(..20)).map(|at| {
            let (kind, node) = (self.0.usize(..shapes.len()), self.pick(&nodes).name);
            let owner = Owner { kind: "Job".into(), name: job(&shapes[kind], kind), ..Owner::default() };
            let (name, shape, owner) = (format!("pod-{at}").into(), shapes[kind].clone(), Some(Arc::new(owner)));
            let pod = Pod { name, shape, owner, ..Pod::default() };
            match self.0.u32(..12) {
                0 => Pod { waiting: Some(Box::new(Waiting { nominated_node: node, ..Waiting::default() })), ..pod },
                1 => Pod { node, phase: Phase::Succeeded, ..pod },
                2 => Pod { node, terminating: true, ..pod },
                3 => Pod { node: "gone".into(), ..pod },
                _ => Pod { node, ..pod },
            }
        });
        let pods = pods.collect();
        World {
            nodes,
            pods,
            labels_by_namespace: NAMESPACES.map(|it| (it.into(), self.labels(NAMESPACE_LABELS))).into(),
        }
    }

    pub fn node(&mut self, name: Str) -> Node {
        let mut labels = self.labels(NODE_LABELS);
        labels.insert(HOSTNAME_LABEL.into(), name.clone());
        labels.insert("agentpool".into(), self.pick(&["one", "two"]).into());
        let sizes = [(PODS, self.pick(&[2, 4, 110])), (CPU, self.pick(&[2, 4, 8])), (MEMORY, self.pick(&[4, 16]))];
        let sizes = sizes.into_iter().chain(self.one_in(2).then_some((GPU, 1)));
        let allocatable = sizes.map(|(name, units)| (name.into(), Quantity::from_units(units))).collect();
        Node {
            name,
            labels,
            allocatable,
            taints: self.few(4, Self::taint),
            unschedulable: self.one_in(12),
            ..Node::default()
        }
    }

    pub fn shape(&mut self) -> Arc<PodShape> {
        let sizes = [(CPU, self.pick(&[0, 1, 1, 3])), (MEMORY, self.pick(&[0, 1, 4])), (GPU, self.one_in(8).into())];
        let requests = sizes.map(|(name, units)| (name.into(), Quantity::from_units(units))).into();
        let resources = Resources { requests, ..Resources::default() };
        let mut spec = PodSpec {
            containers: vec![Container { resources, ports: self.few(3, Self::port), ..Container::default() }],
            node_selector: self.few(8, |dice| dice.label(NODE_LABELS)).into_iter().collect(),
            tolerations: self.few(2, Self::toleration),
            topology_spread_constraints: self.few(3, Self::spread),
            priority: Some(self.pick(&[0, 10])),
            ..PodSpec::default()
        };
        let terms = Some(self.few(4, Self::node_term)).filter(|terms| !terms.is_empty());
        spec.affinity.node_affinity.required = terms.map(|node_selector_terms| NodeSelector { node_selector_terms });
        spec.affinity.pod_affinity.required = self.few(5, Self::pod_term);
        spec.affinity.pod_anti_affinity.required = self.few(3, Self::pod_term);
        let namespace = if self.one_in(2) { NAMESPACES[0] } else { self.pick(&NAMESPACES) }.into();
        Arc::new(PodShape { namespace, labels: self.labels(POD_LABELS), spec: Arc::new(spec), ..PodShape::default() })
    }

    fn label(&mut self, vocabulary: Vocabulary) -> (Str, Str) {
        let (key, values) = self.pick(vocabulary);
        (key.into(), self.pick(values).into())
    }

    fn labels(&mut self, vocabulary: Vocabulary) -> Labels {
        let mut labels = Labels::new();
        for (key, values) in vocabulary {
            if !self.one_in(6) {
                labels.insert(Str::from(*key), Str::from(self.pick(values)));
            }
        }
        labels
    }

    fn taint(&mut self) -> Taint {
        let effect = self.pick(&[Effect::NoSchedule, Effect::NoExecute, Effect::PreferNoSchedule]);
        Taint::new(self.pick(&["lane", "gpu"]), self.pick(&["", "yes"]), effect)
    }

    fn toleration(&mut self) -> Toleration {
        let Taint { key, value, effect } = self.taint();
        match self.0.u32(..5) {
            0 => Toleration::exists("", Effect::Unset),
            1 | 2 => Toleration::exists(key, Effect::Unset),
            _ => Toleration { key, value, effect, ..Toleration::default() },
        }
    }

    fn port(&mut self) -> ContainerPort {
        let (host_ip, protocol) = (self.pick(&["", "10.0.0.1", "10.0.0.2"]), self.pick(&["TCP", "TCP", "UDP"]));
        let host_port = self.pick(&[80, 443]);
        ContainerPort { container_port: 80, host_port, host_ip: host_ip.into(), protocol: protocol.into() }
    }

    fn requirement(&mut self, vocabulary: Vocabulary) -> Requirement {
        let (key, values) = self.pick(vocabulary);
        let operator = self.pick(&[Operator::In, Operator::NotIn, Operator::Exists, Operator::DoesNotExist]);
        let is_listing = matches!(operator, Operator::In | Operator::NotIn);
        let values = if is_listing { self.few(1, |dice| dice.pick(values).into()) } else { Vec::new() };
        Requirement { key: key.into(), operator, values }
    }

    fn node_term(&mut self) -> NodeSelectorTerm {
        let mut term = NodeSelectorTerm::default();
        let test = |key: &str, operator, value: &str| Requirement { operator, ..Requirement::equals(key, value) };
        match self.0.u32(..8) {
            0 => {}
            1 => term.match_fields.push(test(NODE_NAME_FIELD, Operator::NotIn, "node-01")),
            2 => term.match_expressions.push(test("rack", self.pick(&[Operator::Gt, Operator::Lt]), "2")),
            _ => term.match_expressions = self.few(1, |dice| dice.requirement(NODE_LABELS)),
        }
        term
    }

    fn selector(&mut self, vocabulary: Vocabulary) -> Option<LabelSelector> {
        let mut selector = LabelSelector::default();
        match self.0.u32(..12) {
            0 => return None,
            1 => {}
            2..6 => selector.match_expressions = self.few(1, |dice| dice.requirement(vocabulary)),
            _ => selector.match_labels.extend([self.label(vocabulary)]),
        }
        Some(selector)
    }

    fn pod_term(&mut self) -> PodAffinityTerm {
        PodAffinityTerm {
            label_selector: self.selector(POD_LABELS),
            namespaces: self.few(4, |dice| dice.pick(&NAMESPACES).into()),
            namespace_selector: if self.one_in(3) { self.selector(NAMESPACE_LABELS) } else { None },
            topology_key: self.pick(&TOPOLOGY_KEYS).into(),
            ..PodAffinityTerm::default()
        }
    }

    fn spread(&mut self) -> SpreadConstraint {
        let policies = [InclusionPolicy::Unset, InclusionPolicy::Honor, InclusionPolicy::Ignore];
        let is_soft = self.one_in(8);
        SpreadConstraint {
            max_skew: self.pick(&[1, 1, 2]),
            topology_key: self.pick(&TOPOLOGY_KEYS).into(),
            when_unsatisfiable: if is_soft {
                WhenUnsatisfiable::ScheduleAnyway
            } else {
                WhenUnsatisfiable::DoNotSchedule
            },
            label_selector: self.selector(POD_LABELS),
            min_domains: self.pick(&[None, None, Some(3)]),
            node_affinity_policy: self.pick(&policies),
            node_taints_policy: self.pick(&policies),
            match_label_keys: Vec::new(),
        }
    }
}
