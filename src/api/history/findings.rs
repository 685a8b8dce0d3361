//! ListFindings and WatchFindings. A watch reads the database's log, so it is the same on every replica.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{History, optional_time};
use crate::{
    advice::audit::Scope,
    api::{
        ApiError,
        access::{Caller, veil},
        audit,
        catalog::Moment,
        convert, paging,
    },
    store::{FindingFilter, Store},
    v1,
};

const USUAL_PAGE: u32 = 100;
const POLL: Duration = Duration::from_millis(500);
/// Events in one read, and in the buffer of a watcher that is slow.
const BATCH: u32 = 256;

type Message = Result<v1::WatchFindingsResponse, Status>;
pub(in crate::api) type Watch = ReceiverStream<Message>;

async fn filter(history: &History, cluster: &str, scope: Scope) -> Result<FindingFilter, ApiError> {
    let (catalog, Scope { codes, least_severity, namespaces }) = (&history.catalog, scope);
    let namespaces = catalog.caller().narrow(namespaces)?;
    let mut clusters = Vec::new();
    if cluster.is_empty() && catalog.caller().has_every_cluster() {
        history.upkeep.catch_up(None).await?;
    } else {
        for snapshot in
            if cluster.is_empty() { catalog.all().await? } else { vec![catalog.one(cluster, Moment::Newest).await?] }
        {
            history.upkeep.catch_up(Some(&snapshot.cluster)).await?;
            clusters.push(snapshot.cluster.to_string());
        }
        // No cluster has this name, and an empty list would let all through.
        clusters.push(String::new());
    }
    Ok(FindingFilter { clusters, codes, namespaces, least_severity })
}

pub(super) async fn list(
    history: &History,
    request: v1::ListFindingsRequest,
) -> Result<v1::ListFindingsResponse, ApiError> {
    let resolved_since = optional_time("resolved_since", request.resolved_since)?;
    let after = paging::place::<(Timestamp, i64)>("page_token", &request.page_token)?;
    let after = after.map(|(time, id)| (time.max(Timestamp::UNIX_EPOCH), id));
    let size = paging::size(request.page_size, USUAL_PAGE, &history.limits);
    let filter =
        filter(history, &request.cluster, audit::scope(request.codes, request.min_severity, request.namespaces)?)
            .await?;
    // First, so that what happens in between is seen twice rather than never.
    let cursor = paging::token(&history.catalog.store.last_event_id().await?);
    let mut page = history.catalog.store.findings(&filter, resolved_since, after, size + 1).await?;
    let next_page_token = paging::cut(&mut page, size, |last| (last.opened_at, last.id));
    Ok(v1::ListFindingsResponse {
        findings: page.into_iter().map(convert::finding_life).collect(),
        next_page_token,
        cursor,
    })
}

pub(super) async fn watch(history: &History, request: v1::WatchFindingsRequest) -> Result<Watch, ApiError> {
    let cursor = paging::place::<i64>("cursor", &request.cursor)?;
    let mut filter =
        filter(history, &request.cluster, audit::scope(request.codes, request.min_severity, request.namespaces)?)
            .await?;
    // A cluster that the caller may see can be made later, so each event is checked instead.
    filter.clusters.retain(|_| !request.cluster.is_empty());
    let caller = history.catalog.caller().clone();
    let (store, stopping) = (history.catalog.store.clone(), history.stopping.clone());
    let last = store.last_event_id().await?;
    if cursor.is_some_and(|cursor| cursor > last) {
        return Err(ApiError::field(
            "cursor",
            "is from later than this database goes; list the findings and watch from there",
        ));
    }
    let (sender, messages) = mpsc::channel(BATCH as usize);
    tokio::spawn(async move {
        let error = tokio::select! {
            Err(error) = follow(&store, &caller, &filter, cursor.unwrap_or(last), &sender) => error,
            error = caller.revoked() => error,
            () = stopping.cancelled() => ApiError::Stopping,
            () = sender.closed() => return,
        };
        _ = sender.send(Err(error.into())).await;
    });
    Ok(ReceiverStream::new(messages))
}

/// Ends only with an error.
async fn follow(
    store: &Store,
    caller: &Caller,
    filter: &FindingFilter,
    mut seen: i64,
    to: &mpsc::Sender<Message>,
) -> Result<(), ApiError> {
    let send =
        async |id: i64, event| _ = to.send(Ok(v1::WatchFindingsResponse { cursor: paging::token(&id), event })).await;
    send(seen, None).await;
    loop {
        let last = store.last_event_id().await?;
        while seen < last {
            let events = store.finding_events(filter, (seen, last), BATCH).await?;
            seen = events.get(BATCH as usize - 1).map_or(last, |event| event.id);
            for event in events.into_iter().filter(|event| caller.has_cluster(&event.finding.cluster)) {
                let (id, mut event) = (event.id, convert::finding_event(event));
                if let Some(own) = caller.namespaces() {
                    event = veil(own, event)?;
                }
                send(id, Some(event)).await;
            }
        }
        tokio::time::sleep(POLL).await;
    }
}
