//! PodTopologySpread. Only `DoNotSchedule` constraints filter.

use std::sync::Arc;

use super::{
    fixed::Fixed, node_affinity::selected_nodes, node_info::NodeInfo, predicate::Predicate, reason::Reason,
    taints::tainted_nodes,
};
use crate::{
    engine::{
        cluster::Cluster,
        index::{LabelColumn, NamespaceScope, NodeId, NodeSet, PodEntry},
    },
    model::{Cause, InclusionPolicy, Labels, Requirement, Skew, SpreadConstraint, Str, TopologyRule},
};

#[derive(Clone)]
pub struct Spread {
    resolved: Arc<Resolved>,
    /// By domain; `None` where no counted node has the value.
    counts: Vec<Option<i32>>,
    /// The two domains with the fewest pods, with their counts. Hypothetical pods change only one domain, so two are enough.
    emptiest: [Option<(i32, usize)>; 2],
}

/// A constraint, with what depends only on the pod worked out.
struct Resolved {
    position: usize,
    constraint: SpreadConstraint,
    namespace: Str,
    column: Arc<LabelColumn>,
    /// The nodes whose pods count.
    counted: NodeSet,
    matches_self: bool,
    too_few_domains: bool,
}

/// For each constraint: the nodes that lack its key, and the check of its skew, which has counted no pod yet.
pub fn prepare(cluster: &Cluster, pod: &PodEntry) -> Vec<(Option<Fixed>, Spread)> {
    let (shape, spec) = (pod.shape(), pod.spec());
    let mut with_every_key = cluster.live.clone();
    spec.strict_spreads()
        .for_each(|(_, constraint)| with_every_key &= cluster.nodes.column(&constraint.topology_key).present());

    let mut checks = Vec::new();
    for (position, constraint) in spec.strict_spreads() {
        let column = cluster.nodes.column(&constraint.topology_key);
        let key_missing = Fixed::new(cluster.nodes.all().without(column.present()), Reason::SpreadKey, || {
            Cause::TopologyKeyMissing { key: constraint.topology_key.clone(), rule: TopologyRule::Spread }
        });
        let mut counted = with_every_key.clone();
        if constraint.node_affinity_policy != InclusionPolicy::Ignore {
            counted &= &selected_nodes(&cluster.nodes, spec);
        }
        if constraint.node_taints_policy == InclusionPolicy::Honor {
            counted -= &tainted_nodes(cluster, spec);
        }
        let mut counts = vec![None; column.values().len()];
        column.domains_among(&counted).for_each(|domain| counts[domain] = Some(0));

        let constraint = with_label_keys(constraint, &shape.labels);
        let resolved = Arc::new(Resolved {
            position,
            namespace: shape.namespace.clone(),
            matches_self: constraint.label_selector.as_ref().is_some_and(|selector| selector.matches(&shape.labels)),
            too_few_domains: (counts.iter().flatten().count() as i64) < constraint.min_domains.unwrap_or(1).into(),
            constraint,
            column,
            counted,
        });
        checks.push((key_missing, Spread { resolved, counts, emptiest: [None; 2] }));
    }
    checks
}

/// API servers before 1.34 leave `matchLabelKeys` to the scheduler. Applying it twice changes nothing.
pub fn with_label_keys(constraint: &SpreadConstraint, labels: &Labels) -> SpreadConstraint {
    let mut merged = constraint.clone();
    if let Some(selector) = &mut merged.label_selector {
        let carried = constraint.match_label_keys.iter().filter_map(|key| labels.get_key_value(key));
        selector.match_expressions.extend(carried.map(|(key, value)| Requirement::equals(key.clone(), value.clone())));
    }
    merged
}

impl Resolved {
    fn matches(&self, pod: &PodEntry) -> bool {
        let selector = self.constraint.label_selector.as_ref();
        pod.shape().namespace == self.namespace
            && selector.is_some_and(|selector| selector.matches(&pod.shape().labels))
    }

    /// An empty selector matches every pod, and yet the scheduler counts none.
    fn counts_pods(&self) -> bool {
        self.constraint.label_selector.as_ref().is_some_and(|selector| !selector.is_empty())
    }
}

