//! The files of a change: manifests, and what bounds replicas or defines nodes.

mod bounds;
mod declared;
mod parse;
mod terraform;

use serde_json::Value;

use self::parse::parse;
use super::{
    documents::Type,
    error::{ReadError, Stop},
    limits::{Budget, weight},
    manifest::{self, Operators},
    object::Object,
    syntax::Piece,
};
use crate::model::{ChangeSet, Kind, Source, words};

/// The documents that `place` has no use for, each trimmed.
enum Extra {
    Bounds(bounds::Stated),
    Declared(Object),
    Plan(terraform::Plan),
}

/// Reads files that are each a name and its bytes. `default_namespace` is for the objects that state none.
pub fn read_change(files: &[(&str, &[u8])], default_namespace: &str, budget: &Budget) -> Result<ChangeSet, ReadError> {
    let (manifest, objects) = manifest::read_any(files, default_namespace, budget)?;
    let mut change = ChangeSet { manifest, ..ChangeSet::default() };
    let mut is_empty = objects == 0;
    for &(name, bytes) in files {
        for (line, extra) in extras(name, bytes, budget)? {
            let source = Source { file: name.into(), line: line.try_into().unwrap_or(u32::MAX) };
            let located = |cause: String| ReadError { line: Some(line), ..ReadError::new(name, cause) };
            match extra {
                Extra::Bounds(stated) => change.bounds.push(stated.read(source, default_namespace).map_err(located)?),
                Extra::Declared(object) => change.plans.extend(declared::read(&object, &source).map_err(located)?),
                Extra::Plan(plan) => change.plans.extend(plan.read(&source).map_err(located)?),
            }
            is_empty = false;
        }
    }
    if is_empty {
        let cause = "there is nothing to check: expected Kubernetes objects, an eksctl ClusterConfig, or the output of \
                     `terraform show -json PLAN`";
        return Err(ReadError::new(words::list(files.iter().map(|(name, _)| name)), cause));
    }
    Ok(change)
}

/// A file as it may leave the machine: it gives the same answer, and holds no value from outside the allow-lists.
pub fn strip_change(name: &str, bytes: &[u8], operators: &Operators) -> Result<String, ReadError> {
    let mut lines = manifest::stripped(name, bytes, operators, |of| !is_extra(of))?;
    lines.retain(|(_, json)| !is_values(json));
    for (line, extra) in extras(name, bytes, &Budget::default())? {
        let json = match extra {
            Extra::Bounds(stated) => serde_json::to_string(&stated),
            Extra::Declared(object) => Ok(object.json),
            Extra::Plan(plan) => serde_json::to_string(&plan),
        };
        lines.push((line, json.map_err(|error| ReadError::new(name, error))?));
    }
    lines.sort_by_key(|(line, _)| *line);
    Ok(manifest::on_their_lines(lines))
}

/// A chart's values may have the key `kind`.
fn is_values(json: &str) -> bool {
    serde_json::from_str::<Value>(json)
        .is_ok_and(|it| it["apiVersion"] == "" && it["metadata"].is_null() && it["spec"].is_null())
}

fn declared_kind(of: &Type) -> Option<Kind> {
    Kind::recognise(&of.api_version, &of.kind).filter(|kind| declared::KINDS.contains(kind))
}

fn is_extra(of: &Type) -> bool {
    bounds::is_one(of) || declared_kind(of).is_some() || of.kind == terraform::KIND
}

fn extras(name: &str, bytes: &[u8], budget: &Budget) -> Result<Vec<(u64, Extra)>, ReadError> {
    manifest::each_of(name, bytes, budget, |of, piece| Ok(extra(of, piece, budget)?.map(|it| (piece.line, it))))
}

fn extra(of: &Type, piece: Piece<'_>, budget: &Budget) -> Result<Option<Extra>, Stop> {
    let may_be_plan = of.kind.is_empty()
        && ["\"format_version\"", "\"terraform_version\""].iter().all(|key| piece.json.contains(key));
    if !is_extra(of) && !may_be_plan {
        // Loose JSON seems to have no kind, and is read again once it is found at fault.
        return if of.kind.is_empty() { piece.check().map(|()| None) } else { Ok(None) };
    }
    if let Some(kind) = declared_kind(of) {
        budget.keep(weight(piece.json), piece.line)?;
        return Ok(Object::trim(kind, &of.api_version, piece.json, piece.line)?.map(Extra::Declared));
    }
    let fault = |cause: String| Stop::at(piece.line, cause);
    let extra = if may_be_plan {
        terraform::Plan::trim(piece.json).map(Extra::Plan)
    } else {
        budget.keep(weight(piece.json), piece.line)?;
        let value: Value = serde_json::from_str(piece.json).map_err(|error| Stop::json(piece.line, &error))?;
        if bounds::is_one(of) { parse(value).map(Extra::Bounds) } else { parse(value).map(Extra::Plan) }
    };
    extra.map(Some).map_err(fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stripped_plan_holds_no_secret_and_stays_as_it_is() {
        let plans = std::fs::read_dir("tests/fixtures/changes/plans")
            .unwrap()
            .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
        let strip = |text: &str| strip_change("plan", text.as_bytes(), &Operators::default()).unwrap();
        let mut with_user_data = 0;
        for plan in plans {
            let stripped = strip(&plan);
            // The second is how a script starts in base64.
            assert!(
                ["hunter2", "IyEvYmlu"].iter().all(|secret| plan.contains(secret) && !stripped.contains(secret)),
                "{stripped}"
            );
            assert_eq!(strip(&stripped), stripped);
            with_user_data += usize::from(stripped.contains("UserData"));
        }
        assert!(with_user_data > 0);
    }
}
