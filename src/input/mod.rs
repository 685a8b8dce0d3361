//! Files and manifests into the model.
//!
//! Bytes are cut into pieces of JSON (`syntax`), lists are opened (`documents`), and each object of a known `kind` is
//! cut down to its `allow_list`. Only such [`Object`]s are sent or stored, and only they are decoded into the model.

mod allow_list;
mod aws_output;
mod builder;
mod carried;
mod change;
mod collection;
mod contents;
mod decode;
mod discovery;
mod documents;
mod error;
mod files;
pub mod fingerprint;
mod groups;
mod intent;
mod limits;
mod manifest;
mod object;
mod pasted;
mod reader;
pub mod rewrite;
pub mod sentence;
mod settings;
mod sharing;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod trim;
mod user_data;

pub use allow_list::{ALLOW_LIST_VERSION, EVENT_REASONS, messages::trim_coverage};
pub use builder::{Ingredient, SnapshotBuilder};
pub use carried::CarriedPods;
pub use change::{read_change, strip_change};
pub use collection::Collection;
pub use contents::{Content, Contents, Whereabouts, hash_order};
pub use decode::{Known, Settings};
#[allow(unused_imports, reason = "they are for the AWS collector, which a build may leave out")]
pub use discovery::{compared_keys, keep_tags};
pub use error::{ReadError, amount};
pub use files::{read_paths, read_snapshot};
pub use intent::{read_intent, strip_intent};
pub use limits::{Budget, Limits};
pub use manifest::{Operators, read_manifests, strip_manifest};
pub use object::{Hash, HashedObject, Identity, LARGEST_TRIMMED, Object, hash_of};
pub use pasted::{read_messages, read_pasted, strip_pasted};
pub use reader::{Item, Receiver, read_bytes, read_bytes_within};
pub use text::read_text;

#[cfg(test)]
pub use manifest::read_manifest;

pub use crate::model::{Half, Kind};
