//! History: what to record of a snapshot, how two differ, which change did the harm, and where figures are heading.

mod diff;
mod forecast;
mod pending;
mod review;
mod silence;
mod trend;
mod turns;
mod why;
mod wording;

pub use diff::{churn, differences};
#[cfg(test)]
pub use diff::{steps, undo};
pub use forecast::{FORECAST_WINDOW, forecast};
pub use pending::CAUSES;
pub use review::review;
pub use silence::Collections;
pub use trend::{Steps, points};
pub use turns::{Turn, last_turn};
pub use why::{inquire, resolve, verdicts};
pub use wording::{rank, summary};
