//! From a question that has been read to the call that answers it.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::backend::Backend;
use crate::{
    api::convert,
    chat::link::{Links, View},
    input::sentence::{Known, Query, Reading, Supposed},
    model::{Str, shifted, words},
    render::{
        self,
        brief::{self, Focus},
    },
    service::Error,
    v1::{self, AskOutcome, ask_response::Answer, point_in_time::Point, what_if_change::Change},
};

/// Empty names mean all.
pub(super) struct Calls<'a> {
    backend: &'a Backend<'a>,
    links: &'a Links,
    cluster: String,
    namespace: String,
    time: Option<Timestamp>,
}

/// Which part of an explanation the short answer is about.
enum Interest {
    /// "Why" is about the cluster where it is worst.
    Worst,
    /// "Where" is about the cluster where it is best.
    Best,
    Group(Str),
}

pub(super) fn refused(problem: impl Into<String>) -> v1::AskResponse {
    brief::other(AskOutcome::Refused, "podberth cannot answer that", vec![problem.into()])
}

pub(super) async fn answer(backend: &Backend<'_>, links: &Links, reading: Reading) -> Result<v1::AskResponse, Error> {
    let Reading { query, cluster, namespace, time } = reading;
    let calls = Calls { backend, links, cluster: cluster.into(), namespace: namespace.into(), time };
    match query {
        Query::Explain { workload, group, replicas } => {
            let request = v1::ExplainRequest { replicas, ..calls.explain_request(workload) };
            calls.explain(request, group.map_or(Interest::Worst, Interest::Group)).await
        }
        Query::Where(workload) => calls.explain(calls.explain_request(workload), Interest::Best).await,
        Query::Pasted(pasted_text) => {
            let (cluster, namespace, at) = (calls.cluster.clone(), calls.namespace.clone(), calls.at());
            calls
                .explain(
                    v1::ExplainRequest { pasted_text, cluster, namespace, at, ..Default::default() },
                    Interest::Worst,
                )
                .await
        }
        Query::Capacity(workload) => calls.capacity(workload).await,
        Query::Why(workload) => calls.why(workload).await,
        Query::Diff => calls.diff().await,
        Query::WhatIf(changes) => calls.what_if(changes).await,
        Query::Audit => calls.audit().await,
        Query::Groups(name) => calls.groups(name.unwrap_or_default()).await,
        Query::Manifest(manifest) => calls.place(manifest).await,
        Query::Clusters => {
            let fleet = backend.clusters().await?;
            Ok(complete(brief::clusters(&fleet), links.to(View::Fleet, None), Answer::Clusters(fleet)))
        }
    }
}

