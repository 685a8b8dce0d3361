//! A manifest's documents, each parsed whole if it is of a kind that is read.

use std::{collections::BTreeSet, fmt};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess};
use serde_json::{Value, json};

use super::{expansion::Operators, operators, served};
use crate::{
    input::{
        documents::{self, DocumentOrList, Documents, Type},
        error::{ReadError, Stop},
        limits::{Budget, MAP_BYTES, weight},
        syntax::{self, Piece, push_key},
        text::Text,
        trim::{Key, number, text_of, without_nul},
    },
    model::{Kind, MADE_FROM, cancel, group_of},
};

pub(super) struct Document {
    pub of: Type,
    /// `None` for a kind that is not read. `value` is then null or, if it must be reported, has its name and a sign of pods.
    pub kind: Option<Kind>,
    pub line: u64,
    pub value: Value,
    /// The paths of the fields that were given more than once.
    pub duplicates: BTreeSet<String>,
    /// For what an operator would make: where its resource has the pod's settings.
    pub made_from: Option<String>,
}

pub(super) fn read(
    name: &str,
    bytes: &[u8],
    budget: &Budget,
    operators: &Operators,
) -> Result<Vec<Document>, ReadError> {
    each_of(name, bytes, budget, |of, piece| read_piece(of, piece, budget, operators))
}

/// What `read` makes of each document of a manifest.
pub(in crate::input) fn each_of<T, Made: IntoIterator<Item = T>>(
    name: &str,
    bytes: &[u8],
    budget: &Budget,
    read: impl Fn(&Type, Piece<'_>) -> Result<Made, Stop>,
) -> Result<Vec<T>, ReadError> {
    let text = Text::of_document(name, bytes, budget.limits)?;
    let is_json = text.is_json();
    match collect(&read, |sink| syntax::split(text, budget, sink)) {
        // As kubectl does, which lets a trailing comma or a comment through.
        Err(stop @ Stop::Fault { .. }) if is_json => {
            let text = Text::of_document(name, bytes, budget.limits)?;
            collect(&read, |sink| syntax::split_yaml(text, budget, sink)).map_err(|again| again.or(stop))
        }
        outcome => outcome,
    }
    .or_else(|stop| stop.in_file(name).map_or(Ok(Vec::new()), Err))
}

fn collect<T, Made: IntoIterator<Item = T>>(
    read: impl Fn(&Type, Piece<'_>) -> Result<Made, Stop>,
    split: impl FnOnce(&mut syntax::Sink<'_>) -> Result<(), Stop>,
) -> Result<Vec<T>, Stop> {
    let mut all = Vec::new();
    let mut take = |found: DocumentOrList<'_>| {
        if let DocumentOrList::Document(of, piece) = found {
            all.extend(read(of, piece)?);
        }
        Ok(())
    };
    let mut documents = Documents::new(&mut take);
    split(&mut |part| documents.take(part))?;
    drop(documents);
    Ok(all)
}

/// An operator's resource gives a document for each workload that is made of it.
fn read_piece(of: &Type, piece: Piece<'_>, budget: &Budget, operators: &Operators) -> Result<Vec<Document>, Stop> {
    if of.kind.is_empty() {
        return documents::check_kindless(piece).map(|()| Vec::new());
    }
    let mut duplicates: BTreeSet<String> = piece.duplicates.iter().cloned().collect();
    let kind = recognise(of);
    let is_parsed = kind.is_some() || may_be_reported(of);
    let own = if is_parsed { weight(piece.json) } else { of.api_version.len() + of.kind.len() };
    budget.keep(MAP_BYTES + own, piece.line)?;
    let value = if kind.is_some() {
        let mut parser = serde_json::Deserializer::from_str(piece.json);
        let whole = Whole { path: &mut String::new(), duplicates: &mut duplicates };
        whole.deserialize(&mut parser).map_err(|error| Stop::json(piece.line, &error))?
    } else if is_parsed {
        let whole = serde_json::from_str(piece.json).map_err(|error| Stop::json(piece.line, &error))?;
        let made = operators.expand(of, &whole);
        if !made.is_empty() {
            let of = |kind: Kind| Type { api_version: kind.api_version().into(), kind: kind.name().into() };
            return Ok(made
                .into_iter()
                .map(|(kind, value)| Document::new(of(kind), Some(kind), piece.line, value))
                .collect());
        }
        outline(of, &whole)
    } else {
        piece.check().map(|()| Value::Null)?
    };
    let value = if value.is_object() || kind.is_none() { value } else { Value::Object(Default::default()) };
    Ok(vec![Document { duplicates, ..Document::new(of.clone(), kind, piece.line, value) }])
}

impl Document {
    fn new(of: Type, kind: Option<Kind>, line: u64, mut value: Value) -> Self {
        let made_from = value.as_object_mut().and_then(|fields| text_of(&fields.remove(MADE_FROM)?));
        Self { of, kind, line, value, duplicates: BTreeSet::new(), made_from }
    }
}

fn may_be_reported(of: &Type) -> bool {
    !served::is_served(of) || of.kind == "ReplicationController"
}

fn outline(of: &Type, whole: &Value) -> Value {
    let stated = |field: &str| text_of(&whole["metadata"][field]);
    let metadata = json!({"name": stated("name").or_else(|| stated("generateName")), "namespace": stated("namespace")});
    match operators::sign_of_pods(of, whole) {
        Some(field) => json!({"metadata": metadata, "spec": {field: null}}),
        None if served::fault(of).is_some() => json!({"metadata": metadata}),
        None => Value::Null,
    }
}

/// A custom resource's group has a dot. So `kind: deployment` in `v1` is no other kind, but a mistake to report.
fn recognise(of: &Type) -> Option<Kind> {
    let mistaken = || Kind::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(&of.kind));
    Kind::recognise(&of.api_version, &of.kind)
        .or_else(|| mistaken().filter(|_| !group_of(&of.api_version).contains('.')))
        .filter(|kind| {
            !matches!(kind, Kind::Node | Kind::Event | Kind::Workload | Kind::ResourceSlice) && !kind.is_about_scaling()
        })
}

/// Parses a value as kubectl sends it, and notes the keys that JSON repeats.
struct Whole<'a> {
    path: &'a mut String,
    duplicates: &'a mut BTreeSet<String>,
}

impl Whole<'_> {
    const MOST_DUPLICATES: usize = 1000;

    fn inner(&mut self) -> Whole<'_> {
        Whole { path: self.path, duplicates: self.duplicates }
    }
}

impl<'de> DeserializeSeed<'de> for Whole<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        cancel::checkpoint();
        parser.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Whole<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(number(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(without_nul(value).into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Value, A::Error> {
        let (mut all, parent) = (Vec::new(), self.path.len());
        loop {
            self.path.push_str(&format!("[{}]", all.len()));
            let item = items.next_element_seed(self.inner())?;
            self.path.truncate(parent);
            let Some(item) = item else { return Ok(all.into()) };
            all.push(item);
        }
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Value, A::Error> {
        let (mut all, parent) = (serde_json::Map::new(), self.path.len());
        while let Some(Key(key)) = entries.next_key()? {
            push_key(self.path, &key);
            let value = entries.next_value_seed(self.inner())?;
            if all.insert(key.into_owned(), value).is_some() && self.duplicates.len() < Self::MOST_DUPLICATES {
                self.duplicates.insert(self.path.clone());
            }
            self.path.truncate(parent);
        }
        Ok(all.into())
    }
}
