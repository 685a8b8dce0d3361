//! InterPodAffinity: the pod's required affinity and anti-affinity, and other pods' anti-affinity to it.

use std::{collections::BTreeMap, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    fixed::Fixed,
    node_info::{NodeInfo, culprits},
    predicate::Predicate,
    reason::Reason,
};
use crate::{
    engine::{
        cluster::Cluster,
        index::{LabelColumn, NamespaceScope, NodeId, NodeSet, PodEntry},
    },
    model::{Cause, LabelSelector, Labels, PodAffinity, PodAffinityTerm, PodShape, Str, TermConflict, TopologyRule},
};

/// One of the pod's own terms, with its namespaces resolved.
struct Term {
    position: usize,
    term: PodAffinityTerm,
    namespaces: NamespaceScope,
}

/// How many matching pods each domain of a topology key holds.
#[derive(Clone)]
struct DomainCounts {
    column: Arc<LabelColumn>,
    /// Only the domains that have had a pod: a hostname's are thousands.
    counts: FxHashMap<usize, i32>,
}

/// One affinity term. A pod counts only if it matches all the terms.
#[derive(Clone)]
pub struct AffinityCheck {
    terms: Arc<Vec<Term>>,
    position: usize,
    domains: DomainCounts,
    /// The nodes that have any of the terms' keys, and the matching pods on them.
    keyed: Arc<NodeSet>,
    total: i32,
    matches_self: bool,
}

/// One anti-affinity term of the pod's own.
#[derive(Clone)]
pub struct AntiAffinityCheck {
    term: Arc<Term>,
    domains: DomainCounts,
}

/// One anti-affinity term that other pods of one namespace state, and that matches this pod.
#[derive(Clone)]
pub struct ExistingAntiAffinityCheck {
    stated: Arc<(Str, PodAffinityTerm)>,
    repelled: Arc<PodShape>,
    domains: DomainCounts,
}

/// For each term: the nodes that lack its key, and the check for the pods that it asks for.
pub fn affinity(cluster: &Cluster, pod: &PodEntry) -> Vec<(Option<Fixed>, AffinityCheck)> {
    let terms: Vec<Term> = Term::resolve(cluster, pod, &pod.spec().affinity.pod_affinity).collect();
    if terms.is_empty() {
        return Vec::new();
    }
    let mut keyed = NodeSet::default();
    terms.iter().for_each(|term| keyed |= cluster.nodes.column(&term.term.topology_key).present());
    let matches_self = terms.iter().all(|term| term.matches(pod));
    let (terms, keyed) = (Arc::new(terms), Arc::new(keyed));
    let checks = terms.iter().map(|Term { position, term, .. }| {
        let domains = DomainCounts::new(cluster, term);
        let key_missing =
            Fixed::new(cluster.nodes.all().without(domains.column.present()), Reason::PodAffinity, || {
                Cause::TopologyKeyMissing { key: term.topology_key.clone(), rule: TopologyRule::PodAffinity }
            });
        let mut check = AffinityCheck {
            terms: terms.clone(),
            position: *position,
            domains,
            keyed: keyed.clone(),
            total: 0,
            matches_self,
        };
        terms[0].pods(cluster).for_each(|other| check.note(other, 1));
        (key_missing, check)
    });
    checks.collect()
}

pub fn anti_affinity(cluster: &Cluster, pod: &PodEntry) -> impl Iterator<Item = AntiAffinityCheck> {
    Term::resolve(cluster, pod, &pod.spec().affinity.pod_anti_affinity).map(|term| {
        let mut domains = DomainCounts::new(cluster, &term.term);
        domains.add_all(term.pods(cluster));
        AntiAffinityCheck { term: Arc::new(term), domains }
    })
}

