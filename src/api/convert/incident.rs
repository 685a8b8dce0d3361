//! Incidents.

use super::{
    basic::{object, same_names},
    difference::difference,
    snapshot::time,
};
use crate::{
    advice::history,
    model::{Account, Basis, Blame, ChangeRole, Incident, Turn},
    service::Audience,
    v1,
};

pub fn incident(incident: Incident, to: &Audience) -> v1::Incident {
    let change = |Blame { role, change, after, by }| v1::IncidentChange {
        role: same_names!(role, ChangeRole: Trap, Trigger, Mend),
        difference: Some(difference(change, to)),
        after: Some(time(after)),
        by: Some(time(by)),
    };
    let turn = |turn: &Turn| {
        let Account { effect, fix, changes, .. } = turn.account.clone().unwrap_or_default();
        let basis = turn.account.as_ref().map_or(v1::TurnBasis::Unspecified, |it| match it.basis {
            Basis::Compared => v1::TurnBasis::Compared,
            Basis::FirstSnapshot => v1::TurnBasis::FirstSnapshot,
            Basis::NotKept => v1::TurnBasis::NotKept,
        });
        v1::IncidentTurn {
            time: Some(time(turn.time)),
            cause: turn.cause.to_string(),
            peak_waiting: turn.peak,
            summary: to.text(history::sentence(&incident, turn)),
            effect: to.text(effect),
            fix: to.text(fix),
            changes: changes.into_iter().map(change).collect(),
            basis: basis.into(),
        }
    };
    v1::Incident {
        cluster: incident.cluster.to_string(),
        subject: object(incident.subject.clone(), to),
        began_at: Some(time(incident.began_at())),
        ended_at: incident.ended_at().map(time),
        peak_waiting: incident.peak(),
        turns: incident.turns.iter().map(turn).collect(),
    }
}
