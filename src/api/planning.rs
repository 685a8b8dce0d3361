//! Capacity and DescribeGroups.

use jiff::Timestamp;

use super::{convert, error::skipped_clusters, limits::AnswerSize, question::Question};
use crate::{
    advice::Target,
    service::{
        Error, Fleet, Limits, SnapshotQuery,
        question::{CapacityOf, describe_groups},
    },
    v1,
};

impl Question for v1::CapacityRequest {
    type Parsed = CapacityOf;
    type Response = v1::CapacityResponse;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        convert::parse_query(&self.cluster, self.at, self.max_age)
    }

    fn parse(self, limits: &Limits) -> Result<CapacityOf, Error> {
        let files: Vec<_> = self.files.into_iter().map(|file| (file.file_name, file.manifest)).collect();
        CapacityOf::read(Target { kind: self.kind, namespace: self.namespace, name: self.name }, &files, limits)
    }

    fn respond(asked: CapacityOf, mut fleet: Fleet, mut size: AnswerSize) -> Result<v1::CapacityResponse, Error> {
        let (to, now) = (&fleet.caller.audience(), Timestamp::now());
        let all = asked.answer(&mut fleet)?.into_iter().map(|it| size.admit(convert::capacity(it, now, to)));
        Ok(v1::CapacityResponse {
            capacities: all.collect::<Result<_, _>>()?,
            skipped_clusters: skipped_clusters(fleet.skipped, to),
        })
    }
}

impl Question for v1::DescribeGroupsRequest {
    /// The group's name.
    type Parsed = String;
    type Response = v1::DescribeGroupsResponse;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        convert::parse_query(&self.cluster, self.at, self.max_age)
    }

    fn parse(self, _: &Limits) -> Result<String, Error> {
        Ok(self.name)
    }

    fn respond(name: String, mut fleet: Fleet, mut size: AnswerSize) -> Result<v1::DescribeGroupsResponse, Error> {
        let (to, now) = (&fleet.caller.audience(), Timestamp::now());
        let groups = describe_groups(&mut fleet, &name, |info, detail| {
            size.admit(convert::group_detail(detail, info.cluster.to_string(), convert::snapshot(info, now), to))
        })?;
        Ok(v1::DescribeGroupsResponse { groups, skipped_clusters: skipped_clusters(fleet.skipped, to) })
    }
}
