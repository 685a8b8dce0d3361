//! The order in which a batch's claims are offered a pod. Karpenter sorts them by their number of pods, and equals keep
//! their order. A claim only ever moves back, so no pod has to look at those behind the one that takes it.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::claim::Claim;
use crate::model::{CPU, MEMORY};

pub struct Packed<'a> {
    pub claim: Claim<'a>,
    pub pods: Vec<usize>,
    /// Among claims with as many pods, the least comes first.
    precedence: isize,
    /// It has no more CPU and memory left than this.
    spare: [i64; 2],
}

impl<'a> Packed<'a> {
    pub fn new(claim: Claim<'a>) -> Self {
        Self { claim, pods: Vec::new(), precedence: 0, spare: [i64::MAX; 2] }
    }

    /// `placed` counts the batch's pods. A new claim comes after its equals, and one that has grown before them.
    pub fn take(&mut self, claim: Claim<'a>, pod: usize, placed: isize) {
        self.precedence = if self.pods.is_empty() { placed } else { -placed };
        self.claim = claim;
        self.pods.push(pod);
    }

    /// For a claim that has turned a pod away, so that the next ones need not ask.
    pub fn note_full(&mut self) {
        self.spare = [CPU, MEMORY].map(|resource| self.claim.spare(resource));
    }

    pub fn rank(&self) -> (usize, isize) {
        (self.pods.len(), self.precedence)
    }
}

/// The claims that may yet take one kind of pod.
#[derive(Default)]
pub struct Turns {
    /// Each with its rank when it was last looked at.
    open: BinaryHeap<Reverse<((usize, isize), usize)>>,
    /// How many of the batch's claims it knows of.
    seen: usize,
}

impl Turns {
    /// Takes the first one out. `requests` are the pod's CPU and memory.
    pub fn next(&mut self, claims: &[Packed], requests: [i64; 2]) -> Option<usize> {
        let has_room = |at: &usize| requests.iter().zip(claims[*at].spare).all(|(wanted, spare)| *wanted <= spare);
        self.open.extend((self.seen..claims.len()).filter(has_room).map(|at| Reverse((claims[at].rank(), at))));
        self.seen = claims.len();
        loop {
            let Reverse((rank, at)) = self.open.pop()?;
            if rank == claims[at].rank() {
                return Some(at);
            }
            self.put_back(claims, at);
        }
    }

    pub fn put_back(&mut self, claims: &[Packed], at: usize) {
        self.open.push(Reverse((claims[at].rank(), at)));
    }
}
