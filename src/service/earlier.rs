//! A cluster's newest snapshot, as the next ingest uses it. An object that it has is not trimmed again or sent to the
//! database, and most are not decoded again either.

use std::sync::Arc;

use crate::{
    engine::{Cluster, index::PodId},
    input::{
        ALLOW_LIST_VERSION, Content, Contents, Half, Hash, Identity, Ingredient, Kind, Known, Whereabouts, hash_order,
    },
    store::{StoredHalf, StoredSnapshot, Unchanged},
};

#[derive(Clone)]
pub(super) struct Earlier {
    pub snapshot: Arc<StoredSnapshot>,
    pub cluster: Arc<Cluster>,
    pub contents: Arc<Contents>,
}

impl Earlier {
    /// What another allow-list has trimmed may not be as this one would leave it.
    fn usable(&self, half: Half) -> Option<&StoredHalf> {
        let (_, stored) = self.snapshot.halves().find(|(own, _)| *own == half)?;
        (stored.info.allow_list == ALLOW_LIST_VERSION).then_some(stored)
    }

    /// The object with this hash, and what it decodes to if that can be taken over.
    pub fn find(&self, hash: &Hash) -> Option<(Identity, Option<Known>)> {
        let (identity, known) = self.at(self.contents.find(hash)?);
        self.usable(identity.0.half()).map(|_| (identity, known))
    }

    pub fn at(&self, whereabouts: Whereabouts) -> (Identity, Option<Known>) {
        let Cluster { nodes, objects, .. } = &*self.cluster;
        match whereabouts {
            Whereabouts::Pod(position) => {
                let pod = &self.cluster.pod(position as PodId).pod;
                ((Kind::Pod, pod.shape.namespace.clone(), pod.name.clone()), Some(Known::Pod(pod.clone())))
            }
            Whereabouts::Other(identity @ (Kind::Node, _, name)) => {
                (identity.clone(), nodes.find(name).map(|node| Known::Node(nodes.get(node).clone())))
            }
            Whereabouts::Other(identity) => (identity.clone(), Known::among(objects, identity)),
        }
    }

    /// For an object of this snapshot, and what it decodes to.
    pub fn ingredient(&self, identity: Identity, content: Content, known: Known) -> Ingredient {
        Ingredient::Known(identity, content, known, self.contents.settings.get(&content.hash).cloned())
    }

    /// The half of that name, unless it has an object of a kind that only a newer release reads.
    pub fn base(&self, name: &str) -> Option<Half> {
        let (half, stored) = self.snapshot.base(name)?;
        (self.contents.hashes(half).count() == stored.counts.values().sum::<usize>()).then_some(half)
    }

    /// `kept` are the objects of a new half that [`Self::find`] has found.
    pub fn unchanged(&self, half: Half, mut kept: Vec<(Kind, Hash)>) -> Option<Unchanged> {
        let earlier = self.usable(half)?.clone();
        kept.sort_by(|(_, one), (_, other)| hash_order(one).cmp(&hash_order(other)));
        let mut ahead = kept.iter().map(|(_, hash)| hash).peekable();
        let gone: Vec<Hash> =
            self.contents.hashes(half).filter(|hash| ahead.next_if_eq(hash).is_none()).copied().collect();
        // The contents lack any object of a kind that only a newer release reads.
        let is_whole = kept.len() + gone.len() == earlier.counts.values().sum::<usize>();
        Some(Unchanged { earlier, kept, gone: is_whole.then_some(gone) })
    }
}
