//! What goes into the store and what comes out, and their stored forms.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::types::time::OffsetDateTime;

use crate::{
    input::{ALLOW_LIST_VERSION, Half, Hash, HashedObject, Kind, fingerprint::Fingerprint, hash_order},
    model::{Coverage, HalfInfo, SnapshotInfo, Str},
};

/// How a new half relates to an earlier one, which saves sending the objects that both have.
#[derive(Clone, Debug)]
pub struct Unchanged {
    pub earlier: StoredHalf,
    /// The objects that both have.
    pub kept: Vec<(Kind, Hash)>,
    /// The rest of the earlier half's, if they are known.
    pub gone: Option<Vec<Hash>>,
}

/// Where a half's pods are. The type `pod_scope`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "pod_scope", rename_all = "snake_case")]
pub enum PodScope {
    /// In kube-system and elsewhere.
    Wide,
    /// All or none are in kube-system, and the sender has not said that there are no more.
    SomeNamespaces,
    Other,
}

/// One collection of one side of a cluster, ready to be written.
#[derive(Clone, Debug)]
pub struct NewHalf {
    pub(super) half: Half,
    pub(super) stored: StoredHalf,
    pub(super) objects: Vec<HashedObject>,
    pub(super) unchanged: Option<Unchanged>,
    pub(super) pod_scope: PodScope,
    pub(super) fingerprint: Fingerprint,
    /// The sender has said that another cluster may have taken the name.
    pub(super) may_be_rebuilt: bool,
}

impl NewHalf {
    /// `objects` holds each object once, but none that the earlier half of `unchanged` has. A kind that has an object
    /// counts as collected, unless `info` says otherwise.
    pub fn new(half: Half, mut info: HalfInfo, objects: Vec<HashedObject>, unchanged: Option<Unchanged>) -> Self {
        // Postgres keeps microseconds.
        info.taken_at = Timestamp::from_microsecond(info.taken_at.as_microsecond()).unwrap_or(info.taken_at);
        let kept = unchanged.iter().flat_map(|it| it.kept.iter().copied());
        let all = kept.chain(objects.iter().map(|held| (held.object.kind, held.hash)));
        let mut by_kind = BTreeMap::<Kind, usize>::new();
        all.clone().for_each(|(kind, _)| *by_kind.entry(kind).or_default() += 1);
        let counts: BTreeMap<Str, usize> =
            by_kind.into_iter().map(|(kind, count)| (kind.name().into(), count)).collect();
        for kind in counts.keys() {
            info.coverage.entry(kind.clone()).or_insert(Coverage::Collected);
        }
        let digest = digest(all.map(|(_, hash)| hash).collect());
        let stored = StoredHalf { info, counts, example: false, digest };
        Self {
            half,
            stored,
            objects,
            unchanged,
            pod_scope: PodScope::Other,
            fingerprint: Fingerprint::default(),
            may_be_rebuilt: false,
        }
    }

    /// With what is needed to compare it with the halves beside it.
    pub fn described_by(self, fingerprint: Fingerprint, pod_scope: PodScope) -> Self {
        Self { fingerprint, pod_scope, ..self }
    }

    pub fn marked_as_rebuilt(self, may_be_rebuilt: bool) -> Self {
        Self { may_be_rebuilt, ..self }
    }

    pub fn marked_as_example(mut self, example: bool) -> Self {
        self.stored.example = example;
        self
    }

    pub fn half(&self) -> Half {
        self.half
    }
}

pub(super) fn digest(mut hashes: Vec<Hash>) -> Hash {
    hashes.sort_by(|one, other| hash_order(one).cmp(&hash_order(other)));
    Sha256::digest(hashes.as_flattened()).into()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredHalf {
    pub info: HalfInfo,
    /// How many objects it has of each kind that has any.
    pub counts: BTreeMap<Str, usize>,
    pub example: bool,
    pub(super) digest: Hash,
}

/// Everything about a snapshot but its objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSnapshot {
    pub id: i64,
    pub cluster: Str,
    pub(super) cluster_id: i32,
    /// Changes when what earlier snapshots add to this one does: the nodes of its empty groups, or the kinds that it omits.
    pub memory_revision: i64,
    /// It was read earlier, and whether there is a newer one could not be checked.
    pub may_be_stale: bool,
    pub kubernetes: Option<StoredHalf>,
    pub aws: Option<StoredHalf>,
}

impl StoredSnapshot {
    pub fn info(&self) -> SnapshotInfo {
        let info = |half: &Option<StoredHalf>| half.as_ref().map(|half| half.info.clone());
        SnapshotInfo {
            cluster: self.cluster.clone(),
            unnamed: false,
            id: Some(self.id),
            may_be_stale: self.may_be_stale,
            age_limit: None,
            live: None,
            example: self.halves().any(|(_, half)| half.example),
            kubernetes: info(&self.kubernetes),
            aws: info(&self.aws),
        }
    }

