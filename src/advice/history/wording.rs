//! A workload's regressions, put in order and told in a few sentences.

use jiff::Timestamp;

use super::story::{PROMPT, story};
use crate::model::{
    Aspect, Incident, Message, ObjectRef, Regression, Track, Verdict, Verdicts, message, words::moment,
};

/// Puts the regression that tells most first: one that stands before one that is over, and trouble before a mere
/// scale-up. `regressions` has one for each track at most, the current one first.
pub fn rank(regressions: &mut [Regression]) {
    // A taint that came on Monday is the news, and the pod that was replaced on Friday only showed it.
    let is_own_cause = |it: &Regression| {
        let changes = it.inquiry.iter().flat_map(|it| it.proofs.first()).flat_map(|proof| &proof.changes);
        changes
            .into_iter()
            .any(|change| !matches!(change.aspect, Aspect::Pods | Aspect::Nodes | Aspect::Replicas | Aspect::Status))
    };
    regressions.sort_by_key(|it| {
        let stands = it.recovered_at.is_none() && !it.to.is_good();
        let order = if stands && !is_own_cause(it) { it.seen_at.as_second() } else { -it.seen_at.as_second() };
        (!stands, it.to.is_good(), stands && !is_own_cause(it), order)
    });
}

/// The answer in a few sentences. `regressions` has the one that tells most first. `since` is how far back was looked.
pub fn summary(
    workload: &ObjectRef,
    present: Verdicts,
    regressions: &[Regression],
    incident: Option<&Incident>,
    since: Timestamp,
) -> Message {
    let now = match present {
        Verdicts { current, restart } if current.is_good() && !restart.is_good() => {
            format!("It runs, but if it started afresh it would be {}.", state(restart))
        }
        Verdicts { current, .. } if current.is_good() => format!("It {} now.", current_state(current)),
        Verdicts { current, .. } => format!("It is {} now.", state(current)),
    };
    // An incident tells more, unless it is over and there is other trouble now.
    let is_fine = present.current.is_good() && present.restart.is_good();
    if let Some(incident) = incident.filter(|it| it.ended_at().is_none() || is_fine) {
        return message!("{} {now}", story(incident));
    }
    let Some(first) = regressions.first() else {
        let never = if is_fine { "worse" } else { "better" };
        return message!("{now} It has been no {never} since {}, which is as far back as was looked.", moment(since));
    };
    let is_only_restart = first.track == Track::Restart
        && !regressions.iter().any(|other| other.track == Track::Current && other.seen_at == first.seen_at);
    // With no replicas anything fits, so that says nothing of what would have happened to one.
    let proof = first.inquiry.iter().flat_map(|it| it.proofs.first());
    let was_idle = proof
        .flat_map(|proof| &proof.changes)
        .any(|change| change.aspect == Aspect::Replicas && change.before == "0" && change.subject == *workload);
    let was = match (is_only_restart, first.from) {
        _ if was_idle => "wanted no pods".into(),
        (true, Verdict::Fits) => "could start afresh".into(),
        (true, from) if from.is_good() => format!("could start afresh{}", condition(from)),
        (false, from) if from.is_good() => format!("fitted{}", condition(from)),
        (_, from) => format!("was only {}", state(from)),
    };
    let (until, inquiry) = (moment(first.seen_at), first.inquiry.as_ref());
    let mut told = match inquiry.map(|it| (it.proofs.first(), it.before.taken_at())) {
        Some((Some(proof), before)) => {
            let cause = Message::list(proof.changes.iter().map(|change| &change.message));
            if first.seen_at.duration_since(before) <= PROMPT {
                message!("It {was} until {until}, when {}.", cause)
            } else {
                message!("It {was} on {}. By {until}, {}.", moment(before), cause)
            }
        }
        Some((None, _)) => message!("It {was} until {until}. No change of that moment, undone, mends it."),
        None => message!("It {was} until {until}. No snapshot that shows why is still kept."),
    };
    let follows = |it: &&Regression| it.seen_at > first.seen_at && it.recovered_at.is_none() && !it.to.is_good();
    if let Some(later) = regressions[1..].iter().find(follows).filter(|_| is_only_restart) {
        told.push(message!(" That first told on its pods on {}.", moment(later.seen_at)));
    }
    if let Some(time) = first.recovered_at {
        told.push(message!(" It recovered on {}.", moment(time)));
    }
    message!("{} {now}", told)
}

fn condition(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::FitsAfterPreemption => " after preemption",
        Verdict::FitsAfterScaleUp => " after a scale-up",
        _ => "",
    }
}

fn current_state(verdict: Verdict) -> String {
    format!("fits{}", condition(verdict))
}

fn state(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Rejected => "rejected",
        Verdict::Blocked => "blocked",
        _ => "in doubt",
    }
}
