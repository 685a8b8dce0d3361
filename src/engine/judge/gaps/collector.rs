//! Collects gaps, each with the ways in which it could move a verdict.

use crate::{
    engine::{cluster::Cluster, scale_up},
    model::{Affects, Gap, GapCause, Kind, ObjectRef, OpenQuestion, Str, Verdict},
};

/// What the missing thing could do to a pod.
#[derive(Clone, Copy)]
pub struct Could {
    pub hinder: bool,
    pub help: bool,
}

impl Could {
    pub const NEITHER: Self = Self { hinder: false, help: false };
    pub const HINDER: Self = Self { hinder: true, help: false };
    pub const HELP: Self = Self { hinder: false, help: true };
    pub const EITHER: Self = Self { hinder: true, help: true };
}

pub struct Collector<'a> {
    pub cluster: &'a Cluster,
    found: Vec<(Gap, Could)>,
}

impl<'a> Collector<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, found: Vec::new() }
    }

    /// The gaps, of which those are decisive that could change this verdict. With no verdict, none is.
    pub fn finish(self, verdict: Option<Verdict>) -> Vec<Gap> {
        let is_decisive = |could: Could| match verdict {
            None | Some(Verdict::Rejected) => false,
            Some(Verdict::Blocked) => could.help,
            Some(_) => could.hinder,
        };
        self.found.into_iter().map(|(gap, could)| Gap { decisive: is_decisive(could), ..gap }).collect()
    }

    pub fn add(&mut self, gap: Gap, could: Could) {
        match self.found.iter_mut().find(|(known, _)| *known == gap) {
            Some((_, known)) => *known = Could { hinder: known.hinder || could.hinder, help: known.help || could.help },
            None => self.found.push((gap, could)),
        }
    }

    /// Notes a kind that was denied, failed or left out, and says whether it was.
    pub fn not_listed(&mut self, kind: Kind, could: Could) -> bool {
        let Some(gap) = self.cluster.info().coverage(kind).and_then(|coverage| coverage.gap(kind)) else {
            return false;
        };
        self.add(gap, could);
        true
    }

    /// The same for one namespace, which may have been listed by itself.
    pub fn not_listed_in(&mut self, kind: Kind, namespace: &str, could: Could) -> bool {
        !self.cluster.info().is_collected_in(kind, namespace) && self.not_listed(kind, could)
    }

    pub fn unreadable(&mut self, kind: Kind, concerns: impl Fn(&ObjectRef) -> bool, could: Could) {
        for unreadable in self.cluster.unreadable.iter().filter(|it| it.object.kind == kind && concerns(&it.object)) {
            self.add(unreadable.gap(), could);
        }
    }

    /// Notes a kind that was not listed, and its unreadable objects in one namespace or with `None` in any.
    pub fn incomplete(&mut self, kind: Kind, namespace: Option<&Str>, could: Could) {
        self.not_listed_in(kind, namespace.map_or("", Str::as_str), could);
        self.unreadable(kind, |object| namespace.is_none_or(|namespace| object.namespace == *namespace), could);
    }

    /// For an object that the pod refers to and that was not found. With an empty name, any of the kind will do.
    pub fn dependency(&mut self, kind: Kind, namespace: &str, name: &str, could: Could) {
        let object = ObjectRef::new(kind, namespace, name);
        self.unreadable(kind, |other| name.is_empty() || *other == object, could);
        if !self.not_listed_in(kind, namespace, could) && self.cluster.info().coverage(kind).is_none() {
            self.add(Gap::new(object, GapCause::DependencyAbsent), could);
        }
    }

    pub fn trimmed(&mut self, affects: Affects, could: Could) {
        for gap in trimmed(self.cluster, affects) {
            self.add(gap, could);
        }
    }

    /// For a question that only objects of a missing kind could answer.
    pub fn unanswered(&mut self, kind: Kind, question: OpenQuestion, could: Could) {
        self.add(scale_up::gap(self.cluster, kind, "", question), could);
    }
}

/// One for each field that an older release dropped and that has this effect.
pub fn trimmed(cluster: &Cluster, affects: Affects) -> impl Iterator<Item = Gap> {
    cluster.objects.trimmed_fields.iter().filter(move |field| field.affects == affects).map(Gap::trimmed)
}
