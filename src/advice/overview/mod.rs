//! A cluster at a glance: its workloads, the worst first, and its groups.

pub mod groups;
pub mod workloads;
