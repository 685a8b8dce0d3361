//! Objects into a snapshot.

use std::sync::Arc;

use serde_json::Value;

use super::{
    allow_list,
    contents::{Content, Contents},
    decode::{self, Insertion, Known, Shapes, Unjoined},
    discovery,
    object::{HashedObject, Identity, Object},
};
use crate::model::{Kind, ObjectRef, Snapshot, SnapshotInfo, Unreadable};

/// Gives the same snapshot whatever order the objects come in. Of two with one name, the last counts.
#[derive(Default)]
pub struct SnapshotBuilder {
    entries: Vec<Entry>,
    shapes: Shapes,
}

struct Entry {
    id: Identity,
    content: Option<Content>,
    insertion: Insertion,
    /// For a program that adds nodes.
    settings: Option<Insertion>,
}

/// An object whose hash is known.
pub enum Ingredient {
    Object(HashedObject),
    Known(Identity, Content, Known),
}

impl From<HashedObject> for Ingredient {
    fn from(object: HashedObject) -> Self {
        Self::Object(object)
    }
}

impl SnapshotBuilder {
    /// An object that cannot be decoded is listed in [`Snapshot::unreadable`].
    pub fn add(&mut self, object: &Object) {
        let entry = self.entry(object);
        self.entries.push(entry);
    }

    /// Like [`Self::add`], and the object is then among the snapshot's [`Contents`].
    pub fn add_hashed(&mut self, ingredient: Ingredient) {
        let entry = match ingredient {
            Ingredient::Object(held) => Entry { content: Some(Content::of(&held)), ..self.entry(&held.object) },
            Ingredient::Known(id, content, known) => {
                Entry { id, content: Some(content), insertion: known.insertion(), settings: None }
            }
        };
        self.entries.push(entry);
    }

    pub(super) fn try_add(&mut self, object: &Object) -> Result<(), decode::Fault> {
        self.decode(object).map(|entry| self.entries.push(entry))
    }

    fn entry(&mut self, object: &Object) -> Entry {
        let failed = |fault| Entry {
            id: object.identity(),
            content: None,
            insertion: unreadable(object, &fault),
            settings: None,
        };
        self.decode(object).unwrap_or_else(failed)
    }

    fn decode(&mut self, object: &Object) -> Result<Entry, decode::Fault> {
        let insertion = decode::decode(object, &mut self.shapes)?;
        Ok(Entry { id: object.identity(), content: None, insertion, settings: decode::settings_in(object) })
    }

    pub fn finish(self, info: SnapshotInfo) -> Snapshot {
        self.finish_with_contents(info).0
    }

    pub fn finish_with_contents(self, info: SnapshotInfo) -> (Snapshot, Contents) {
        let trimmed = allow_list::trimmed_fields(&info, |kind| self.entries.iter().any(|entry| entry.id.0 == kind));
        let (Unjoined { nodes, pods, mut objects, unreadable, groups }, contents) = self.insert_all();
        objects.trimmed_fields = Arc::new(trimmed);
        let mut snapshot = Snapshot { info, nodes, pods, objects, unreadable };
        groups.add_to(&mut snapshot);
        (snapshot, contents)
    }

    /// What the snapshot's groups would be made from.
    pub fn group_sources(self) -> super::groups::GroupSources {
        self.insert_all().0.groups
    }

    fn insert_all(self) -> (Unjoined, Contents) {
        let Self { mut entries, shapes } = self;
        drop(shapes);
        entries.reverse();
        entries.sort_by(|one, other| one.id.cmp(&other.id));
        entries.dedup_by(|one, other| one.id == other.id);
        let mut snapshot = Unjoined::default();
        let mut contents = Contents::with_capacity(entries.iter().filter(|entry| entry.content.is_some()).count());
        snapshot.pods.reserve_exact(entries.iter().filter(|entry| entry.id.0 == Kind::Pod).count());
        for Entry { id, content, insertion, settings } in entries {
            let position = snapshot.pods.len();
            insertion(&mut snapshot);
            match content {
                Some(it) if snapshot.pods.len() > position && settings.is_none() => contents.add_pod(it, position),
                Some(it) => contents.add_other(it, id, settings.is_some()),
                None => {}
            }
            if let Some(insertion) = settings {
                insertion(&mut snapshot);
            }
        }
        discovery::withhold_unread_tags(&mut snapshot.groups.aws, &snapshot.objects.scalers);
        let workloads = Arc::make_mut(&mut snapshot.objects.workloads).values_mut();
        let templates = workloads.map(|workload| &mut Arc::make_mut(workload).template);
        decode::share_equal(snapshot.pods.iter_mut().map(|pod| &mut pod.shape).chain(templates));
        (snapshot, contents.sorted())
    }
}

fn unreadable(object: &Object, fault: &decode::Fault) -> Insertion {
    let pod: Value =
        if object.kind == Kind::Pod { serde_json::from_str(&object.json).unwrap_or_default() } else { Value::Null };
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