pub fn existing_anti_affinity(
    cluster: &Cluster,
    pod: &PodEntry,
    nominated: &[&PodEntry],
) -> Vec<ExistingAntiAffinityCheck> {
    let affinity = &pod.spec().affinity;
    let mut by_term: BTreeMap<(&Str, &PodAffinityTerm), DomainCounts> = BTreeMap::new();
    let is_same = |(one, a): &(&PodAffinityTerm, &PodEntry), (other, b): &(&PodAffinityTerm, &PodEntry)| {
        std::ptr::eq(*one, *other) && a.shape().namespace == b.shape().namespace
    };
    for stating in repelling(cluster, pod).chunk_by(is_same) {
        let (term, first) = stating[0];
        let domains =
            by_term.entry((&first.shape().namespace, term)).or_insert_with(|| DomainCounts::new(cluster, term));
        domains.add_all(stating.iter().map(|(_, other)| *other));
    }
    // The scheduler switches the plugin off if it has nothing to do, and then overlooks nominated pods' terms too.
    let has_terms = !affinity.pod_affinity.required.is_empty() || !affinity.pod_anti_affinity.required.is_empty();
    if has_terms || by_term.values().any(|domains| domains.counts.values().any(|count| *count > 0)) {
        for other in nominated {
            let namespace = &other.shape().namespace;
            for term in other
                .spec()
                .affinity
                .pod_anti_affinity
                .required
                .iter()
                .filter(|term| repels(cluster, namespace, term, pod.shape()))
            {
                by_term.entry((namespace, term)).or_insert_with(|| DomainCounts::new(cluster, term));
            }
        }
    }
    let checks = by_term.into_iter().map(|((namespace, term), domains)| ExistingAntiAffinityCheck {
        stated: Arc::new((namespace.clone(), term.clone())),
        repelled: pod.pod.shape.clone(),
        domains,
    });
    checks.collect()
}

/// The required anti-affinity terms that select the pod, each with a pod on a node that states it.
pub fn repelling<'a>(cluster: &'a Cluster, pod: &PodEntry) -> Vec<(&'a PodAffinityTerm, &'a PodEntry)> {
    cluster.repelling(&pod.shape().labels, |namespace, term| repels(cluster, namespace, term, pod.shape()))
}

/// Whether a term that a pod of `namespace` states matches the shape.
fn repels(cluster: &Cluster, namespace: &Str, term: &PodAffinityTerm, shape: &PodShape) -> bool {
    let no_labels = Labels::new();
    let labels = || cluster.objects.namespaces.get(&shape.namespace).map_or(&no_labels, |it| &it.meta.labels);
    let in_scope = match &term.namespace_selector {
        None if term.namespaces.is_empty() => *namespace == shape.namespace,
        selector => {
            term.namespaces.contains(&shape.namespace) || selector.as_ref().is_some_and(|s| s.matches(labels()))
        }
    };
    in_scope && term.label_selector.as_ref().is_some_and(|selector| selector.matches(&shape.labels))
}

/// The namespaces that a term selects, for a pod of the namespace `own`.
pub fn namespaces_of(cluster: &Cluster, own: &Str, term: &PodAffinityTerm) -> NamespaceScope {
    match &term.namespace_selector {
        None if term.namespaces.is_empty() => NamespaceScope::Only(vec![own.clone()]),
        Some(selector) if selector.is_empty() => NamespaceScope::All,
        selector => {
            let all = cluster.objects.namespaces.iter();
            let selected = all.filter(|(_, it)| selector.as_ref().is_some_and(|s| s.matches(&it.meta.labels)));
            let mut names: Vec<Str> = selected.map(|(name, _)| name).chain(&term.namespaces).cloned().collect();
            names.sort();
            names.dedup();
            NamespaceScope::Only(names)
        }
    }
}

impl Term {
    fn resolve(cluster: &Cluster, pod: &PodEntry, rules: &PodAffinity) -> impl Iterator<Item = Self> {
        rules.required.iter().enumerate().map(|(position, term)| Self::new(cluster, pod, position, term))
    }

