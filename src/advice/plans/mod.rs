//! What planned groups, pools and node classes come to in one cluster. A check and a what-if share it.

mod effects;
mod groups;
mod pools;

pub use effects::{Effect, effects, is_of_eksctl, name, omitted};
pub use groups::{MOST_LAUNCHES, as_if_seen, created};
pub use pools::newly_over_limit;
