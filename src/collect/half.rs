//! One half of a snapshot, as it is gathered and as it is written.

use std::{collections::BTreeMap, iter, ops::ControlFlow, sync::Arc};

use jiff::Timestamp;

use crate::{
    input::{self, ALLOW_LIST_VERSION, Collection, Item, Object},
    model::{Coverage, Half, HalfInfo, Kind, words},
};

const LONGEST_DETAIL: usize = 400;

/// Why a kind is incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// With the permission that was missing.
    Denied(String),
    Failed(String),
}

impl Fault {
    /// The text is partly another system's, so it is cut to one line of bounded length.
    pub fn failed(error: impl AsRef<str>) -> Self {
        let line = words::join(error.as_ref().split_whitespace(), " ");
        Self::Failed(line.chars().filter(|c| !c.is_control()).take(LONGEST_DETAIL).collect())
    }
}

#[derive(Clone, Debug)]
pub struct Collected {
    pub half: Half,
    /// No object is older than this.
    pub taken_at: Timestamp,
    pub objects: Vec<Arc<Object>>,
    coverage: BTreeMap<Kind, Option<Fault>>,
    pub(super) remarks: Vec<String>,
}

impl Collected {
    pub(super) fn new(half: Half, taken_at: Timestamp) -> Self {
        Self { half, taken_at, objects: Vec::new(), coverage: BTreeMap::new(), remarks: Vec::new() }
    }

    /// A kind may take several calls. One fault leaves it incomplete.
    pub(super) fn add(&mut self, kind: Kind, listed: Result<impl IntoIterator<Item = Arc<Object>>, Fault>) {
        self.cover(kind, listed.as_ref().err());
        self.objects.extend(listed.into_iter().flatten());
    }

    /// A denial is told before a failure, since it says what to do.
    pub(super) fn cover(&mut self, kind: Kind, fault: Option<&Fault>) {
        let held = self.coverage.entry(kind).or_default();
        if matches!((&held, fault), (None, _) | (Some(Fault::Failed(_)), Some(Fault::Denied(_)))) {
            *held = fault.cloned();
        }
    }

    pub(super) fn of(&self, kind: Kind) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.iter().filter(move |object| object.kind == kind)
    }

    pub(super) fn lacks(&self, kind: Kind) -> bool {
        !matches!(self.coverage.get(&kind), Some(None))
    }

    /// The first error, if every kind failed. Such a half says nothing, and must not replace an older one that does.
    pub(super) fn total_failure(&self) -> Option<&str> {
        let errors = self.coverage.values().map(|fault| match fault {
            Some(Fault::Failed(error)) => Some(error.as_str()),
            _ => None,
        });
        errors.collect::<Option<Vec<_>>>()?.first().copied()
    }

    /// Equal content is then equal text.
    pub(super) fn sorted(mut self) -> Self {
        self.objects.sort_by(|a, b| (a.kind, &a.namespace, &a.name).cmp(&(b.kind, &b.namespace, &b.name)));
        self.objects.dedup_by(|a, b| (a.kind, &a.namespace, &a.name) == (b.kind, &b.namespace, &b.name));
        self
    }

    pub fn is_whole(&self) -> bool {
        self.coverage.iter().all(|(kind, fault)| fault.is_none() || kind.is_optional())
    }

    /// What is missing, and what to do about it.
    pub fn warnings(&self) -> Vec<String> {
        self.faults(false).into_iter().chain(self.remarks.iter().cloned()).collect()
    }

    /// The same, of what a snapshot can do without.
    pub fn notes(&self) -> Vec<String> {
        self.faults(true)
    }

    /// The kinds that were denied.
    pub fn denied(&self) -> Vec<Kind> {
        self.coverage
            .iter()
            .filter(|(_, fault)| matches!(fault, Some(Fault::Denied(_))))
            .map(|(kind, _)| *kind)
            .collect()
    }

    /// The warnings that are about no denial.
    pub fn failures(&self) -> Vec<String> {
        let mut rest =
            Self { objects: Vec::new(), coverage: self.coverage.clone(), remarks: self.remarks.clone(), ..*self };
        rest.coverage.retain(|_, fault| !matches!(fault, Some(Fault::Denied(_))));
        rest.warnings()
    }

    fn faults(&self, are_optional: bool) -> Vec<String> {
        let (mut denied, mut failed) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (kind, fault) in self.coverage.iter().filter(|(kind, _)| kind.is_optional() == are_optional) {
            match fault {
                Some(Fault::Denied(permission)) => denied.entry(permission).or_default().push(kind),
                Some(Fault::Failed(error)) => failed.entry(error).or_default().push(kind),
                None => {}
            }
        }
        let grantee = if self.half == Half::Aws { "IAM policy" } else { "ClusterRole" };
        let denied = denied.into_iter().map(|(permission, kinds)| {
            format!("{} could not be collected: grant `{permission}` in the collector's {grantee}", words::list(kinds))
        });
        let failed =
            failed.into_iter().map(|(error, kinds)| format!("{} could not be collected: {error}", words::list(kinds)));
        denied.chain(failed).collect()
    }

    pub fn info(&self) -> HalfInfo {
        let coverage = self.coverage.iter().map(|(kind, fault)| {
            let coverage = match fault {
                None => Coverage::Collected,
                Some(Fault::Denied(permission)) => Coverage::Denied(permission.into()),
                Some(Fault::Failed(error)) => Coverage::Failed(error.into()),
            };
            // The whole error is for the collector's own log.
            (kind.name().into(), input::trim_coverage(coverage))
        });
        HalfInfo { taken_at: self.taken_at, allow_list: ALLOW_LIST_VERSION, coverage: coverage.collect() }
    }

    /// The Collection document and then each object: one line of JSON each, for a file and a server alike.
    pub fn into_lines(self) -> impl Iterator<Item = String> + Send + use<> {
        let info = self.info();
        let objects = self.objects.into_iter().map(|object| format!("{}\n", object.json));
        iter::once(Collection { half: self.half, info }.to_string() + "\n").chain(objects)
    }
}

/// The objects of one kind in a reply, read as if from a file. This is the only way to make an [`Object`].
pub(super) fn trim(kind: Kind, reply: &str) -> Result<Vec<Arc<Object>>, Fault> {
    let mut objects = Vec::new();
    let read = input::read_bytes("the reply", reply.as_bytes(), &mut |item| {
        if let Item::Object(object) = item
            && object.kind == kind
        {
            objects.push(Arc::new(object));
        }
        ControlFlow::Continue(())
    });
    read.map(|_| objects).map_err(|error| Fault::failed(format!("the reply could not be read: {}", error.cause)))
}
