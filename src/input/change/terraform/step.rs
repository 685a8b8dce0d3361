//! A plan as it is once trimmed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    input::object::Object,
    model::{Kind, Str},
};

/// What becomes of one group.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    pub address: Str,
    /// The kind and name of the group, or of the ASG that is tagged.
    pub group: (Str, Str),
    pub cluster: Str,
    pub action: Action,
    pub attributes: Vec<Str>,
    pub unknown: Vec<Str>,
    /// The group and its launch template, in the form of the AWS CLI's output.
    pub objects: Vec<Value>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Action {
    #[default]
    Create,
    Update {
        relaunches: bool,
        sets_desired: bool,
    },
    Remove,
    Unread,
    Tag {
        key: Str,
        value: Option<Str>,
    },
}

pub fn trimmed(kind: Kind, described: &Value) -> Result<Object, String> {
    let object = Object::trim(kind, "", &described.to_string(), 1);
    let object = object.map_err(|stop| stop.in_file("").map(|error| error.cause).unwrap_or_default())?;
    object.ok_or_else(|| format!("it is no {kind}"))
}
