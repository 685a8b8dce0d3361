//! InterPodAffinity: the pod's required affinity and anti-affinity, and other pods' anti-affinity to it.

use std::{collections::BTreeMap, sync::Arc};

use super::{Prepared, Reason, Site, Test, site::culprits};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

/// One of the pod's own terms, with its namespaces resolved.
struct Term {
    position: usize,
    term: PodAffinityTerm,
    namespaces: Namespaces,
}

/// How many matching pods each domain of a topology key holds.
#[derive(Clone)]
struct Tally {
    column: Arc<LabelColumn>,
    counts: Vec<i32>,
}

/// One affinity term. A pod counts only if it matches all the terms.
#[derive(Clone)]
pub struct Attraction {
    terms: Arc<Vec<Term>>,
    position: usize,
    tally: Tally,
    /// The nodes that have any of the terms' keys, and the matching pods on them.
    keyed: Arc<NodeSet>,
    total: i32,
    matches_self: bool,
}

/// One anti-affinity term of the pod's own.
#[derive(Clone)]
pub struct Aversion {
    term: Arc<Term>,
    tally: Tally,
}

/// One anti-affinity term that other pods of one namespace state, and that matches this pod.
#[derive(Clone)]
pub struct Repulsion {
    stated: Arc<(Str, PodAffinityTerm)>,
    tally: Tally,
}

pub fn prepare(cluster: &Cluster, pod: &PodEntry, nominated: &[&PodEntry], out: &mut Prepared) {
    let affinity = &pod.spec().affinity;
    let resolve = |(position, term)| Term::new(cluster, pod, position, term);
    attractions(cluster, pod, affinity.pod_affinity.required.iter().enumerate().map(resolve).collect(), out);
    for term in affinity.pod_anti_affinity.required.iter().enumerate().map(resolve) {
        let mut tally = Tally::new(cluster, &term.term);
        term.pods(cluster).for_each(|other| tally.add(other, 1));
        out.add(Aversion { term: Arc::new(term), tally });
    }

    let no_labels = Labels::new();
    let namespace_labels =
        cluster.objects.namespaces.get(&pod.shape().namespace).map_or(&no_labels, |it| &it.meta.labels);
    let repels = |namespace: &Str, term: &PodAffinityTerm| repels(namespace, term, pod.shape(), namespace_labels);
    let mut tallies: BTreeMap<(&Str, &PodAffinityTerm), Tally> = BTreeMap::new();
    for (term, other) in cluster.repelling(repels) {
        tallies.entry((&other.shape().namespace, term)).or_insert_with(|| Tally::new(cluster, term)).add(other, 1);
    }
    // The scheduler switches the plugin off if it has nothing to do, and then overlooks nominated pods' terms too.
    let has_terms = !affinity.pod_affinity.required.is_empty() || !affinity.pod_anti_affinity.required.is_empty();
    if has_terms || tallies.values().any(|tally| tally.counts.iter().any(|count| *count > 0)) {
        for other in nominated {
            let namespace = &other.shape().namespace;
            for term in other.spec().affinity.pod_anti_affinity.required.iter().filter(|term| repels(namespace, term)) {
                tallies.entry((namespace, term)).or_insert_with(|| Tally::new(cluster, term));
            }
        }
    }
    for ((namespace, term), tally) in tallies {
        out.add(Repulsion { stated: Arc::new((namespace.clone(), term.clone())), tally });
    }
}

fn attractions(cluster: &Cluster, pod: &PodEntry, terms: Vec<Term>, out: &mut Prepared) {
    let terms = Arc::new(terms);
    let Some(first) = terms.first() else { return };
    let mut keyed = NodeSet::default();
    terms.iter().for_each(|term| keyed |= cluster.nodes.column(&term.term.topology_key).present());
    let keyed = Arc::new(keyed);
    for (position, Term { term, .. }) in terms.iter().enumerate() {
        let tally = Tally::new(cluster, term);
        out.rule_out(cluster.nodes.all().without(tally.column.present()), Reason::PodAffinity, || {
            Cause::TopologyKeyMissing { key: term.topology_key.clone(), rule: TopologyRule::PodAffinity }
        });
        let matches_self = terms.iter().all(|term| term.matches(pod));
        let mut check =
            Attraction { terms: terms.clone(), position, tally, keyed: keyed.clone(), total: 0, matches_self };
        first.pods(cluster).for_each(|other| check.note(other, 1));
        out.add(check);
    }
}

/// Whether a term that a pod of `namespace` states matches the shape.
fn repels(namespace: &Str, term: &PodAffinityTerm, shape: &PodShape, namespace_labels: &Labels) -> bool {
    let in_scope = match &term.namespace_selector {
        None if term.namespaces.is_empty() => *namespace == shape.namespace,
        selector => {
            term.namespaces.contains(&shape.namespace) || selector.as_ref().is_some_and(|s| s.matches(namespace_labels))
        }
    };
    in_scope && term.label_selector.as_ref().is_some_and(|selector| selector.matches(&shape.labels))
}

