//! Cuts a stream of JSON or YAML into pieces of JSON. A list's items come one by one, so that none is held whole.

mod json;
mod lines;
mod nesting;
mod scalar;
mod text;
mod yaml;

use std::io::BufRead;

pub(super) use text::Text;

use super::{Budget, Limits, error::Stop};

/// The longest text of one object, or of one document that is not a list.
const LARGEST_PIECE: usize = 256 << 20;
/// For what is read by the line, which JSON is not.
const LONGEST_LINE: usize = 64 << 20;

#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    /// Its brackets balance, but it may not yet have been checked further.
    pub json: &'a str,
    pub line: u64,
    /// The paths of the keys that YAML gave more than once. `json` has the last value of each.
    pub duplicates: &'a [String],
}

pub(super) enum Part<'a> {
    /// A list begins. This is a JSON object of the fields that come before its items.
    ListStart(&'a str),
    Item(Piece<'a>),
    /// A JSON object of all the list's fields but its items, and the line on which the list began.
    ListEnd(&'a str, u64),
    Document(Piece<'a>),
}

pub(super) type Sink<'s> = dyn FnMut(Part<'_>) -> Result<(), Stop> + 's;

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

/// Bytes that may be gzipped, as text.
pub(super) fn unpacked(bytes: &[u8], limit: u64) -> Option<String> {
    std::io::read_to_string(Text::open(bytes, limit).ok()?.into_reader()).ok()
}

/// Cuts up a piece that is itself a list.
pub(super) fn split_piece(piece: Piece<'_>, sink: &mut Sink<'_>) -> Result<(), Stop> {
    // Its depth was checked when it was cut.
    let budget = Budget::new(Limits { nesting: usize::MAX, ..Limits::DEFAULT });
    json::split(&mut piece.json.as_bytes(), piece.line, &budget, sink)
}

/// Extends a field's path as Kubernetes writes one: `spec.nodeSelector[kubernetes.io/os]`.
pub(super) fn push_key(path: &mut String, key: &str) {
    if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        path.extend([if path.is_empty() { "" } else { "." }, key]);
    } else {
        path.extend(["[", key, "]"]);
    }
}

/// `kubectl cluster-info dump` prints each container's log between its lists. If `first` opens such a log, this skips
/// the log and returns the number of lines that it had after `first`.
fn skip_log(first: &[u8], reader: &mut dyn BufRead) -> Result<Option<u64>, Stop> {
    if first.starts_with(b"Cluster info dumped to ") {
        return Ok(Some(0));
    }
    if !first.starts_with(b"==== START logs for ") {
        return Ok(None);
    }
    let (mut line, mut lines) = (Vec::new(), 0);
    // The end follows the log's last byte, which need not be a newline.
    while !String::from_utf8_lossy(&line).contains("==== END logs for ") {
        if !read_line(reader, &mut line)? {
            return Err(Stop::Fault { line: None, cause: "the dump was cut short, in a container's log".into() });
        }
        lines += 1;
    }
    Ok(Some(lines))
}

/// `false` at the end.
fn read_line(reader: &mut dyn BufRead, line: &mut Vec<u8>) -> Result<bool, Stop> {
    line.clear();
    match std::io::Read::take(reader, LONGEST_LINE as u64).read_until(b'\n', line)? {
        LONGEST_LINE => Err(Stop::Fault { line: None, cause: too_large("a line", LONGEST_LINE) }),
        length => Ok(length > 0),
    }
}

fn too_large(what: &str, limit: usize) -> String {
    format!("{what} is larger than {} MiB", limit >> 20)
}
