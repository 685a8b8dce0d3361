//! What a cluster is made of: nodes as columns and bitsets, pods grouped by shape, and an overlay of changes.

mod catalogue;
mod devices;
mod groups;
mod labels;
mod memo;
mod node_set;
mod nodes;
mod overlay;
mod owners;
mod pod_entry;
mod pods;
mod repellers;
mod room;
mod shared;
mod sketch;
mod supply;
mod template;
mod users;

pub use catalogue::{
    Catalogue, ClassTypes, DaemonOverhead, Figures, Launch, Offering, Order, Price, Registered, SharedTypes, TypeSet,
    TypeTable, figure,
};
pub use devices::{DeviceId, DeviceState, DeviceTable, Grant, Match};
pub use groups::{GroupEntry, Groups, Growth, NextNode};
pub use labels::LabelColumn;
pub use node_set::{NodeId, NodeSet};
pub use nodes::NodeIndex;
pub(super) use overlay::Overlay;
pub use pod_entry::{PodEntry, PodId, Profile};
pub use pods::{NamespaceScope, PodIndex};
pub(super) use room::{Room, Stock};
pub use shared::Column;
pub use sketch::Sketch;
pub use supply::Supply;
pub use template::{NodeTemplate, TemplateBuilder};
pub(super) use users::{Users, largest_users};
