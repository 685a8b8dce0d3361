//! Makes a half whole again, of which the stream has brought only what changed.

use rustc_hash::FxHashSet;

use super::upload::Upload;
use crate::{
    engine::index::PodId,
    input::{CarriedPods, Half, Hash, HashedObject, Identity, Ingredient, Kind, Whereabouts, fingerprint},
    model::{ObjectRef, cancel::checkpoint},
    service::{earlier::Earlier, error::Error, workers::compute},
    store::Store,
};

/// The objects of the base that stay, and whose text is only in the database.
#[derive(Default)]
struct Unread {
    to_decode: Vec<Hash>,
    to_fingerprint: Vec<Hash>,
}

impl Upload {
    /// Adds what the half's base has and the stream did not replace or remove. A half with no base stays as it is.
    pub async fn completed(mut self, half: Half, store: &Store) -> Result<Self, Error> {
        let Some((removed, earlier)) = self.half(half).removed.take().zip(self.earlier.clone()) else {
            return Ok(self);
        };
        let base = earlier.clone();
        let (mut upload, unread) = compute(move || self.carry_over(half, &base, removed).map(|it| (self, it))).await?;

        let objects = store.objects_by_hash(&earlier.snapshot, &unread.to_decode).await?;
        upload = compute(move || {
            upload.fingerprint(half, &objects);
            objects.into_iter().try_for_each(|held| upload.keep(held.into()))?;
            Ok(upload)
        })
        .await?;

        let system = upload.half(half).fingerprint.system_namespace();
        if system.is_some_and(|hash| earlier.contents.find(hash).is_some()) {
            return Ok(upload);
        }
        let objects = store.objects_by_hash(&earlier.snapshot, &unread.to_fingerprint).await?;
        compute(move || {
            upload.fingerprint(half, &objects);
            Ok(upload)
        })
        .await
    }

    fn carry_over(&mut self, half: Half, base: &Earlier, mut gone: FxHashSet<Identity>) -> Result<Unread, Error> {
        gone.extend(self.half(half).objects.keys().cloned());
        let mut unread = Unread::default();
        for (content, identity) in base.contents.others().filter(|(_, it)| it.0.half() == half && !gone.contains(it)) {
            checkpoint();
            let (identity @ (kind, ..), known) = base.at(Whereabouts::Other(identity));
            self.half(half).carried.push((kind, content.hash));
            match known {
                Some(known) => {
                    unread.to_fingerprint.extend(fingerprint::KINDS.contains(&kind).then_some(content.hash));
                    self.keep(base.ingredient(identity, *content, known))?;
                }
                None => unread.to_decode.push(content.hash),
            }
        }
        if half == Kind::Pod.half() {
            self.carry_pods_over(base, &gone)?;
        }
        Ok(unread)
    }

    fn carry_pods_over(
        &mut self,
        Earlier { cluster, contents, .. }: &Earlier,
        gone: &FxHashSet<Identity>,
    ) -> Result<(), Error> {
        let mut json_bytes = vec![None; contents.pods().count()];
        contents.pods().for_each(|(content, at)| json_bytes[at] = Some(content.bytes));
        for (kind, namespace, name) in gone {
            if let Some(entry) = cluster.find_pod(&ObjectRef::new(*kind, namespace.clone(), name.clone())) {
                json_bytes[entry.id as usize] = None;
            }
        }
        let (mut staying, mut places) = (Vec::new(), vec![None; json_bytes.len()]);
        for (at, bytes) in json_bytes.into_iter().enumerate().filter_map(|(at, bytes)| Some((at, bytes?))) {
            let entry = cluster.pod(at as PodId);
            self.count(Kind::Pod, &entry.shape().namespace, &entry.pod.name, bytes as usize)?;
            places[at] = Some(staying.len() as u32);
            staying.push(entry.id);
        }
        let kept: Vec<_> = contents.pods().filter_map(|(content, at)| Some((*content, places[at]?))).collect();
        self.half(Kind::Pod.half()).carried.extend(kept.iter().map(|(content, _)| (Kind::Pod, content.hash)));
        let settings = contents.settings_of_pods(|at| places[at].is_some());
        let cluster = cluster.clone();
        let pods = Box::new(staying.into_iter().map(move |id| cluster.pod(id).pod.clone()));
        self.keep(Ingredient::Pods(CarriedPods { pods, contents: kept, settings }))
    }

    fn fingerprint(&mut self, half: Half, objects: &[HashedObject]) {
        let fingerprint = &mut self.half(half).fingerprint;
        objects.iter().for_each(|HashedObject { hash, object }| fingerprint.add(object.kind, *hash, &object.json));
    }
}
