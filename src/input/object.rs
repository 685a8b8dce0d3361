//! One trimmed object: the form in which everything is sent and stored.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    allow_list,
    aws_output::{self},
    error::Stop,
    settings,
    trim::{text_of, without_nul},
};
use crate::model::{Kind, Str};

/// etcd holds at most 1.5 MiB of an object. These leave room for JSON, and bound what decoding one can take.
const LARGEST_WRITTEN: usize = 16 << 20;
pub const LARGEST_TRIMMED: usize = 2 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub kind: Kind,
    /// Empty for a kind that has none.
    pub namespace: String,
    pub name: String,
    /// In its upstream schema, with `apiVersion` and `kind`. Keys are sorted, so equal content is equal text.
    pub json: String,
}

/// The SHA-256 of an object's JSON, which holds its kind and its name too.
pub type Hash = [u8; 32];

pub fn hash_of(json: &str) -> Hash {
    Sha256::digest(json).into()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HashedObject {
    pub hash: Hash,
    pub object: Object,
}

impl HashedObject {
    pub fn new(object: Object) -> Self {
        Self { hash: hash_of(&object.json), object }
    }
}

/// An object's kind, namespace and name.
pub type Identity = (Kind, Str, Str);

impl Object {
    pub fn identity(&self) -> Identity {
        (self.kind, Str::new(&self.namespace), Str::new(&self.name))
    }

    /// Trims an object that starts on `line`. `None` if the allow-list keeps nothing of it.
    pub(super) fn trim(kind: Kind, api_version: &str, json: &str, line: u64) -> Result<Option<Self>, Stop> {
        let too_large = || Stop::at(line, format!("this {kind} is larger than any that a cluster can hold"));
        if json.len() > LARGEST_WRITTEN {
            return Err(too_large());
        }
        let Some(mut kept @ Value::Object(_)) =
            allow_list::of(kind).apply(json).map_err(|error| Stop::json(line, &error))?
        else {
            return Ok(None);
        };
        settings::keep(kind, json, &mut kept);
        let named_by = aws_output::named_by(kind).unwrap_or(&["/metadata/name"]);
        let name = name_of(named_by, &kept).ok_or_else(|| {
            let fields: Vec<_> = named_by.iter().map(|at| at.trim_start_matches('/').replace('/', ".")).collect();
            Stop::at(line, format!("this {kind} has no name: {} must be set, as text", fields.join(" and ")))
        })?;
        let mut namespace = String::new();
        if let Some(Value::Object(metadata)) = kept.get_mut("metadata") {
            let stated = metadata.remove("namespace");
            if kind.is_namespaced() {
                let stated = stated.filter(|stated| stated != "").unwrap_or_else(|| "default".into());
                namespace = text_of(&stated).unwrap_or_default();
                metadata.insert("namespace".into(), stated);
            }
        }
        kept["apiVersion"] = without_nul(if api_version.is_empty() { kind.api_version() } else { api_version }).into();
        kept["kind"] = kind.name().into();
        kept.sort_all_objects();
        let json = serde_json::to_string(&kept).map_err(|error| Stop::json(line, &error))?;
        if json.len() > LARGEST_TRIMMED {
            return Err(too_large());
        }
        Ok(Some(Self { kind, namespace, name, json }))
    }
}

fn name_of(named_by: &[&str], object: &Value) -> Option<String> {
    let parts: Option<Vec<_>> = named_by.iter().map(|at| text_of(object.pointer(at)?)).collect();
    Some(parts?.join("/"))
}
