//! A plan of Terraform or OpenTofu, as `show -json` prints it. A plan holds secrets, so it is first trimmed: each resource
//! that bears on nodes becomes what AWS would describe after the apply, cut down by the same allow-lists.

mod resources;
mod templates;
mod translation;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    aws,
    input::{builder::SnapshotBuilder, object::Object},
    model::{Kind, ObjectRef, Planned, PlannedAction, Source, Str},
};

pub const KIND: &str = "TerraformPlan";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    api_version: String,
    kind: String,
    steps: Vec<Step>,
}

/// What becomes of one group.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Step {
    address: Str,
    /// The kind and name of the group, or of the ASG that is tagged.
    group: (Str, Str),
    cluster: Str,
    action: Action,
    attributes: Vec<Str>,
    unknown: Vec<Str>,
    /// The group and its launch template, in the form of the AWS CLI's output.
    objects: Vec<Value>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Action {
    #[default]
    Create,
    Update {
        relaunches: bool,
        sets_desired: bool,
    },
    Remove,
    Tag {
        key: Str,
        value: Option<Str>,
    },
}

impl Plan {
    pub fn trim(json: &str) -> Result<Self, String> {
        let steps = resources::steps(&resources::read(json)?)?;
        Ok(Self { api_version: "podberth.io/v1".into(), kind: KIND.into(), steps })
    }

    pub fn read(self, source: &Source) -> Result<Vec<Planned>, String> {
        let planned = |Step { address, group: (kind, name), cluster, action, attributes, unknown, objects }| {
            let group = || group(&objects).map_err(|cause| format!("{address}: {cause}"));
            let action = match action {
                Action::Create => PlannedAction::Create(group()?),
                Action::Update { relaunches, sets_desired } => {
                    PlannedAction::Update { group: group()?, relaunches, sets_desired }
                }
                Action::Remove => PlannedAction::Remove,
                Action::Tag { key, value } => PlannedAction::Tag { key, value },
            };
            let subject = ObjectRef::new(kind.as_str(), "", name);
            Ok(Planned { subject, source: source.clone(), address, attributes, unknown, cluster, action })
        };
        self.steps.into_iter().map(planned).collect()
    }
}

fn trimmed(kind: Kind, described: &Value) -> Result<Object, String> {
    let object = Object::trim(kind, "", &described.to_string(), 1);
    let object = object.map_err(|stop| stop.in_file("").map(|error| error.cause).unwrap_or_default())?;
    object.ok_or_else(|| format!("it is no {kind}"))
}

fn group(objects: &[Value]) -> Result<Box<crate::model::NodeGroup>, String> {
    let mut builder = SnapshotBuilder::default();
    for described in objects {
        let kind = described["kind"].as_str().and_then(Kind::from_name).ok_or("an object has no kind")?;
        builder.try_add(&trimmed(kind, described)?).map_err(|fault| fault.to_string())?;
    }
    aws::sole_group(&builder.group_sources().aws).map(Box::new).ok_or_else(|| "it describes no group".into())
}
