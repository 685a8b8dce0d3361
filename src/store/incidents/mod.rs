//! Incidents. A review writes when they begin, change and end. What each turn rests on is added later, from a queue.

mod accounts;
mod adopt;
mod list;
mod queue;
mod record;

pub use list::{IncidentFilter, IncidentPlace};
pub use queue::DueTurn;
pub(super) use record::{fill_in, write};
