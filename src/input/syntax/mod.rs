//! Cuts a stream of JSON or YAML into pieces of JSON. A list's items come one by one, so that none is held whole.

mod json;
mod lines;
mod nesting;
mod piece;
pub(super) mod scalar;
mod yaml;

use super::{
    error::Stop,
    limits::{Budget, Limits},
    text::Text,
};
pub(super) use piece::{Part, Piece, Sink, push_key};

pub(super) fn split(text: Text<'_>, budget: &Budget, sink: &mut Sink<'_>) -> Result<(), Stop> {
    if text.is_json() { json::split(&mut text.into_reader(), 1, budget, sink) } else { split_yaml(text, budget, sink) }
}

pub(super) fn split_yaml(text: Text<'_>, budget: &Budget, sink: &mut Sink<'_>) -> Result<(), Stop> {
    yaml::split(&mut text.into_reader(), 1, budget, sink)
}

/// The documents of a short YAML text that is inside an object. `None` if it is not valid.
pub(super) fn yaml_values(text: &str) -> Option<Vec<serde_json::Value>> {
    let mut values = Vec::new();
    let mut take = |part: Part<'_>| {
        if let Part::Document(piece) = part {
            values.push(serde_json::from_str(piece.json).map_err(|error| Stop::json(piece.line, &error))?);
        }
        Ok(())
    };
    // A file may hold many such texts, so each one's aliases are held to its own size.
    let alias_bytes = Limits::DEFAULT.alias_bytes.min(text.len() * 128);
    yaml::split(&mut text.as_bytes(), 1, &Budget::new(Limits { alias_bytes, ..Limits::DEFAULT }), &mut take)
        .ok()
        .map(|()| values)
}

/// Cuts up a piece that is itself a list.
pub(super) fn split_piece(piece: Piece<'_>, sink: &mut Sink<'_>) -> Result<(), Stop> {
    // Its depth was checked when it was cut.
    let budget = Budget::new(Limits { nesting: usize::MAX, ..Limits::DEFAULT });
    json::split(&mut piece.json.as_bytes(), piece.line, &budget, sink)
}