impl Term {
    fn new(cluster: &Cluster, pod: &PodEntry, position: usize, term: &PodAffinityTerm) -> Self {
        let namespaces = match &term.namespace_selector {
            None if term.namespaces.is_empty() => Namespaces::Only(vec![pod.shape().namespace.clone()]),
            // 1.34 to 1.36 also test the selector against no labels, so one made of NotIn selects every namespace.
            Some(selector) if selector.matches(&Labels::new()) => Namespaces::All,
            selector => {
                let all = cluster.objects.namespaces.iter();
                let selected = all.filter(|(_, it)| selector.as_ref().is_some_and(|s| s.matches(&it.meta.labels)));
                let mut names: Vec<Str> = selected.map(|(name, _)| name).chain(&term.namespaces).cloned().collect();
                names.sort();
                names.dedup();
                Namespaces::Only(names)
            }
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

impl Tally {
    fn new(cluster: &Cluster, term: &PodAffinityTerm) -> Self {
        let column = cluster.nodes.column(&term.topology_key);
        Self { counts: vec![0; column.values().len()], column }
    }

    fn add(&mut self, pod: &PodEntry, change: i32) {
        if let Some(domain) = pod.node.and_then(|node| self.column.domain(node)) {
            self.counts[domain] += change;
        }
    }

    /// The count in the site's domain, if it is in one.
    #[inline]
    fn at(&self, site: &Site, matches: impl Fn(&PodEntry) -> bool) -> Option<i32> {
        Some(self.counts[self.column.domain(site.node)?] + site.count_shift(matches))
    }

    fn occupied(&self) -> NodeSet {
        self.column.nodes_where(|domain| self.counts[domain] > 0)
    }

    /// Names those of the pods that are in the site's domain and match.
    fn conflict<'a>(
        &self,
        site: &Site,
        position: usize,
        term: &PodAffinityTerm,
        pods: impl Iterator<Item = &'a PodEntry>,
        matches: impl Fn(&PodEntry) -> bool,
    ) -> TermConflict {
        let domain = self.column.domain(site.node);
        TermConflict {
            term: position,
            key: term.topology_key.clone(),
            domain: self.column.value(site.node).cloned().unwrap_or_default(),
            selector: term.label_selector.clone(),
            pods: culprits(
                pods.filter(|pod| self.column.domain(pod.node.unwrap_or(site.node)) == domain && matches(pod)),
            ),
        }
    }
}

impl Attraction {
    fn matches(&self, pod: &PodEntry) -> bool {
        self.terms.iter().all(|term| term.matches(pod))
    }

    /// Whether the pod is the first of a series, which may start anywhere and then draws the rest to itself.
    pub fn starts_series(&self) -> bool {
        self.matches_self && self.total == 0
    }
}

impl Test for Attraction {
    fn blocks(&self, site: &Site) -> bool {
        self.tally.at(site, |pod| self.matches(pod)).is_some_and(|count| {
            count <= 0 && !(self.matches_self && self.total + site.count_shift(|pod| self.matches(pod)) == 0)
        })
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        self.tally.column.nodes_where(|domain| self.tally.counts[domain] <= 0 && !self.starts_series())
    }

    fn reason(&self, _: &Site) -> Reason {
        Reason::PodAffinity
    }

    fn cause(&self, site: &Site, _: &NodeSet) -> Cause {
        let mut conflict =
            self.tally.conflict(site, self.position, &self.terms[self.position].term, std::iter::empty(), |_| true);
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
            self.tally.add(pod, change);
            self.total += change;
        }
    }
}

impl Test for Aversion {
    fn blocks(&self, site: &Site) -> bool {
        self.tally.at(site, |pod| self.term.matches(pod)).is_some_and(|count| count > 0)
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        self.tally.occupied()
    }

    fn reason(&self, _: &Site) -> Reason {
        Reason::PodAntiAffinity
    }

    fn cause(&self, site: &Site, _: &NodeSet) -> Cause {
        let pods = site.adjust(self.term.pods(site.cluster));
        let matches = |pod: &PodEntry| self.term.matches(pod);
        Cause::PodAntiAffinity(self.tally.conflict(site, self.term.position, &self.term.term, pods, matches))
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if self.term.matches(pod) {
            self.tally.add(pod, change);
        }
    }

    fn couples_nodes(&self, pod: &PodEntry) -> bool {
        self.term.matches(pod) && !self.tally.column.is_per_node()
    }
}

impl Repulsion {
    fn position_in(&self, pod: &PodEntry) -> Option<usize> {
        let (namespace, term) = &*self.stated;
        let terms = &pod.spec().affinity.pod_anti_affinity.required;
        terms.iter().position(|own| pod.shape().namespace == *namespace && own == term)
    }

    /// Whether the pod's own term says the same thing from the other side, as it does among replicas.
    pub fn mirrors(&self, own: &Aversion) -> bool {
        own.term.term == self.stated.1
    }
}

impl Test for Repulsion {
    fn blocks(&self, site: &Site) -> bool {
        self.tally.at(site, |pod| self.position_in(pod).is_some()).is_some_and(|count| count > 0)
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        self.tally.occupied()
    }

    fn reason(&self, _: &Site) -> Reason {
        Reason::Repelled
    }

    fn cause(&self, site: &Site, _: &NodeSet) -> Cause {
        let (namespace, term) = &*self.stated;
        let stating = site.cluster.repelling(|other, stated| other == namespace && stated == term);
        let pods = || site.adjust(stating.iter().map(|(_, pod)| *pod));
        let position = pods().find_map(|pod| self.position_in(pod)).unwrap_or(0);
        Cause::RepelledBy(self.tally.conflict(site, position, term, pods(), |pod| self.position_in(pod).is_some()))
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if self.position_in(pod).is_some() {
            self.tally.add(pod, change);
        }
    }
}
