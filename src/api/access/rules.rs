//! The one table of routes, and what each needs. A path that is not here is denied.

use crate::service::{Caller, Role};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Not even a client certificate, which Kubernetes' probes cannot show.
    Nothing,
    AnyToken,
    Ingest,
    Read,
    /// For what names every cluster, and is not narrowed to the caller's.
    UnlimitedRead,
    Admin,
}

pub(super) fn need(path: &str) -> Option<Need> {
    Some(match path {
        "/healthz"
        | "/readyz"
        | "/readyz/advisor"
        | "/AWS.ALB/healthcheck"
        | "/grpc.health.v1.Health/Check"
        | "/grpc.health.v1.Health/Watch" => Need::Nothing,
        // The page's files hold no data, and it must load before it can ask for a token.
        "/" | "/ui" => Need::Nothing,
        _ if path.starts_with("/ui/") => Need::Nothing,
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
        | "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo" => Need::AnyToken,
        "/podberth.v1.IngestService/Ingest" => Need::Ingest,
        "/podberth.v1.AdvisorService/Place"
        | "/podberth.v1.AdvisorService/Explain"
        | "/podberth.v1.AdvisorService/Audit"
        | "/podberth.v1.AdvisorService/WhatIf"
        | "/podberth.v1.AdvisorService/Check"
        | "/podberth.v1.AdvisorService/Capacity"
        | "/podberth.v1.AdvisorService/DescribeGroups"
        | "/podberth.v1.AdvisorService/ListClusters"
        | "/podberth.v1.AdvisorService/ListWorkloads"
        | "/podberth.v1.AdvisorService/ListGroups"
        | "/podberth.v1.AdvisorService/GetGroup"
        | "/podberth.v1.AskService/Ask"
        | "/podberth.v1.HistoryService/ListSnapshots"
        | "/podberth.v1.HistoryService/Diff"
        | "/podberth.v1.HistoryService/Why"
        | "/podberth.v1.HistoryService/ListIncidents"
        | "/podberth.v1.HistoryService/Trend"
        | "/podberth.v1.HistoryService/ListFindings"
        | "/podberth.v1.HistoryService/WatchFindings" => Need::Read,
        // These check the chat service's signature, and then ask as a token of their own.
        "/chat/slack" | "/chat/mattermost" => Need::Nothing,
        "/metrics" => Need::UnlimitedRead,
        "/podberth.v1.HistoryService/DeleteCluster" => Need::Admin,
        _ => return None,
    })
}

impl Need {
    /// What the caller lacks, in words.
    pub fn lacking(self, caller: &Caller) -> Option<&'static str> {
        let is = |role| caller.role() == role || caller.role() == Role::Admin;
        let (is_met, words) = match self {
            Self::Nothing | Self::AnyToken => return None,
            Self::Ingest => (is(Role::Ingest), "an ingest or admin token"),
            Self::Read => (is(Role::Read), "a read or admin token"),
            Self::UnlimitedRead => (
                is(Role::Read) && caller.has_every_cluster() && caller.namespaces().is_none(),
                "a read or admin token that is not limited to clusters or namespaces",
            ),
            Self::Admin => (is(Role::Admin), "an admin token"),
        };
        (!is_met).then_some(words)
    }
}
