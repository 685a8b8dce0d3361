//! PodTopologySpread. Only `DoNotSchedule` constraints filter.

use std::sync::Arc;

use super::{Prepared, Reason, Site, Test, selected_nodes, tainted_nodes};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

#[derive(Clone)]
pub struct Spread {
    rule: Arc<Rule>,
    /// By domain; `None` where no counted node has the value.
    counts: Vec<Option<i32>>,
    /// The two domains with the fewest pods, with their counts. A site changes only one domain, so two are enough.
    emptiest: [Option<(i32, usize)>; 2],
}

struct Rule {
    position: usize,
    constraint: SpreadConstraint,
    namespace: Str,
    column: Arc<LabelColumn>,
    /// The nodes whose pods count.
    counted: NodeSet,
    matches_self: bool,
    too_few_domains: bool,
}

pub fn prepare(cluster: &Cluster, pod: &PodEntry, out: &mut Prepared) {
    let (shape, spec) = (pod.shape(), pod.spec());
    let mut with_every_key = cluster.live.clone();
    spec.strict_spreads()
        .for_each(|(_, constraint)| with_every_key &= cluster.nodes.column(&constraint.topology_key).present());

    for (position, constraint) in spec.strict_spreads() {
        let column = cluster.nodes.column(&constraint.topology_key);
        out.rule_out(cluster.nodes.all().without(column.present()), Reason::SpreadKey, || Cause::TopologyKeyMissing {
            key: constraint.topology_key.clone(),
            rule: TopologyRule::Spread,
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
        let rule = Arc::new(Rule {
            position,
            namespace: shape.namespace.clone(),
            matches_self: constraint.label_selector.as_ref().is_some_and(|selector| selector.matches(&shape.labels)),
            too_few_domains: (counts.iter().flatten().count() as i64) < constraint.min_domains.unwrap_or(1).into(),
            constraint,
            column,
            counted,
        });
        let mut check = Spread { rule: rule.clone(), counts, emptiest: [None; 2] };
        if let Some(selector) = &rule.constraint.label_selector {
            for other in cluster.select(&Namespaces::Only(vec![shape.namespace.clone()]), selector) {
                check.count(other, 1);
            }
        }
        check.find_emptiest();
        out.add(check);
    }
}

/// API servers before 1.34 leave `matchLabelKeys` to the scheduler. Applying it twice changes nothing.
fn with_label_keys(constraint: &SpreadConstraint, labels: &Labels) -> SpreadConstraint {
    let mut merged = constraint.clone();
    if let Some(selector) = &mut merged.label_selector {
        let carried = constraint.match_label_keys.iter().filter_map(|key| labels.get_key_value(key));
        selector.match_expressions.extend(carried.map(|(key, value)| Requirement::equals(key.clone(), value.clone())));
    }
    merged
}

impl Rule {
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
    /// For a pod that the selector matches.
    fn count(&mut self, pod: &PodEntry, change: i32) {
        if let Some(node) = pod.node.filter(|node| self.rule.counted.contains(*node))
            && self.rule.counts_pods()
            && !pod.pod.terminating
            && let Some(count) = self.rule.column.domain(node).and_then(|domain| self.counts[domain].as_mut())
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
        count + i32::from(self.rule.matches_self) - emptiest.map_or(0, |(least, _)| least)
            > self.rule.constraint.max_skew
    }

    /// The count in the site's domain, and the count and number of the emptiest domain.
    #[inline]
    fn at(&self, site: &Site, domain: usize) -> (i32, Option<(i32, usize)>) {
        // Hypothetical pods move the count by selector alone, terminating or not, as they do in the scheduler.
        let shift = site.count_shift(|pod| self.rule.counted.contains(site.node) && self.rule.matches(pod));
        let count = self.counts[domain].unwrap_or(0) + shift;
        let emptiest = match shift {
            _ if self.rule.too_few_domains => None,
            0 => self.emptiest[0],
            _ => {
                self.emptiest.into_iter().flatten().filter(|(_, other)| *other != domain).chain([(count, domain)]).min()
            }
        };
        (count, emptiest)
    }
}

impl Test for Spread {
    fn blocks(&self, site: &Site) -> bool {
        self.rule.column.domain(site.node).is_some_and(|domain| {
            let (count, emptiest) = self.at(site, domain);
            self.is_skewed(count, emptiest)
        })
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        let emptiest = self.emptiest[0].filter(|_| !self.rule.too_few_domains);
        self.rule.column.nodes_where(|domain| self.is_skewed(self.counts[domain].unwrap_or(0), emptiest))
    }

    fn reason(&self, _: &Site) -> Reason {
        Reason::Spread
    }

    fn cause(&self, site: &Site, _: &NodeSet) -> Cause {
        let Rule { position, constraint, column, .. } = &*self.rule;
        let (count, emptiest) = column.domain(site.node).map_or((0, None), |domain| self.at(site, domain));
        Cause::Spread(Skew {
            constraint: *position,
            key: constraint.topology_key.clone(),
            max_skew: constraint.max_skew,
            domain: column.value(site.node).cloned().unwrap_or_default(),
            count,
            emptiest_domain: emptiest.map(|(_, domain)| column.values()[domain].clone()).unwrap_or_default(),
            emptiest_count: emptiest.map_or(0, |(least, _)| least),
            min_domains: constraint.min_domains.unwrap_or(1),
        })
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if self.rule.matches(pod) {
            self.count(pod, change);
            self.find_emptiest();
        }
    }

    fn couples_nodes(&self, _: &PodEntry) -> bool {
        self.rule.matches_self && self.rule.counts_pods()
    }
}
