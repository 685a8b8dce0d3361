//! Responses as text, Markdown, JSON or YAML. Everything is made from the protobuf message, so a local answer and a
//! server's look the same. Strings from a cluster or a manifest are shown, never obeyed.

mod answer;
mod audit;
pub mod brief;
mod brief_lines;
mod capacity;
mod check;
mod document;
mod facts;
mod fix;
mod format;
mod groups;
mod growth;
mod history;
mod incident;
mod inventory;
mod lead;
mod markdown;
mod outcome;
mod parts;
mod pasted;
mod safe;
mod sarif;
mod slack;
mod stuck;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod trend;
mod what_if;

pub use document::Readable;
pub use format::{Format, USUAL_WIDTH, plain, render, render_short};
pub use outcome::{by_workload, has_room, is_clean, is_good, is_whole};
pub use safe::printable;
pub use stuck::Stuck;
pub use trend::csv;
