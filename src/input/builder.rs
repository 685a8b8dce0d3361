//! Objects into a snapshot.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Kind, Object,
    decode::{self, Filing, Shapes},
};
use crate::model::{ObjectRef, Snapshot, SnapshotInfo, Str, Unreadable};

/// Gives the same snapshot whatever order the objects come in. Of two with one name, the last counts.
#[derive(Default)]
pub struct SnapshotBuilder {
    entries: Vec<Entry>,
    shapes: Shapes,
}

struct Entry {
    id: (Kind, Str, Str),
    filing: Filing,
}

impl SnapshotBuilder {
    /// An object that cannot be decoded is listed in [`Snapshot::unreadable`].
    pub fn add(&mut self, object: &Object) {
        if let Err(fault) = self.try_add(object) {
            self.file(object, unreadable(object, &fault));
        }
    }

    pub(super) fn try_add(&mut self, object: &Object) -> Result<(), decode::Fault> {
        let filing = (object.kind.row().decode)(object, &mut self.shapes)?;
        self.file(object, decode::with_settings(object, filing));
        Ok(())
    }

    fn file(&mut self, object: &Object, filing: Filing) {
        self.entries.push(Entry { id: (object.kind, Str::new(&object.namespace), Str::new(&object.name)), filing });
    }

    pub fn finish(self, info: SnapshotInfo) -> Snapshot {
        let Self { mut entries, shapes } = self;
        drop(shapes);
        entries.reverse();
        entries.sort_by(|one, other| one.id.cmp(&other.id));
        entries.dedup_by(|one, other| one.id == other.id);
        let mut snapshot = Snapshot { info, ..Snapshot::default() };
        snapshot.pods.reserve_exact(entries.iter().filter(|entry| entry.id.0 == Kind::Pod).count());
        for entry in entries {
            (entry.filing)(&mut snapshot);
        }
        let workloads = Arc::make_mut(&mut snapshot.objects.workloads).values_mut();
        let templates = workloads.map(|workload| &mut Arc::make_mut(workload).template);
        decode::share_equal(snapshot.pods.iter_mut().map(|pod| &mut pod.shape).chain(templates));
        snapshot
    }
}

fn unreadable(object: &Object, fault: &decode::Fault) -> Filing {
    let pod: Value = Some(object)
        .filter(|object| object.kind == Kind::Pod)
        .and_then(|pod| serde_json::from_str(&pod.json).ok())
        .unwrap_or_default();
    if matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")) {
        return Box::new(|_| {});
    }
    let unreadable = Unreadable {
        object: ObjectRef::new(object.kind.name(), &object.namespace, &object.name),
        cause: fault.to_string(),
        node: pod["spec"]["nodeName"].as_str().unwrap_or_default().into(),
    };
    Box::new(|snapshot| snapshot.unreadable.push(unreadable))
}
