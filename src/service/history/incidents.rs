//! Incidents, as they were recorded.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;

use crate::{
    advice::{built_in_kind, history::CAUSES},
    model::{FindingCode, Incident, words},
    service::{
        error::Error,
        paging::{Page, PageRequest},
        state::Service,
    },
    store::{IncidentFilter, IncidentPlace},
    telemetry::InSpan,
};

const USUAL_PAGE: u32 = 100;
/// How long a call waits for the accounts that are still to be written. The work goes on after that.
const PATIENCE: Duration = Duration::from_secs(10);

impl Service {
    pub async fn list_incidents(
        &self,
        cluster: &str,
        filter: IncidentFilter,
        page: PageRequest,
    ) -> Result<Page<Incident>, Error> {
        let is_known = |cause: &&String| CAUSES.contains(&cause.as_str()) || FindingCode::parse(cause).is_some();
        if let Some(cause) = filter.causes.iter().find(|it| !is_known(it)) {
            let problem =
                format!("holds {cause:?}, which is neither a finding's code nor one of {}", words::join(CAUSES, ", "));
            return Err(Error::field("causes", problem));
        }
        let after = page.position::<IncidentPlace>()?.map(|(time, id)| (time.max(Timestamp::UNIX_EPOCH), id));
        let size = page.size(USUAL_PAGE, &self.limits);
        let filter = IncidentFilter {
            namespaces: self.caller().narrow(filter.namespaces)?,
            clusters: self.reviewed_clusters(cluster).await?,
            kind: built_in_kind(&filter.kind).map_or(filter.kind, |it| it.name().into()),
            ..filter
        };
        let Page { items, next_token } =
            Page::of(self.settled_incidents(filter, after, size + 1).await?, size, |it| it.1);
        Ok(Page { items: items.into_iter().map(|(incident, _)| incident).collect(), next_token })
    }

    pub(super) async fn settled_incidents(
        &self,
        filter: IncidentFilter,
        after: Option<IncidentPlace>,
        limit: u32,
    ) -> Result<Vec<(Incident, IncidentPlace)>, Error> {
        let (this, wanted) = (self.clone(), filter.clone());
        let settle = async move {
            let only = wanted.clusters.iter().find(|it| !it.is_empty()).filter(|_| wanted.clusters.len() <= 2);
            while this.inquests.fill_in_next(only.map(String::as_str)).await? {}
            loop {
                let all = this.store().incidents(&wanted, after, limit).await?;
                let due: BTreeSet<_> =
                    all.iter().flat_map(|(it, _, due)| due.iter().map(|time| (*time, it.cluster.clone()))).collect();
                if due.is_empty() {
                    return Ok::<_, Error>(all);
                }
                for (time, cluster) in due.into_iter().rev() {
                    this.inquests.settle(&cluster, time, &wanted.name).await?;
                }
            }
        };
        let all = match tokio::time::timeout(PATIENCE, tokio::spawn(settle.in_span("settle incidents"))).await {
            Ok(settled) => settled??,
            Err(_) => self.store().incidents(&filter, after, limit).await?,
        };
        Ok(all.into_iter().map(|(incident, place, _)| (incident, place)).collect())
    }
}
