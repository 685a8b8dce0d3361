//! Snapshots in Postgres. What was acknowledged reads back whole, and what was not is never seen.

mod address;
mod collections;
mod database;
mod error;
mod figures;
mod finding_lives;
mod findings;
mod incidents;
mod lineage;
mod memories;
mod messages;
mod notices;
mod omissions;
mod pool;
pub mod private;
mod prune;
mod read;
mod readings;
mod record;
mod retention;
mod review;
mod rollups;
mod schema;
mod series;
mod session;
mod spans;
#[cfg(test)]
mod tests;
mod traced;
mod trends;
mod verdicts;
mod watchdog;
mod write;

pub use address::Address;
pub use database::Store;
pub use error::StoreError;
pub use figures::Figures;
pub use finding_lives::{FindingEvent, FindingFilter, FindingLife, RecordedFinding};
pub use incidents::{DueTurn, IncidentFilter, IncidentPlace};
pub use notices::{NoticeFigures, NoticeOutcome, NoticeTurn};
pub use pool::DatabaseState;
pub use read::Revision;
pub use record::{NewHalf, PodScope, StoredHalf, StoredSnapshot, Unchanged};
pub use retention::RetentionChange;
pub use schema::Sharing;
pub use write::{Staged, Written};