impl Calls<'_> {
    fn at(&self) -> Option<v1::PointInTime> {
        self.time.map(|time| v1::PointInTime { point: Some(Point::Time(convert::time(time))) })
    }

    fn namespaces(&self) -> Vec<String> {
        if self.namespace.is_empty() { Vec::new() } else { vec![self.namespace.clone()] }
    }

    fn cluster_link(&self) -> String {
        self.links.to(if self.cluster.is_empty() { View::Fleet } else { View::Cluster(&self.cluster) }, self.time)
    }

    fn explain_request(&self, Known { kind, namespace, name, .. }: Known) -> v1::ExplainRequest {
        let (kind, namespace, name) = (kind.into(), namespace.into(), name.into());
        v1::ExplainRequest { kind, namespace, name, cluster: self.cluster.clone(), at: self.at(), ..Default::default() }
    }

    async fn explain(&self, request: v1::ExplainRequest, interest: Interest) -> Result<v1::AskResponse, Error> {
        let response = self.backend.ask(request).await?;
        let all = &response.placements;
        let choice = match interest {
            Interest::Best => all.first().map(|it| (it, Focus::Where)),
            Interest::Worst => all.last().map(|it| (it, Focus::Cause)),
            Interest::Group(wanted) => {
                let groups = || all.iter().flat_map(|it| it.groups.iter().map(move |group| (it, group)));
                let Some((it, group)) = groups().rfind(|(_, group)| group.name == wanted) else {
                    let known = words::list(groups().map(|(_, group)| &group.name).collect::<BTreeSet<_>>());
                    return Ok(refused(format!(
                        "{wanted:?} is no group of that workload's cluster; the groups are {known}"
                    )));
                };
                Some((it, Focus::Group(group)))
            }
        };
        let Some((it, focus)) = choice else { return Ok(refused("nothing was found")) };
        let view = if it.cluster.is_empty() { View::Fleet } else { View::Workload(&it.cluster, it.workload.as_ref()) };
        let told = brief::placement(it, focus, all, &response.skipped_clusters);
        Ok(complete(told, self.links.to(view, self.time), Answer::Explain(response)))
    }

    async fn capacity(&self, workload: Known) -> Result<v1::AskResponse, Error> {
        let v1::ExplainRequest { kind, namespace, name, cluster, at, .. } = self.explain_request(workload);
        let response =
            self.backend.ask(v1::CapacityRequest { kind, namespace, name, cluster, at, ..Default::default() }).await?;
        let Some(it) = response.capacities.first() else { return Ok(refused("nothing was found")) };
        let url = self.links.to(View::Workload(&it.cluster, it.workload.as_ref()), self.time);
        Ok(complete(brief::capacity(it, &response), url, Answer::Capacity(response)))
    }

    async fn groups(&self, name: Str) -> Result<v1::AskResponse, Error> {
        let request = v1::DescribeGroupsRequest {
            cluster: self.cluster.clone(),
            name: name.into(),
            at: self.at(),
            max_age: None,
        };
        let response = self.backend.ask(request).await?;
        Ok(complete(brief::groups(&response), self.cluster_link(), Answer::Groups(response)))
    }

    async fn place(&self, manifest: String) -> Result<v1::AskResponse, Error> {
        let (cluster, default_namespace, at) = (self.cluster.clone(), self.namespace.clone(), self.at());
        let response = self
            .backend
            .ask(v1::PlaceRequest { manifest, cluster, default_namespace, at, ..Default::default() })
            .await?;
        let best = || render::by_workload(&response.placements).map(|choices| &choices[0]);
        let Some(it) = best().find(|it| !render::is_good(it.verdict())).or(best().next()) else {
            return Ok(refused("the manifest has no workload"));
        };
        let told = brief::placement(it, Focus::Where, &response.placements, &response.skipped_clusters);
        Ok(complete(told, self.links.to(View::Place, None), Answer::Place(response)))
    }

    async fn audit(&self) -> Result<v1::AskResponse, Error> {
        let (cluster, namespaces, at) = (self.cluster.clone(), self.namespaces(), self.at());
        let response = self.backend.ask(v1::AuditRequest { cluster, namespaces, at, ..Default::default() }).await?;
        Ok(complete(brief::audit(&response), self.cluster_link(), Answer::Audit(response)))
    }

    async fn what_if(&self, supposed: Vec<Supposed>) -> Result<v1::AskResponse, Error> {
        let changes = supposed.into_iter().map(|it| v1::WhatIfChange { change: Some(change(it)) }).collect();
        let request = v1::WhatIfRequest { at: self.at(), cluster: self.cluster.clone(), changes, ..Default::default() };
        let response = self.backend.ask(request).await?;
        let Some(worst) = response.impacts.first() else { return Ok(refused("no cluster has that")) };
        let url = self.links.to(View::Cluster(&worst.cluster), self.time);
        Ok(complete(brief::impact(worst, &response), url, Answer::WhatIf(response)))
    }

    async fn why(&self, workload: Known) -> Result<v1::AskResponse, Error> {
        let v1::ExplainRequest { kind, namespace, name, cluster, .. } = self.explain_request(workload);
        let since = self.time.map(convert::time);
        let response =
            self.backend.call(v1::WhyRequest { kind, namespace, name, cluster, since, ..Default::default() }).await?;
        let Some(worst) = response.histories.first() else { return Ok(refused("nothing was found")) };
        let url = self.links.to(View::Workload(&worst.cluster, worst.workload.as_ref()), None);
        Ok(complete(brief::history(worst, &response), url, Answer::Why(response)))
    }

    async fn diff(mut self) -> Result<v1::AskResponse, Error> {
        self.time.get_or_insert(shifted(Timestamp::now(), SignedDuration::from_hours(-24)));
        let (before, namespaces) = (self.at(), self.namespaces());
        let response = self
            .backend
            .call(v1::DiffRequest { before, cluster: self.cluster, namespaces, ..Default::default() })
            .await?;
        let url = self.links.to(View::History(&response.cluster), None);
        Ok(complete(brief::diff(&response), url, Answer::Diff(response)))
    }
}

fn change(supposed: Supposed) -> Change {
    let setting = |group: Str, value: &str| v1::GroupSetting { group: group.into(), value: value.into() };
    match supposed {
        Supposed::LoseZone(zone) => Change::LoseZone(zone.into()),
        Supposed::LoseSpot => Change::LoseSpot(true),
        Supposed::Drain(node) => Change::DrainNode(node.into()),
        Supposed::Remove(group) => Change::RemoveGroup(group.into()),
        Supposed::Resize(group, size) => Change::ResizeGroup(v1::GroupSize { group: group.into(), size }),
        Supposed::SetMaxSize(group, size) => Change::SetMaxSize(v1::GroupSize { group: group.into(), size }),
        Supposed::SetInstanceType(group, name) => Change::SetInstanceType(setting(group, &name)),
        Supposed::SetArchitecture(group, name) => Change::SetArchitecture(setting(group, name)),
    }
}

/// A short answer with its link, and the full answer that it was made from.
fn complete(brief: v1::AskResponse, url: String, answer: Answer) -> v1::AskResponse {
    v1::AskResponse { url, answer: Some(answer), ..brief }
}
