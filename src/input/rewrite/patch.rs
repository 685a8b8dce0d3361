//! A fix's patch, merged into what the user wrote. The patch spells out defaults that the user may have left unsaid.

use serde_json::{Map, Value};

/// Null removes a field, and containers go by name. Any other list is whole, and keeps the user's spelling of its items.
pub fn merged(old: &Value, patch: &Value) -> Value {
    let Value::Object(patch) = patch else { return respelt(old, patch) };
    let mut fields = old.as_object().cloned().unwrap_or_default();
    for (key, patch) in patch {
        let old = &old[key];
        let new = match (key.as_str(), old, patch) {
            ("containers" | "initContainers", Value::Array(old), Value::Array(patches)) => by_key(old, patches, "name"),
            ("ports", Value::Array(old), Value::Array(patches)) => by_key(old, patches, "containerPort"),
            _ => merged(old, patch),
        };
        // What the patch leaves empty goes, as does what it adds nothing to.
        if new.is_null() || is_blank(&new) && !(is_blank(old) && fields.contains_key(key)) {
            fields.remove(key);
        } else if !is_blank(&new) {
            fields.insert(key.clone(), new);
        }
    }
    fields.into()
}

fn by_key(old: &[Value], patches: &[Value], key: &str) -> Value {
    old.iter()
        .map(|item| patches.iter().find(|it| it[key] == item[key]).map_or(item.clone(), |patch| merged(item, patch)))
        .collect()
}

/// The new value, in the old one's words wherever the two mean the same.
fn respelt(old: &Value, new: &Value) -> Value {
    match (old, new) {
        _ if !new.is_null() && is_equivalent(old, new) => old.clone(),
        (Value::Array(old), Value::Array(new)) => {
            let item = |(at, item): (usize, &Value)| match old.iter().find(|it| is_equivalent(it, item)) {
                Some(same) => same.clone(),
                None => respelt(if old.len() == new.len() { &old[at] } else { &Value::Null }, item),
            };
            new.iter().enumerate().map(item).collect()
        }
        (_, Value::Object(new)) => {
            new.iter().map(|(key, value)| (key.clone(), respelt(&old[key], value))).collect::<Map<_, _>>().into()
        }
        _ => new.clone(),
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}

/// Whether Kubernetes reads the two alike.
pub fn is_equivalent(one: &Value, other: &Value) -> bool {
    let is_default =
        |key: &str, value: &Value| is_blank(value) && !value.is_object() || key == "operator" && value == "Equal";
    match (one, other) {
        (Value::Object(own), Value::Object(others)) => own.keys().chain(others.keys()).all(|key| {
            is_equivalent(&one[key], &other[key]) || is_default(key, &one[key]) && is_default(key, &other[key])
        }),
        (Value::Array(own), Value::Array(others)) => {
            own.len() == others.len() && own.iter().zip(others).all(|(a, b)| is_equivalent(a, b))
        }
        (Value::Number(number), Value::String(text)) | (Value::String(text), Value::Number(number)) => {
            number.to_string() == *text
        }
        _ => one == other,
    }
}
