//! The fewest edits to a text that give a document another value.

use std::ops::Range;

use serde_json::{Map, Value};

use super::tree::{Node, Shape};
use crate::input::syntax::scalar;

/// These come first in a new map, as people write them.
const LEADING_KEYS: [&str; 5] = ["name", "key", "operator", "value", "values"];

struct Editor<'t> {
    text: &'t str,
    edits: Vec<(Range<usize>, String)>,
    /// The file's own indentation: of a nested map, and of a list under its key.
    step: usize,
    list_step: usize,
    is_json: bool,
}

pub fn apply(text: &str, root: &Node, value: &Value) -> String {
    let mut editor = Editor::new(text);
    editor.is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text[root.span.clone()]).is_ok()
        && root.value != Value::Object(Map::new());
    editor.step = editor.habit(root, false).filter(|step| *step > 0).unwrap_or(2);
    editor.list_step = editor.habit(root, true).unwrap_or(editor.step);
    if !editor.within(root, value) {
        let new = if editor.is_json { editor.flow(value) } else { editor.block(value, 0).trim_start().into() };
        editor.edits.push((root.span.clone(), new));
    }
    editor.finish()
}

pub fn append(text: &str, value: &Value) -> String {
    let mut editor = Editor::new(text);
    let block = editor.block(value, 0) + "\n";
    let is_open = !text.is_empty() && !text.ends_with('\n');
    editor.edits.push((text.len()..text.len(), if is_open { block } else { block.trim_start().into() }));
    editor.finish()
}

fn in_order(fields: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(key, _)| LEADING_KEYS.iter().position(|it| it == key).unwrap_or(usize::MAX));
    fields
}

fn is_filled(value: &Value) -> bool {
    value.as_array().is_some_and(|it| !it.is_empty()) || value.as_object().is_some_and(|it| !it.is_empty())
}

impl<'t> Editor<'t> {
    fn new(text: &'t str) -> Self {
        Self { text, edits: Vec::new(), step: 2, list_step: 2, is_json: false }
    }

