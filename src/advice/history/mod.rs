//! History: what to record of a snapshot, how two differ, which change did the harm, and where figures are heading.

mod diff;
mod forecast;
mod inquest;
mod pending;
mod review;
mod silence;
mod story;
mod symptoms;
mod trend;
mod trials;
mod why;
mod wording;
mod worsening;

pub use diff::{churn, differences};
#[cfg(test)]
pub use diff::{steps, undo};
pub use forecast::{FORECAST_WINDOW, forecast};
pub use inquest::{Inquest, Trap};
pub use pending::CAUSES;
pub use review::review;
pub use silence::Collections;
pub use story::sentence;
pub use trend::{TimeSteps, points};
pub use why::{inquire, resolve, verdicts};
pub use wording::{rank, summary};
pub use worsening::{Worsening, last_worsening};
