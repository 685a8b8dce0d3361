//! Spread and pod affinity, as Karpenter counts them. Unlike the scheduler, it takes in the domains that any of its
//! pools could launch in, and it narrows a new node's labels to the domain that it picks.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    catalogue,
    controller::Controller,
    demand::Stage,
    topology_group::{Group, Kind, NodeFilter, tolerates},
};
use crate::{
    engine::{
        index::{GroupEntry, NamespaceScope, PodEntry},
        rules::{namespaces_of, repelling, with_label_keys},
    },
    model::{
        HOSTNAME_LABEL, InclusionPolicy, LabelSelector, NodePool, PodRule, PoolGate, Requirements, Str, Taint,
        Toleration, ValueSet,
    },
};

/// How many ways to settle ties between domains are tried for one node.
const MOST_CHOICES: usize = 32;

pub struct Topology<'a> {
    controller: Controller<'a>,
    pools: Vec<(&'a GroupEntry, &'a NodePool)>,
    groups: Vec<Group>,
    /// How many claims have been opened.
    pub turn: usize,
}

/// A rule of one stage, and the place of the group that counts for it.
pub type Binding = (PodRule, usize);

impl<'a> Topology<'a> {
    pub fn new(controller: Controller<'a>, pools: Vec<(&'a GroupEntry, &'a NodePool)>) -> Self {
        Self { controller, pools, groups: Vec::new(), turn: 0 }
    }

    /// Starts counting for the stage's rules, where no earlier pod has. Such a count leaves out the batch so far.
    pub fn bind(&mut self, pod: &PodEntry, stage: &Stage) -> Vec<Binding> {
        let (cluster, shape, mut bound) = (self.controller.cluster, pod.shape(), Vec::new());
        for (rule, constraint) in &stage.spreads {
            let keys = stage.terms.iter().map(|term| term.iter().map(|(key, _)| key.clone()).collect());
            let filter = NodeFilter {
                terms: (constraint.node_affinity_policy != InclusionPolicy::Ignore).then(|| stage.terms.clone()),
                tolerations: (constraint.node_taints_policy == InclusionPolicy::Honor)
                    .then(|| stage.tolerations.clone()),
                identity: (keys.collect(), stage.tolerations.clone()),
            };
            let kind = Kind::Spread {
                max_skew: constraint.max_skew,
                min_domains: constraint.min_domains.unwrap_or(0),
                filter,
            };
            let selector = with_label_keys(constraint, &shape.labels).label_selector;
            let selects = (NamespaceScope::Only(vec![shape.namespace.clone()]), selector);
            bound.push((*rule, self.find_or_count(kind, &constraint.topology_key, selects, stage)));
        }
        for (rule, term) in &stage.pod_terms {
            let kind = if matches!(rule, PodRule::Affinity(_)) { Kind::Affinity } else { Kind::AntiAffinity };
            let selects = (namespaces_of(cluster, &shape.namespace, term), term.label_selector.clone());
            bound.push((*rule, self.find_or_count(kind, &term.topology_key, selects, stage)));
        }
        bound
    }

    /// Counts the running pods whose anti-affinity selects this one. A pod that repels its own kind also gets such a
    /// count, which knows only the domains of the pools that it tolerates as written, PreferNoSchedule included.
    pub fn bind_repellers(&mut self, pod: &PodEntry) -> Vec<Binding> {
        let cluster = self.controller.cluster;
        let mut by_term = BTreeMap::new();
        for (term, other) in repelling(cluster, pod) {
            let group = by_term
                .entry((&other.shape().namespace, term))
                .or_insert_with(|| self.inverse(&term.topology_key, &other.spec().tolerations));
            group.add(other.node.and_then(|node| cluster.nodes.get(node).labels.get(&term.topology_key)));
        }
        let (shape, spec) = (pod.shape(), pod.spec());
        let mut groups = Vec::new();
        for (at, term) in spec.affinity.pod_anti_affinity.required.iter().enumerate() {
            let selects_itself = namespaces_of(cluster, &shape.namespace, term).contains(&shape.namespace)
                && term.label_selector.as_ref().is_some_and(|it| it.matches(&shape.labels));
            if selects_itself && !by_term.contains_key(&(&shape.namespace, term)) {
                groups.push((PodRule::AntiAffinity(at), self.inverse(&term.topology_key, &spec.tolerations)));
            }
        }
        groups.extend(by_term.into_values().map(|group| (PodRule::RepelledBy, group)));
        let bound = groups.iter().zip(self.groups.len()..).map(|((rule, _), at)| (*rule, at)).collect();
        self.groups.extend(groups.into_iter().map(|(_, group)| group));
        bound
    }

    fn inverse(&self, key: &Str, tolerations: &Vec<Toleration>) -> Group {
        let counts = self.pool_domains(key, Some(tolerations));
        Group { kind: Kind::AntiAffinity, key: key.clone(), selects: None, counts }
    }

