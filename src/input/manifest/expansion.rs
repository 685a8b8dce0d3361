//! An operator's resource as the workloads that the operator would make of it.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{operators, schema, served};
use crate::{
    input::{documents::Type, error::ReadError, text::read_text, trim::text_of},
    model::{Kind, MADE_FROM, group_of},
};

/// What an operator passes on as it stands, where its resource has no pod template.
const SETTINGS: [&str; 9] = [
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "hostNetwork",
    "serviceAccountName",
];
const MOST_WORKLOADS: usize = 100;

/// The user's own descriptions, which come before those that are built in.
#[derive(Default)]
pub struct Operators(Vec<Operator>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Operator {
    group: String,
    kinds: Vec<String>,
    pods: Vec<Pods>,
}

/// Paths have dots between their keys, and all but `at` start at `at`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pods {
    /// `*` stands for each item of a list or a map.
    at: String,
    #[serde(default, rename = "as")]
    controller: Controller,
    name: String,
    /// What `{item}` stands for in the name. Without it, that is the last key that a `*` stood for.
    item: Option<String>,
    template: Option<String>,
    /// The first that is stated counts.
    #[serde(default)]
    replicas: Vec<String>,
    times: Option<String>,
    claim: Option<String>,
    /// Those that the operator gives a container which states none.
    #[serde(default)]
    requests: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
enum Controller {
    #[default]
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
}

static BUILT_IN: LazyLock<Vec<Operator>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("operators.yaml")).expect("a test reads the descriptions"));

impl Operators {
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), ReadError> {
        let text = read_text(bytes).map_err(|error| ReadError::new(name, error))?;
        self.0.extend(serde_saphyr::from_str::<Vec<Operator>>(&text).map_err(|error| ReadError::new(name, error))?);
        Ok(())
    }

    /// The path in a resource of the settings for the workload of this kind and name, if it makes one.
    pub fn place_of(&self, resource: &Value, kind: &str, name: &str) -> Option<String> {
        let of = Type { api_version: text_of(&resource["apiVersion"])?, kind: text_of(&resource["kind"])? };
        let made =
            if Kind::recognise(&of.api_version, &of.kind).is_none() { self.expand(&of, resource) } else { Vec::new() };
        let (_, workload) = made.into_iter().find(|(own, it)| own.name() == kind && it["metadata"]["name"] == name)?;
        text_of(&workload[MADE_FROM])
    }

    /// Each workload has the path of its pod's settings under [`MADE_FROM`]. None is made of a resource that is not understood.
    pub(super) fn expand(&self, of: &Type, resource: &Value) -> Vec<(Kind, Value)> {
        let is_its_own = |it: &&Operator| it.group == group_of(&of.api_version) && it.kinds.contains(&of.kind);
        let mut made = Vec::new();
        match self.0.iter().chain(&*BUILT_IN).find(is_its_own) {
            Some(operator) => {
                for pods in &operator.pods {
                    let parts = each_at(resource, &pods.at).into_iter();
                    made.extend(parts.filter_map(|(path, part)| workload(of, resource, pods, &path, part)));
                }
            }
            None if operators::may_hold_templates(of, resource) => {
                let mut found = Vec::new();
                let is_understood = find_templates(&resource["spec"], &mut vec!["spec".into()], None, &mut found);
                let is_only = found.len() == 1;
                for (path, mut part) in found.into_iter().filter(|_| is_understood) {
                    let role = path.iter().skip(1).filter(|key| !key.to_lowercase().ends_with("template"));
                    let name = role.filter(|_| !is_only).fold("{name}".into(), |name, key| format!("{name}-{key}"));
                    let pods =
                        Pods { name, template: Some(".".into()), replicas: vec!["replicas".into()], ..Pods::default() };
                    made.extend(workload(of, resource, &pods, &path, &part.take()));
                }
            }
            None => {}
        }
        if made.len() > MOST_WORKLOADS { Vec::new() } else { made }
    }
}

fn under<'v>(value: &'v Value, path: &str) -> &'v Value {
    path.split('.').filter(|key| !key.is_empty()).fold(value, |value, key| &value[key])
}

fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        _ => Vec::new(),
    }
}

/// The maps at a path, each with its own.
fn each_at<'v>(value: &'v Value, path: &str) -> Vec<(Vec<String>, &'v Value)> {
    let mut found = vec![(Vec::new(), value)];
    for wanted in path.split('.') {
        let step = |(path, value): (Vec<String>, &'v Value)| {
            let matching = children(value).into_iter().filter(move |(key, _)| wanted == "*" || key == wanted);
            matching.map(move |(key, child)| ([path.as_slice(), &[key]].concat(), child))
        };
        found = found.into_iter().flat_map(step).collect();
    }
    found.retain(|(_, value)| value.is_object());
    found
}

