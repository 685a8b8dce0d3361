//! The questions that podberth answers. The server and the CLI both come through here.
//!
//! Every answer about a workload is made in the same steps, and no step changes what an earlier one returned:
//!
//! 1. **Judge** (`case`): what the model says of the workload, now and on a restart.
//! 2. **Explain** (`explanation`): the chain of causes and the findings behind that, and whether the cluster disagrees.
//! 3. **Fix** (`fix`): the proposals and a search of its own, tried on copies of the cluster.
//!
//! `answer` then assembles the three into a placement. An audit takes the same steps for every workload, and keeps
//! only the findings.

pub mod age;
mod answer;
pub mod audit;
pub mod capacity;
mod case;
mod chain;
mod check;
mod cores;
mod cost;
mod diagnosis;
mod error;
mod evidence;
mod explain;
mod explanation;
pub mod fix;
pub mod history;
mod intent;
mod lookup;
mod notes;
pub mod overview;
mod pasted;
mod place;
mod plans;
mod problem;
mod release;
mod routes;
mod subject;
mod target;
pub mod what_if;

pub use check::check;
pub use error::QuestionError;
pub use explain::{explain, explain_at_size, stuck};
pub use pasted::{Identified, candidates, identify, with_sequel};
pub use place::place;
pub use subject::top_level;
pub use target::{NotFound, Target};

pub use crate::engine::judge::Detail;

#[cfg(test)]
mod tests;
pub use lookup::built_in_kind;
