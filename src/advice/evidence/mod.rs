//! What the cluster itself says of a workload, which outranks the model.
//!
//! This is no part of judging, since what was said of one pod does not hold for the pods of a trial.

mod gates;
mod notes;
mod scale_up;
mod scheduler;
mod setup;

pub use notes::{pending_with_room, scale_up_declined, scale_up_not_started};

use super::case::Case;
use crate::model::{ClusterRefusal, Verdict};

/// A refusal that still holds. The answer is then not that the workload fits, whatever the model says.
pub fn refusal(case: &Case) -> Option<ClusterRefusal> {
    let outcome = case.outcome();
    let of_pod = || match outcome.verdict {
        Verdict::Fits | Verdict::FitsAfterPreemption => scheduler::refusal(case),
        Verdict::FitsAfterScaleUp => setup::unfinished(case).or_else(|| scale_up::refusal(case)),
        _ => None,
    };
    let waits = outcome.replicas.running < outcome.replicas.wanted && outcome.verdict != Verdict::Rejected;
    waits.then(|| gates::queue(case).or_else(of_pod).or_else(|| gates::other_os(case))).flatten()
}
