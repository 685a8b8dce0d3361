//! Which change made a workload's verdict worse. The recorded verdicts say where to look, and what is told is always
//! judged afresh.

use std::{cmp::Reverse, sync::Arc};

use jiff::Timestamp;

use crate::{
    advice::{
        Target,
        history::{self, Worsening},
    },
    model::{
        Held, Incident, Message, ObjectRef, Regression, SnapshotHalf, SnapshotInfo, Str, Track, Verdict, Verdicts,
    },
    service::{
        catalog::Catalog,
        error::{Error, Skipped},
        fleet::Fleet,
        state::Service,
        time::{MaxAge, SnapshotQuery, just_before},
        workers::compute,
    },
    store::{IncidentFilter, StoredSnapshot},
    telemetry::InSpan,
};

/// Where there is no record to go by, old snapshots are judged one by one, up to these bounds.
const SCANNED_SNAPSHOTS: u32 = 1000;
const SCANNED_OBJECTS: usize = 2_000_000;

const UNKNOWN: Verdicts = Verdicts { current: Verdict::Unknown, restart: Verdict::Unknown };

/// The past of one workload in one cluster.
pub struct WorkloadHistory {
    pub snapshot: SnapshotInfo,
    pub workload: ObjectRef,
    pub summary: Message,
    pub present: Verdicts,
    pub regressions: Vec<Regression>,
    pub known_since: Timestamp,
    pub incident: Option<Incident>,
}

/// A top-level workload, the cluster that has it, and its verdicts there.
struct LocatedWorkload {
    cluster: Str,
    workload: ObjectRef,
    present: Verdicts,
}

impl Service {
    /// One history for each cluster that has the target, the worst first.
    pub async fn why(
        &self,
        query: SnapshotQuery,
        target: Target,
        since: Timestamp,
    ) -> Result<(Vec<WorkloadHistory>, Vec<Skipped>), Error> {
        if target.name.is_empty() {
            return Err(Error::field("name", "is required"));
        }
        let max_age = MaxAge::of(&query, self.limits.age)?;
        let selection = self.catalog.select(&query.cluster, query.at).await?;
        let snapshots = selection.snapshots.clone();
        // Recorded verdicts took no account of age, so those that are compared with them may not.
        let locate = move |mut fleet: Fleet| Ok((find(&mut fleet, &target)?, fleet.skipped));
        let (found, skipped) = self.with_fleet(selection, query.at, MaxAge::NONE, locate).await?;

        let mut histories = Vec::new();
        for LocatedWorkload { cluster, workload, present } in found {
            let Some(snapshot) = snapshots.iter().find(|snapshot| snapshot.cluster == cluster) else { continue };
            self.reviews.catch_up(Some(&cluster)).await?;
            let search = Search { catalog: &self.catalog, snapshot, id: &workload, present, since };
            let (regressions, known_since) = search.run().await?;
            let incident = self.latest_incident(snapshot, &workload, since).await?;
            let snapshot = max_age.mark(snapshot.info());
            let summary = history::summary(&workload, present, &regressions, incident.as_ref(), known_since);
            let (summary, present) = match snapshot.age_gap(SnapshotHalf::Kubernetes) {
                Some(gap) => (gap.explain(&summary), UNKNOWN),
                None => (summary, present),
            };
            histories.push(WorkloadHistory {
                snapshot,
                workload,
                summary,
                present,
                regressions,
                known_since,
                incident,
            });
        }
        histories.sort_by_key(|it| Reverse((it.present.current, it.present.restart)));
        Ok((histories, skipped))
    }

    /// As it stood at the snapshot.
    async fn latest_incident(
        &self,
        at: &StoredSnapshot,
        workload: &ObjectRef,
        since: Timestamp,
    ) -> Result<Option<Incident>, Error> {
        let filter = IncidentFilter {
            clusters: vec![at.cluster.to_string()],
            namespaces: vec![workload.namespace.to_string()],
            kind: workload.kind.as_str().into(),
            name: workload.name.to_string(),
            since: Some(since),
            until: Some(at.taken_at()),
            causes: Vec::new(),
        };
        let mut latest = self.settled_incidents(filter, None, 1).await?.pop().map(|(incident, _)| incident);
        latest.iter_mut().for_each(|it| it.turns.retain(|turn| turn.time <= at.taken_at()));
        Ok(latest)
    }
}

