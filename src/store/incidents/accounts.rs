//! A turn's account as it is stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Account, Aspect, Basis, Blame, ChangeRole, Difference, Str},
    store::messages::{self, StoredMessage, StoredObject},
};

#[derive(Serialize, Deserialize)]
struct StoredAccount {
    basis: Basis,
    effect: StoredMessage,
    fix: StoredMessage,
    changes: Vec<StoredBlame>,
}

#[derive(Serialize, Deserialize)]
struct StoredBlame {
    role: ChangeRole,
    times: [Timestamp; 2],
    subject: StoredObject,
    aspect: Aspect,
    key: Str,
    values: [String; 2],
    message: StoredMessage,
}

pub fn to_json(Account { basis, effect, fix, changes }: Account) -> String {
    let stored = |Blame { role, change, after, by }| StoredBlame {
        role,
        times: [after, by],
        subject: messages::names(&change.subject),
        aspect: change.aspect,
        key: change.key,
        values: [change.before, change.after],
        message: StoredMessage::new(change.message),
    };
    let (effect, fix) = (StoredMessage::new(effect), StoredMessage::new(fix));
    let account = StoredAccount { basis, effect, fix, changes: changes.into_iter().map(stored).collect() };
    serde_json::to_string(&account).unwrap_or_default()
}

/// A late snapshot may have moved the turn, to a time before some of its changes were first seen.
pub fn from_json(json: &str, turn: Timestamp) -> Option<Account> {
    let StoredAccount { basis, effect, fix, changes } = serde_json::from_str(json).ok()?;
    let blame = |StoredBlame { role, times, subject, aspect, key, values: [before, after], message }| {
        let change = Difference {
            subject: messages::object(subject),
            aspect,
            key,
            before,
            after,
            message: message.into_message(""),
        };
        Blame { role, change, after: times[0], by: times[1].min(turn) }
    };
    let changes = changes.into_iter().map(blame).collect();
    Some(Account { basis, effect: effect.into_message(""), fix: fix.into_message(""), changes })
}
