//! Checks an object against the API server's schema: values of the wrong type, and unknown or repeated fields.

use serde_json::Value;

use super::{
    document::Document,
    pod_fields,
    schema::Schema,
    served,
    suggest::{self, Ancestor, Guess},
    wrong_type,
};
use crate::{
    input::{allow_list, syntax::push_key, trim::Keep},
    model::{Finding, FindingCode, Kind, ObjectRef, Refusal, Severity, VersionedRefusal, group_of, spec_path},
};

/// Of each of the two lists, for one object.
const MOST: usize = 30;
/// Up to this minor version the API server drops a pod's device claims unread.
const LAST_WITHOUT_CLAIMS: u32 = 33;
/// And up to this one its `hostnameOverride`.
const LAST_WITHOUT_OVERRIDE: u32 = 34;

pub(super) struct Report {
    pub malformed: Vec<Refusal>,
    pub by_version: Vec<VersionedRefusal>,
    pub findings: Vec<Finding>,
}

pub(super) fn check(kind: Kind, document: &Document, subject: &ObjectRef) -> Report {
    let report = Report { malformed: check_type(kind, document), by_version: Vec::new(), findings: Vec::new() };
    let fields = match kind {
        _ if document.of.api_version != kind.api_version() && !kind.is_workload() => Fields::Unchecked,
        Kind::Rollout => Fields::OfPlacement,
        _ => Fields::All,
    };
    let mut walk = Walk { fields, document, subject, path: String::new(), ancestors: Vec::new(), report };
    walk.value(&document.value, &Schema::of(kind), Some(allow_list::of(kind)));
    let mut report = walk.report;
    if kind.is_workload() {
        let path = spec_path(kind);
        let spec = path.split('.').fold(&document.value, |value, key| &value[key]);
        report.malformed.extend(pod_fields::against_os(spec, path).into_iter().take(MOST));
        let of_claims = pod_fields::in_claims(spec, path).into_iter().take(MOST);
        report
            .by_version
            .extend(of_claims.map(|refusal| VersionedRefusal { accepted: 0..=LAST_WITHOUT_CLAIMS, refusal }));
        let of_hostname = pod_fields::in_hostname(spec, path);
        report
            .by_version
            .extend(of_hostname.map(|refusal| VersionedRefusal { accepted: 0..=LAST_WITHOUT_OVERRIDE, refusal }));
    }
    report
}

/// Which unknown fields are refused.
#[derive(Clone, Copy, PartialEq)]
enum Fields {
    All,
    /// For a custom resource, whose schema in the cluster may be newer than ours.
    OfPlacement,
    /// For another version of a kind than the one in the schema.
    Unchecked,
}

fn check_type(kind: Kind, document: &Document) -> Vec<Refusal> {
    let (stated, served) = (&document.of, kind.api_version());
    let is_custom = |group: &str| group.contains('.') && !group.ends_with(".k8s.io");
    let api_version = match stated.api_version.as_str() {
        "" => Some(format!("it is missing: write apiVersion: {served}")),
        other if other == served || served::is_served(stated) => None,
        // A custom resource may be served in versions that are not known here.
        other if is_custom(group_of(other)) => None,
        other => Some(format!("Kubernetes does not serve {kind} in {other:?}: write {served}")),
    };
    let spelling = (stated.kind != kind.name()).then(|| format!("{:?} is not a kind: write {kind}", stated.kind));
    let faults = [("apiVersion", api_version), ("kind", spelling)];
    faults.into_iter().filter_map(|(field, message)| Some(Refusal::invalid(field, message?))).collect()
}

struct Walk<'a> {
    fields: Fields,
    document: &'a Document,
    subject: &'a ObjectRef,
    path: String,
    /// The structs that enclose the current value, outermost first.
    ancestors: Vec<Ancestor>,
    report: Report,
}

impl Walk<'_> {
    /// `keep` is `None` outside the allow-list.
    fn value(&mut self, value: &Value, schema: &Schema, keep: Option<&'static Keep>) {
        let parent = self.path.len();
        match (schema, value) {
            (Schema::List(schema), Value::Array(items)) => {
                for (at, item) in items.iter().enumerate() {
                    self.path.push_str(&format!("[{at}]"));
                    self.value(item, schema, keep.and_then(Keep::item));
                    self.path.truncate(parent);
                }
            }
            (Schema::Struct(name), Value::Object(fields)) => {
                self.ancestors.push(Ancestor { path: self.path.clone(), name, keep });
                fields.iter().for_each(|(key, value)| self.field(key, value, schema, keep));
                self.ancestors.pop();
            }
            (Schema::Map(_), Value::Object(entries)) => {
                entries.iter().for_each(|(key, value)| self.field(key, value, schema, keep));
            }
            _ if self.report.malformed.len() >= MOST => {}
            _ => {
                let fault = wrong_type::explain(value, schema, keep.is_some_and(Keep::is_scalar));
                self.report.malformed.extend(fault.map(|message| Refusal::invalid(&self.path, message)));
            }
        }
    }

    fn field(&mut self, key: &str, value: &Value, parent: &Schema, keep: Option<&'static Keep>) {
        let length = self.path.len();
        push_key(&mut self.path, key);
        if self.document.duplicates.contains(&self.path) {
            let message = format!("{} is given more than once, and only the last one counts.", self.path);
            self.note(FindingCode::DuplicateField, Severity::Warning, message, String::new());
        }
        if let Some(accepted) =
            parent.versions_of(key).filter(|_| self.fields == Fields::All && self.report.by_version.len() < MOST)
        {
            let versions = match *accepted.end() {
                u32::MAX => format!("1.{} and later", accepted.start()),
                last => format!("1.{} to 1.{last}", accepted.start()),
            };
            let refusal = Refusal::invalid(&self.path, format!("only Kubernetes {versions} have this field"));
            self.report.by_version.push(VersionedRefusal { accepted, refusal });
        }
        match parent.under(key) {
            Some(schema) => self.value(value, schema, keep.and_then(|keep| keep.under(key))),
            None if self.report.malformed.len() < MOST => self.unknown(key),
            None => {}
        }
        self.path.truncate(length);
    }

    fn unknown(&mut self, key: &str) {
        let guess = match self.fields {
            Fields::All => Some(
                suggest::of_placement(key, &self.ancestors).unwrap_or_else(|| suggest::of_any(key, &self.ancestors)),
            ),
            Fields::OfPlacement => suggest::of_placement(key, &self.ancestors),
            Fields::Unchecked => None,
        };
        let Some(Guess { path, advice }) = guess else { return };
        self.report
            .malformed
            .push(Refusal::invalid(&self.path, format!("there is no such field; {}", advice.trim_end_matches('.'))));
        if !path.is_empty() {
            self.note(FindingCode::UnknownField, Severity::Error, format!("{} should be {path}.", self.path), path);
        }
    }

    fn note(&mut self, code: FindingCode, severity: Severity, message: String, suggestion: String) {
        if self.report.findings.len() < MOST {
            let finding = Finding::new(code, severity, self.subject.clone(), message);
            self.report.findings.push(Finding { field: self.path.clone(), suggestion, ..finding });
        }
    }
}
