//! ListSnapshots, and the gaps in collection.

use jiff::Timestamp;

use super::{History, just_before, optional_time};
use crate::{
    advice::history::Collections,
    api::{ApiError, catalog::Moment, convert, paging},
    input::Half,
    model::Silence,
    store::{Store, StoredSnapshot},
    v1,
};

const USUAL_PAGE: u32 = 100;

/// How one half was collected in a stretch of time.
pub(super) struct Schedule {
    pub half: Half,
    pub silences: Vec<Silence>,
    /// Nothing is known from then on.
    pub horizon: Timestamp,
}

/// For each half that the cluster has, Kubernetes first.
pub(super) async fn schedules(
    store: &Store,
    newest: &StoredSnapshot,
    (since, until): (Timestamp, Timestamp),
    now: Timestamp,
) -> Result<Vec<Schedule>, ApiError> {
    let mut all = Vec::new();
    for (half, stored) in newest.halves() {
        let times = Collections(store.collections(newest, half, (since, until), Collections::CONTEXT + 1).await?);
        let reaches_newest = times.0.last().is_some_and(|last| *last >= stored.info.taken_at);
        let mut silences = times.silences(reaches_newest.then_some(now));
        silences.retain(|it| it.from <= until && it.to.is_none_or(|to| to > since));
        let horizon = times.horizon(now).filter(|_| reaches_newest).unwrap_or(now);
        all.push(Schedule { half, silences, horizon });
    }
    Ok(all)
}

pub(super) fn gaps(schedules: &[Schedule], wanted: impl Fn(&Silence) -> bool) -> Vec<v1::CollectionGap> {
    let mut all: Vec<_> =
        schedules.iter().flat_map(|it| it.silences.iter().map(|silence| (silence, it.half))).collect();
    all.retain(|(silence, _)| wanted(silence));
    all.sort_by_key(|(silence, _)| silence.from);
    all.into_iter().map(|(silence, half)| convert::collection_gap(silence, half == Half::Aws)).collect()
}

pub(super) async fn list(
    history: &History,
    request: v1::ListSnapshotsRequest,
) -> Result<v1::ListSnapshotsResponse, ApiError> {
    let since = optional_time("since", request.since)?.unwrap_or_default();
    let page_end =
        paging::place::<Timestamp>("page_token", &request.page_token)?.map(|it| it.max(Timestamp::UNIX_EPOCH));
    let until = page_end.map(just_before).or(optional_time("until", request.until)?).unwrap_or(Timestamp::MAX);
    let size = paging::size(request.page_size, USUAL_PAGE, &history.limits);

    let (store, now) = (&history.catalog.store, Timestamp::now());
    let newest = history.catalog.one(&request.cluster, Moment::Newest).await?;
    let mut page = store.snapshots(&newest.cluster, (since, until), size + 1).await?;
    let next_page_token = paging::cut(&mut page, size, StoredSnapshot::taken_at);
    let is_last = next_page_token.is_empty();
    let start = page.last().filter(|_| !is_last).map_or(since, StoredSnapshot::taken_at);
    let schedules = schedules(store, &newest, (start, until), now).await?;
    let summary = |snapshot: &StoredSnapshot| v1::SnapshotSummary {
        snapshot: Some(convert::snapshot(&snapshot.info(), now)),
        kinds: convert::kind_summaries(snapshot.halves().map(|(_, half)| half)),
    };
    Ok(v1::ListSnapshotsResponse {
        cluster: newest.cluster.to_string(),
        snapshots: page.iter().map(summary).collect(),
        gaps: gaps(&schedules, |silence| is_last || silence.from >= start),
        next_page_token,
    })
}
