//! The launch template that a group will use, and what the plan tells of it.

use serde_json::Value;

use super::{resources::Resource, translation};
use crate::{input::trim::text_of, model::Str};

/// The attributes that bear on placement. A new image alone replaces nodes by their like.
const READ: [&str; 5] =
    ["instance_type", "instance_requirements", "user_data", "block_device_mappings", "instance_market_options"];

#[derive(Default)]
pub struct Template {
    /// Its id, if the group has one.
    pub reference: Option<String>,
    /// Its version, unless the plan does not hold that.
    pub described: Option<Value>,
    /// Each with the template's address before it.
    pub altered: Vec<Str>,
    pub unknown: Vec<Str>,
}

/// A group names its template itself, or in its mixed-instances policy.
fn reference(side: &Value) -> Option<Value> {
    let of_policy = &side["mixed_instances_policy"][0]["launch_template"][0]["launch_template_specification"][0];
    let stated = [&side["launch_template"][0], of_policy].into_iter().find(|it| it.is_object())?;
    let field = |name: &str| text_of(&stated[name]).or_else(|| text_of(&stated[format!("launch_template_{name}")]));
    Some(serde_json::json!({"id": field("id"), "name": field("name"), "version": text_of(&stated["version"])}))
}

pub fn of(group: &Resource, all: &[Resource]) -> Template {
    let (before, after) = (reference(&group.change.before), reference(&group.change.after));
    let Some(after) = after else {
        return Template { altered: Vec::from_iter(before.map(|_| "launch_template".into())), ..Template::default() };
    };
    let is_same =
        |field: &str| before.as_ref().is_some_and(|before| !after[field].is_null() && before[field] == after[field]);
    let is_same_template = is_same("id") || is_same("name");
    let id = after["id"].as_str().or(after["name"].as_str()).unwrap_or("new").to_owned();
    let is_open = group.change.is_unknown("launch_template") || group.change.is_unknown("mixed_instances_policy");

    let templates = all.iter().filter(|it| it.of == "aws_launch_template" && it.change.after.is_object());
    let is_named = |it: &&Resource| {
        ["id", "name"].iter().any(|field| !after[field].is_null() && it.change.after[field] == after[field])
    };
    let is_unnamed = after["id"].is_null() && after["name"].is_null();
    let created = || group.fellow(templates.clone().filter(|it| is_unnamed && it.change.does("create")));
    let is_in_use = |template: &&Resource| {
        let (change, latest) = (&template.change, text_of(&template.change.after["latest_version"]));
        let is_default = change.does("create")
            || change.after["update_default_version"] == true
            || change.after["default_version"] == change.after["latest_version"];
        match after["version"].as_str() {
            None if is_open => true,
            Some("$Latest") => true,
            None | Some("$Default") => is_default,
            Some(number) => latest.as_deref() == Some(number) || change.does("create"),
        }
    };
    let Some(template) = templates.clone().find(is_named).or_else(created).filter(is_in_use) else {
        let is_as_before = is_same_template && before.is_some_and(|before| before["version"] == after["version"]);
        let unknown = Vec::from_iter((!is_as_before).then(|| "launch_template".into()));
        return Template { reference: Some(id), unknown, ..Template::default() };
    };
    let change = &template.change;
    let named = |attribute: &&str| Str::from(format!("{}.{attribute}", template.address));
    let mut altered: Vec<Str> = READ.iter().filter(|it| change.alters(it)).map(named).collect();
    if altered.is_empty()
        && !(is_same_template
            && (is_same("version") || before.is_some_and(|it| it["version"].is_null()) && after["version"].is_null()))
    {
        altered.push("launch_template".into());
    }
    // The provider leaves parts of a disk, such as its IOPS, to AWS.
    let is_unknown = |it: &&&str| change.after_unknown[**it] == true && ["instance_type", "user_data"].contains(it);
    let unknown = READ.iter().filter(is_unknown).map(named).collect();
    Template { described: Some(translation::template(&id, &change.after)), reference: Some(id), altered, unknown }
}
