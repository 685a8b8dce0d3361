//! Domain values as protobuf messages, and the few that come the other way.

mod basic;
mod blocker;
mod capacity;
mod check;
mod difference;
mod fix;
mod growth;
mod history;
mod incident;
mod overview;
mod pasted;
mod placement;
mod request;
mod snapshot;
mod trend;
mod what_if;

pub use basic::{count, object, sentences};
pub use capacity::capacity;
pub use check::check_report;
pub use difference::{churn, difference};
pub use history::{finding_event, finding_life, workload_history};
pub use incident::incident;
pub use overview::{group_detail, group_summary, workload_summary};
pub use pasted::pasted_message;
pub use placement::{finding, gaps, placement};
pub use request::{parse_duration, parse_point, parse_query, parse_query_time, parse_scope, parse_time_field};
pub use snapshot::{coverage, duration, kind_summaries, parse_coverage, snapshot, time};
pub use trend::{collection_gap, parse_metric, trend};
pub use what_if::impact;
