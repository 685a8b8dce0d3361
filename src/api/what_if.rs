//! WhatIf.

use jiff::Timestamp;

use super::{convert, error::skipped_clusters, limits::AnswerSize, new_group, question::Question};
use crate::{
    model::{
        AnyKind, Change, Effect, GroupEdit, GroupValue, MarkEdit, Marks, NodeEdit, ObjectRef, Planned, Str, Taint,
        is_label_key, is_label_value,
    },
    service::{
        Error, Fleet, Limit, Limits, SnapshotQuery,
        question::{read_plans, what_if},
    },
    v1::{self, what_if_change::Change as Written},
};

const DEFAULT_MAX_ITEMS: usize = 50;
/// Kubernetes supports no more nodes than this, so nobody needs more changes either.
const MOST_NODES: usize = 5000;

impl Question for v1::WhatIfRequest {
    /// The changes, what their manifests hold, and the cap on each list in the answer.
    type Parsed = (Vec<Change>, Vec<Planned>, usize);
    type Response = v1::WhatIfResponse;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        convert::parse_query(&self.cluster, self.at, self.max_age)
    }

    fn parse(self, limits: &Limits) -> Result<Self::Parsed, Error> {
        if self.changes.is_empty() {
            return Err(Error::field("changes", "is empty; give at least one"));
        }
        if self.changes.len() > MOST_NODES {
            return Err(Error::over(Limit::new("changes", MOST_NODES, "changes"), "the request"));
        }
        let mut manifests = Vec::new();
        let changes: Result<_, String> =
            self.changes.into_iter().filter_map(|it| change(it.change, &mut manifests).transpose()).collect();
        let changes = changes.map_err(|why| Error::field("changes", format!("cannot be made: {why}")))?;
        Ok((
            changes,
            read_plans(&manifests, limits)?,
            if self.max_items == 0 { DEFAULT_MAX_ITEMS } else { self.max_items as usize },
        ))
    }

    fn respond(
        (changes, plans, cap): Self::Parsed,
        mut fleet: Fleet,
        mut size: AnswerSize,
    ) -> Result<v1::WhatIfResponse, Error> {
        let to = &fleet.caller.audience();
        let now = Timestamp::now();
        Ok(v1::WhatIfResponse {
            impacts: what_if(&mut fleet, &changes, &plans, cap, |impact| size.admit(convert::impact(impact, now, to)))?,
            skipped_clusters: skipped_clusters(fleet.skipped, to),
            inapplicable_clusters: skipped_clusters(fleet.lacking, to),
        })
    }
}

/// A manifest is no change yet, and is added to `manifests`.
fn change(change: Option<Written>, manifests: &mut Vec<String>) -> Result<Option<Change>, String> {
    let (group, edit) = match change {
        None | Some(Written::LoseSpot(false)) => return Err("one of them says nothing".into()),
        Some(Written::LoseSpot(true)) => return Ok(Some(Change::lose_spot())),
        Some(Written::LoseZone(zone)) => return Ok(Some(Change::lose_zone(zone))),
        Some(Written::DrainNode(node)) => return Ok(Some(Change::new(&ObjectRef::node(node), NodeEdit::Drain))),
        Some(Written::AddGroup(stated)) => return added(stated).map(Some),
        Some(Written::ApplyManifest(text)) => {
            manifests.push(text);
            return Ok(None);
        }
        Some(Written::RemoveGroup(group)) => (group, GroupEdit::Remove),
        Some(Written::ResizeGroup(it)) => (it.group, GroupEdit::SetDesiredSize(size(it.size)?)),
        Some(Written::SetMaxSize(it)) => (it.group, GroupEdit::SetMaxSize(size(it.size)?)),
        Some(Written::SetInstanceType(it)) => (it.group, GroupEdit::SetInstanceType(it.value.into())),
        Some(Written::SetArchitecture(it)) => (it.group, GroupEdit::SetArchitecture(architecture(&it.value)?.into())),
        Some(Written::RemoveLabel(it)) => (it.group, GroupEdit::Mark(MarkEdit::RemoveLabel(key(&it.value)?))),
        Some(Written::SetLabel(it)) => {
            let (key, value) = label(&it.value)?;
            (it.group, GroupEdit::Mark(MarkEdit::SetLabel { key, value }))
        }
        Some(Written::AddTaint(it)) => (it.group, GroupEdit::Mark(MarkEdit::AddTaint(whole_taint(&it.value)?))),
        Some(Written::RemoveTaint(it)) => {
            let (key, _, effect) = taint(&it.value)?;
            (it.group, GroupEdit::Mark(MarkEdit::RemoveTaint(Taint::new(key, "", effect.unwrap_or_default()))))
        }
    };
    // Each cluster finds the kind for itself.
    Ok(Some(Change::new(&ObjectRef::new(AnyKind::default(), "", group), edit)))
}

fn added(stated: v1::NewGroup) -> Result<Change, String> {
    let marks = Marks {
        labels: stated.labels.iter().map(|it| label(it)).collect::<Result<_, _>>()?,
        taints: stated.taints.iter().map(|it| whole_taint(it)).collect::<Result<_, _>>()?,
    };
    let sizes = [size(stated.min_size)?, size(stated.size)?, size(stated.max_size())?];
    let group = new_group::group(stated, marks, sizes)?;
    Ok(Change::new(&group.reference(), GroupValue::Whole(Some(group.into()))))
}

fn architecture(text: &str) -> Result<&'static str, String> {
    match text.to_lowercase().as_str() {
        "arm64" | "aarch64" | "arm" | "graviton" => Ok("arm64"),
        "amd64" | "x86_64" | "x86" => Ok("amd64"),
        _ => Err(format!("{text:?} is not an architecture; write arm64 or amd64")),
    }
}

fn label(text: &str) -> Result<(Str, Str), String> {
    if text.contains('=') { pair(text) } else { Err(format!("{text:?} is not a label; write key=value")) }
}

fn whole_taint(text: &str) -> Result<Taint, String> {
    match taint(text)? {
        (key, value, Some(effect)) => Ok(Taint { key, value, effect }),
        _ => Err(format!("the taint {text:?} has no effect; write key=value:NoSchedule, for example")),
    }
}

fn size(size: u32) -> Result<i32, String> {
    if size as usize <= MOST_NODES {
        Ok(size as i32)
    } else {
        Err(format!("a size of {size} is over the limit of {MOST_NODES}"))
    }
}

fn key(text: &str) -> Result<Str, String> {
    if is_label_key(text) { Ok(text.into()) } else { Err(format!("{text:?} is not a valid key")) }
}

/// `key=value`, or `key` with an empty value.
fn pair(text: &str) -> Result<(Str, Str), String> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    if is_label_value(value) { Ok((key(name)?, value.into())) } else { Err(format!("{value:?} is not a valid value")) }
}

fn taint(text: &str) -> Result<(Str, Str, Option<Effect>), String> {
    let (rest, effect) = text.split_once(':').map_or((text, None), |(rest, effect)| (rest, Some(effect)));
    let effect = match effect.map(|effect| Effect::from(Str::from(effect))) {
        Some(effect @ (Effect::Unset | Effect::Other(_))) => {
            return Err(format!("{:?} is not NoSchedule, PreferNoSchedule or NoExecute", effect.as_str()));
        }
        effect => effect,
    };
    pair(rest).map(|(key, value)| (key, value, effect))
}
