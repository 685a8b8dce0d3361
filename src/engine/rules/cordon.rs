//! NodeUnschedulable.

use super::{Prepared, Reason};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

pub fn prepare(cluster: &Cluster, pod: &PodEntry, out: &mut Prepared) {
    if !Taint::cordon().is_tolerated_by(&pod.spec().tolerations) {
        out.rule_out(cluster.nodes.cordoned().clone(), Reason::Cordoned, || Cause::Cordoned);
    }
}
