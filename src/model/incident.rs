//! An incident: a time in which a workload was stuck, or a group had an error.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    history::{Difference, Held},
    message::Message,
    meta::ObjectRef,
    primitives::Str,
    trouble::{Trouble, UNKNOWN_CAUSE},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub cluster: Str,
    pub subject: ObjectRef,
    /// In order of time. There is at least one.
    pub turns: Vec<Turn>,
}

/// Its beginning, a change of its cause, or its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Turn {
    /// Of the first snapshot that showed it.
    pub time: Timestamp,
    /// Empty at the beginning.
    pub was: Str,
    /// Empty at the end.
    pub cause: Str,
    /// The most pods that waited before the next turn.
    pub peak: u32,
    /// `None` until the snapshots have been looked at.
    pub account: Option<Account>,
}

/// What the snapshots around a turn show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Account {
    pub basis: Basis,
    /// Both are empty at the end.
    pub effect: Message,
    pub fix: Message,
    /// The earliest first.
    pub changes: Vec<Blame>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Basis {
    Compared,
    FirstSnapshot,
    #[default]
    NotKept,
}

/// A change that a turn is proved to rest on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blame {
    pub role: ChangeRole,
    pub change: Difference,
    /// The times of the snapshots on either side of it.
    pub after: Timestamp,
    pub by: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ChangeRole {
    /// It came earlier, and without it the cause would not have arisen.
    Trap,
    /// It ended the cause before.
    Mend,
    Trigger,
}

impl Incident {
    pub fn began_at(&self) -> Timestamp {
        self.turns.first().map(|turn| turn.time).unwrap_or_default()
    }

    pub fn ended_at(&self) -> Option<Timestamp> {
        self.turns.last().filter(|turn| turn.cause.is_empty()).map(|turn| turn.time)
    }

    pub fn peak(&self) -> u32 {
        self.turns.iter().map(|turn| turn.peak).max().unwrap_or(0)
    }
}

impl Turn {
    /// Those of one incident, from its troubles in order of time. Where the cause is not known, the one beside it stands.
    pub fn all_of(troubles: &[Held<Trouble>]) -> Vec<Self> {
        let mut turns: Vec<Self> = Vec::new();
        for Held { from, value: Trouble { cause, waiting }, .. } in troubles {
            match turns.last_mut() {
                Some(last) if [cause, &last.cause].contains(&&UNKNOWN_CAUSE.into()) || last.cause == *cause => {
                    if cause != UNKNOWN_CAUSE {
                        last.cause = cause.clone();
                    }
                    last.peak = last.peak.max(*waiting);
                }
                last => {
                    let was = last.map(|it| it.cause.clone()).unwrap_or_default();
                    turns.push(Self { time: *from, was, cause: cause.clone(), peak: *waiting, account: None });
                }
            }
        }
        let end = troubles.last().map(|last| last.to).filter(|to| *to != Timestamp::MAX);
        let end = end.zip(turns.last()).map(|(time, last)| Self { time, was: last.cause.clone(), ..Self::default() });
        turns.extend(end);
        turns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spell_of_missing_data_is_no_turn() {
        let time = |at: usize| Timestamp::from_second(at as i64).unwrap();
        let held = |(at, (cause, waiting)): (usize, (&str, u32))| Held {
            from: time(at),
            to: time(at + 1),
            value: Trouble { cause: cause.into(), waiting },
        };
        let seen = [("unknown", 1), ("taint", 2), ("unknown", 9), ("taint", 3), ("label", 4)];
        let turns = Turn::all_of(&Vec::from_iter(seen.into_iter().enumerate().map(held)));
        let told = turns.iter().map(|it| (it.time.as_second(), it.was.as_str(), it.cause.as_str(), it.peak));
        assert_eq!(Vec::from_iter(told), [(0, "", "taint", 9), (4, "taint", "label", 4), (5, "label", "", 0)]);
    }
}
