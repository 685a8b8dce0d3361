//! The steps that change a Karpenter NodePool. Its lists are patched entry by entry, so no other entry can be lost.

use serde_json::{Value, json};

use super::{patch, shell, writer::Writer};
use crate::{
    engine::change::edit_pool,
    model::{GroupEdit, NodePool, PoolRequirement, SnippetFormat, message},
};

const SPEC: &str = "/spec/template/spec";

pub(super) fn add(pool: &NodePool, edits: &[&GroupEdit], out: &mut Writer) {
    let mut changed = pool.clone();
    edits.iter().for_each(|edit| edit_pool(&mut changed, edit, 0));
    let difference = |view: fn(&NodePool) -> Value| patch::difference(&view(pool), &view(&changed));
    out.snippet(SnippetFormat::Patch, shell::yaml(&difference(with_lists).unwrap_or_default()));

    let operations = list_operations(pool, &changed);
    let patches =
        [("--type=json", (!operations.is_empty()).then(|| operations.into())), ("--type=merge", difference(maps))];
    let command = |(kind, patch): (&str, Option<Value>)| {
        Some(out.kubectl().on("patch", out.target, &[kind, "-p", &patch?.to_string()]))
    };
    let commands: Vec<String> = patches.into_iter().filter_map(command).collect();
    out.step(message!("Patch {}", out.target), shell::chain(&commands));
}

fn maps(pool: &NodePool) -> Value {
    json!({"spec": {"limits": pool.limits, "template": {"metadata": {"labels": pool.labels}}}})
}

fn with_lists(pool: &NodePool) -> Value {
    let requirement = |it: &PoolRequirement| {
        let mut fields = json!(it.requirement);
        it.min_values.into_iter().for_each(|least| fields["minValues"] = least.into());
        fields
    };
    let mut view = maps(pool);
    view["spec"]["template"]["spec"] =
        json!({"taints": pool.taints, "requirements": Value::from_iter(pool.requirements.iter().map(requirement))});
    view
}

/// The tests refuse a pool whose entries have moved since the snapshot.
fn list_operations(old: &NodePool, new: &NodePool) -> Vec<Value> {
    let mut operations = Vec::new();
    for (at, (old, new)) in old.requirements.iter().zip(&new.requirements).enumerate() {
        let (path, old, new) = (format!("{SPEC}/requirements/{at}"), &old.requirement, &new.requirement);
        if old != new {
            operations.push(patch::test(&format!("{path}/key"), json!(old.key)));
            operations.push(patch::test(&format!("{path}/operator"), json!(old.operator)));
            let added = new.values.iter().skip(old.values.len());
            operations
                .extend(added.map(|value| json!({"op": "add", "path": format!("{path}/values/-"), "value": value})));
        }
    }
    // From the last, so that a removal moves none that is still to go.
    for (at, taint) in old.taints.iter().enumerate().rev().filter(|(_, taint)| !new.taints.contains(taint)) {
        let path = format!("{SPEC}/taints/{at}");
        operations.push(patch::test(&format!("{path}/key"), json!(taint.key)));
        operations.push(patch::test(&format!("{path}/effect"), json!(taint.effect)));
        operations.push(json!({"op": "remove", "path": path}));
    }
    operations
}
