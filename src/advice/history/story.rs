//! An incident in sentences.

use jiff::SignedDuration;

use crate::model::{Basis, Blame, ChangeRole, Incident, Message, Turn, message, words::moment};

/// With more time than this between two snapshots, the later one's time is not that of the change.
pub(super) const PROMPT: SignedDuration = SignedDuration::from_mins(15);

pub(super) fn story(incident: &Incident) -> Message {
    Message::join(incident.turns.iter().map(|turn| sentence(incident, turn)), " ")
}

pub fn sentence(incident: &Incident, turn: &Turn) -> Message {
    let Turn { time, was, cause, account, .. } = turn;
    let (time, basis) = (moment(*time), account.as_ref().map(|it| it.basis));
    let with_role = |role| account.iter().flat_map(|it| &it.changes).filter(move |it| it.role == role);
    let is_group = incident.subject.namespace.is_empty();
    let mut told: Message = match (was.as_str(), cause.as_str()) {
        ("", _) if basis == Some(Basis::FirstSnapshot) => {
            let state = if is_group { format!("had the error {cause}") } else { format!("was stuck ({cause})") };
            format!("It {state} already in the first snapshot, on {time}")
        }
        ("", _) if is_group => format!("It got the error {cause} on {time}"),
        ("", _) => format!("It got stuck ({cause}) on {time}"),
        (_, "") => format!("That ended on {time}"),
        _ => format!("On {time} the cause went from {was} to {cause}"),
    }
    .into();
    let at_once = Vec::from_iter(with_role(ChangeRole::Mend).chain(with_role(ChangeRole::Trigger)));
    match at_once.first() {
        Some(first) => {
            let changes = Message::list(at_once.iter().map(|it| &it.change.message));
            told.push(message!(", {} {}.", if is_prompt(first) { "when" } else { "by when" }, changes));
        }
        None => told.push(match basis {
            Some(Basis::Compared) if with_role(ChangeRole::Trap).next().is_none() => {
                ", with no change that explains it."
            }
            Some(Basis::NotKept) => ". No snapshot that shows why is still kept.",
            None => ". The changes of that time are still being looked at.",
            _ => ".",
        }),
    }
    let trap = |it: &Blame| match is_prompt(it) {
        true => message!("on {} {}", moment(it.by), it.change.message),
        false => message!("between {} and {} {}", moment(it.after), moment(it.by), it.change.message),
    };
    let traps = Message::list(with_role(ChangeRole::Trap).map(trap));
    if !traps.is_empty() {
        told.push(message!(" It would not have come to that, but {}.", traps));
    }
    told
}

fn is_prompt(blame: &Blame) -> bool {
    blame.by.duration_since(blame.after) <= PROMPT
}
