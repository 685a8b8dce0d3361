//! The questions that are put to a fleet. The server and `--from` both come through here.
//!
//! An answer may be too large to hold. So each question hands the parts of its answer to `present` as they are made, and
//! keeps only what that gives back. `present` can stop the question with an error.

mod audit;
mod check;
mod explain;
mod files;
mod place;
mod placements;
mod what_if;

pub use audit::{Audited, audit, audit_code};
pub use check::Check;
pub use explain::{Explain, Explanation};
pub use files::NamedText;
pub use place::Place;
pub use placements::Placements;
pub use what_if::what_if;
