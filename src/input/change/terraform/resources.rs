//! A resource of a plan, before and after.

use serde::Deserialize;
use serde_json::Value;

use super::step::{Action, Step};
use crate::{
    input::{change::parse::parse, trim::text_of},
    model::{Kind, Str},
};

#[derive(Deserialize)]
struct Outline {
    planned_values: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    errored: bool,
    #[serde(default)]
    resource_changes: Vec<Value>,
}

#[derive(Deserialize)]
pub struct Resource {
    pub address: Str,
    #[serde(default)]
    pub module_address: Str,
    #[serde(default)]
    pub index: Value,
    #[serde(rename = "type")]
    pub of: Str,
    /// The key of an object that an earlier apply replaced, and failed to destroy.
    deposed: Option<Str>,
    pub change: Change,
}

#[derive(Deserialize)]
pub struct Change {
    actions: Vec<Str>,
    #[serde(default)]
    pub before: Value,
    #[serde(default)]
    pub after: Value,
    #[serde(default)]
    pub after_unknown: Value,
}

pub fn read(json: &str) -> Result<Vec<Resource>, String> {
    let outline: Outline = parse(serde_json::from_str(json).map_err(|error| error.to_string())?)?;
    if outline.planned_values.is_none() {
        return Err("this is a state, and no plan: give the output of `terraform show -json PLAN`".into());
    }
    if outline.errored {
        return Err("the plan failed, and so holds only part of the change".into());
    }
    let managed = outline.resource_changes.into_iter().enumerate().filter(|(_, it)| it["mode"] != "data");
    let read =
        managed.map(|(at, it)| parse::<Resource>(it).map_err(|cause| format!("resource_changes[{at}]: {cause}")));
    Ok(read.collect::<Result<Vec<_>, _>>()?.into_iter().filter(|it| it.deposed.is_none()).collect())
}

fn has_unknown(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(fields) => fields.values().any(has_unknown),
        other => *other == true,
    }
}

impl Change {
    pub fn does(&self, action: &str) -> bool {
        self.actions.iter().any(|it| it == action)
    }

    pub fn is_unknown(&self, attribute: &str) -> bool {
        has_unknown(&self.after_unknown[attribute])
    }

    /// Null and an empty collection are the same to the provider.
    pub fn alters(&self, attribute: &str) -> bool {
        let is_empty = |it: &Value| {
            it.is_null()
                || it == ""
                || it.as_array().is_some_and(Vec::is_empty)
                || it.as_object().is_some_and(|it| it.is_empty())
        };
        let (before, after) = (&self.before[attribute], &self.after[attribute]);
        self.after_unknown[attribute] != true && before != after && !(is_empty(before) && is_empty(after))
    }
}

impl Resource {
    /// A name that the provider makes up is taken to be the old one, or else the prefix.
    pub fn name(&self, attribute: &str) -> Str {
        let Change { before, after, .. } = &self.change;
        let prefix = || Some(text_of(&after[format!("{attribute}_prefix")])?.trim_end_matches('-').into());
        text_of(&after[attribute])
            .or_else(|| text_of(&before[attribute]))
            .or_else(prefix)
            .map_or(self.address.clone(), Str::from)
    }

    /// The one of these that it must refer to: the only one, or the one of its own module and key.
    pub fn fellow<'r>(&self, among: impl Iterator<Item = &'r Self> + Clone) -> Option<&'r Self> {
        let tests: [&dyn Fn(&&Self) -> bool; 4] = [
            &|it| it.module_address == self.module_address && it.index == self.index,
            &|it| it.module_address == self.module_address,
            &|it| self.index.as_str().is_some_and(|key| it.address.contains(&format!("[\"{key}\"]"))),
            &|_| true,
        ];
        tests.into_iter().find_map(|test| match among.clone().filter(test).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => None,
        })
    }

    pub fn step(&self, kind: Kind, name: Str, action: Action) -> Step {
        let stated = |side: &Value| text_of(&side["cluster_name"]);
        let cluster = stated(&self.change.after).or_else(|| stated(&self.change.before)).unwrap_or_default().into();
        Step { address: self.address.clone(), group: (kind.name().into(), name), cluster, action, ..Step::default() }
    }
}
