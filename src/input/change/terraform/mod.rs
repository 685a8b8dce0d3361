//! A plan of Terraform or OpenTofu, as `show -json` prints it. A plan holds secrets, so it is first trimmed: each resource
//! that bears on nodes becomes what AWS would describe after the apply, cut down by the same allow-lists.

mod groups;
mod resources;
mod step;
mod templates;
mod translation;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::step::{Action, Step, trimmed};
use crate::{
    aws,
    input::builder::SnapshotBuilder,
    model::{Kind, NodeGroup, ObjectRef, Planned, PlannedAction, Source},
};

pub const KIND: &str = "TerraformPlan";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    api_version: String,
    kind: String,
    steps: Vec<Step>,
}

impl Plan {
    pub fn trim(json: &str) -> Result<Self, String> {
        let steps = groups::steps(&resources::read(json)?)?;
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
                Action::Unread => PlannedAction::Unread,
                Action::Remove => PlannedAction::Remove,
                Action::Tag { key, value } => PlannedAction::Tag { key, value },
            };
            let ami_type = objects.first().and_then(|it| it["amiType"].as_str()).unwrap_or_default();
            let architecture = aws::arch_of_ami_type(ami_type).unwrap_or_default().into();
            let subject = ObjectRef::new(kind.as_str(), "", name);
            Ok(Planned { subject, source: source.clone(), address, attributes, unknown, cluster, architecture, action })
        };
        self.steps.into_iter().map(planned).collect()
    }
}

fn group(objects: &[Value]) -> Result<Box<NodeGroup>, String> {
    let mut builder = SnapshotBuilder::default();
    for described in objects {
        let kind = described["kind"].as_str().and_then(Kind::from_name).ok_or("an object has no kind")?;
        builder.try_add(&trimmed(kind, described)?).map_err(|fault| fault.to_string())?;
    }
    aws::sole_group(&builder.group_sources().aws).map(Box::new).ok_or_else(|| "it describes no group".into())
}