    fn find_or_count(
        &mut self,
        kind: Kind,
        key: &Str,
        selects: (NamespaceScope, Option<LabelSelector>),
        stage: &Stage,
    ) -> usize {
        let is_same =
            |group: &Group| group.key == *key && group.kind.is_like(&kind) && group.selects.as_ref() == Some(&selects);
        if let Some(at) = self.groups.iter().position(is_same) {
            return at;
        }
        let cluster = self.controller.cluster;
        let (nodes, tolerations) = match &kind {
            Kind::Spread { filter, .. } => (filter.nodes(self.controller), filter.tolerations.as_ref()),
            _ => (cluster.live.clone(), Some(&stage.tolerations)),
        };
        let column = cluster.nodes.column(key);
        let mut group = Group { counts: self.pool_domains(key, tolerations), kind, key: key.clone(), selects: None };
        if key != HOSTNAME_LABEL {
            group.counts.extend(column.values_among(&nodes, usize::MAX).into_iter().map(|domain| (domain, 0)));
        }
        let selected = selects.1.iter().flat_map(|selector| cluster.select(&selects.0, selector));
        for node in selected.filter(|pod| !pod.pod.terminating).filter_map(|pod| pod.node) {
            group.add(column.value(node).filter(|_| nodes.contains(node)));
        }
        self.groups.push(Group { selects: Some(selects), ..group });
        self.groups.len() - 1
    }

    /// Every value that a pool could give the key, whether or not that pool suits the pod. With `tolerations`, only
    /// the pools whose taints those tolerate.
    fn pool_domains(&self, key: &Str, tolerations: Option<&Vec<Toleration>>) -> BTreeMap<Str, i32> {
        let mut domains = BTreeSet::new();
        let is_tolerated = |pool: &NodePool| tolerations.is_none_or(|own| tolerates(own, &pool.taints));
        for (group, pool) in self.pools.iter().filter(|(_, pool)| key != HOSTNAME_LABEL && is_tolerated(pool)) {
            let catalogue = catalogue::of(self.controller, group, pool);
            let is_stated = pool.labels.contains_key(key)
                || pool.requirements.iter().any(|it| self.controller.keys.normal(&it.requirement.key) == key);
            let own = catalogue.requirements.get(key).filter(|_| is_stated);
            let of_cloud = catalogue.class.values(key, &catalogue.class.table.all());
            // For a custom key, even the values that the pool excludes become domains.
            let named = own.filter(|own| matches!(own, ValueSet::Only(_)) || of_cloud.is_empty());
            domains.extend(named.into_iter().flat_map(ValueSet::named));
            domains.extend(of_cloud.into_iter().filter(|value| own.is_none_or(|own| own.contains(value))));
        }
        domains.into_iter().map(|domain| (domain.clone(), 0)).collect()
    }

    /// The ways in which the rules narrow a node's labels. Karpenter settles ties by chance and tries again after a
    /// failure, so any way that works will be found.
    pub fn choices(
        &self,
        rules: &[Binding],
        pod: &PodEntry,
        stage: &Stage,
        node: &Requirements,
    ) -> Result<Vec<Requirements>, PoolGate> {
        let (keys, any) = (self.controller.keys, ValueSet::any());
        let mut choices = vec![node.clone()];
        for binding @ (_, group) in rules {
            let group = &self.groups[*group];
            let [of_pod, of_node] = [stage.strict(), node].map(|it| it.get(&group.key).unwrap_or(&any));
            let mut narrowed = Vec::new();
            let mut options = group.options(pod, of_pod, of_node);
            // A spread that does not count the pod itself stays tied, so chance sends claims to each of its domains.
            if !group.selects(pod) && !options.is_empty() {
                let first = self.turn % options.len();
                options.rotate_left(first);
            }
            for (choice, domains) in choices.iter().flat_map(|it| options.iter().map(move |own| (it, own))) {
                let key = keys.normal(&group.key);
                if choice.get(key).map_or(keys.is_well_known(key), |own| own.overlaps(domains))
                    && narrowed.len() < MOST_CHOICES
                {
                    let mut choice = choice.clone();
                    choice.add(key, domains);
                    narrowed.push(choice);
                }
            }
            if narrowed.is_empty() {
                return Err(self.gate(binding, pod, stage));
            }
            choices = narrowed;
        }
        Ok(choices)
    }

    /// Names the rule, with the domains that it would take from any pool.
    pub fn gate(&self, (rule, group): &Binding, pod: &PodEntry, stage: &Stage) -> PoolGate {
        let (group, any) = (&self.groups[*group], ValueSet::any());
        let of_pod = stage.strict().get(&group.key).unwrap_or(&any);
        let options = if group.key == HOSTNAME_LABEL { Vec::new() } else { group.options(pod, of_pod, of_pod) };
        let domains = options.iter().flat_map(ValueSet::named).cloned().collect();
        PoolGate::Topology { rule: *rule, key: group.key.clone(), domains }
    }

    pub fn key(&self, (_, group): &Binding) -> &Str {
        &self.groups[*group].key
    }

    /// A pod counts only once its domain is settled, but it repels from every domain that its node may yet be in.
    pub fn record(&mut self, pod: &PodEntry, taints: &[Taint], node: &Requirements) {
        for group in self.groups.iter_mut().filter(|group| group.selects(pod)) {
            let Some(domains) = node.get(&group.key) else { continue };
            match &group.kind {
                Kind::AntiAffinity => domains.named().iter().for_each(|domain| group.add(Some(domain))),
                Kind::Spread { filter, .. } if !filter.passes(taints, node) => {}
                _ => group.add(domains.single()),
            }
        }
    }
}
