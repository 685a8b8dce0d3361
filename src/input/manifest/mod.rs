//! What a user asks about. A fault in one object is part of the answer, and the other objects are still judged.

mod check;
mod document;
mod expansion;
mod operators;
mod pod_fields;
mod schema;
mod served;
mod strip;
mod suggest;
mod wrong_type;

use std::{collections::BTreeSet, sync::Arc};

use self::{check::Report, document::Document};
use super::{
    builder::SnapshotBuilder,
    decode,
    error::{Excess, ReadError},
    limits::Budget,
    object::Object,
    trim::text_of,
};
use crate::model::{
    Finding, FindingCode, Kind, MADE_FROM, Manifest, ObjectRef, Refusal, Severity, SnapshotInfo, Source, Str,
    Submitted, Unjudged, Workload, message, words,
};
pub(super) use document::each_of;
pub use expansion::Operators;
use serde_json::{Value, json};
pub use strip::strip_manifest;
pub(super) use strip::{on_their_lines, stripped};

#[cfg(test)]
pub fn read_manifest(name: &str, bytes: &[u8], default_namespace: &str) -> Result<Manifest, ReadError> {
    read_manifests(&[(name, bytes)], default_namespace, &Budget::default())
}

/// Reads workloads, and the objects that are created with them, from files that are each a name and its bytes. One
/// of them at least must hold a workload. `default_namespace` is for the objects that state none.
pub fn read_manifests(
    files: &[(&str, &[u8])],
    default_namespace: &str,
    budget: &Budget,
) -> Result<Manifest, ReadError> {
    let documents = documents(files, budget)?;
    if !documents.iter().any(|(_, document)| starts_pods(document)) {
        return Err(no_workload(&words::list(files.iter().map(|(name, _)| name)), &documents));
    }
    assemble(documents, default_namespace)
}

/// Like [`read_manifests`], for files that need hold no workload. Also gives the number of objects of any kind.
pub(super) fn read_any(
    files: &[(&str, &[u8])],
    default_namespace: &str,
    budget: &Budget,
) -> Result<(Manifest, usize), ReadError> {
    let documents = documents(files, budget)?;
    let count = documents.len();
    Ok((assemble(documents, default_namespace)?, count))
}

fn starts_pods(document: &Document) -> bool {
    document.kind.map_or(!document.value.is_null(), Kind::is_workload)
}

fn documents<'f>(files: &[(&'f str, &[u8])], budget: &Budget) -> Result<Vec<(&'f str, Document)>, ReadError> {
    let mut documents = Vec::new();
    for &(name, bytes) in files {
        let own = document::read(name, bytes, budget, &Operators::default())?;
        documents.extend(own.into_iter().map(|document| (name, document)));
    }
    let maximum = budget.limits.workloads;
    if let Some((name, surplus)) = documents.iter().filter(|(_, document)| starts_pods(document)).nth(maximum) {
        let excess = Excess { what: "the request", limit: "workloads", maximum, unit: "workloads" };
        return Err(excess.in_file(name, Some(surplus.line)));
    }
    Ok(documents)
}

fn assemble(documents: Vec<(&str, Document)>, default_namespace: &str) -> Result<Manifest, ReadError> {
    let (mut workloads, mut others, mut stated) = (Vec::new(), SnapshotBuilder::default(), Vec::new());
    let mut unjudged = Vec::new();
    for (name, document) in documents {
        let source = Source { file: name.into(), line: document.line.try_into().unwrap_or(u32::MAX) };
        let Some(kind) = document.kind else {
            if !document.value.is_null() {
                let id = name_of(&document, default_namespace);
                unjudged.push(Unjudged { id, source, position: workloads.len(), refusal: served::fault(&document.of) });
            }
            continue;
        };
        let made_from = document.made_from.clone();
        let mut entry = Entry::new(kind, document, default_namespace);
        if kind.is_workload() {
            let mut workload = entry.workload().map_err(|fault| ReadError::new(name, fault))?;
            workload.meta.annotations.extend(made_from.map(|path| (MADE_FROM.into(), path.into())));
            let Report { malformed, by_version, findings } = entry.report;
            workloads.push(Submitted { workload, source, findings, malformed, by_version });
        } else {
            entry.add_to(&mut others);
            stated.push((entry.id.clone(), source.clone(), entry.into_findings(&source).collect::<Vec<_>>()));
        }
    }
    let remarks: Vec<&Finding> = stated.iter().flat_map(|(.., findings)| findings).collect();
    // One that bears on no workload goes to the first, since `kubectl apply` fails all the same.
    let has_owner: Vec<bool> =
        remarks.iter().map(|finding| workloads.iter().any(|it| bears_on(&finding.subject, &it.workload))).collect();
    for (at, submitted) in workloads.iter_mut().enumerate() {
        let own = remarks
            .iter()
            .zip(&has_owner)
            .filter(|(finding, has_owner)| bears_on(&finding.subject, &submitted.workload) || at == 0 && !**has_owner);
        submitted.findings.extend(own.take(MOST_REMARKS).map(|(finding, _)| Finding::clone(finding)));
    }
    Ok(Manifest { workloads, unjudged, stated, objects: others.finish(SnapshotInfo::default()).objects })
}

/// The most findings about other objects that one workload carries.
const MOST_REMARKS: usize = 20;

