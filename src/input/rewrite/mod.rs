//! Changes a YAML or JSON file of the user's, and keeps its comments, order and indentation.

mod edits;
mod patch;
#[cfg(test)]
mod tests;
mod tree;

use serde_json::Value;

use self::tree::Node;
pub use patch::{is_equivalent, merged};

/// The documents of a text, with the line on which each starts. `None` if it is not valid.
pub fn documents(text: &str) -> Option<Vec<(usize, Value)>> {
    let of_root = |root: Node| (text[..root.span.start].matches('\n').count() + 1, root.value);
    Some(tree::parse(text)?.into_iter().map(of_root).collect())
}

/// An empty map if the text has none.
pub fn first_document(text: &str) -> Value {
    documents(text).and_then(|all| all.into_iter().next()).map_or(Value::Object(Default::default()), |(_, value)| value)
}

/// The text with one document given another value. `None` if that cannot be done without changing anything else, as with a
/// value that an anchor shares.
pub fn with_document(text: &str, position: usize, value: &Value) -> Option<String> {
    let roots = tree::parse(text)?;
    let mut expected: Vec<&Value> = roots.iter().map(|root| &root.value).collect();
    let rewritten = match expected.get_mut(position) {
        Some(own) => {
            *own = value;
            edits::apply(text, &roots[position], value)
        }
        // A file of comments alone has no document.
        None => {
            expected.push(value);
            edits::append(text, value)
        }
    };
    let actual = tree::parse(&rewritten)?;
    actual.iter().map(|root| &root.value).eq(expected).then_some(rewritten)
}
