//! A manifest as it may leave the machine.

use std::collections::BTreeSet;

use serde::de::DeserializeSeed;
use serde_json::{Value, json};

use super::{
    document::{self, Document},
    expansion::Operators,
    schema::Schema,
};
use crate::{
    input::{allow_list, documents::Type, error::ReadError, limits::Budget, syntax::push_key, trim::Keep},
    model::MADE_FROM,
};

/// Rewrites a manifest so that it gives the same answer and holds no value from outside the allow-list: no Secret, no
/// environment value, no argument. Each object becomes one line of JSON, on the line where it began.
pub fn strip_manifest(name: &str, bytes: &[u8], operators: &Operators) -> Result<String, ReadError> {
    Ok(on_their_lines(stripped(name, bytes, operators, |_| true)?))
}

/// The wanted objects, each with its line.
pub(in crate::input) fn stripped(
    name: &str,
    bytes: &[u8],
    operators: &Operators,
    is_wanted: impl Fn(&Type) -> bool,
) -> Result<Vec<(u64, String)>, ReadError> {
    let documents = document::read(name, bytes, &Budget::default(), operators)?.into_iter();
    let strip = |mut document: Document| {
        document.value["apiVersion"] = document.of.api_version.into();
        document.value["kind"] = document.of.kind.into();
        let Some(kind) = document.kind else { return (document.line, document.value.to_string()) };
        let mut out = String::new();
        let mut writer = Writer { out: &mut out, path: String::new(), duplicates: &document.duplicates };
        writer.value(&document.value, &Schema::of(kind), Some(allow_list::of(kind)));
        if let Some(path) = document.made_from {
            out.insert_str(out.len() - 1, &format!(",{}:{}", json!(MADE_FROM), json!(path)));
        }
        (document.line, out)
    };
    Ok(documents.filter(|it| is_wanted(&it.of)).map(strip).collect())
}

pub(in crate::input) fn on_their_lines(objects: Vec<(u64, String)>) -> String {
    let (mut out, mut reached) = (String::new(), 1);
    for (line, json) in objects {
        out.extend((reached..line).map(|_| '\n'));
        out.push_str(&json);
        reached = reached.max(line);
    }
    out
}

/// What a manifest is read by, beyond the allow-list.
const ALSO_KEPT: [&str; 3] = ["apiVersion", "kind", "metadata.generateName"];

struct Writer<'a> {
    out: &'a mut String,
    path: String,
    duplicates: &'a BTreeSet<String>,
}

impl Writer<'_> {
    /// Keys stay, and each value keeps its type, so that the same mistakes are found.
    fn value(&mut self, value: &Value, schema: &Schema, keep: Option<&Keep>) {
        let is_kept = keep.is_some_and(Keep::is_scalar)
            || ALSO_KEPT.contains(&self.path.as_str())
            || value.is_boolean() && self.path.ends_with("spec.setHostnameAsFQDN");
        let blank = match (schema, value) {
            // Nothing in it is checked, so it needs no more than trimming leaves.
            (Schema::Any, _) if !self.path.is_empty() && !is_kept => {
                &keep.and_then(|keep| keep.deserialize(value).ok().flatten()).unwrap_or_default().to_string()
            }
            (Schema::List(schema), Value::Array(items)) => return self.list(items, schema, keep.and_then(Keep::item)),
            (Schema::Struct(_) | Schema::Map(_) | Schema::Any, Value::Object(fields)) => {
                return self.map(fields, schema, keep);
            }
            (_, Value::Array(_)) => "[]",
            (_, Value::Object(_)) => "{}",
            (_, Value::Null)
            | (Schema::Quantity, _)
            | (Schema::Int32 | Schema::Int64 | Schema::IntOrString, Value::Number(_)) => &value.to_string(),
            _ if is_kept => &value.to_string(),
            (_, Value::Bool(_)) => "false",
            (_, Value::Number(_)) => "0",
            (_, Value::String(_)) => "\"\"",
        };
        self.out.push_str(blank);
    }

    fn list(&mut self, items: &[Value], schema: &Schema, keep: Option<&Keep>) {
        let parent = self.path.len();
        self.out.push('[');
        for (at, item) in items.iter().enumerate() {
            self.out.push_str(if at == 0 { "" } else { "," });
            self.path.push_str(&format!("[{at}]"));
            self.value(item, schema, keep);
            self.path.truncate(parent);
        }
        self.out.push(']');
    }

    fn map(&mut self, fields: &serde_json::Map<String, Value>, schema: &Schema, keep: Option<&Keep>) {
        let parent = self.path.len();
        self.out.push('{');
        for (at, (key, value)) in fields.iter().enumerate() {
            self.out.push_str(if at == 0 { "" } else { "," });
            push_key(&mut self.path, key);
            let label = format!("{}:", json!(key));
            if self.duplicates.contains(&self.path) {
                self.out.extend([&label, "null,"]);
            }
            self.out.push_str(&label);
            match schema.under(key) {
                Some(schema) => self.value(value, schema, keep.and_then(|keep| keep.under(key))),
                None => self.out.push_str("null"),
            }
            self.path.truncate(parent);
        }
        self.out.push('}');
    }
}