    fn new(cluster: &Cluster, pod: &PodEntry, position: usize, term: &PodAffinityTerm) -> Self {
        let namespaces = match &term.namespace_selector {
            Some(selector) if cluster.version().tests_selector_on_no_labels() && selector.matches(&Labels::new()) => {
                NamespaceScope::All
            }
            _ => namespaces_of(cluster, &pod.shape().namespace, term),
        };
        Self { position, term: term.clone(), namespaces }
    }

    fn matches(&self, pod: &PodEntry) -> bool {
        self.namespaces.contains(&pod.shape().namespace)
            && self.term.label_selector.as_ref().is_some_and(|selector| selector.matches(&pod.shape().labels))
    }

    fn pods<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = &'a PodEntry> {
        self.term.label_selector.iter().flat_map(|selector| cluster.select(&self.namespaces, selector))
    }
}

impl DomainCounts {
    fn new(cluster: &Cluster, term: &PodAffinityTerm) -> Self {
        Self { counts: FxHashMap::default(), column: cluster.nodes.column(&term.topology_key) }
    }

    /// A cluster that gains nodes keeps the numbers of its domains.
    fn carried_to(&self, cluster: &Cluster, term: &PodAffinityTerm) -> Self {
        Self { counts: self.counts.clone(), ..Self::new(cluster, term) }
    }

    fn add(&mut self, pod: &PodEntry, change: i32) {
        if let Some(domain) = pod.node.and_then(|node| self.column.domain(node)) {
            *self.counts.entry(domain).or_default() += change;
        }
    }

    fn add_all<'a>(&mut self, pods: impl Iterator<Item = &'a PodEntry>) {
        self.counts.reserve(pods.size_hint().1.unwrap_or(0).min(self.column.values().len()));
        pods.for_each(|pod| self.add(pod, 1));
    }

    /// The count in the node's domain, if it is in one.
    #[inline]
    fn at(&self, info: &NodeInfo, matches: impl Fn(&PodEntry) -> bool) -> Option<i32> {
        Some(self.counts.get(&self.column.domain(info.node)?).unwrap_or(&0) + info.count_shift(matches))
    }

    fn occupied(&self) -> NodeSet {
        self.column.union(self.counts.iter().filter(|(_, count)| **count > 0).map(|(domain, _)| *domain))
    }

    /// Names those of the pods that are in the node's domain and match.
    fn conflict<'a>(
        &self,
        info: &NodeInfo,
        position: usize,
        term: &PodAffinityTerm,
        pods: impl Iterator<Item = &'a PodEntry>,
        matches: impl Fn(&PodEntry) -> bool,
    ) -> TermConflict {
        let domain = self.column.domain(info.node);
        TermConflict {
            term: position,
            key: term.topology_key.clone(),
            domain: self.column.value(info.node).cloned().unwrap_or_default(),
            selector: term.label_selector.clone(),
            pods: culprits(
                pods.filter(|pod| self.column.domain(pod.node.unwrap_or(info.node)) == domain && matches(pod)),
            ),
        }
    }
}

impl AffinityCheck {
    fn matches(&self, pod: &PodEntry) -> bool {
        self.terms.iter().all(|term| term.matches(pod))
    }

    /// Whether the pod is the first of a series, which may start anywhere and then draws the rest to itself.
    pub fn starts_series(&self) -> bool {
        self.matches_self && self.total == 0
    }
}

impl Predicate for AffinityCheck {
    fn blocks(&self, info: &NodeInfo) -> bool {
        self.domains.at(info, |pod| self.matches(pod)).is_some_and(|count| {
            count <= 0 && !(self.matches_self && self.total + info.count_shift(|pod| self.matches(pod)) == 0)
        })
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        if self.starts_series() {
            NodeSet::default()
        } else {
            self.domains.column.present().without(&self.domains.occupied())
        }
    }

    fn reason(&self, _: &NodeInfo) -> Reason {
        Reason::PodAffinity
    }

