//! Values files, releases and operators' resources into an [`Intent`].
//!
//! A document is first cut down to its `outline`, which holds no secret, and only that is sent or read. The outline of
//! an outline is the same outline.

mod documents;
mod key;
mod outline;
mod parameters;
mod setting;
mod template;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::{
    error::{ReadError, Stop},
    limits::Budget,
    syntax::push_key,
    text::Text,
};
use crate::model::{Intent, Section, Setting, Str};

/// Each setting is compared with the others, and each of its parts with the pod.
const MOST_PARTS: usize = 5000;
/// The keys of an Argo CD source that outrank its `values`, lowest first.
const LAYERS: [&str; 2] = ["valuesObject", "parameters"];

/// Reads files that are each a name and its bytes. As for Helm, a later file outranks an earlier one.
pub fn read_intent(files: &[(&str, &[u8])], budget: &Budget) -> Result<Intent, ReadError> {
    let mut intent = Intent::default();
    for (at, &(name, bytes)) in files.iter().enumerate() {
        let outlines = outlines(name, bytes, budget)?;
        for (line, outline) in &outlines {
            let file = if outlines.len() > 1 { format!("{name}:{line}").into() } else { name.into() };
            let origin = Origin { file, kind: outline["kind"].as_str().unwrap_or_default().into() };
            intent.documents.push(section("", outline, "", &origin, at * (LAYERS.len() + 1)));
        }
        intent.files.push(name.into());
        let settings = intent.documents.iter().flat_map(Section::all_settings);
        if settings.map(|it| it.constraints.len().max(1)).sum::<usize>() > MOST_PARTS {
            return Err(ReadError::new(name, format!("there are more than {MOST_PARTS} placement settings")));
        }
    }
    Ok(intent)
}

/// The file as it may leave the machine. Each document becomes one line of JSON, on the line where it began.
pub fn strip_intent(name: &str, bytes: &[u8]) -> Result<String, ReadError> {
    let (mut out, mut at) = (String::new(), 1);
    for (line, outline) in outlines(name, bytes, &Budget::default())? {
        out.extend((at..line).map(|_| '\n'));
        at = at.max(line);
        out.push_str(&outline.to_string());
    }
    Ok(out)
}

fn outlines(name: &str, bytes: &[u8], budget: &Budget) -> Result<Vec<(u64, Value)>, ReadError> {
    let text = Text::of_document(name, bytes, budget.limits)?.into_string().map_err(|it| ReadError::new(name, it))?;
    let failed = |stop: Stop| stop.in_file(name).map_or(Ok(Vec::new()), Err);
    let documents = documents::read(&text, budget).or_else(failed)?;
    if let Some((line, _)) = documents.first().filter(|_| documents.iter().all(|(_, it)| it.is_string())) {
        let cause = "this is plain text: expected Helm values or Kubernetes objects, in YAML or JSON";
        return Err(ReadError { line: Some(*line), ..ReadError::new(name, cause) });
    }
    let mut outlines = Vec::new();
    for (line, document) in &documents {
        outlines.extend(outline::of_document(document, budget).map(|outline| (*line, outline)));
        // Embedded text that cannot be read is taken as plain text, which must not hide a limit.
        if let Err(stop) = budget.check(*line) {
            return failed(stop);
        }
    }
    Ok(outlines)
}

/// The document that a setting is in.
struct Origin {
    file: Str,
    kind: Str,
}

/// `value` is part of an outline.
fn section(name: &str, value: &Value, path: &str, origin: &Origin, layer: usize) -> Section {
    let mut found = Section { key: name.into(), ..Section::default() };
    if let Value::Array(items) = value {
        let items = items.iter().enumerate().filter(|(_, item)| !item.is_null());
        found.sections = items.map(|(at, item)| section("", item, &format!("{path}[{at}]"), origin, layer)).collect();
        found.is_list = true;
    }
    let Value::Object(fields) = value else { return found };
    found.kind = value["kind"].as_str().unwrap_or_default().into();
    if name.is_empty() || !found.kind.is_empty() {
        found.names = outline::NAMES.iter().filter_map(|at| value.pointer(at)?.as_str()).map(Str::from).collect();
    }
    for (name, value) in fields {
        let mut path = path.to_owned();
        push_key(&mut path, name);
        let layer = layer + LAYERS.iter().position(|it| it == name).map_or(0, |at| at + 1);
        match key::read(name).filter(|key| key.holds(value)) {
            Some(key) => {
                let setting = Setting {
                    file: origin.file.clone(),
                    document: origin.kind.clone(),
                    layer,
                    ..setting::read(&key, value, path)
                };
                // `scanJobTolerations` is read as `scanJob.tolerations`.
                match key.component.as_str() {
                    "" => found.settings.push(setting),
                    name => {
                        found.sections.push(Section { key: name.into(), settings: vec![setting], ..Section::default() })
                    }
                }
            }
            None if value.is_object() || value.is_array() => {
                found.sections.push(section(name, value, &path, origin, layer))
            }
            None => {}
        }
    }
    found
}
