//! Trimmed objects into the model. The structs here mirror upstream's JSON, and go no further than this module.
//! Each file lists its kinds in `KINDS`.
//!
//! Messages are trimmed again here, since a stored object may have been trimmed by an allow-list that kept them whole.

mod autoscaler_flags;
mod aws;
mod cluster;
mod devices;
mod eksctl;
mod insert;
mod karpenter;
mod known;
mod metadata;
mod parse;
mod pod;
mod pod_status;
mod scalers;
mod shapes;
mod storage;
mod workload;

use self::insert::{Decoded, Decoder};
use super::object::Object;
use crate::model::Kind;
pub(super) use insert::{Insertion, Unjoined};
pub use known::Known;
pub(super) use parse::Fault;
pub use scalers::Settings;
pub(super) use scalers::settings_in;
pub(super) use shapes::{Shapes, shared};
pub(super) use workload::to_workload;

const TABLES: &[&[(Kind, Decoder)]] = &[
    pod::KINDS,
    cluster::KINDS,
    workload::KINDS,
    storage::KINDS,
    devices::KINDS,
    scalers::KINDS,
    karpenter::KINDS,
    aws::market::KINDS,
    aws::auto_scaling::KINDS,
    aws::eks::KINDS,
    aws::instances::KINDS,
    aws::launch::KINDS,
    &[(Kind::ClusterConfig, eksctl::cluster_config)],
];

pub(super) fn decode(object: &Object, shapes: &mut Shapes) -> Decoded {
    let (_, decoder) =
        TABLES.iter().copied().flatten().find(|(kind, _)| *kind == object.kind).expect("each kind has a decoder");
    decoder(object, shapes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_one_decoder() {
        let mut kinds: Vec<Kind> = TABLES.concat().into_iter().map(|(kind, _)| kind).collect();
        kinds.sort();
        assert_eq!(kinds, Kind::ALL);
    }
}