    fn cause(&self, info: &NodeInfo, _: &NodeSet) -> Cause {
        let mut conflict =
            self.domains.conflict(info, self.position, &self.terms[self.position].term, std::iter::empty(), |_| true);
        if let (Some(selector), [_, _, ..]) = (&mut conflict.selector, self.terms.as_slice()) {
            // One pod must match every term, so what is wanted is all their selectors at once.
            let mut all: Vec<_> =
                self.terms.iter().flat_map(|it| &it.term.label_selector).flat_map(|s| s.requirements()).collect();
            all.sort();
            all.dedup();
            *selector = LabelSelector { match_expressions: all, ..LabelSelector::default() };
        }
        Cause::PodAffinity(conflict)
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if self.matches(pod) && pod.node.is_some_and(|node| self.keyed.contains(node)) {
            self.domains.add(pod, change);
            self.total += change;
        }
    }
}

impl AntiAffinityCheck {
    /// For the cluster once it has gained the node.
    pub fn with_node(&self, cluster: &Cluster, node: NodeId) -> Self {
        let mut domains = self.domains.carried_to(cluster, &self.term.term);
        domains.add_all(cluster.pods_on(node).filter(|pod| self.term.matches(pod)));
        Self { term: self.term.clone(), domains }
    }
}

impl Predicate for AntiAffinityCheck {
    fn blocks(&self, info: &NodeInfo) -> bool {
        self.domains.at(info, |pod| self.term.matches(pod)).is_some_and(|count| count > 0)
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        self.domains.occupied()
    }

    fn reason(&self, _: &NodeInfo) -> Reason {
        Reason::PodAntiAffinity
    }

    fn cause(&self, info: &NodeInfo, _: &NodeSet) -> Cause {
        let pods = info.adjust(self.term.pods(info.cluster));
        let matches = |pod: &PodEntry| self.term.matches(pod);
        Cause::PodAntiAffinity(self.domains.conflict(info, self.term.position, &self.term.term, pods, matches))
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if self.term.matches(pod) {
            self.domains.add(pod, change);
        }
    }

    fn couples_nodes(&self, pod: &PodEntry) -> bool {
        self.term.matches(pod) && !self.domains.column.is_per_node()
    }
}

impl ExistingAntiAffinityCheck {
    /// For the cluster once it has gained a node whose pods state no anti-affinity.
    pub fn with_node(&self, cluster: &Cluster) -> Self {
        let domains = self.domains.carried_to(cluster, &self.stated.1);
        Self { stated: self.stated.clone(), repelled: self.repelled.clone(), domains }
    }

    fn position_in(&self, pod: &PodEntry) -> Option<usize> {
        let (namespace, term) = &*self.stated;
        let terms = &pod.spec().affinity.pod_anti_affinity.required;
        terms.iter().position(|own| pod.shape().namespace == *namespace && own == term)
    }

    /// Whether the pod's own term says the same thing from the other side, as it does among replicas.
    pub fn mirrors(&self, own: &AntiAffinityCheck) -> bool {
        own.term.term == self.stated.1
    }
}

impl Predicate for ExistingAntiAffinityCheck {
    fn blocks(&self, info: &NodeInfo) -> bool {
        self.domains.at(info, |pod| self.position_in(pod).is_some()).is_some_and(|count| count > 0)
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        self.domains.occupied()
    }

    fn reason(&self, _: &NodeInfo) -> Reason {
        Reason::Repelled
    }

    fn cause(&self, info: &NodeInfo, _: &NodeSet) -> Cause {
        let (namespace, term) = &*self.stated;
        let stating =
            info.cluster.repelling(&self.repelled.labels, |other, stated| other == namespace && stated == term);
        let pods = || info.adjust(stating.iter().map(|(_, pod)| *pod));
        let position = pods().find_map(|pod| self.position_in(pod)).unwrap_or(0);
        Cause::RepelledBy(self.domains.conflict(info, position, term, pods(), |pod| self.position_in(pod).is_some()))
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if self.position_in(pod).is_some() {
            self.domains.add(pod, change);
        }
    }
}
