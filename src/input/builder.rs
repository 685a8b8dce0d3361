//! Objects into a snapshot.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::{
    allow_list,
    carried::{self, CarriedPods},
    contents::{Content, Contents},
    decode::{self, Insertion, Known, Settings, Shapes, Unjoined},
    discovery,
    object::{HashedObject, Identity, Object},
    sharing::Shared,
};
use crate::model::{Half, Kind, ObjectRef, Snapshot, SnapshotInfo, Unreadable};

/// Gives the same snapshot whatever order the objects come in. Of two with one name, the last counts.
#[derive(Default)]
pub struct SnapshotBuilder {
    entries: Vec<Entry>,
    carried: Option<CarriedPods>,
    shapes: Shapes,
    /// What has been settled so far.
    snapshot: Unjoined,
    contents: Contents,
    kinds: BTreeSet<Kind>,
}

struct Entry {
    id: Identity,
    content: Option<Content>,
    insertion: Insertion,
    settings: Option<Arc<Settings>>,
}

/// What a stored snapshot is built from.
pub enum Ingredient {
    Object(HashedObject),
    Known(Identity, Content, Known, Option<Arc<Settings>>),
    Pods(CarriedPods),
    /// Those of the snapshot that the known objects and the pods come from.
    Shared(Arc<Shared>),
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
        match ingredient {
            Ingredient::Object(held) => {
                let entry = Entry { content: Some(Content::of(&held)), ..self.entry(&held.object) };
                self.entries.push(entry);
            }
            Ingredient::Known(id, content, known, settings) => {
                self.entries.push(Entry { id, content: Some(content), insertion: known.insertion(), settings });
            }
            Ingredient::Pods(pods) => self.carried = Some(pods),
            Ingredient::Shared(shared) => self.contents.shared = shared,
        }
    }

    /// Adds the objects of a builder that has settled none.
    pub fn absorb(&mut self, other: Self) {
        self.entries.extend(other.entries);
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

    pub fn finish_with_contents(mut self, info: SnapshotInfo) -> (Snapshot, Contents) {
        self.settle_all();
        let Unjoined { nodes, pods, mut objects, mut unreadable, groups } = self.snapshot;
        // Either half may have been settled first.
        unreadable.sort_by_cached_key(|it| it.object.kind.known());
        objects.trimmed_fields = Arc::new(allow_list::trimmed_fields(&info, |kind| self.kinds.contains(&kind)));
        let mut snapshot = Snapshot { info, nodes, pods, objects, unreadable };
        groups.add_to(&mut snapshot);
        (snapshot, self.contents)
    }

    /// What the snapshot's groups would be made from.
    pub fn group_sources(mut self) -> super::groups::GroupSources {
        self.settle_all();
        self.snapshot.groups
    }

    fn settle_all(&mut self) {
        self.settle();
        discovery::withhold_unread_tags(&mut self.snapshot.groups.aws, &self.snapshot.objects.scalers);
    }

    /// Puts the objects so far in their places, which is most of the work of finishing. Any later ones must be of
    /// another half.
    pub fn settle(&mut self) {
        self.shapes = Shapes::default();
        let (mut entries, carried) = (std::mem::take(&mut self.entries), self.carried.take());
        entries.reverse();
        entries.sort_by(|one, other| one.id.cmp(&other.id));
        entries.dedup_by(|one, other| one.id == other.id);
        let has_kubernetes = carried.is_some() || entries.iter().any(|entry| entry.id.0.half() == Half::Kubernetes);

        let Self { snapshot, contents, kinds, .. } = self;
        let (mut pod_contents, mut all_settings) = (Vec::new(), Vec::new());
        let carried_contents = carried.as_ref().map_or(0, |it| it.contents.len());
        contents.reserve(carried_contents + entries.iter().filter(|entry| entry.content.is_some()).count());
        snapshot.pods.reserve_exact(entries.iter().filter(|entry| entry.id.0 == Kind::Pod).count());
        for Entry { id, content, insertion, settings } in entries {
            let position = snapshot.pods.len();
            insertion(snapshot);
            kinds.insert(id.0);
            contents.settings.extend(content.map(|it| it.hash).zip(settings.clone()));
            all_settings.extend(settings);
            match content {
                Some(it) if snapshot.pods.len() > position => pod_contents.push((it, position)),
                Some(it) => contents.add_other(it, id),
                None => {}
            }
        }
        if let Some(CarriedPods { pods, contents: carried, settings }) = carried {
            let merged = carried::merge(pods, std::mem::take(&mut snapshot.pods));
            kinds.extend(merged.pods.first().map(|_| Kind::Pod));
            snapshot.pods = merged.pods;
            carried.into_iter().for_each(|(it, at)| contents.add_pod(it, merged.of_carried[at as usize]));
            pod_contents.iter_mut().for_each(|(_, at)| *at = merged.of_new[*at]);
            all_settings.extend(settings.iter().map(|(_, it)| it.clone()));
            contents.settings.extend(settings);
        }
        pod_contents.into_iter().for_each(|(it, position)| contents.add_pod(it, position));
        contents.sort();
        all_settings.sort_by(|one, other| one.object.cmp(&other.object));
        all_settings.iter().for_each(|it| it.apply(Arc::make_mut(&mut snapshot.objects.scalers)));
        if has_kubernetes {
            contents.shared = Arc::new(Shared::clone(&contents.shared).extended_to(snapshot));
        }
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