/// Finds each pod template, with the nearest `replicas` above it. False if anything else tells of pods.
fn find_templates(
    value: &Value,
    path: &mut Vec<String>,
    replicas: Option<&Value>,
    found: &mut Vec<(Vec<String>, Value)>,
) -> bool {
    let replicas = value.get("replicas").or(replicas);
    let is_field = |key: &String| schema::fields("PodSpec").contains_key(key.as_str());
    let is_spec = |spec: &Map<String, Value>| spec.contains_key("containers") && spec.keys().all(is_field);
    if value["spec"].as_object().is_some_and(is_spec) {
        found.push((path.clone(), json!({"metadata": value["metadata"], "spec": value["spec"], "replicas": replicas})));
        return true;
    }
    children(value).into_iter().all(|(key, child)| {
        let is_telling = ["containers", "tolerations", "affinity", "nodeSelector"].contains(&key.as_str());
        path.push(key);
        let is_understood = !is_telling && find_templates(child, path, replicas, found);
        path.pop();
        is_understood
    })
}

fn workload(of: &Type, resource: &Value, pods: &Pods, path: &[String], part: &Value) -> Option<(Kind, Value)> {
    let metadata = &resource["metadata"];
    let owner = text_of(&metadata["name"]).or_else(|| Some(text_of(&metadata["generateName"])? + served::GENERATED))?;
    let item = pods.item.as_ref().and_then(|field| text_of(under(part, field))).or(path.last().cloned())?;
    let name = pods.name.replace("{name}", &owner).replace("{item}", &item).to_lowercase();
    let name: String = name.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).take(63).collect();
    let name = name.trim_end_matches('-');

    let (mut template, place) = match &pods.template {
        Some(at) => (stated_template(under(part, at))?, format!("{}.{at}.spec", path.join(".")).replace("...", ".")),
        None => (template_of_settings(part, pods), path.join(".")),
    };
    let labels = template["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    template["metadata"] = json!({"labels": labels, "annotations": template["metadata"]["annotations"]});
    template["metadata"]["labels"][MADE_FROM] = name.into();
    let stated = pods.replicas.iter().find_map(|field| under(part, field).as_i64()).unwrap_or(1);
    let replicas =
        stated.saturating_mul(pods.times.as_ref().and_then(|field| under(part, field).as_i64()).unwrap_or(1));

    let selector = json!({"matchLabels": {MADE_FROM: name}});
    let is_job = matches!(pods.controller, Controller::Job);
    template["spec"]["restartPolicy"] = if is_job { "Never" } else { "Always" }.into();
    let claim = pods.claim.as_ref().map(|at| &under(part, at)["spec"]).filter(|spec| spec.is_object());
    let (kind, spec) = match pods.controller {
        Controller::Job => (Kind::Job, json!({"parallelism": replicas, "template": template})),
        Controller::DaemonSet => (Kind::DaemonSet, json!({"selector": selector, "template": template})),
        Controller::Deployment => {
            (Kind::Deployment, json!({"replicas": replicas, "selector": selector, "template": template}))
        }
        Controller::StatefulSet => {
            let claims = Vec::from_iter(claim.map(|spec| claim_template(name, spec)));
            let spec = json!({
                "replicas": replicas, "selector": selector, "template": template, "serviceName": name,
                "podManagementPolicy": "Parallel", "volumeClaimTemplates": claims,
            });
            (Kind::StatefulSet, spec)
        }
    };
    let owners =
        json!([{"apiVersion": of.api_version, "kind": of.kind, "name": owner, "uid": "-", "controller": true}]);
    let metadata = json!({"name": name, "namespace": metadata["namespace"], "ownerReferences": owners});
    Some((
        kind,
        json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, "spec": spec, MADE_FROM: place}),
    ))
}

/// An operator may supply the images.
fn stated_template(stated: &Value) -> Option<Value> {
    let mut spec = stated["spec"].clone();
    for container in spec.get_mut("containers")?.as_array_mut()?.iter_mut().filter_map(Value::as_object_mut) {
        container.entry("image").or_insert("operator".into());
    }
    Some(json!({"metadata": stated["metadata"], "spec": spec}))
}

fn template_of_settings(part: &Value, pods: &Pods) -> Value {
    let mut spec: Map<String, Value> =
        SETTINGS.iter().filter_map(|key| Some((key.to_string(), part.get(key)?.clone()))).collect();
    let stated = |field: &str| part["resources"].get(field).filter(|it| !it.is_null()).cloned();
    let mut resources = json!({"requests": stated("requests").unwrap_or(json!({})), "limits": stated("limits")});
    for (resource, quantity) in pods.requests.iter().filter(|(name, _)| part["resources"]["limits"][name].is_null()) {
        if let Some(requests) = resources["requests"].as_object_mut() {
            requests.entry(resource).or_insert(quantity.as_str().into());
        }
    }
    // Operators keep their own containers within Pod Security's strictest level.
    let context = json!({
        "allowPrivilegeEscalation": false, "runAsNonRoot": true, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    spec.insert(
        "containers".into(),
        json!([{"name": "main", "image": "operator", "resources": resources, "securityContext": context}]),
    );
    json!({"metadata": part["podMetadata"], "spec": spec})
}

fn claim_template(name: &str, spec: &Value) -> Value {
    let mut spec = spec.clone();
    if spec["accessModes"].is_null() {
        spec["accessModes"] = json!(["ReadWriteOnce"]);
    }
    json!({"metadata": {"name": format!("{name}-db")}, "spec": spec})
}
