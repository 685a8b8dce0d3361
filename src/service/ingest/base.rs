//! Makes a half whole again, of which the stream has brought only what changed.

use rustc_hash::FxHashSet;

use super::upload::Upload;
use crate::{
    input::{Half, Hash, HashedObject, Identity, Ingredient, fingerprint},
    model::cancel::checkpoint,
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
        for (content, whereabouts) in base.contents.objects(half) {
            checkpoint();
            let (identity @ (kind, ..), known) = base.at(whereabouts);
            if gone.contains(&identity) {
                continue;
            }
            self.half(half).carried.push((kind, content.hash));
            match known {
                Some(known) => {
                    unread.to_fingerprint.extend(fingerprint::KINDS.contains(&kind).then_some(content.hash));
                    self.keep(Ingredient::Known(identity, content, known))?;
                }
                None => unread.to_decode.push(content.hash),
            }
        }
        Ok(unread)
    }

    fn fingerprint(&mut self, half: Half, objects: &[HashedObject]) {
        let fingerprint = &mut self.half(half).fingerprint;
        objects.iter().for_each(|HashedObject { hash, object }| fingerprint.add(object.kind, *hash, &object.json));
    }
}