    fn finish(mut self) -> String {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut out, mut reached) = (String::new(), 0);
        for (range, new) in &self.edits {
            out.extend([&self.text[reached..range.start.max(reached)], &new.replace('\n', newline)]);
            reached = reached.max(range.end);
        }
        out + &self.text[reached..]
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at]
            .rfind('\n')
            .map_or(self.text.len() - self.text.trim_start_matches('\u{feff}').len(), |it| it + 1)
    }

    /// Before the line break.
    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |it| at + it)
    }

    fn column(&self, at: usize) -> usize {
        self.text[self.line_start(at)..at].chars().count()
    }

    fn dash(&self, item: &Node) -> usize {
        self.text[..item.span.start].rfind('-').unwrap_or(item.span.start)
    }

    /// How far the first block list, or block map, is indented under its key.
    fn habit(&self, node: &Node, of_lists: bool) -> Option<usize> {
        match &node.shape {
            Shape::Leaf => None,
            Shape::List(items) => items.iter().find_map(|it| self.habit(it, of_lists)),
            Shape::Map(entries) => entries.iter().find_map(|(key, value)| {
                let inner = match &value.shape {
                    Shape::List(items) if of_lists => items.first().map(|it| self.dash(it)),
                    Shape::Map(entries) if !of_lists => entries.first().map(|(key, _)| key.span.start),
                    _ => None,
                };
                let own = inner
                    .filter(|_| !value.is_flow(self.text))
                    .map(|at| self.column(at).saturating_sub(self.column(key.span.start)));
                own.or_else(|| self.habit(value, of_lists))
            }),
        }
    }

    /// False if the node must be replaced as a whole, and nothing has been edited.
    fn within(&mut self, node: &Node, new: &Value) -> bool {
        match (&node.shape, new) {
            _ if node.value == *new => true,
            (Shape::Map(entries), Value::Object(fields)) if !entries.is_empty() && !fields.is_empty() => {
                self.map(node, entries, fields)
            }
            (Shape::List(items), Value::Array(wanted)) if !items.is_empty() && !wanted.is_empty() => {
                self.list(node, items, wanted)
            }
            _ => false,
        }
    }

    fn map(&mut self, node: &Node, entries: &[(Node, Node)], fields: &Map<String, Value>) -> bool {
        let (is_flow, indent) = (node.is_flow(self.text), self.column(entries[0].0.span.start));
        let is_gone = |key: &Node| key.value != "<<" && !fields.contains_key(&key.as_key());
        let starts_its_line = |key: &Node| self.text[self.line_start(key.span.start)..key.span.start].trim().is_empty();
        if entries.iter().any(|(key, _)| is_gone(key) && (is_flow || !starts_its_line(key))) {
            return false;
        }
        for (key, value) in entries {
            match fields.get(&key.as_key()) {
                None if is_gone(key) => self.delete_lines(key.span.start, value.span.end),
                Some(new) if !self.within(value, new) => self.replace_value(key, value, new, is_flow),
                _ => {}
            }
        }
        let is_stated = |name: &str| entries.iter().any(|(key, _)| key.as_key() == name);
        let added: Map<_, _> = fields
            .clone()
            .into_iter()
            .filter(|(key, value)| !is_stated(key) && node.value.get(key) != Some(value))
            .collect();
        if let Some((key, value)) = entries.last().filter(|_| !added.is_empty()) {
            self.add(node, key.span.start..value.span.end, &added.into(), indent);
        }
        true
    }

    fn list(&mut self, node: &Node, items: &[Node], wanted: &[Value]) -> bool {
        let is_flow = node.is_flow(self.text);
        let mut rest = wanted.iter().peekable();
        let kept: Vec<Option<&Value>> = if items.len() == wanted.len() {
            rest.by_ref().map(Some).collect()
        } else {
            items.iter().map(|item| rest.next_if(|it| **it == item.value)).collect()
        };
        if is_flow && kept.contains(&None) {
            return false;
        }
        for (item, new) in items.iter().zip(kept) {
            match new {
                None => self.delete_lines(self.dash(item), item.span.end),
                Some(new) if self.within(item, new) => {}
                Some(new) if is_flow || item.is_flow(self.text) || !is_filled(new) => {
                    self.edits.push((item.span.clone(), self.flow(new)))
                }
                Some(new) => self
                    .edits
                    .push((item.span.clone(), self.block(new, self.column(item.span.start)).trim_start().into())),
            }
        }
        let (added, last) = (Value::from_iter(rest.cloned()), &items[items.len() - 1]);
        if is_filled(&added) {
            self.add(node, last.span.clone(), &added, if is_flow { 0 } else { self.column(self.dash(last)) });
        }
        true
    }

    /// Puts more entries or items after the last one.
    fn add(&mut self, node: &Node, last: Range<usize>, added: &Value, indent: usize) {
        let (at, new) = if node.is_flow(self.text) {
            let before = &self.text[self.line_start(last.start)..last.start];
            let gap = if before.trim().is_empty() { format!("\n{before}") } else { " ".into() };
            let flow = self.flow(added);
            (last.end, format!(",{gap}{}", &flow[1..flow.len() - 1]))
        } else {
            (self.line_end(last.end), self.block(added, indent))
        };
        self.edits.push((at..at, new));
    }

    fn delete_lines(&mut self, from: usize, to: usize) {
        let start = self.line_start(from);
        let range = match self.text[..start].strip_suffix('\n') {
            // With the break before it, so that whatever is added after its last line still follows one.
            Some(before) => before.trim_end_matches('\r').len()..self.line_end(to),
            None => start..self.text[to..].find('\n').map_or(self.text.len(), |it| to + it + 1),
        };
        self.edits.push((range, String::new()));
    }

    fn replace_value(&mut self, key: &Node, old: &Node, new: &Value, is_in_flow: bool) {
        let after_colon = self.text[key.span.end..].find(':').map_or(key.span.end, |it| key.span.end + it + 1);
        let stays_inline = is_in_flow || !is_filled(new) || old.is_flow(self.text) && is_filled(&old.value);
        if stays_inline {
            self.edits.push((after_colon..old.span.end.max(after_colon), format!(" {}", self.flow(new))));
        } else {
            let (end, indent) = (old.span.end.max(after_colon), self.column(key.span.start));
            self.edits.push((after_colon..end, String::new()));
            self.edits.push((self.line_end(end)..self.line_end(end), self.block(new, indent + self.step_for(new))));
        }
    }

    fn step_for(&self, value: &Value) -> usize {
        if value.is_array() { self.list_step } else { self.step }
    }

    /// Each line starts with its break.
    fn block(&self, value: &Value, indent: usize) -> String {
        let margin = format!("\n{:indent$}", "");
        let entry = |(key, value): (&String, &Value)| {
            let rest = if is_filled(value) {
                self.block(value, indent + self.step_for(value))
            } else {
                format!(" {}", self.flow(value))
            };
            format!("{margin}{}:{rest}", self.scalar(key))
        };
        let item = |item: &Value| {
            format!(
                "{margin}- {}",
                if is_filled(item) { self.block(item, indent + 2).trim_start().into() } else { self.flow(item) }
            )
        };
        match value {
            Value::Object(fields) if !fields.is_empty() => in_order(fields).into_iter().map(entry).collect(),
            Value::Array(items) if !items.is_empty() => items.iter().map(item).collect(),
            _ => format!("{margin}{}", self.flow(value)),
        }
    }

    fn flow(&self, value: &Value) -> String {
        match value {
            Value::Object(fields) => {
                let entries = in_order(fields)
                    .into_iter()
                    .map(|(key, value)| format!("{}: {}", self.scalar(key), self.flow(value)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            Value::Array(items) => format!("[{}]", items.iter().map(|it| self.flow(it)).collect::<Vec<_>>().join(", ")),
            Value::String(text) => self.scalar(text),
            other => other.to_string(),
        }
    }

    fn scalar(&self, text: &str) -> String {
        let is_plain = text.starts_with(|it: char| it.is_ascii_alphanumeric())
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./%".contains(it))
            && scalar::resolve(text).is_string();
        if is_plain && !self.is_json { text.into() } else { Value::from(text).to_string() }
    }
}
