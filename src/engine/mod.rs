//! kube-scheduler's rules over an index of one snapshot, and what the API server and controllers do before it.
//! Nothing here does I/O or reads a clock.

pub mod admission;
mod build;
pub mod change;
mod cluster;
pub mod controllers;
mod devices;
mod filter;
pub mod index;
pub mod judge;
mod orders;
mod preemption;
mod rules;
mod run;
pub mod scale_up;
mod scheduler_message;
pub mod simulation;
mod survey;
#[cfg(test)]
mod tests;

pub use cluster::Cluster;
pub use filter::Filter;
pub use rules::selected_nodes;
pub use survey::Survey;
