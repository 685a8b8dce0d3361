//! The application: it takes snapshots in, keeps them indexed, and answers from them. It knows nothing of gRPC or HTTP.

mod audience;
mod cache;
mod caller;
mod catalog;
mod dormant;
mod earlier;
mod error;
mod fleet;
mod gauges;
pub mod history;
pub mod ingest;
mod inquests;
mod jobs;
mod limits;
pub mod memory;
mod namespaces;
pub mod overview;
mod paging;
pub mod question;
mod rankings;
mod reservation;
mod reviews;
mod state;
mod time;
mod traps;
mod workers;

pub use audience::Audience;
pub use caller::{Caller, Role};
pub use catalog::is_cluster_name;
pub use error::{Error, Skipped};
pub use fleet::Fleet;
pub use limits::{Limit, Limits};
pub use paging::PageRequest;
pub use state::Service;
pub use time::{CLOCK_SKEW, PointInTime, SnapshotQuery};
pub use workers::compute;
