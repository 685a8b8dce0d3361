//! Lists of clusters, workloads and groups. A page token pins the snapshot, so no entry is lost or repeated.

use std::sync::Arc;

use super::{
    error::Error,
    paging::{self, Page, PageRequest},
    question::groups_named,
    state::Service,
    time::{MaxAge, PointInTime, SnapshotQuery},
    workers::compute,
};
use crate::{
    advice::overview::{groups, workloads},
    engine::{Cluster, index::GroupEntry, judge},
    model::{Assumption, Gap, GroupDetail, GroupSummary, SnapshotInfo, Standing, WorkloadSummary, words},
    store::StoredSnapshot,
};

const USUAL_CLUSTERS: u32 = 1000;
const USUAL_WORKLOADS: u32 = 50;
const USUAL_GROUPS: u32 = 1000;

pub struct WorkloadFilter {
    /// Empty means all.
    pub namespaces: Vec<String>,
    pub name_contains: String,
    pub only_troubled: bool,
}

/// The counts are of all the workloads that pass the filter, on any page.
pub struct WorkloadList {
    pub snapshot: SnapshotInfo,
    pub page: Page<WorkloadSummary>,
    pub count: usize,
    pub stuck_count: usize,
    pub fragile_count: usize,
    pub gaps: Vec<Gap>,
    pub assumptions: Vec<Assumption>,
}

/// A loaded snapshot, and where in one of its lists a page starts.
struct PageStart {
    snapshot: Arc<StoredSnapshot>,
    cluster: Arc<Cluster>,
    offset: usize,
}

impl PageStart {
    fn page<T, S>(&self, all: &[T], size: u32, summary: impl FnMut(&T) -> S) -> Page<S> {
        let items: Vec<S> = all.iter().skip(self.offset).take(size as usize).map(summary).collect();
        let end = self.offset + items.len();
        Page {
            items,
            next_token: if end < all.len() { paging::token(&(self.snapshot.id, end)) } else { String::new() },
        }
    }
}

impl Service {
    /// Each cluster's newest snapshot, and that snapshot as an answer would describe it.
    pub async fn list_clusters(&self, page: PageRequest) -> Result<Page<(Arc<StoredSnapshot>, SnapshotInfo)>, Error> {
        let after: String = page.position()?.unwrap_or_default();
        let query = SnapshotQuery { cluster: String::new(), at: PointInTime::Newest, max_age: None };
        let max_age = MaxAge::of(&query, self.limits.age)?;
        let rest = self.catalog.all().await?.into_iter().filter(|snapshot| *snapshot.cluster > *after);
        let rest = rest.map(|snapshot| (snapshot.clone(), max_age.mark(snapshot.info()))).collect();
        Ok(Page::of(rest, page.size(USUAL_CLUSTERS, &self.limits), |(last, _)| last.cluster.clone()))
    }

    /// `position` is from a page token: a snapshot's id and an offset.
    async fn listing(&self, query: &SnapshotQuery, position: Option<(i64, usize)>) -> Result<PageStart, Error> {
        let max_age = MaxAge::of(query, self.limits.age)?;
        let (at, offset) = position.map_or((query.at, 0), |(id, offset)| (PointInTime::Snapshot(id), offset));
        let snapshot = self.catalog.one(&query.cluster, at).await?;
        let cluster = max_age.apply(self.catalog.cache.get(&snapshot, at == PointInTime::Newest).await?);
        Ok(PageStart { snapshot, cluster, offset })
    }

    pub async fn list_workloads(
        &self,
        query: SnapshotQuery,
        filter: WorkloadFilter,
        page: PageRequest,
    ) -> Result<WorkloadList, Error> {
        let namespaces = self.caller().narrow(filter.namespaces)?;
        let listing = self.listing(&query, page.position()?).await?;
        let ranking = self.rankings.of(&listing.snapshot, listing.cluster.clone()).await?;
        let size = page.size(USUAL_WORKLOADS, &self.limits);
        compute(move || {
            let is_wanted = |standing: &&Standing| {
                (namespaces.is_empty() || namespaces.iter().any(|wanted| *wanted == standing.workload.namespace))
                    && (!filter.only_troubled || standing.is_troubled())
            };
            let all = workloads::search(ranking.iter().filter(is_wanted).collect(), &filter.name_contains);
            let cluster = &listing.cluster;
            Ok(WorkloadList {
                snapshot: cluster.info().clone(),
                page: listing.page(&all, size, |it| workloads::summary(cluster, Standing::clone(it))),
                count: all.len(),
                stuck_count: all.iter().filter(|it| it.is_stuck).count(),
                fragile_count: all.iter().filter(|it| it.is_fragile()).count(),
                gaps: judge::gaps::of_snapshot(cluster),
                assumptions: query.at.caveat(cluster.info()).into_iter().chain(judge::assumptions(cluster)).collect(),
            })
        })
        .await
    }

    pub async fn list_groups(
        &self,
        query: SnapshotQuery,
        name_contains: String,
        page: PageRequest,
    ) -> Result<(SnapshotInfo, Page<GroupSummary>), Error> {
        let listing = self.listing(&query, page.position()?).await?;
        let size = page.size(USUAL_GROUPS, &self.limits);
        compute(move || {
            let (cluster, text) = (&listing.cluster, name_contains.to_lowercase());
            let mut all = Vec::from_iter(cluster.groups.iter().filter(|it| it.id.name.to_lowercase().contains(&text)));
            all.sort_by_key(|group| (group.id.name.clone(), group.id.kind));
            Ok((cluster.info().clone(), listing.page(&all, size, |group| groups::summary(cluster, group))))
        })
        .await
    }

    /// An empty kind stands for any.
    pub async fn group(
        &self,
        query: SnapshotQuery,
        kind: String,
        name: String,
    ) -> Result<(SnapshotInfo, GroupDetail), Error> {
        if name.is_empty() {
            return Err(Error::field("name", "is required"));
        }
        let cluster = self.listing(&query, None).await?.cluster;
        let caller = self.caller().clone();
        compute(move || {
            let is_shown = |namespace: &str| caller.namespaces().is_none_or(|own| own.has(namespace));
            Ok((cluster.info().clone(), groups::detail(&cluster, find_group(&cluster, &kind, &name)?, is_shown)))
        })
        .await
    }
}

fn find_group<'a>(cluster: &'a Cluster, kind: &str, name: &str) -> Result<&'a GroupEntry, Error> {
    match groups_named(cluster, kind, name)?[..] {
        [only] => Ok(only),
        ref several => {
            let kinds = words::list(several.iter().map(|group| group.id.kind.as_str()));
            Err(Error::field("kind", format!("is required, since {name:?} is the name of each of {kinds}")))
        }
    }
}
