//! kube-scheduler's filters the plain way: each node by itself, with a walk over all pods for each rule. It shares
//! the model's types with the engine, and none of its logic. Volumes are left to the conformance tests.

use std::collections::BTreeMap;

use crate::model::*;

#[derive(Clone, Default)]
pub struct World {
    pub nodes: Vec<Node>,
    pub pods: Vec<Pod>,
    pub labels_by_namespace: BTreeMap<Str, Labels>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Cordon,
    Taint(Taint),
    NodeAffinity,
    Port(i32),
    Resource(Str),
    SpreadKey,
    Spread,
    Affinity,
    AntiAffinity,
    Repelled,
}

impl World {
    /// The rules that the node fails, in the scheduler's order: with its nominated pods, and then without them.
    pub fn failures(&self, pod: &PodShape, node: &Node) -> [Vec<Rule>; 2] {
        let is_nominated = |other: &&Pod| {
            other.waiting.as_ref().is_some_and(|it| it.nominated_node == node.name)
                && other.shape.spec.priority >= pod.spec.priority
        };
        let nominated: Vec<&Pod> = self.pods.iter().filter(is_nominated).collect();
        [nominated, Vec::new()].map(|nominated| Pass { world: self, pod, node, nominated }.failures())
    }

    /// The pods that take room, each with its node.
    pub fn placed(&self) -> impl Iterator<Item = (&Pod, &Node)> {
        let unfinished = self.pods.iter().filter(|pod| pod.phase != Phase::Succeeded);
        unfinished.filter_map(|pod| Some((pod, self.nodes.iter().find(|node| node.name == pod.node)?)))
    }
}

struct Pass<'a> {
    world: &'a World,
    pod: &'a PodShape,
    node: &'a Node,
    nominated: Vec<&'a Pod>,
}

impl Pass<'_> {
    fn pods(&self) -> impl Iterator<Item = (&Pod, &Node)> {
        self.world.placed().chain(self.nominated.iter().map(|pod| (*pod, self.node)))
    }

    fn failures(&self) -> Vec<Rule> {
        let (spec, node) = (&*self.pod.spec, self.node);
        let here = || self.pods().filter(|(_, at)| at.name == node.name).map(|(pod, _)| &pod.shape.spec);
        let mut failed = Vec::new();
        failed.extend((node.unschedulable && !tolerates(spec, &Taint::cordon())).then_some(Rule::Cordon));
        failed.extend(untolerated(spec, node).cloned().map(Rule::Taint));
        failed.extend((!selects(spec, node)).then_some(Rule::NodeAffinity));
        for port in ports(spec) {
            let is_taken = here().flat_map(|other| ports(other)).any(|held| {
                (held.host_port, &held.protocol) == (port.host_port, &port.protocol)
                    && (held.host_ip == port.host_ip || held.host_ip.is_empty() || port.host_ip.is_empty())
            });
            failed.extend(is_taken.then_some(Rule::Port(port.host_port)));
        }
        for name in [PODS, CPU, MEMORY, GPU] {
            let free = node.allocatable.get(name).map_or(0, |it| it.millis())
                - here().map(|other| request(other, name)).sum::<i64>();
            failed.extend((request(spec, name) > free.max(0)).then(|| Rule::Resource(name.into())));
        }
        failed.extend(spreads(spec).filter_map(|constraint| self.spread(constraint)));
        failed.extend(self.pod_affinity());
        failed
    }

    fn spread(&self, constraint: &SpreadConstraint) -> Option<Rule> {
        let (pod, key) = (self.pod, &constraint.topology_key);
        let Some(own_domain) = self.node.labels.get(key) else { return Some(Rule::SpreadKey) };
        let is_counted = |node: &Node| {
            spreads(&pod.spec).all(|it| node.labels.contains_key(&it.topology_key))
                && (constraint.node_affinity_policy == InclusionPolicy::Ignore || selects(&pod.spec, node))
                && (constraint.node_taints_policy != InclusionPolicy::Honor
                    || untolerated(&pod.spec, node).count() == 0)
        };
        let selector = &constraint.label_selector;
        let mut counts: BTreeMap<&Str, i32> =
            self.world.nodes.iter().filter(|node| is_counted(node)).map(|node| (&node.labels[key], 0)).collect();
        for (other, node) in self.pods().filter(|(_, node)| is_counted(node)) {
            let is_overlooked = other.terminating || *selector == Some(LabelSelector::default());
            if other.shape.namespace == pod.namespace
                && matches(selector, &other.shape.labels)
                && (other.node.is_empty() || !is_overlooked)
            {
                *counts.entry(&node.labels[key]).or_default() += 1;
            }
        }
        let has_enough = counts.len() as i32 >= constraint.min_domains.unwrap_or(1);
        let least = counts.values().min().copied().filter(|_| has_enough).unwrap_or(0);
        let count = counts.get(own_domain).copied().unwrap_or(0) + i32::from(matches(selector, &pod.labels));
        (count - least > constraint.max_skew).then_some(Rule::Spread)
    }

    fn pod_affinity(&self) -> impl Iterator<Item = Rule> {
        let pod = self.pod;
        let (wanted, shunned) =
            (&pod.spec.affinity.pod_affinity.required, &pod.spec.affinity.pod_anti_affinity.required);
        let has_key = |term: &PodAffinityTerm, node: &Node| node.labels.contains_key(&term.topology_key);
        let is_near = |term: &PodAffinityTerm, node: &Node| {
            has_key(term, node) && node.labels.get(&term.topology_key) == self.node.labels.get(&term.topology_key)
        };
        let is_wanted = |other: &PodShape| wanted.iter().all(|term| self.names(term, pod, other, true));
        let hosts = || self.pods().filter(|(other, _)| is_wanted(&other.shape)).map(|(_, node)| node);
        let is_first = is_wanted(pod) && !hosts().any(|node| wanted.iter().any(|term| has_key(term, node)));
        let is_drawn =
            wanted.iter().all(|term| has_key(term, self.node) && (is_first || hosts().any(|node| is_near(term, node))));
        let shuns = self.pods().any(|(other, node)| {
            shunned.iter().any(|term| is_near(term, node) && self.names(term, pod, &other.shape, true))
        });
        let objects = |other: &Pod, node: &Node, reaches: &dyn Fn(&PodAffinityTerm, &Node) -> bool| {
            let mut terms = other.shape.spec.affinity.pod_anti_affinity.required.iter();
            terms.any(|term| reaches(term, node) && self.names(term, &other.shape, pod, false))
        };
        // With nothing to do for the pods that are placed, the plugin is off for nominated ones too.
        let is_on = !wanted.is_empty()
            || !shunned.is_empty()
            || self.world.placed().any(|(other, node)| objects(other, node, &has_key));
        let is_repelled = is_on && self.pods().any(|(other, node)| objects(other, node, &is_near));
        let rules = [(!is_drawn, Rule::Affinity), (shuns, Rule::AntiAffinity), (is_repelled, Rule::Repelled)];
        rules.into_iter().filter_map(|(fails, rule)| fails.then_some(rule))
    }

    /// Whether the owner's term names the other pod. The new pod's namespace selector is also tried on no labels.
    fn names(&self, term: &PodAffinityTerm, owner: &PodShape, other: &PodShape, is_new: bool) -> bool {
        let selector = &term.namespace_selector;
        let is_in_scope = term.namespaces.contains(&other.namespace)
            || term.namespaces.is_empty() && selector.is_none() && other.namespace == owner.namespace
            || matches(selector, &self.world.labels_by_namespace[&other.namespace])
            || is_new && matches(selector, &Labels::new());
        is_in_scope && matches(&term.label_selector, &other.labels)
    }
}