    pub fn halves(&self) -> impl Iterator<Item = (Half, &StoredHalf)> {
        [(Half::Kubernetes, &self.kubernetes), (Half::Aws, &self.aws)]
            .into_iter()
            .filter_map(|(half, stored)| Some((half, stored.as_ref()?)))
    }

    /// The half that has this [`StoredHalf::base_name`].
    pub fn base(&self, name: &str) -> Option<(Half, &StoredHalf)> {
        self.halves().find(|(half, stored)| stored.base_name(*half).is_some_and(|own| own == name))
    }

    /// The time of its later half.
    pub fn taken_at(&self) -> Timestamp {
        self.halves().map(|(_, half)| half.info.taken_at).max().unwrap_or_default()
    }

    /// The kinds that were not listed in full.
    pub fn missing_kinds(&self) -> Vec<Str> {
        let kinds = self.halves().flat_map(|(_, half)| &half.info.coverage);
        kinds.filter(|(kind, coverage)| coverage.is_lacking(kind)).map(|(kind, _)| kind.clone()).collect()
    }

    pub fn object_count(&self) -> usize {
        self.halves().flat_map(|(_, half)| half.counts.values()).sum()
    }
}

/// The type `side`.
#[derive(Clone, Copy, Debug, sqlx::Type)]
#[sqlx(type_name = "side", rename_all = "lowercase")]
pub(super) enum Side {
    Kubernetes,
    Aws,
}

impl From<Half> for Side {
    fn from(half: Half) -> Self {
        match half {
            Half::Kubernetes => Self::Kubernetes,
            Half::Aws => Self::Aws,
        }
    }
}

/// The column `halves.kinds`.
pub(super) type Kinds = BTreeMap<Str, KindRecord>;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KindRecord {
    state: State,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    detail: String,
    pub objects: usize,
}

impl KindRecord {
    pub fn is_collected(&self) -> bool {
        self.state == State::Collected
    }
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Collected,
    Denied,
    Failed,
}

impl StoredHalf {
    /// What a sender calls it, to send only what has changed since. What another allow-list has trimmed may not be as this
    /// one would leave it, and so has no such name.
    pub fn base_name(&self, half: Half) -> Option<String> {
        let side = if half == Half::Aws { "aws" } else { "kubernetes" };
        (self.info.allow_list == ALLOW_LIST_VERSION).then(|| format!("{side}:{}", hex::encode(self.digest)))
    }

    pub(super) fn kinds(&self) -> Kinds {
        let record = |kind: &Str, coverage: &Coverage| {
            let (state, detail) = match coverage {
                Coverage::Collected => (State::Collected, ""),
                Coverage::Denied(detail) => (State::Denied, detail.as_str()),
                Coverage::Failed(detail) => (State::Failed, detail.as_str()),
                // These follow from the halves before, and have a column of their own.
                Coverage::SomeNamespaces => (State::Collected, ""),
                Coverage::Omitted(_) => return None,
            };
            // jsonb cannot hold a zero byte.
            let detail = detail.replace('\0', "\u{fffd}");
            Some((kind.clone(), KindRecord { state, detail, objects: self.counts.get(kind).copied().unwrap_or(0) }))
        };
        self.info.coverage.iter().filter_map(|(kind, coverage)| record(kind, coverage)).collect()
    }

    pub(super) fn from_columns(
        taken_at: OffsetDateTime,
        allow_list: i32,
        kinds: Kinds,
        digest: Hash,
        example: bool,
    ) -> Self {
        let (mut coverage, mut counts) = (BTreeMap::new(), BTreeMap::new());
        for (kind, record) in kinds {
            if record.objects > 0 {
                counts.insert(kind.clone(), record.objects);
            }
            let state = match record.state {
                State::Collected => Coverage::Collected,
                State::Denied => Coverage::Denied(record.detail.into()),
                State::Failed => Coverage::Failed(record.detail.into()),
            };
            coverage.insert(kind, crate::input::trim_coverage(state));
        }
        let info = HalfInfo { taken_at: from_sql(taken_at), allow_list: allow_list.cast_unsigned(), coverage };
        Self { info, counts, example, digest }
    }
}

pub(super) fn sql_time(time: Timestamp) -> OffsetDateTime {
    // Every `Timestamp` is within the range of `OffsetDateTime`.
    OffsetDateTime::from_unix_timestamp_nanos(time.as_nanosecond()).unwrap_or(OffsetDateTime::UNIX_EPOCH)
}

pub(super) fn from_sql(time: OffsetDateTime) -> Timestamp {
    Timestamp::from_nanosecond(time.unix_timestamp_nanos()).unwrap_or(Timestamp::MAX)
}

/// The end of a stretch of time. Infinity travels as null, and is [`Timestamp::MAX`] here.
pub(super) fn sql_end(time: Timestamp) -> Option<OffsetDateTime> {
    (time != Timestamp::MAX).then(|| sql_time(time))
}

pub(super) fn end_from_sql(time: Option<OffsetDateTime>) -> Timestamp {
    time.map_or(Timestamp::MAX, from_sql)
}