fn no_workload(name: &str, documents: &[(&str, Document)]) -> ReadError {
    let kinds: BTreeSet<String> = documents.iter().map(|(_, document)| document.of.describe()).collect();
    let held = if kinds.is_empty() { "no Kubernetes object".into() } else { format!("only {}", words::list(kinds)) };
    let expected = "a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob or Argo Rollout";
    ReadError::new(name, format!("there is no workload to place: it holds {held}; expected {expected}"))
}

/// For an object of a kind that is not read.
fn name_of(document: &Document, default_namespace: &str) -> ObjectRef {
    let stated =
        |field: &str, default: &str| text_of(&document.value["metadata"][field]).unwrap_or_else(|| default.into());
    ObjectRef::new(document.of.kind.as_str(), stated("namespace", default_namespace), stated("name", "(unnamed)"))
}

fn bears_on(object: &ObjectRef, workload: &Workload) -> bool {
    let mut claims = workload.template.spec.volumes.iter().flat_map(|volume| &volume.persistent_volume_claim);
    (object.namespace.is_empty() || object.namespace == workload.meta.namespace)
        && (object.kind != Kind::PersistentVolumeClaim || claims.any(|claim| claim.claim_name == object.name))
}

/// One object of the manifest, checked.
struct Entry {
    kind: Kind,
    id: ObjectRef,
    value: Value,
    report: Report,
}

impl Entry {
    fn new(kind: Kind, document: Document, default_namespace: &str) -> Self {
        let stated = |field: &str| text_of(&document.value["metadata"][field]);
        let name = stated("name").or_else(|| Some(stated("generateName")? + served::GENERATED));
        let namespace = stated("namespace").unwrap_or_else(|| default_namespace.into());
        let namespace = match namespace.as_str() {
            _ if !kind.is_namespaced() => "",
            "" => "default",
            namespace => namespace,
        };
        let id = ObjectRef::new(kind.name(), namespace, name.as_deref().unwrap_or("(unnamed)"));
        let mut report = check::check(kind, &document, &id);
        if name.is_none() {
            report.malformed.push(Refusal::invalid("metadata.name", "name or generateName is required"));
        }
        Self { kind, id, value: document.value, report }
    }

    /// `None` if it is malformed.
    fn object(&mut self) -> Option<Object> {
        if !self.report.malformed.is_empty() {
            return None;
        }
        let metadata = self.value.get_mut("metadata")?.as_object_mut()?;
        metadata.insert("name".into(), self.id.name.as_str().into());
        metadata.insert("namespace".into(), self.id.namespace.as_str().into());
        Object::trim(self.kind, "", &self.value.to_string(), 1).unwrap_or_else(|stop| {
            self.report.malformed.extend(stop.in_file("").map(|error| Refusal::invalid("", error.cause)));
            None
        })
    }

    fn workload(&mut self) -> Result<Workload, decode::Fault> {
        // The API server ignores the status of what it is sent.
        let status = self.value.as_object_mut().and_then(|fields| fields.remove("status"));
        match self.object().map(|object| decode::to_workload(self.kind, &object.json)) {
            Some(Ok(mut workload)) => {
                // In a dump of a live pod, the node is the scheduler's choice and not the author's.
                if self.kind == Kind::Pod && !workload.meta.uid.is_empty() && status.is_some_and(|it| it.is_object()) {
                    Arc::make_mut(&mut workload.template).spec_mut().node_name = Str::default();
                }
                return Ok(workload);
            }
            Some(Err(fault)) => self.report.malformed.push(Refusal::invalid(fault.field, fault.cause)),
            None => {}
        }
        // Its name and its number of pods stand for it.
        let count = |pointer| self.value.pointer(pointer).and_then(Value::as_u64).and_then(|it| i32::try_from(it).ok());
        let spec = match self.kind {
            Kind::CronJob => {
                json!({"jobTemplate": {"spec": {"parallelism": count("/spec/jobTemplate/spec/parallelism")}}})
            }
            _ => json!({"replicas": count("/spec/replicas"), "parallelism": count("/spec/parallelism")}),
        };
        let metadata = json!({"name": self.id.name, "namespace": self.id.namespace});
        decode::to_workload(self.kind, &json!({"metadata": metadata, "spec": spec}).to_string())
    }

    fn add_to(&mut self, objects: &mut SnapshotBuilder) {
        if let Some(Err(fault)) = self.object().map(|object| objects.try_add(&object)) {
            self.report.malformed.push(Refusal::invalid(fault.field, fault.cause));
        }
    }

    /// For an object that is no workload, and so has no verdict of its own.
    fn into_findings(self, source: &Source) -> impl Iterator<Item = Finding> {
        let (id, Report { malformed, findings, .. }) = (self.id, self.report);
        let place = message!("{} ({}:{})", id, source.file, source.line);
        let refused = malformed.into_iter().map(move |Refusal { field, message, .. }| {
            let message = format!(
                "the API server would refuse it, so it is left out. {field}: {}",
                words::with_full_stop(&message)
            );
            Finding { field, ..Finding::new(FindingCode::InvalidObject, Severity::Error, id.clone(), message) }
        });
        refused.chain(findings).map(move |it| Finding { message: message!("{}: {}", place, it.message), ..it })
    }
}