fn find(fleet: &mut Fleet, target: &Target) -> Result<Vec<LocatedWorkload>, Error> {
    let own = fleet.caller.namespaces().cloned();
    let mut find_in = |namespace: &str| {
        let target = Target { namespace: namespace.into(), ..target.clone() };
        fleet.ask_each(|cluster| {
            let workload = history::resolve(cluster, &target)?;
            let present = history::verdicts(cluster, &workload).unwrap_or(UNKNOWN);
            Ok(LocatedWorkload { cluster: cluster.info().cluster.clone(), workload, present })
        })
    };
    match own {
        Some(own) => own.search(target, find_in, |found| found.first().map(|first| first.workload.clone())),
        None => find_in(&target.namespace),
    }
}

struct Search<'a> {
    catalog: &'a Catalog,
    snapshot: &'a StoredSnapshot,
    id: &'a ObjectRef,
    present: Verdicts,
    since: Timestamp,
}

impl Search<'_> {
    /// Also gives how far back it looked.
    async fn run(&self) -> Result<(Vec<Regression>, Timestamp), Error> {
        let mut record = self.catalog.store.verdicts(self.snapshot, self.id).await?;
        record.retain(|held| held.to >= self.since);
        // A bare pod has no record, and one made by another release may disagree with this one.
        let is_sound =
            record.last().is_some_and(|last| last.value == self.present && last.to > self.snapshot.taken_at());
        if is_sound && let (regressions, true) = self.regressions(&record).await? {
            return Ok((regressions, record[0].from.max(self.since)));
        }
        let record = self.scan().await?;
        Ok((self.regressions(&record).await?.0, record[0].from.max(self.since)))
    }

    /// Also tells whether judging again bore the record out.
    async fn regressions(&self, record: &[Held<Verdicts>]) -> Result<(Vec<Regression>, bool), Error> {
        let (mut regressions, mut is_borne_out) = (Vec::<Regression>::new(), true);
        for track in [Track::Current, Track::Restart] {
            let Some(Worsening { before, after, recovered_at }) = history::last_worsening(record, track) else {
                continue;
            };
            let (seen_at, from, to) = (after.from, before.value, after.value);
            if seen_at < self.since || regressions.iter().any(|it| (it.seen_at, it.from, it.to) == (seen_at, from, to))
            {
                continue;
            }
            let (store, cluster) = (&self.catalog.store, &self.snapshot.cluster);
            let earlier =
                store.snapshot_at(cluster, just_before(before.to)).await?.filter(|it| it.taken_at() >= before.from);
            let later = store.snapshot_from(cluster, after.from).await?.filter(|it| it.taken_at() < after.to);
            let mut inquiry = None;
            if let Some((earlier, later)) = earlier.map(Arc::new).zip(later.map(Arc::new)) {
                let (cache, id) = (&self.catalog.cache, self.id.clone());
                let (was, is) = tokio::try_join!(cache.get(&earlier, false), cache.get(&later, false))?;
                inquiry =
                    compute(move || Ok(history::inquire(&was, &is, &id, track))).in_span("engine inquire").await?;
                is_borne_out &= inquiry.is_some();
            }
            regressions.push(Regression { track, from, to, seen_at, recovered_at, inquiry });
        }
        history::rank(&mut regressions);
        Ok((regressions, is_borne_out))
    }

    /// A record made by judging each snapshot, back to where both verdicts were better. It has at least the present.
    async fn scan(&self) -> Result<Vec<Held<Verdicts>>, Error> {
        let present = Held { from: self.snapshot.taken_at(), to: Timestamp::MAX, value: self.present };
        let stretch = (Timestamp::UNIX_EPOCH, just_before(present.from));
        let (mut record, mut objects) = (vec![present], 0);
        for snapshot in self.catalog.store.snapshots(&self.snapshot.cluster, stretch, SCANNED_SNAPSHOTS).await? {
            let has_both =
                [Track::Current, Track::Restart].into_iter().all(|it| history::last_worsening(&record, it).is_some());
            if has_both || objects > SCANNED_OBJECTS || record[0].from < self.since {
                break;
            }
            objects += snapshot.object_count();
            let (cluster, id) = (self.catalog.cache.peek(&snapshot, false).await?, self.id.clone());
            let Some(value) = compute(move || Ok(history::verdicts(&cluster, &id))).in_span("engine verdicts").await?
            else {
                break;
            };
            record.insert(0, Held { from: snapshot.taken_at(), to: record[0].from, value });
        }
        Ok(record)
    }
}
