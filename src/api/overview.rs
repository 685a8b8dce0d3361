//! ListClusters, ListWorkloads, ListGroups and GetGroup.

use jiff::Timestamp;

use super::{convert, rpc::Rpc};
use crate::{
    service::{Error, PageRequest, Service, overview::WorkloadFilter},
    v1,
};

impl Rpc for v1::ListClustersRequest {
    type Response = v1::ListClustersResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let page = service.list_clusters(PageRequest { size: self.page_size, token: self.page_token }).await?;
        let clusters = page.items.iter().map(|(stored, info)| v1::Cluster {
            name: info.cluster.to_string(),
            snapshot: Some(convert::snapshot(info, Timestamp::now())),
            kinds: convert::kind_summaries(stored.halves().map(|(_, half)| half)),
        });
        Ok(v1::ListClustersResponse {
            clusters: clusters.collect(),
            next_page_token: page.next_token,
            only_some_clusters: !service.caller().has_every_cluster(),
            only_namespaces: service.caller().narrow(Vec::new())?,
        })
    }
}

impl Rpc for v1::ListWorkloadsRequest {
    type Response = v1::ListWorkloadsResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let to = &service.caller().audience();
        let Self { cluster, at, max_age, namespaces, name_contains, only_troubled, page_size, page_token } = self;
        let query = convert::parse_query(&cluster, at, max_age)?;
        let filter = WorkloadFilter { namespaces, name_contains, only_troubled };
        let list = service.list_workloads(query, filter, PageRequest { size: page_size, token: page_token }).await?;
        Ok(v1::ListWorkloadsResponse {
            cluster: list.snapshot.cluster.to_string(),
            snapshot: Some(convert::snapshot(&list.snapshot, Timestamp::now())),
            workloads: list.page.items.into_iter().map(|it| convert::workload_summary(it, to)).collect(),
            workload_count: convert::count(list.count),
            stuck_count: convert::count(list.stuck_count),
            fragile_count: convert::count(list.fragile_count),
            gaps: convert::gaps(list.gaps, to),
            assumptions: convert::sentences(list.assumptions, to),
            next_page_token: list.page.next_token,
        })
    }
}

impl Rpc for v1::ListGroupsRequest {
    type Response = v1::ListGroupsResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let to = &service.caller().audience();
        let query = convert::parse_query(&self.cluster, self.at, None)?;
        let page = PageRequest { size: self.page_size, token: self.page_token };
        let (snapshot, page) = service.list_groups(query, self.name_contains, page).await?;
        Ok(v1::ListGroupsResponse {
            cluster: snapshot.cluster.to_string(),
            snapshot: Some(convert::snapshot(&snapshot, Timestamp::now())),
            groups: page.items.into_iter().map(|it| convert::group_summary(it, to)).collect(),
            next_page_token: page.next_token,
        })
    }
}

impl Rpc for v1::GetGroupRequest {
    type Response = v1::GetGroupResponse;

    async fn handle(self, service: &Service) -> Result<Self::Response, Error> {
        let to = &service.caller().audience();
        let query = convert::parse_query(&self.cluster, self.at, None)?;
        let (snapshot, detail) = service.group(query, self.kind, self.name).await?;
        Ok(convert::group_detail(
            detail,
            snapshot.cluster.to_string(),
            convert::snapshot(&snapshot, Timestamp::now()),
            to,
        ))
    }
}
