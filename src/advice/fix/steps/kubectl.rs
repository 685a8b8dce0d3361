//! Every kubectl command is made here, so that each names the context of the cluster that was asked about.

use serde_json::Value;

use super::shell;
use crate::model::{Controller, ObjectRef, SnapshotInfo, Workload, words};

/// The commands for one namespace, or for objects that have none.
#[derive(Clone, Copy)]
pub struct Kubectl<'a> {
    kubeconfig: &'a str,
    context: &'a str,
    namespace: &'a str,
}

impl<'a> Kubectl<'a> {
    /// Where the cluster's name is not the user's own, a real context may have it too. kubectl refuses the stand-ins.
    pub fn new(info: &'a SnapshotInfo, namespace: &'a str) -> Self {
        let context = match info {
            SnapshotInfo { live: Some(live), .. } => &live.context,
            SnapshotInfo { example: true, .. } => "<none for an example>",
            SnapshotInfo { unnamed: true, .. } => "<give it as --cluster>",
            _ => &info.cluster,
        };
        Self { kubeconfig: info.live.as_ref().map_or("", |live| &live.kubeconfig), context, namespace }
    }

    /// `kubectl`, the verb and its objects, the namespace and the context, and then the rest.
    pub fn command(self, start: &[&str], rest: &[&str]) -> String {
        let scope = if self.namespace.is_empty() { &[][..] } else { &["-n", self.namespace] };
        let stated =
            [("kubeconfig", self.kubeconfig), ("context", self.context)].into_iter().filter(|(_, it)| !it.is_empty());
        let context: Vec<String> = stated.flat_map(|(flag, value)| shell::option(flag, value)).collect();
        let context: Vec<&str> = context.iter().map(String::as_str).collect();
        shell::command(&[&["kubectl"], start, scope, &context, rest].concat())
    }

    pub fn on(self, verb: &str, object: &ObjectRef, rest: &[&str]) -> String {
        self.command(&[verb, &format!("{}/{}", object.kind.as_str().to_lowercase(), object.name)], rest)
    }

    /// Changes nothing, and fails unless the object passes these `test` operations of a JSON patch.
    pub(super) fn test(self, object: &ObjectRef, tests: Vec<Value>) -> String {
        self.on("patch", object, &["--dry-run=client", "--type=json", "-p", &Value::from(tests).to_string()])
    }

    /// Fails if more than `most` of the selected pods have a node and have not ended.
    pub(super) fn at_most_started(self, selector: &str, most: usize) -> String {
        let started = "--field-selector=spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
        let count = self.command(&["get", "pods"], &["-l", selector, started, "-o", "go-template={{len .items}}"]);
        shell::require(&count, &format!("-le {most}"), "more of its pods have a node than in the snapshot")
    }
}

/// The label selector of a workload's pods, unless it would select every pod.
pub(super) fn selector(workload: &Workload) -> Option<String> {
    let stated = workload.selector.as_ref().filter(|selector| !selector.is_empty()).map(ToString::to_string);
    stated.or_else(|| match workload.controller {
        Controller::Job(_) => Some(format!("job-name={}", workload.meta.name)),
        _ => {
            let labels = workload.template.labels.iter().map(|(key, value)| format!("{key}={value}"));
            Some(words::join(labels, ",")).filter(|selector| !selector.is_empty())
        }
    })
}
