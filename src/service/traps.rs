//! Finds when the traps behind a turn were set. It goes back in ever longer steps, and where one passes a trap, it halves its
//! way to the snapshots on either side.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{catalog::Catalog, error::Error, workers::compute};
use crate::{
    advice::history::{Inquest, Trap},
    engine::Cluster,
};

/// The snapshots that are searched for traps have about so many objects in all.
const OBJECT_BUDGET: usize = 2_000_000;
const FEWEST_SEARCHED: usize = 6;
const MOST_SEARCHED: usize = 32;

pub(super) struct TrapSearch<'a> {
    pub catalog: &'a Catalog,
    pub cluster: &'a str,
    /// Of the snapshots before the turn, the newest first.
    pub times: Vec<Timestamp>,
    pub inquest: Arc<Mutex<Inquest>>,
    /// By place in `times`.
    pub seen: BTreeMap<usize, Vec<Trap>>,
}

impl TrapSearch<'_> {
    /// `objects` is the size of a snapshot.
    pub async fn run(mut self, objects: usize) -> Result<(), Error> {
        let steps = (OBJECT_BUDGET / objects.max(1)).clamp(FEWEST_SEARCHED, MOST_SEARCHED);
        let growth = (self.times.len() as f64).powf(1.0 / steps as f64);
        let mut places =
            Vec::from_iter((0..=steps).map(|step| (growth.powi(step as i32).round() as usize).max(step + 1)));
        places.iter_mut().for_each(|place| *place = (*place).min(self.times.len()).saturating_sub(1));
        places.dedup();
        let (mut named, mut nearer) = (Vec::new(), None);
        for place in places {
            let mut by_place: BTreeMap<usize, Vec<Trap>> = BTreeMap::new();
            for trap in self.traps_at(place).await?.into_iter().filter(|it| !named.contains(it)) {
                let (mut set, mut unset) = (nearer.unwrap_or(0), place);
                while unset - set > 1 {
                    let middle = set.midpoint(unset);
                    *if self.traps_at(middle).await?.contains(&trap) { &mut unset } else { &mut set } = middle;
                }
                by_place.entry(unset).or_default().push(trap);
            }
            for (unset, traps) in by_place {
                let (before, inquest) = (self.load(Some(unset)).await?, self.inquest.clone());
                let after = self.load(unset.checked_sub(1)).await?;
                named.extend(traps.clone());
                compute(move || Ok(before.inspect(|it| inquest.lock().blame(&traps, it, after.as_deref())))).await?;
            }
            nearer = Some(place);
            if !self.inquest.lock().seeks_traps() {
                break;
            }
        }
        Ok(())
    }

    async fn traps_at(&mut self, place: usize) -> Result<Vec<Trap>, Error> {
        if !self.seen.contains_key(&place) {
            let (past, inquest) = (self.load(Some(place)).await?, self.inquest.clone());
            let traps = compute(move || Ok(past.map(|it| inquest.lock().traps_since(&it)).unwrap_or_default())).await?;
            self.seen.insert(place, traps);
        }
        Ok(self.seen[&place].clone())
    }

    async fn load(&self, place: Option<usize>) -> Result<Option<Arc<Cluster>>, Error> {
        let Some(time) = place.and_then(|it| self.times.get(it)) else { return Ok(None) };
        let Some(snapshot) = self.catalog.store.snapshot_at(self.cluster, *time).await? else { return Ok(None) };
        self.catalog.cache.peek(&snapshot, false).await.map(Some)
    }
}
