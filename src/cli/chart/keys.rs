//! Finds the key of a chart's values that reaches a field, by rendering the chart again with one key after another.

use std::{cell::OnceCell, fs};

use serde_json::{Map, Value, json};

use super::helm::{Chart, overlay};
use crate::{
    api::patch::Patch,
    input::{
        self, Operators,
        rewrite::{self, first_document},
    },
    model::words::list,
    v1,
};

/// Each try runs helm once.
const MOST_TRIES: usize = 60;

type Key = Vec<String>;

pub struct Values<'a> {
    pub chart: &'a Chart,
    operators: &'a Operators,
    rendered: Vec<Value>,
    lower: OnceCell<Value>,
}

/// Adds to each fix for one of the chart's workloads the keys that make it.
pub fn name_keys<'f>(chart: &Chart, operators: &Operators, fixes: impl Iterator<Item = &'f mut v1::Fix>) {
    let values = Values::new(chart, operators);
    let text = fs::File::open(chart.values_file()).and_then(input::read_text).unwrap_or_default();
    for fix in fixes {
        for patch in Patch::all_of(fix).into_iter().flatten().filter(|it| values.renders(it)) {
            let (Ok((_, told)) | Err(told)) = values.set(&first_document(&text), &patch);
            fix.summary = format!("{} {told}", fix.summary);
        }
    }
}

fn documents(rendered: &str) -> Vec<Value> {
    rewrite::documents(rendered).unwrap_or_default().into_iter().map(|(_, value)| value).collect()
}

impl<'a> Values<'a> {
    pub fn new(chart: &'a Chart, operators: &'a Operators) -> Self {
        Self { chart, operators, rendered: documents(&chart.rendered), lower: OnceCell::new() }
    }

    fn target<'d>(&self, documents: &'d [Value], patch: &Patch) -> Option<&'d Value> {
        documents.iter().find(|it| patch.is_for(it, &self.chart.namespace, self.operators))
    }

    pub fn renders(&self, patch: &Patch) -> bool {
        self.target(&self.rendered, patch).is_some()
    }

    /// The user's values with the patch made, and a sentence that names the keys. The error is a sentence too.
    pub fn set(&self, own: &Value, patch: &Patch) -> Result<(Value, String), String> {
        let (mut own, mut told) = (own.clone(), Vec::new());
        for (field, patch) in patch.by_field() {
            let unreached = || {
                format!(
                    "No key of the chart's values reaches {field} of {}: change the chart's template.",
                    patch.target.name
                )
            };
            let (values, how) = self.set_field(&own, &field, &patch).ok_or_else(unreached)?;
            own = values;
            told.extend(how);
        }
        let file = self.chart.values_file();
        Ok((
            own,
            if told.is_empty() {
                "An earlier fix does that.".into()
            } else {
                format!("In {}, {}.", file.display(), list(told))
            },
        ))
    }

    fn set_field(&self, own: &Value, field: &str, patch: &Patch) -> Option<(Value, Option<String>)> {
        let render = |values: &Value| self.chart.render(Some(values)).ok().map(|text| documents(&text));
        let is_made = |it: &Value| rewrite::is_equivalent(it, &patch.applied_to(it, self.operators));
        let before = render(own)?;
        let old = self.target(&before, patch)?;
        if is_made(old) {
            return Some((own.clone(), None));
        }
        let wanted = patch.applied_to(old, self.operators);
        let (was, is) = changed_field(old, &wanted, field)?;
        let lower = self.lower.get_or_init(|| self.chart.lower_values());
        let mut all = lower.clone();
        overlay(&mut all, own);

        // A key that also reaches other workloads is taken only if none is for this one alone.
        let settings = |documents: &[Value]| documents.iter().map(|it| fields_named(it, field)).collect::<Vec<_>>();
        let mut best: Option<(usize, Key, Value)> = None;
        for key in candidates(&all, field, &patch.target.name).into_iter().take(MOST_TRIES) {
            let values = with(own, &key, Some(next_value(under(own, &key), under(lower, &key), &was, &is)));
            let Some(after) = render(&values).filter(|it| self.target(it, patch).is_some_and(is_made)) else {
                continue;
            };
            let reached = settings(&before).iter().zip(settings(&after)).filter(|(old, new)| *old != new).count();
            if best.as_ref().is_none_or(|(least, ..)| reached < *least) {
                best = Some((reached, key, values));
            }
            if reached <= 1 {
                break;
            }
        }
        let (reached, key, values) = best?;
        let shared = if reached > 1 { ", which other workloads of the chart get too" } else { "" };

        // The user may have written the very setting, under a key that the chart does not read.
        for stray in keys_in(own).into_iter().filter(|it| it.last().is_some_and(|name| name == field) && *it != key) {
            let without = with(own, &stray, None);
            let moved = with(&without, &key, Some(under(own, &stray).clone()));
            if render(&without).is_some_and(|it| settings(&it) == settings(&before))
                && render(&moved).is_some_and(|it| self.target(&it, patch).is_some_and(is_made))
            {
                return Some((
                    moved,
                    Some(format!(
                        "move {}, which the chart does not read, to {}{shared}",
                        stray.join("."),
                        key.join(".")
                    )),
                ));
            }
        }
        Some((values, Some(format!("set {}{shared}", key.join(".")))))
    }
}

