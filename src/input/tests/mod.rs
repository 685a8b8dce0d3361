//! Tests of the module through its interface.

mod aws;
mod damage;
mod eksctl;
mod forms;
mod karpenter;
mod manifests;
mod secrets;
mod settings;
mod snapshots;
mod trimming;
mod unknown_fields;
mod user_data;

use std::ops::ControlFlow;

use super::*;
use crate::model::{Manifest, Snapshot, SnapshotInfo, Submitted};

fn items(bytes: impl AsRef<[u8]>) -> Result<Vec<Item>, ReadError> {
    let mut all = Vec::new();
    read_bytes("in", bytes.as_ref(), &mut |item| {
        all.push(item);
        ControlFlow::Continue(())
    })?;
    Ok(all)
}

fn objects(bytes: impl AsRef<[u8]>) -> Vec<Object> {
    let object = |item| if let Item::Object(object) = item { Some(object) } else { None };
    items(bytes).unwrap().into_iter().filter_map(object).collect()
}

fn build<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Snapshot {
    let mut builder = SnapshotBuilder::default();
    objects.into_iter().for_each(|object| builder.add(object));
    builder.finish(SnapshotInfo::default())
}

fn snapshot(text: &str) -> Snapshot {
    build(&objects(text))
}

/// Also checks that all is readable, that a second trimming changes nothing, and that the marker `hunter2` is gone.
fn trimmed(text: &str) -> Snapshot {
    let once = objects(text);
    for object in &once {
        assert!(!object.json.contains("hunter2"), "{}", object.json);
        assert_eq!(objects(&object.json), std::slice::from_ref(object));
    }
    let snapshot = build(&once);
    assert_eq!(snapshot.unreadable, []);
    snapshot
}

fn group_sources(text: &str) -> super::groups::GroupSources {
    trimmed(text);
    let mut builder = SnapshotBuilder::default();
    objects(text).iter().for_each(|object| builder.add(object));
    builder.group_sources()
}

/// Also holds every manifest in these tests to the promise of `strip_manifest`.
fn manifest(text: &str) -> Manifest {
    let manifest = read_manifest("app.yaml", text.as_bytes(), "shop").unwrap();
    let stripped = strip_manifest("app.yaml", text.as_bytes(), &Operators::default()).unwrap().into_bytes();
    assert_eq!(format!("{:#?}", read_manifest("app.yaml", &stripped, "shop").unwrap()), format!("{manifest:#?}"));
    manifest
}

/// A Deployment with more fields, in YAML's flow style, in its spec, its pod spec and its container.
fn deployment(spec: &str, pod: &str, container: &str) -> Submitted {
    let template = format!("{{spec: {{containers: [{{name: main, {container}}}], {pod}}}}}");
    let text = format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec: {{template: {template}, {spec}}}"
    );
    manifest(&text).workloads.remove(0)
}
