//! Nodes that do not exist yet.
//!
//! Each possibility of a group's next node is added to the index as a node that is not live, so the scheduler's rules
//! judge it as they judge any other. Its DaemonSet pods are hypothetical pods of that node.

mod allocatable;
pub mod cluster_autoscaler;
mod daemons;
mod devices;
mod fargate;
mod fargate_volumes;
mod gaps;
mod gates;
mod grow;
pub mod karpenter;
mod max_pods_expression;
pub mod memory;
mod offer;
mod provisioners;
mod real;
mod scaling_group;
mod template;

pub use allocatable::managed_pods;
pub use daemons::of_cluster as daemon_pods;
pub use gaps::gap;
pub use grow::{Grown, grow, launch, launch_planned, preference};
pub use offer::{Offer, closeness};
pub use provisioners::{is_awaited, may_come, needs_plan, next_node, offer};
