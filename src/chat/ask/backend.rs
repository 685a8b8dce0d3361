//! Whom a question in plain words is put to: the server as its caller, or a cluster that was read for it.

use crate::{
    api::{
        limits::AnswerSize,
        question::Question,
        rpc::{Api, Rpc},
    },
    input::sentence::Directory,
    service::{Caller, Error, Fleet, Limits, PointInTime, SnapshotQuery, question::directory},
    v1,
};

pub enum Backend<'a> {
    Server(&'a Api, Caller),
    /// With the cluster's name.
    Local(&'a str, &'a (dyn Fn() -> Fleet + Sync)),
}

impl Backend<'_> {
    pub async fn ask<Q: Question>(&self, request: Q) -> Result<Q::Response, Error> {
        match self {
            Self::Server(api, caller) => api.call(caller.clone(), request).await,
            Self::Local(name, fleet) => {
                let asked = request.snapshots()?;
                if !["", name].contains(&asked.cluster.as_str()) {
                    let (name, known) = (asked.cluster, vec![name.to_string()]);
                    return Err(Error::ClusterNotFound { name, similar: Vec::new(), known });
                } else if asked.at != PointInTime::Newest {
                    return Err(needs_history());
                }
                Q::respond(request.parse(&Limits::DEFAULT)?, fleet(), AnswerSize::new(&Limits::DEFAULT))
            }
        }
    }

    /// For what only a server knows.
    pub async fn call<R: Rpc>(&self, request: R) -> Result<R::Response, Error> {
        match self {
            Self::Server(api, caller) => api.call(caller.clone(), request).await,
            Self::Local(..) => Err(needs_history()),
        }
    }

    pub async fn clusters(&self) -> Result<v1::ListClustersResponse, Error> {
        let Self::Local(name, _) = self else { return self.call(v1::ListClustersRequest::default()).await };
        let only = v1::Cluster { name: name.to_string(), ..Default::default() };
        Ok(v1::ListClustersResponse { clusters: vec![only], ..Default::default() })
    }

    /// An empty name stands for all clusters.
    pub async fn names_in(&self, cluster: &str) -> Result<Directory, Error> {
        self.ask(NamesIn(cluster.into())).await
    }
}

fn needs_history() -> Error {
    Error::field("text", "is about the past, and only a server keeps that")
}

/// No RPC, though it is asked like one.
#[derive(Clone)]
struct NamesIn(String);

impl Question for NamesIn {
    type Parsed = ();
    type Response = Directory;

    fn snapshots(&self) -> Result<SnapshotQuery, Error> {
        Ok(SnapshotQuery { cluster: self.0.clone(), at: PointInTime::Newest, max_age: None })
    }

    fn parse(self, _: &Limits) -> Result<(), Error> {
        Ok(())
    }

    fn respond((): (), mut fleet: Fleet, _: AnswerSize) -> Result<Directory, Error> {
        directory(&mut fleet)
    }
}