impl Spread {
    pub fn count_all(&mut self, cluster: &Cluster) {
        let resolved = self.resolved.clone();
        if let Some(selector) = &resolved.constraint.label_selector {
            for other in cluster.select(&NamespaceScope::Only(vec![resolved.namespace.clone()]), selector) {
                self.count(other, 1);
            }
        }
        self.find_emptiest();
    }

    /// `earlier` is this check from before the cluster gained the node.
    pub fn count_on_from(&mut self, earlier: &Self, cluster: &Cluster, node: NodeId) {
        self.counts.iter_mut().zip(&earlier.counts).for_each(|(own, earlier)| *own = earlier.or(*own));
        cluster.pods_on(node).for_each(|pod| self.note(pod, 1));
        self.find_emptiest();
    }

    /// For a pod that the selector matches.
    fn count(&mut self, pod: &PodEntry, change: i32) {
        if let Some(node) = pod.node.filter(|node| self.resolved.counted.contains(*node))
            && self.resolved.counts_pods()
            && !pod.pod.terminating
            && let Some(count) = self.resolved.column.domain(node).and_then(|domain| self.counts[domain].as_mut())
        {
            *count += change;
        }
    }

    fn find_emptiest(&mut self) {
        self.emptiest = [None; 2];
        for domain in self.counts.iter().enumerate().filter_map(|(domain, count)| Some(((*count)?, domain))) {
            if self.emptiest[0].is_none_or(|first| domain < first) {
                self.emptiest = [Some(domain), self.emptiest[0]];
            } else if self.emptiest[1].is_none_or(|second| domain < second) {
                self.emptiest[1] = Some(domain);
            }
        }
    }

    fn is_skewed(&self, count: i32, emptiest: Option<(i32, usize)>) -> bool {
        count + i32::from(self.resolved.matches_self) - emptiest.map_or(0, |(least, _)| least)
            > self.resolved.constraint.max_skew
    }

    /// The count in the node's domain, and the count and number of the emptiest domain.
    #[inline]
    fn at(&self, info: &NodeInfo, domain: usize) -> (i32, Option<(i32, usize)>) {
        // Hypothetical pods move the count by selector alone, terminating or not, as they do in the scheduler.
        let shift = info.count_shift(|pod| self.resolved.counted.contains(info.node) && self.resolved.matches(pod));
        let count = self.counts[domain].unwrap_or(0) + shift;
        let emptiest = match shift {
            _ if self.resolved.too_few_domains => None,
            0 => self.emptiest[0],
            _ => {
                self.emptiest.into_iter().flatten().filter(|(_, other)| *other != domain).chain([(count, domain)]).min()
            }
        };
        (count, emptiest)
    }
}

impl Predicate for Spread {
    fn blocks(&self, info: &NodeInfo) -> bool {
        self.resolved.column.domain(info.node).is_some_and(|domain| {
            let (count, emptiest) = self.at(info, domain);
            self.is_skewed(count, emptiest)
        })
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        let emptiest = self.emptiest[0].filter(|_| !self.resolved.too_few_domains);
        self.resolved.column.nodes_where(|domain| self.is_skewed(self.counts[domain].unwrap_or(0), emptiest))
    }

    fn reason(&self, _: &NodeInfo) -> Reason {
        Reason::Spread
    }

    fn cause(&self, info: &NodeInfo, _: &NodeSet) -> Cause {
        let Resolved { position, constraint, column, .. } = &*self.resolved;
        let (count, emptiest) = column.domain(info.node).map_or((0, None), |domain| self.at(info, domain));
        Cause::Spread(Skew {
            constraint: *position,
            key: constraint.topology_key.clone(),
            max_skew: constraint.max_skew,
            domain: column.value(info.node).cloned().unwrap_or_default(),
            count,
            emptiest_domain: emptiest.map(|(_, domain)| column.values()[domain].clone()).unwrap_or_default(),
            emptiest_count: emptiest.map_or(0, |(least, _)| least),
            min_domains: constraint.min_domains.unwrap_or(1),
        })
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if self.resolved.matches(pod) {
            self.count(pod, change);
            self.find_emptiest();
        }
    }

    fn couples_nodes(&self, _: &PodEntry) -> bool {
        self.resolved.matches_self && self.resolved.counts_pods()
    }
}
