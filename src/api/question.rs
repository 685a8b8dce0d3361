//! The RPCs that are put to a fleet, and two of them: Place and Explain.

use jiff::Timestamp;

use super::{convert, error::skipped_clusters, limits::AnswerSize, rpc::Rpc};
use crate::{
    advice::{Detail, Target},
    service::{
        Error, Fleet, Limits, Service, SnapshotQuery,
        question::{Explain, Explanation, NamedText, Place, Placements, StuckIn, stuck},
    },
    v1,
};

const DEFAULT_MAX_NODES: usize = 100;

/// A request that is put to a fleet. The server and `--from` both call these functions.
pub trait Question: Clone + Send + 'static {
    /// The request, once it is read and found sound.
    type Parsed: Send + 'static;
    type Response: Send + 'static;

    fn snapshots(&self) -> Result<SnapshotQuery, Error>;

    fn parse(self, limits: &Limits) -> Result<Self::Parsed, Error>;

    fn respond(parsed: Self::Parsed, fleet: Fleet, size: AnswerSize) -> Result<Self::Response, Error>;
}

impl<Q: Question> Rpc for Q {
    type Response = Q::Response;

    async fn handle(self, service: &Service) -> Result<Q::Response, Error> {
        let limits = service.limits;
        let respond = move |parsed, fleet| Q::respond(parsed, fleet, AnswerSize::new(&limits));
        service.ask(self.snapshots()?, move || self.parse(&limits), respond).await
    }
}

impl Question for v1::PlaceRequest {
    type Parsed = (Place, Detail);
    type Response = v1::PlaceResponse;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        convert::parse_query(&self.cluster, self.at, self.max_age)
    }

    fn parse(self, limits: &Limits) -> Result<Self::Parsed, Error> {
        let mut manifests = vec![(self.file_name, self.manifest)];
        manifests.extend(self.additional_files.into_iter().map(|file| (file.file_name, file.manifest)));
        let intents = intents(self.intent_files);
        let place = Place::read(&manifests, &intents, &self.default_namespace, self.together, limits)?;
        Ok((place, detail(self.max_nodes, self.all_nodes)))
    }

    fn respond(
        (place, detail): Self::Parsed,
        mut fleet: Fleet,
        mut size: AnswerSize,
    ) -> Result<v1::PlaceResponse, Error> {
        let to = &fleet.caller.audience();
        let now = Timestamp::now();
        let Placements { placements, assumptions, .. } =
            place.answer(&mut fleet, detail, |placement| size.admit(convert::placement(placement, now, to)))?;
        Ok(v1::PlaceResponse {
            placements,
            assumptions: convert::sentences(assumptions, to),
            skipped_clusters: skipped_clusters(fleet.skipped, to),
        })
    }
}

pub enum ToExplain {
    One(Box<Explain>),
    /// All that is stuck in this namespace, or with the empty name in any.
    Stuck(String),
}

impl Question for v1::ExplainRequest {
    type Parsed = (ToExplain, Detail);
    type Response = v1::ExplainResponse;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        convert::parse_query(&self.cluster, self.at, self.max_age)
    }

    fn parse(self, limits: &Limits) -> Result<Self::Parsed, Error> {
        let (detail, replicas) = (detail(self.max_nodes, self.all_nodes), self.replicas.map(|it| it as usize));
        if self.stuck && self.name.is_empty() && self.pasted_text.is_empty() && replicas.is_none() {
            return Ok((ToExplain::Stuck(self.namespace), detail));
        } else if self.stuck {
            return Err(Error::field("stuck", "cannot be set with name, pasted_text or replicas"));
        }
        let target = Target { kind: self.kind, namespace: self.namespace, name: self.name };
        let explain = Explain::read(target, &self.pasted_text, replicas, &intents(self.intent_files), limits)?;
        Ok((ToExplain::One(explain.into()), detail))
    }

    fn respond(
        (explain, detail): Self::Parsed,
        mut fleet: Fleet,
        mut size: AnswerSize,
    ) -> Result<v1::ExplainResponse, Error> {
        let to = &fleet.caller.audience();
        let now = Timestamp::now();
        let present = |placement| size.admit(convert::placement(placement, now, to));
        let (explanation, pasted, tallies) = match &explain {
            ToExplain::One(one) => (one.answer(&mut fleet, detail, present)?, one.pasted_messages(), Vec::new()),
            ToExplain::Stuck(namespace) => {
                let (found, tallies) = stuck(&mut fleet, namespace, detail, present)?;
                (Explanation::Found(found), &[][..], tallies)
            }
        };
        let tally = |StuckIn { snapshot, count, elsewhere, gaps }| v1::StuckInCluster {
            cluster: snapshot.cluster.to_string(),
            snapshot: Some(convert::snapshot(&snapshot, now)),
            workload_count: convert::count(count),
            elsewhere_count: convert::count(elsewhere),
            gaps: convert::gaps(gaps, to),
        };
        let (placements, assumptions) = match explanation {
            Explanation::Found(found) => (found.placements, convert::sentences(found.assumptions, to)),
            Explanation::TextAlone(placement) => {
                let mut placement = v1::Placement { snapshot: None, ..convert::placement(*placement, now, to) };
                placement.replicas.take_if(|replicas| replicas.running == 0);
                placement.workload.take_if(|pod| pod.name.is_empty());
                (vec![placement], Vec::new())
            }
        };
        Ok(v1::ExplainResponse {
            placements,
            assumptions,
            skipped_clusters: skipped_clusters(fleet.skipped, to),
            pasted_messages: pasted.iter().cloned().map(convert::pasted_message).collect(),
            stuck: tallies.into_iter().map(tally).collect(),
        })
    }
}

fn intents(files: Vec<v1::IntentFile>) -> Vec<NamedText> {
    files.into_iter().map(|file| (file.file_name, file.content)).collect()
}

fn detail(max_nodes: u32, all_nodes: bool) -> Detail {
    Detail { all_nodes, ..Detail::naming(if max_nodes == 0 { DEFAULT_MAX_NODES } else { max_nodes as usize }) }
}
