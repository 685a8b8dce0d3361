//! The immutable part of a cluster: nodes as columns and bitsets, pods grouped by shape.

mod node_set;
mod nodes;
mod owners;
mod pods;

pub use node_set::{NodeId, NodeSet};
pub use nodes::{LabelColumn, NodeIndex};
pub use pods::{Namespaces, PodEntry, PodId, PodIndex, Profile};