fn under<'v>(values: &'v Value, key: &[String]) -> &'v Value {
    key.iter().fold(values, |value, name| &value[name])
}

/// `None` takes the key out.
fn with(values: &Value, key: &[String], value: Option<Value>) -> Value {
    let [first, rest @ ..] = key else { return value.unwrap_or_default() };
    let mut fields = values.as_object().cloned().unwrap_or_default();
    match with(&values[first], rest, value) {
        inner if inner.is_null() || inner == json!({}) => fields.remove(first),
        inner => fields.insert(first.clone(), inner),
    };
    fields.into()
}

fn keys_in(values: &Value) -> Vec<Key> {
    let own = values.as_object().into_iter().flatten();
    let below = |(name, value): (&String, &Value)| {
        [Vec::new()]
            .into_iter()
            .chain(keys_in(value))
            .map(|rest| [vec![name.clone()], rest].concat())
            .collect::<Vec<_>>()
    };
    own.flat_map(below).collect()
}

/// The keys that are named like the field, and then those that a chart may read without listing them. Those that share a word
/// with the workload's name come first.
fn candidates(all: &Value, field: &str, workload: &str) -> Vec<Key> {
    let is_like = |name: &String| name.to_lowercase().contains(&field.to_lowercase());
    let is_of_pods = |key: &Key| {
        ["image", "resources", "replicas", "replicaCount", "enabled"].iter().any(|it| !under(all, key)[it].is_null())
    };
    let mut listed: Vec<Key> = keys_in(all).into_iter().filter(|key| key.last().is_some_and(is_like)).collect();
    let parents = [Vec::new(), vec!["global".into()]]
        .into_iter()
        .chain(keys_in(all).into_iter().filter(|key| key.len() <= 2 && is_of_pods(key)));
    let mut unlisted: Vec<Key> =
        parents.map(|parent| [parent, vec![field.into()]].concat()).filter(|key| !listed.contains(key)).collect();
    let letters = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let distance = |key: &Key| {
        let parents = &key[..key.len() - 1];
        let shared = parents.iter().filter(|name| letters(workload).contains(&letters(name))).count();
        (parents.len() - shared, std::cmp::Reverse(shared), key[key.len() - 1] != field)
    };
    listed.sort_by_key(distance);
    unlisted.sort_by_key(distance);
    [listed, unlisted].concat()
}

fn fields_named(value: &Value, field: &str) -> Vec<Value> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, it)| if key == field { vec![it.clone()] } else { fields_named(it, field) })
            .collect(),
        Value::Array(items) => items.iter().flat_map(|it| fields_named(it, field)).collect(),
        _ => Vec::new(),
    }
}

/// The old and the new value of the one field of that name in which two documents differ.
fn changed_field(old: &Value, new: &Value, field: &str) -> Option<(Value, Value)> {
    match new {
        _ if old == new => None,
        _ if old[field] != new[field] => Some((old[field].clone(), new[field].clone())),
        Value::Object(fields) => fields.iter().find_map(|(key, it)| changed_field(&old[key], it, field)),
        Value::Array(items) => items.iter().enumerate().find_map(|(at, it)| changed_field(&old[at], it, field)),
        _ => None,
    }
}

/// What the user's file must say for the rendered value to go from `was` to `is`. A template may add to what the key holds.
fn next_value(own: &Value, lower: &Value, was: &Value, is: &Value) -> Value {
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    if was.is_array() || is.is_array() {
        let (was, is) = (items(was), items(is));
        let mut held = items(if own.is_null() { lower } else { own });
        held.retain(|it| is.contains(it) || !was.contains(it));
        held.extend(is.into_iter().filter(|it| !was.contains(it)));
        return held.into();
    }
    if !was.is_object() && !is.is_object() {
        return is.clone();
    }
    let mut fields: Map<String, Value> = own.as_object().cloned().unwrap_or_default();
    for key in [was, is].into_iter().filter_map(Value::as_object).flat_map(Map::keys).filter(|key| was[key] != is[key])
    {
        match &is[key] {
            // Null takes a default away.
            Value::Null if lower[key].is_null() => fields.remove(key),
            Value::Null => fields.insert(key.clone(), Value::Null),
            new => fields.insert(key.clone(), next_value(&own[key], &lower[key], &was[key], new)),
        };
    }
    fields.into()
}
