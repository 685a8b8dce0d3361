//! A document's values, each with its place in the text.

use std::{collections::HashMap, ops::Range};

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle};

use crate::input::syntax::scalar;

const DEEPEST: usize = 100;
const MOST_ALIASES: usize = 1000;

pub struct Node {
    /// In bytes. A block ends with its last value.
    pub span: Range<usize>,
    pub value: Value,
    pub shape: Shape,
}

pub enum Shape {
    /// A scalar or an alias.
    Leaf,
    List(Vec<Node>),
    /// Keys and values.
    Map(Vec<(Node, Node)>),
}

struct Reader<'t> {
    text: &'t str,
    events: std::vec::IntoIter<(Event<'t>, Range<usize>)>,
    anchors: HashMap<usize, Value>,
    aliased: usize,
}

pub fn parse(text: &str) -> Option<Vec<Node>> {
    let body = text.trim_start_matches('\u{feff}');
    let (offset, mut options) = (text.len() - body.len(), Options::default());
    options.set_emit_comments(false);
    let events = Parser::new_from_str_with_options(body, options).map(|event| {
        let (event, span) = event.ok()?;
        let span = span.byte_range().unwrap_or_default();
        Some((event, span.start + offset..span.end + offset))
    });
    let mut reader =
        Reader { text, events: events.collect::<Option<Vec<_>>>()?.into_iter(), anchors: HashMap::new(), aliased: 0 };
    let mut roots = Vec::new();
    while let Some((event, _)) = reader.events.next() {
        if let Event::DocumentStart { .. } = event {
            roots.extend(reader.node(0)?.ok().filter(|root| !root.value.is_null()));
        }
    }
    Some(roots)
}

impl Reader<'_> {
    /// The inner error is the end of the collection that is open.
    fn node(&mut self, depth: usize) -> Option<Result<Node, Range<usize>>> {
        let (event, span) = self.events.next().filter(|_| depth < DEEPEST)?;
        let (anchor, node) = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let value = if matches!(style, ScalarStyle::Plain { .. }) {
                    scalar::resolve(&value)
                } else {
                    value.as_ref().into()
                };
                // A block of text takes the line breaks after it.
                let end = span.start + self.text[span.clone()].trim_end().len();
                (anchor_id, Node { span: span.start..end, value, shape: Shape::Leaf })
            }
            Event::Alias { anchor_id, .. } => {
                let value = self.anchors.get(&anchor_id)?.clone();
                self.aliased += 1 + value.to_string().len() / 1000;
                (0, (self.aliased < MOST_ALIASES).then_some(Node { span, value, shape: Shape::Leaf })?)
            }
            Event::SequenceStart { anchor_id, .. } => {
                let (items, span) = self.children(span, depth)?;
                (
                    anchor_id,
                    Node { span, value: items.iter().map(|it| it.value.clone()).collect(), shape: Shape::List(items) },
                )
            }
            Event::MappingStart { anchor_id, .. } => {
                let (children, span) = self.children(span, depth)?;
                let mut children = children.into_iter();
                let entries: Vec<(Node, Node)> =
                    std::iter::from_fn(|| children.next().zip(children.next())).map(after_its_key).collect();
                (anchor_id, Node { span, value: fields(&entries).into(), shape: Shape::Map(entries) })
            }
            _ => return Some(Err(span)),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, node.value.clone());
        }
        Some(Ok(node))
    }

    fn children(&mut self, start: Range<usize>, depth: usize) -> Option<(Vec<Node>, Range<usize>)> {
        let mut children = Vec::new();
        let closing = loop {
            match self.node(depth + 1)? {
                Ok(child) => children.push(child),
                Err(closing) => break closing,
            }
        };
        let is_flow = self.text[start.start..].starts_with(['[', '{']);
        let of_block = || {
            children.iter().filter(|it| !it.is_implied(self.text)).map(|it| it.span.end).max().unwrap_or(start.start)
        };
        let end = if is_flow { closing.start + 1 } else { of_block() };
        Some((children, start.start..end))
    }
}

/// A value that is left out has no place of its own.
fn after_its_key((key, mut value): (Node, Node)) -> (Node, Node) {
    if value.value.is_null() && value.span.is_empty() {
        value.span = key.span.end + 1..key.span.end + 1;
    }
    (key, value)
}

fn fields(entries: &[(Node, Node)]) -> Map<String, Value> {
    let (merges, own): (Vec<_>, Vec<_>) = entries.iter().partition(|(key, _)| key.value == "<<");
    let sources =
        merges.iter().flat_map(|(_, it)| it.value.as_array().map_or(std::slice::from_ref(&it.value), Vec::as_slice));
    let inherited = sources.rev().filter_map(Value::as_object).flat_map(Clone::clone);
    inherited.chain(own.into_iter().map(|(key, value)| (key.as_key(), value.value.clone()))).collect()
}

impl Node {
    pub fn as_key(&self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), Into::into)
    }

    pub fn is_flow(&self, text: &str) -> bool {
        text[self.span.clone()].starts_with(['[', '{'])
    }

    fn is_implied(&self, text: &str) -> bool {
        self.value.is_null() && !["~", "null", "Null", "NULL"].contains(&&text[self.span.clone()])
    }
}
