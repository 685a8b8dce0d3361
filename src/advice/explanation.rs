//! The explain step: what lies behind a case's verdict, and whether the cluster agrees with it.
//!
//! Whatever looks further than a blocker belongs here. It reads the case, tries nothing, and can only propose fixes.

use std::cmp::Reverse;

use super::{
    audit,
    case::{Case, Origin},
    chain::Chain,
    diagnosis::Diagnosis,
    evidence,
    intent::{self, Comparison},
    notes,
};
use crate::model::{Assumption, ClusterRefusal, Intent};

#[derive(Default)]
pub struct Explanation {
    pub diagnoses: Vec<Diagnosis>,
    /// The cluster's word, which outranks the model's verdict and its fixes.
    pub refusal: Option<ClusterRefusal>,
    pub chain: Option<Chain>,
    pub assumptions: Vec<Assumption>,
}

impl Explanation {
    pub fn of(case: &Case, intent: &Intent) -> Self {
        let mut checked: Vec<Diagnosis> = notes::CHECKS.iter().filter_map(|check| check(case)).collect();
        checked.extend(evidence::pending_with_room(case).into_iter().chain(evidence::scale_up_declined(case)));
        checked.extend(audit::diagnose(case));
        checked.sort_by_key(|diagnosis| Reverse(diagnosis.finding.severity));
        let Comparison { diagnoses: of_intent, assumptions, lost_setting } = intent::compare(case, intent);
        let refusal = evidence::refusal(case);
        let delay = if refusal.is_none() { evidence::scale_up_not_started(case) } else { None };

        let mut diagnoses = match case.origin {
            Origin::Place(_, submitted) => submitted.findings.iter().cloned().map(Diagnosis::from).collect(),
            Origin::Explain | Origin::Audit => Vec::new(),
        };
        diagnoses.extend(checked.into_iter().chain(of_intent).chain(delay));
        let of_intent = lost_setting.filter(|_| refusal.is_none()).map(|step| Chain::from_step(case.cluster, step));
        let chain = of_intent.or_else(|| Chain::of(case, refusal.as_ref()));
        Self { diagnoses, refusal, chain, assumptions }
    }
}
