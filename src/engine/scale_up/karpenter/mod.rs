//! Karpenter and EKS Auto Mode. They choose the node to suit the pods, by rules of their own that differ from the
//! scheduler's in places.
//!
//! `solve` packs a batch of pods into NodeClaims as Karpenter does, and `launch` turns each claim into its likeliest
//! node. The scheduler's rules then judge those nodes like any others. `offer` says what one pool would do, and why.

mod auto_mode;
mod catalogue;
mod claim;
mod class;
mod controller;
mod demand;
mod existing;
mod ignored;
mod keys;
mod launch;
mod nearest;
mod offer;
mod overhead;
mod overlay;
mod plan;
mod pool;
mod prices;
mod queries;
mod release;
mod resources;
mod sizing;
mod solve;
mod supply;
mod topology;
mod topology_group;
mod turns;
mod type_labels;
mod widening;

pub use catalogue::requirements;
pub use controller::assumptions;
pub use launch::PlannedNode;
pub use plan::{Plan, plan};
pub use pool::outage;
pub use queries::{could_meet, is_type_key, least_capacity, possible_values};
pub use sizing::{capacity_needed, first_choice, size};
pub use widening::{Exclusion, widening};
pub(super) use {offer::offer, pool::next_node};
