//! The only commands and environment values that are kept: named settings of the programs that add nodes.
//!
//! They are read from the untrimmed object and written in one plain form, so a container's other flags and variables
//! never enter the trimmed one.

mod autoscaler;
mod environment;
pub(super) mod status;

pub(super) use autoscaler::PROGRAM as AUTOSCALER;
pub(super) use environment::Program;
use serde_json::Value;

use super::{
    Kind,
    object::text_of,
    shell::{UNKNOWN, Variables},
    trim::{
        Keep::{self, *},
        fields,
    },
};

const CONTAINERS: Keep = fields! {
    "containers": List(&fields! {
        "name", "image",
        "command": List(&Scalar),
        "args": List(&Scalar),
        "env": List(&fields! { "name", "value", "valueFrom": fields! {} }),
    }),
};
const OF_POD: Keep = fields! { "spec": CONTAINERS };
const OF_CONTROLLER: Keep = fields! { "spec": fields! { "template": OF_POD } };

/// An object with none of these runs none of the programs, and need not be parsed again.
const HINTS: &[&str] =
    &["cluster-autoscaler", "auto-discovery", "--nodes", "karpenter", "KARPENTER_SERVICE", "k8s-cni", "aws-node"];

fn place(kind: Kind) -> Option<(&'static Keep, &'static str)> {
    match kind {
        Kind::Pod => Some((&OF_POD, "/spec/containers")),
        Kind::Deployment | Kind::ReplicaSet | Kind::DaemonSet | Kind::StatefulSet | Kind::Rollout => {
            Some((&OF_CONTROLLER, "/spec/template/spec/containers"))
        }
        _ => None,
    }
}

/// None, unless one of them may run one of the programs.
pub(super) fn containers(kind: Kind, json: &str) -> Vec<Container> {
    let read = || {
        let (keep, pointer) = place(kind).filter(|_| HINTS.iter().any(|hint| json.contains(hint)))?;
        Some(keep.apply(json).ok()??.pointer(pointer)?.as_array()?.iter().map(Container::new).collect())
    };
    read().unwrap_or_default()
}

/// Adds the settings in `json` to its trimmed form.
pub(super) fn keep(kind: Kind, json: &str, trimmed: &mut Value) {
    let Some(Value::Array(kept)) = place(kind).and_then(|(_, pointer)| trimmed.pointer_mut(pointer)) else { return };
    for (container, kept) in containers(kind, json).iter().zip(kept).filter(|(_, kept)| kept.is_object()) {
        if let Some(flags) = autoscaler::flags(container) {
            kept["command"] = [AUTOSCALER].into();
            if !flags.is_empty() {
                kept["args"] = flags.into();
            }
        } else if let Some(variables) = environment::settings(container).filter(|all| !all.is_empty()) {
            kept["env"] = variables.into();
        }
    }
}

/// With `$(NAME)` replaced as the kubelet does it.
pub(super) struct Container {
    name: String,
    pub image: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    env: Vec<(String, String)>,
}

impl Container {
    fn new(stated: &Value) -> Self {
        let text = |value: &Value| text_of(value).unwrap_or_default();
        let items = |field: &str| stated[field].as_array().into_iter().flatten();
        let (mut variables, mut env) = (Variables::default(), Vec::new());
        for entry in items("env") {
            let is_literal = entry["valueFrom"].is_null();
            let value = if is_literal { expand(&text(&entry["value"]), &mut variables) } else { UNKNOWN.into() };
            variables.set(&text(&entry["name"]), value.clone());
            env.push((text(&entry["name"]), value));
        }
        let mut words = |field| items(field).map(|word| expand(&text(word), &mut variables)).collect();
        Self {
            name: text(&stated["name"]),
            image: text(&stated["image"]),
            command: words("command"),
            args: words("args"),
            env,
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The image with no tag or digest, and its tag.
    pub fn repository_and_tag(&self) -> (&str, &str) {
        let named = self.image.split('@').next().unwrap_or_default();
        named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, ""))
    }
}

fn expand(mut text: &str, variables: &mut Variables) -> String {
    let is_name = |name: &str| name.chars().all(|next| next.is_ascii_alphanumeric() || "_-.".contains(next));
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once('$') {
        expanded += before;
        let reference = after.strip_prefix('(').and_then(|rest| rest.bytes().take(256).position(|byte| byte == b')'));
        if let Some(end) = reference.filter(|end| is_name(&after[1..=*end])) {
            expanded += &variables.expand(&after[1..=end]);
            text = &after[end + 2..];
        } else {
            expanded.push('$');
            text = after.strip_prefix('$').unwrap_or(after);
        }
    }
    expanded + text
}

/// Whether it is the name, with what mirrors and rebuilds put around it.
fn is_named(text: &str, name: &str) -> bool {
    let is_variant =
        |after: &str| after.split('-').all(|it| ["", "amd64", "arm64", "fips", "aws", "eks"].contains(&it));
    text.rsplit_once(name).is_some_and(|(before, after)| !before.ends_with(char::is_alphanumeric) && is_variant(after))
}

/// Go's flags as names and values, from `--name=value` or `--name value`.
fn named_flags(words: &[String]) -> Vec<(String, Option<&str>)> {
    let (mut words, mut flags) = (words.iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--") else { continue };
        let (name, value) = match flag.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (flag, words.next_if(|next| !next.starts_with("--")).map(String::as_str)),
        };
        flags.push((name.replace('_', "-"), value));
    }
    flags
}