/// In thousandths.
pub fn request(spec: &PodSpec, name: &str) -> i64 {
    let stated = spec.containers.iter().filter_map(|container| container.resources.requests.get(name));
    if name == PODS { 1000 } else { stated.map(|quantity| quantity.millis()).sum() }
}

fn ports(spec: &PodSpec) -> impl Iterator<Item = &ContainerPort> {
    spec.containers.iter().flat_map(|container| &container.ports)
}

fn spreads(spec: &PodSpec) -> impl Iterator<Item = &SpreadConstraint> {
    spec.topology_spread_constraints.iter().filter(|it| it.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule)
}

fn tolerates(spec: &PodSpec, taint: &Taint) -> bool {
    spec.tolerations.iter().any(|it| {
        [&Effect::Unset, &taint.effect].contains(&&it.effect)
            && (it.key.is_empty() || it.key == taint.key)
            && (it.operator == TolerationOperator::Exists || it.value == taint.value)
    })
}

fn untolerated<'a>(spec: &PodSpec, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    node.taints.iter().filter(|taint| taint.effect != Effect::PreferNoSchedule && !tolerates(spec, taint))
}

fn selects(spec: &PodSpec, node: &Node) -> bool {
    let is_met = |term: &NodeSelectorTerm| {
        *term != NodeSelectorTerm::default()
            && term.match_expressions.iter().all(|it| holds(it, node.labels.get(&it.key)))
            && term.match_fields.iter().all(|it| holds(it, Some(&node.name)))
    };
    spec.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
        && spec.affinity.node_affinity.required.as_ref().is_none_or(|it| it.node_selector_terms.iter().any(is_met))
}

fn matches(selector: &Option<LabelSelector>, labels: &Labels) -> bool {
    selector.as_ref().is_some_and(|selector| {
        selector.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && selector.match_expressions.iter().all(|it| holds(it, labels.get(&it.key)))
    })
}

fn holds(requirement: &Requirement, value: Option<&Str>) -> bool {
    let number = |text: &Str| text.parse::<i64>().ok();
    match (&requirement.operator, value) {
        (Operator::In, Some(value)) => requirement.values.contains(value),
        (Operator::NotIn, Some(value)) => !requirement.values.contains(value),
        (Operator::Exists, Some(_)) | (Operator::NotIn | Operator::DoesNotExist, None) => true,
        (Operator::Gt, Some(value)) => number(value).is_some_and(|it| Some(it) > number(&requirement.values[0])),
        (Operator::Lt, Some(value)) => number(value).is_some_and(|it| Some(it) < number(&requirement.values[0])),
        _ => false,
    }
}
