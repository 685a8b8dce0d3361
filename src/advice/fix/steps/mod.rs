//! Changes as commands and snippets, ready to use.

mod group;
mod patch;
pub mod shell;
mod workload;

use serde_json::json;

use super::Problem;
use crate::{engine::Cluster, model::*};

/// Targets are changed in this order. The blocked workload is first, so that whatever then opens lets in no pod of its
/// old template. A bare pod is last, since nothing would try again if it were refused.
pub fn turn(problem: Option<&Problem>, target: &ObjectRef) -> u8 {
    match problem {
        Some(problem) if *target == problem.id && target.kind == "Pod" => 3,
        Some(problem) if *target == problem.id => 0,
        Some(problem) if problem.workload_for(target).is_some() => 2,
        _ => 1,
    }
}

/// Adds the steps and snippets for one target's edits.
pub fn add(cluster: &Cluster, problem: Option<&Problem>, target: &ObjectRef, edits: &[&Edit], fix: &mut Fix) {
    let mut out = Writer { target, fix };
    if let Some(group) = cluster.groups.named(target) {
        return group::add(cluster, group, edits, &mut out);
    }
    if let Some((problem, workload)) = problem.and_then(|problem| Some((problem, problem.workload_for(target)?))) {
        return workload::add(problem, &workload, edits, &mut out);
    }
    for edit in edits {
        match edit {
            Edit::Uncordon => out.run(
                "Uncordon the node, if whoever cordoned it is done",
                &["kubectl", "uncordon", &format!("node/{}", target.name)],
            ),
            Edit::SetQuota { resource, quantity } => {
                out.patch("merge", &json!({"spec": {"hard": {resource.as_str(): quantity}}}))
            }
            _ => {}
        }
    }
}

struct Writer<'a> {
    target: &'a ObjectRef,
    fix: &'a mut Fix,
}

impl Writer<'_> {
    fn step(&mut self, description: impl Into<String>, command: String) {
        self.fix.steps.push(Step { description: description.into(), command });
    }

    fn run(&mut self, description: impl Into<String>, arguments: &[impl AsRef<str>]) {
        self.step(description, shell::command(arguments));
    }

    fn by_hand(&mut self, description: impl Into<String>) {
        self.step(description, String::new());
    }

    fn snippet(&mut self, format: SnippetFormat, text: String) {
        self.fix.snippets.push(Snippet { format, target: self.target.clone(), text });
    }

    /// `kubectl VERB kind/name -n namespace`, then the rest.
    fn kubectl(&self, verb: &str, rest: &[&str]) -> Vec<String> {
        let ObjectRef { kind, namespace, name } = self.target;
        let object = format!("{}/{name}", kind.to_lowercase());
        let scope = ["-n", namespace].into_iter().filter(|_| !namespace.is_empty());
        ["kubectl", verb, &object].into_iter().chain(scope).chain(rest.iter().copied()).map(String::from).collect()
    }

    fn patch(&mut self, kind: &str, patch: &serde_json::Value) {
        self.snippet(SnippetFormat::Patch, shell::yaml(patch));
        self.run(
            format!("Patch {}", self.target),
            &self.kubectl("patch", &[&format!("--type={kind}"), "-p", &patch.to_string()]),
        );
    }
}
