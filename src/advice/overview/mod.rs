//! A cluster at a glance: its workloads, the worst first, and its groups.

mod beliefs;
pub mod groups;
pub mod workloads;
