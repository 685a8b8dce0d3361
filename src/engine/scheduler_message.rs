//! What kube-scheduler would say of a pod that fits nowhere, to the letter.

use std::collections::BTreeMap;

use super::{
    cluster::Cluster,
    filter::Filter,
    index::{NodeId, NodeSet},
    rules::{Check, NodeInfo, Reason},
};
use crate::model::{FARGATE_SCHEDULER, Taint};

impl Filter {
    /// What the scheduler would say of the node: the reasons of the first plugin that fails.
    pub fn reasons(&self, cluster: &Cluster, node: NodeId) -> Vec<Reason> {
        if self.state.named_nodes.as_ref().is_some_and(|named| !named.contains(node)) {
            return vec![Reason::NotNamed];
        }
        let first_plugin = |info: &NodeInfo| {
            let mut reasons: Vec<Reason> = Vec::new();
            for check in &self.state.checks {
                if check.predicate().blocks(info) && !matches!(check, Check::Fixed(fixed) if !fixed.is_reported(info)) {
                    let reason = check.predicate().reason(info);
                    if reasons.iter().all(|earlier| earlier.is_listed_with(&reason)) {
                        reasons.push(reason);
                    }
                }
            }
            (!reasons.is_empty()).then_some(reasons)
        };
        self.at(NodeInfo::new(cluster, node), first_plugin).unwrap_or_default()
    }

    /// [`Self::reasons`] for all live nodes at once, a set at a time.
    fn by_reasons(&self, cluster: &Cluster) -> Vec<(Vec<Reason>, NodeSet)> {
        let asked = self.state.named_nodes.as_ref().map_or_else(|| cluster.live.clone(), |it| it.and(&cluster.live));
        let with_nominated = asked.and(&self.nominated_by_node.keys().copied().collect());
        let mut classes = vec![(Vec::new(), asked.without(&with_nominated))];
        for check in &self.state.checks {
            let mut blocked = check.predicate().blocked(cluster);
            if let Check::Fixed(fixed) = check {
                blocked -= fixed.unreported();
            }
            let Some(first) = blocked.iter().next() else { continue };
            let (reason, mut split) = (check.predicate().reason(&NodeInfo::new(cluster, first)), Vec::new());
            for (reasons, nodes) in &mut classes {
                if nodes.intersects(&blocked) && reasons.iter().all(|earlier: &Reason| earlier.is_listed_with(&reason))
                {
                    split.push((reasons.iter().chain([&reason]).cloned().collect(), nodes.and(&blocked)));
                    *nodes -= &blocked;
                }
            }
            classes.append(&mut split);
        }
        classes.push((vec![Reason::NotNamed], cluster.live.without(&asked)));
        classes.extend(with_nominated.iter().map(|node| (self.reasons(cluster, node), [node].into_iter().collect())));
        classes
    }

    /// The first sentence of the FailedScheduling message, for a pod that fits nowhere.
    pub fn scheduler_message(&self, cluster: &Cluster) -> String {
        if !self.pod.spec().node_name.is_empty() || self.pod.spec().scheduler_name == FARGATE_SCHEDULER {
            return String::new();
        }
        if !self.pod.spec().scheduling_gates.is_empty() {
            return "Scheduling is blocked due to non-empty scheduling gates".into();
        }
        if self.state.failures.first().is_some_and(|failure| failure.message.is_empty()) {
            return String::new();
        }
        if cluster.live.is_empty() {
            return "no nodes available to schedule pods".into();
        }
        let body = self.state.failures.first().map(|failure| failure.message.clone()).unwrap_or_else(|| {
            let mut by_text: BTreeMap<String, usize> = BTreeMap::new();
            for (reasons, nodes) in self.by_reasons(cluster).into_iter().filter(|(_, nodes)| !nodes.is_empty()) {
                if reasons == [Reason::NotNamed] && !cluster.version().counts_unnamed_nodes() {
                    continue;
                }
                if reasons == [Reason::Taint] && !cluster.version().hides_taints() {
                    for taint in nodes.iter().filter_map(|node| self.first_untolerated(cluster, node)) {
                        let text = format!("node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value);
                        *by_text.entry(text).or_default() += 1;
                    }
                    continue;
                }
                reasons
                    .iter()
                    .for_each(|reason| *by_text.entry(reason.text(cluster.version())).or_default() += nodes.len());
            }
            // Sorted as text, count included, so that "10 ..." comes before "2 ...".
            let mut items: Vec<String> =
                by_text.into_iter().map(|(reason, count)| format!("{count} {reason}")).collect();
            items.sort();
            items.join(", ")
        });
        let start = format!("0/{} nodes are available:", cluster.live.len());
        if body.is_empty() { start } else { format!("{start} {body}.") }
    }

    fn first_untolerated<'a>(&self, cluster: &'a Cluster, node: NodeId) -> Option<&'a Taint> {
        let tolerations = &self.pod.spec().tolerations;
        cluster.nodes.get(node).taints.iter().find(|taint| taint.repels() && !taint.is_tolerated_by(tolerations))
    }
}
