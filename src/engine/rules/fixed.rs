//! A check whose answer does not depend on which pods are on the node, and so is a plain set.

use std::sync::Arc;

use super::{Prepared, Reason, Site, Test};
use crate::{
    engine::{Cluster, index::NodeSet},
    model::*,
};

/// A label mismatch lists this many values at most.
const MOST_VALUES: usize = 12;

#[derive(Clone)]
pub struct Fixed(Arc<Inner>);

struct Inner {
    nodes: NodeSet,
    /// The scheduler never gets to this check on these nodes, although it would fail.
    unreported: NodeSet,
    reason: Reason,
    cause: Cause,
}

impl Fixed {
    pub fn nodes(&self) -> &NodeSet {
        &self.0.nodes
    }

    pub fn unreported(&self) -> &NodeSet {
        &self.0.unreported
    }

    pub fn is_reported(&self, site: &Site) -> bool {
        !self.0.unreported.contains(site.node)
    }
}

impl Prepared {
    pub(super) fn rule_out(&mut self, nodes: NodeSet, reason: Reason, cause: impl FnOnce() -> Cause) {
        self.rule_out_after(nodes, &NodeSet::default(), reason, cause);
    }

    /// For a plugin that stops at its first failure, which it has already found on the nodes in `failed`.
    pub(super) fn rule_out_after(
        &mut self,
        nodes: NodeSet,
        failed: &NodeSet,
        reason: Reason,
        cause: impl FnOnce() -> Cause,
    ) {
        if !nodes.is_empty() {
            self.add(Fixed(Arc::new(Inner { nodes, unreported: failed.clone(), reason, cause: cause() })));
        }
    }
}

impl Test for Fixed {
    fn blocks(&self, site: &Site) -> bool {
        self.0.nodes.contains(site.node)
    }

    fn reason(&self, _: &Site) -> Reason {
        self.0.reason.clone()
    }

    fn cause(&self, site: &Site, among: &NodeSet) -> Cause {
        let mut cause = self.0.cause.clone();
        match &mut cause {
            Cause::Label(mismatch) => {
                let column = site.cluster.nodes.column(&mismatch.requirement.key);
                mismatch.found = column.values_among(among, MOST_VALUES);
                mismatch.existing = column.values_among(&site.cluster.live, MOST_VALUES);
            }
            Cause::Volume(conflict) => {
                let labels = &site.cluster.nodes.get(site.node).labels;
                conflict.needs.retain(|requirement| !requirement.matches(labels));
            }
            _ => {}
        }
        cause
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        self.0.nodes.clone()
    }
}
