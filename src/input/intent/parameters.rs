//! Helm's `--set` values, as Argo CD and Helmfile list them.

use serde_json::{Map, Value};

/// Each bounds what one short name can make.
const MOST_ITEMS: usize = 64;
const MOST_STEPS: usize = 32;

/// The values that a list of `{name: a.b[0].c, value: x}` sets. `None` if it is some other list.
pub fn expand(key: &str, items: &[Value]) -> Option<Value> {
    let is_pair = |item: &Value| item["name"].is_string() && item.get("value").is_some();
    if !matches!(key, "parameters" | "set") || !items.iter().any(is_pair) {
        return None;
    }
    let mut values = Value::Object(Map::new());
    for item in items.iter().filter(|item| is_pair(item)) {
        if let Some(place) = item["name"].as_str().and_then(|name| place(&mut values, name)) {
            *place = match item["value"].as_str().and_then(|text| text.strip_prefix('{')?.strip_suffix('}')) {
                Some(list) if !list.contains(['{', ':']) => list.split(',').filter(|it| !it.is_empty()).collect(),
                _ => item["value"].clone(),
            };
        }
    }
    Some(values)
}

fn place<'a>(mut at: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    let name = name.replace("\\\\.", "\0").replace("\\.", "\0").replace('"', "");
    if name.matches(['.', '[']).count() > MOST_STEPS {
        return None;
    }
    for step in name.split('.') {
        let mut parts = step.split('[');
        if !at.is_object() {
            *at = Value::Object(Map::new());
        }
        at = at.as_object_mut()?.entry(parts.next()?.replace('\0', ".")).or_insert(Value::Null);
        for index in parts {
            let index = index.strip_suffix(']')?.parse::<usize>().ok().filter(|index| *index < MOST_ITEMS)?;
            if !at.is_array() {
                *at = Value::Array(Vec::new());
            }
            let items = at.as_array_mut()?;
            items.resize(items.len().max(index + 1), Value::Null);
            at = &mut items[index];
        }
    }
    Some(at)
}
