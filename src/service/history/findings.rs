//! Findings over time. A watch reads the database's log, so it is the same on every replica.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;

use crate::{
    advice::audit::Scope,
    service::{
        error::Error,
        paging::{self, Page, PageRequest},
        state::Service,
        time::PointInTime,
    },
    store::{FindingEvent, FindingFilter, FindingLife},
};

const USUAL_PAGE: u32 = 100;
const POLL: Duration = Duration::from_millis(500);
/// Events in one read, and in the buffer of a watcher that is slow.
const BATCH: u32 = 256;

/// A cursor from which a later watch can go on, and the event there. A watch's first update has no event.
type Update = Result<(String, Option<FindingEvent>), Error>;

impl Service {
    async fn finding_filter(&self, cluster: &str, scope: Scope) -> Result<FindingFilter, Error> {
        let Scope { codes, least_severity, namespaces } = scope;
        let namespaces = self.caller().narrow(namespaces)?;
        Ok(FindingFilter { clusters: self.reviewed_clusters(cluster).await?, codes, namespaces, least_severity })
    }

    /// For a filter: this cluster, or all that the caller may see. It waits for their reviews.
    pub(super) async fn reviewed_clusters(&self, cluster: &str) -> Result<Vec<String>, Error> {
        if cluster.is_empty() && self.caller().has_every_cluster() {
            self.reviews.catch_up(None).await?;
            return Ok(Vec::new());
        }
        let snapshots = match cluster {
            "" => self.catalog.all().await?,
            _ => vec![self.catalog.one(cluster, PointInTime::Newest).await?],
        };
        // No cluster has the empty name, and an empty list would let all through.
        let mut clusters = vec![String::new()];
        for snapshot in snapshots {
            self.reviews.catch_up(Some(&snapshot.cluster)).await?;
            clusters.push(snapshot.cluster.to_string());
        }
        Ok(clusters)
    }

    /// Also gives a cursor from which to watch.
    pub async fn list_findings(
        &self,
        cluster: &str,
        scope: Scope,
        resolved_since: Option<Timestamp>,
        page: PageRequest,
    ) -> Result<(Page<FindingLife>, String), Error> {
        let after = page.position::<(Timestamp, i64)>()?.map(|(time, id)| (time.max(Timestamp::UNIX_EPOCH), id));
        let size = page.size(USUAL_PAGE, &self.limits);
        let filter = self.finding_filter(cluster, scope).await?;
        // Read before the findings, so that what happens in between is seen twice rather than never.
        let cursor = paging::token(&self.store().last_event_id().await?);
        let findings = self.store().findings(&filter, resolved_since, after, size + 1).await?;
        Ok((Page::of(findings, size, |last| (last.opened_at, last.id)), cursor))
    }

    /// With no cursor, it starts now. The updates end only with an error.
    pub async fn watch_findings(
        self,
        cluster: &str,
        scope: Scope,
        cursor: &str,
    ) -> Result<mpsc::Receiver<Update>, Error> {
        let cursor = paging::read_token::<i64>("cursor", cursor)?;
        let mut filter = self.finding_filter(cluster, scope).await?;
        if cluster.is_empty() {
            // A cluster that the caller may see can be made later, so each event is checked instead.
            filter.clusters.clear();
        }
        let last = self.store().last_event_id().await?;
        if cursor.is_some_and(|cursor| cursor > last) {
            let problem = "is from later than this database goes; list the findings and watch from there";
            return Err(Error::field("cursor", problem));
        }
        let (sender, updates) = mpsc::channel(BATCH as usize);
        tokio::spawn(async move {
            let error = tokio::select! {
                Err(error) = self.follow_events(&filter, cursor.unwrap_or(last), &sender) => error,
                error = self.caller().revoked() => error,
                () = self.stopping.cancelled() => Error::Stopping,
                () = sender.closed() => return,
            };
            _ = sender.send(Err(error)).await;
        });
        Ok(updates)
    }

    async fn follow_events(
        &self,
        filter: &FindingFilter,
        mut seen: i64,
        to: &mpsc::Sender<Update>,
    ) -> Result<(), Error> {
        _ = to.send(Ok((paging::token(&seen), None))).await;
        loop {
            let last = self.store().last_event_id().await?;
            while seen < last {
                let events = self.store().finding_events(filter, (seen, last), BATCH).await?;
                seen = events.get(BATCH as usize - 1).map_or(last, |event| event.id);
                for event in events.into_iter().filter(|event| self.caller().has_cluster(&event.finding.cluster)) {
                    _ = to.send(Ok((paging::token(&event.id), Some(event)))).await;
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
