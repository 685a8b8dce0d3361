//! Opens lists, and tells each object's `apiVersion` and `kind`, which an API list's items leave to the list.

use std::{
    fmt,
    io::{BufRead, BufReader, Write},
};

use serde::de::{self, Deserializer as _, IgnoredAny, MapAccess};
use serde_json::Value;

use super::{
    error::Stop,
    syntax::{self, Part, Piece},
    trim::{Keep, Key, fields},
};

const DEEPEST_LIST: usize = 4;

/// Each is empty if it is not stated.
#[derive(Clone, Debug, Default)]
pub(super) struct Type {
    pub api_version: String,
    pub kind: String,
}

pub(super) enum Found<'a> {
    /// Anything but a list. Whoever does not parse it must [`check`] it.
    Document(&'a Type, Piece<'a>),
    /// The end of a typed list, such as a PodList.
    List { of: &'a Type, has_next_page: bool },
}

pub(super) type Each<'e> = dyn FnMut(Found<'_>) -> Result<(), Stop> + 'e;

/// Takes the parts of one file.
pub(super) struct Documents<'a, 'e> {
    each: &'a mut Each<'e>,
    depth: usize,
    /// What the open list is of, if that is known yet.
    item_type: Option<Type>,
    /// Items with no kind, until their list tells its own: sorted keys put `kind` after `items`. Compressed, because
    /// that may be all of a cluster's pods.
    waiting: Option<zstd::Encoder<'static, Vec<u8>>>,
}

impl<'a, 'e> Documents<'a, 'e> {
    pub fn new(each: &'a mut Each<'e>) -> Self {
        Self { each, depth: 0, item_type: None, waiting: None }
    }

    pub fn take(&mut self, part: Part<'_>) -> Result<(), Stop> {
        match part {
            Part::ListStart(head) => {
                self.item_type = Type::of(head).item_type().filter(|items| !items.api_version.is_empty());
                Ok(())
            }
            Part::Item(piece) => self.item(piece),
            Part::ListEnd(rest, line) => self.end_list(rest, line),
            Part::Document(piece) => {
                let own = Type::of(piece.json);
                // Go writes an empty list's items as null.
                let is_empty_list = own.item_type().is_some() && outline(piece)?["items"].is_null();
                if is_empty_list {
                    self.end_list(piece.json, piece.line)
                } else {
                    (self.each)(Found::Document(&own, piece))
                }
            }
        }
    }

    fn item(&mut self, piece: Piece<'_>) -> Result<(), Stop> {
        let own = Type::of(piece.json);
        if own.kind.ends_with("List") || piece.json.starts_with('[') {
            if self.depth == DEEPEST_LIST {
                return Err(Stop::at(piece.line, format!("lists are nested more than {DEEPEST_LIST} deep")));
            }
            let mut inner = Documents { depth: self.depth + 1, ..Documents::new(self.each) };
            return syntax::split_piece(piece, &mut |part| inner.take(part));
        }
        match &self.item_type {
            _ if !own.kind.is_empty() => (self.each)(Found::Document(&own, piece)),
            Some(of_list) => (self.each)(Found::Document(of_list, piece)),
            None => {
                check(piece)?;
                let waiting = match &mut self.waiting {
                    Some(waiting) => waiting,
                    empty => empty.insert(zstd::Encoder::new(Vec::new(), 1)?),
                };
                // Valid JSON holds no NUL.
                let duplicates = Value::from(piece.duplicates);
                Ok(write!(waiting, "[{},{duplicates}]\0{}\0", piece.line, piece.json)?)
            }
        }
    }

    fn end_list(&mut self, json: &str, line: u64) -> Result<(), Stop> {
        self.item_type = None;
        let item_type = Type::of(json).item_type();
        if let Some(waiting) = self.waiting.take() {
            let item_type = item_type.clone().unwrap_or_default();
            let compressed = waiting.finish()?;
            let mut records = BufReader::new(zstd::Decoder::new(compressed.as_slice())?).split(0);
            while let (Some(place), Some(json)) = (records.next(), records.next()) {
                let (line, duplicates): (u64, Vec<String>) =
                    serde_json::from_slice(&place?).map_err(|error| Stop::json(line, &error))?;
                let json = json?;
                let piece = Piece { json: &String::from_utf8_lossy(&json), line, duplicates: &duplicates };
                (self.each)(Found::Document(&item_type, piece))?;
            }
        }
        let Some(of) = &item_type else { return Ok(()) };
        let list = outline(Piece { json, line, duplicates: &[] })?;
        let has_next_page = list["metadata"]["continue"].as_str().is_some_and(|token| !token.is_empty());
        (self.each)(Found::List { of, has_next_page })
    }
}

pub(super) fn check(piece: Piece<'_>) -> Result<(), Stop> {
    serde_json::from_str::<IgnoredAny>(piece.json).map(drop).map_err(|error| Stop::json(piece.line, &error))
}

/// The few fields that tell what a document is, however large it is.
fn outline(piece: Piece<'_>) -> Result<Value, Stop> {
    const OUTLINE: Keep = fields! { "items", "metadata": fields! { "name", "continue" } };
    OUTLINE.apply(piece.json).map(Option::unwrap_or_default).map_err(|error| Stop::json(piece.line, &error))
}

/// Checks a document that has no kind. To skip one that is plainly an object would be to judge without it.
pub(super) fn check_kindless(piece: Piece<'_>) -> Result<(), Stop> {
    if outline(piece)?["metadata"]["name"].as_str().is_some_and(|name| !name.is_empty()) {
        return Err(Stop::at(piece.line, "this object has no `kind`, and is in no list that tells it"));
    }
    Ok(())
}

impl Type {
    /// Reads no further than it must.
    fn of(json: &str) -> Self {
        let mut found = Self::default();
        // Stopping early is an error to the parser. A real one is met again by whoever reads the whole.
        let _ = serde_json::Deserializer::from_str(json).deserialize_map(&mut found);
        found
    }

    fn item_type(&self) -> Option<Self> {
        let kind = self.kind.strip_suffix("List").filter(|kind| !kind.is_empty())?;
        Some(Self { api_version: self.api_version.clone(), kind: kind.into() })
    }

    /// For a list of what was skipped: the kind, with its group if that is what tells it from one that is read.
    pub fn describe(&self) -> String {
        let printable =
            |text: &str| -> String { text.chars().filter(|letter| !letter.is_control()).take(63).collect() };
        match super::Kind::from_name(&self.kind) {
            Some(_) if super::Kind::recognise(&self.api_version, &self.kind).is_none() => {
                format!("{} ({})", self.kind, printable(&self.api_version))
            }
            _ => printable(&self.kind),
        }
    }
}

impl<'de> de::Visitor<'de> for &mut Type {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let text = |value: Option<Value>| value.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        while (self.api_version.is_empty() || self.kind.is_empty())
            && let Some(Key(key)) = fields.next_key()?
        {
            match key.as_ref() {
                "apiVersion" => self.api_version = text(fields.next_value_seed(&Keep::Scalar)?),
                "kind" => self.kind = text(fields.next_value_seed(&Keep::Scalar)?),
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
