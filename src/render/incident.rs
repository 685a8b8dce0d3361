//! Incidents, each as a timeline.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    parts::{next_page, object},
    time::stamp,
};
use crate::{
    model::words::{count, length_of_time},
    v1::{self, ChangeRole, TurnBasis},
};

impl Readable for v1::ListIncidentsResponse {
    fn document(&self) -> Document {
        let none = self.incidents.is_empty().then(|| Block::Paragraph("There are no such incidents.".into()));
        let each = self.incidents.iter().flat_map(|it| [heading(it), timeline(it)]);
        each.chain(none).chain(next_page(&self.next_page_token)).collect()
    }
}

fn heading(incident: &v1::Incident) -> Block {
    let lasted = incident.began_at.zip(incident.ended_at).map(|(from, to)| length_of_time(to.seconds - from.seconds));
    let waited = match incident.peak_waiting {
        0 => "no pod was seen waiting".into(),
        most => format!("up to {} waited", count(most as usize, "pod")),
    };
    Block::Heading {
        badge: if lasted.is_some() { Tone::Good.on("ENDED") } else { Tone::Bad.on("OPEN") },
        title: format!("{} in {}", object(&incident.subject), incident.cluster),
        aside: lasted.map_or(waited.clone(), |lasted| format!("{lasted}; {waited}")),
    }
}

/// A change is listed at the first snapshot that showed it.
pub(super) fn timeline(incident: &v1::Incident) -> Block {
    let mut rows: Vec<(Option<pbjson_types::Timestamp>, Cell, String)> = Vec::new();
    for (at, turn) in incident.turns.iter().enumerate() {
        for change in &turn.changes {
            let label = match change.role() {
                ChangeRole::Trap => "trap",
                ChangeRole::Mend => "mend",
                _ => "trigger",
            };
            let is_vague = change.after.zip(change.by).is_some_and(|(after, by)| by.seconds - after.seconds > 15 * 60);
            let since =
                if is_vague { format!(" (at some time after {})", stamp(&change.after)) } else { String::new() };
            let text = change.difference.as_ref().map(|it| format!("{}{since}", it.message)).unwrap_or_default();
            if !rows.iter().any(|(time, _, told)| (*time, told) == (change.by, &text)) {
                rows.push((change.by, label.into(), text));
            }
        }
        let label = match at {
            0 => Tone::Bad.on("began"),
            _ if turn.cause.is_empty() => Tone::Good.on("ended"),
            _ => Tone::Doubtful.on("new cause"),
        };
        let why = match turn.basis() {
            TurnBasis::Compared if turn.changes.is_empty() => "No change explains it.",
            TurnBasis::Compared => "",
            TurnBasis::FirstSnapshot => "It was already so in the first snapshot.",
            TurnBasis::NotKept => "No snapshot that shows why is still kept.",
            TurnBasis::Unspecified => "Its changes are still being looked for.",
        };
        let cause = if turn.cause.is_empty() { String::new() } else { format!("({})", turn.cause) };
        let text = [cause.as_str(), &turn.effect, why].into_iter().filter(|it| !it.is_empty());
        rows.push((turn.time, label, Vec::from_iter(text).join(" ")));
        rows.extend((!turn.fix.is_empty()).then(|| (turn.time, "fix".into(), turn.fix.clone())));
    }
    rows.sort_by_key(|(time, ..)| time.map(|it| (it.seconds, it.nanos)));
    let row = |(time, label, text): (_, Cell, String)| vec![stamp(&time).into(), label, text.into()];
    Block::Table { header: vec!["Time", "Event", "What"], rows: rows.into_iter().map(row).collect() }
}
