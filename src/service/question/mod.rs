//! The questions that are put to a fleet. The server and `--from` both come through here.
//!
//! An answer may be too large to hold. So each question hands the parts of its answer to `present` as they are made, and
//! keeps only what that gives back. `present` can stop the question with an error.

mod audit;
mod capacity;
mod check;
mod directory;
mod explain;
mod files;
mod groups;
mod place;
mod placements;
mod stuck;
mod what_if;

pub use audit::{Audited, audit, audit_code};
pub use capacity::CapacityOf;
pub use check::Check;
pub use directory::directory;
pub use explain::{Explain, Explanation};
pub use files::NamedText;
pub use groups::describe_groups;
pub(super) use groups::named as groups_named;
pub use place::Place;
pub use placements::Placements;
pub use stuck::{StuckIn, stuck};
pub use what_if::{read_plans, what_if};
