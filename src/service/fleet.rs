//! The clusters that a question is put to. It asks them one at a time and merges what they say, so it works the same on
//! one cluster from files, on a fleet in the cache, and on a fleet that is too large for the cache.

use std::{collections::VecDeque, sync::Arc};

use futures::{FutureExt, future::join_all};
use tokio::{
    sync::{
        mpsc,
        oneshot::{self, error::TryRecvError},
    },
    task::JoinSet,
};

use super::{
    cache::LOADS,
    caller::Caller,
    catalog::Selection,
    error::{Error, Skipped},
    state::Service,
    time::{MaxAge, PointInTime, SnapshotQuery},
    workers::compute,
};
use crate::{
    engine::Cluster,
    model::Str,
    store::StoredSnapshot,
    telemetry::{InSpan, annotate, in_span},
};

type Loaded = Result<Arc<Cluster>, Error>;

enum Source {
    Loaded(Loaded),
    /// It is loaded each time that it is asked, beside the next few, and then dropped.
    OnDemand(Arc<StoredSnapshot>, mpsc::UnboundedSender<(Arc<StoredSnapshot>, oneshot::Sender<Loaded>)>),
}

impl Source {
    fn begin_to_load(&self) -> oneshot::Receiver<Loaded> {
        let (reply, loaded) = oneshot::channel();
        match self {
            Self::Loaded(loaded) => _ = reply.send(loaded.clone()),
            Self::OnDemand(snapshot, loader) => _ = loader.send((snapshot.clone(), reply)),
        }
        loaded
    }
}

/// Blocks the worker. If the caller has gone, so has the loader.
fn wait_for(mut loading: oneshot::Receiver<Loaded>) -> Loaded {
    let loaded = match loading.try_recv() {
        Err(TryRecvError::Empty) => loading.blocking_recv().ok(),
        ended => ended.ok(),
    };
    loaded.unwrap_or(Err(Error::Deadline))
}

pub struct Fleet {
    members: Vec<(Str, Source)>,
    pub(super) at: PointInTime,
    pub caller: Caller,
    /// The clusters that could not be loaded.
    pub skipped: Vec<Skipped>,
    /// The clusters that do not have what was last asked for.
    pub lacking: Vec<Skipped>,
}

impl Fleet {
    /// Of clusters that were read from files, or of none.
    pub fn local(clusters: impl IntoIterator<Item = Cluster>) -> Self {
        let member = |cluster: Cluster| (cluster.info().cluster.clone(), Source::Loaded(Ok(Arc::new(cluster))));
        Self::new(clusters.into_iter().map(member).collect(), PointInTime::Newest, Caller::unlimited("the user"))
    }

    fn new(members: Vec<(Str, Source)>, at: PointInTime, caller: Caller) -> Self {
        Self { members, at, caller, skipped: Vec::new(), lacking: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// The answers of the clusters that can be loaded and have what is asked for. It is an error if there is none.
    pub(super) fn ask_each<T>(&mut self, ask: impl FnMut(&Cluster) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.ask_some(|_| true, ask)
    }

    /// Like [`Self::ask_each`], for the clusters whose names pass the test.
    pub(super) fn ask_some<T>(
        &mut self,
        is_asked: impl Fn(&Str) -> bool,
        mut ask: impl FnMut(&Cluster) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.lacking.clear();
        let (mut answers, mut load_error) = (Vec::new(), None);
        let asked = self.members.iter().filter(|(name, _)| is_asked(name));
        let mut to_load = asked.map(|(name, source)| (name, source.begin_to_load()));
        let mut loading: VecDeque<_> = to_load.by_ref().take(LOADS).collect();
        while let Some((name, next)) = loading.pop_front() {
            let loaded = wait_for(next);
            loading.extend(to_load.next());
            match loaded.map(|cluster| ask(&cluster)) {
                Ok(Ok(answer)) => answers.push(answer),
                Ok(Err(error)) if is_absence(&error) => self.lacking.push(Skipped { cluster: name.clone(), error }),
                Ok(Err(error)) => return Err(error),
                Err(error) => {
                    load_error.get_or_insert(error.clone());
                    self.skipped.push(Skipped { cluster: name.clone(), error });
                }
            }
        }
        self.members.retain(|(name, _)| self.skipped.iter().all(|skipped| skipped.cluster != *name));
        if !answers.is_empty() {
            return Ok(answers);
        }
        let absence = self.lacking.drain(..).map(|lacking| lacking.error).reduce(merge_absences);
        let mut error = absence.or(load_error).unwrap_or(Error::NoClusters);
        if let Error::WorkloadNotFound { unsearched, .. } = &mut error {
            unsearched.extend(self.skipped.iter().map(|skipped| skipped.cluster.clone()));
        }
        Err(error)
    }
}

/// Whether the error says only that one cluster lacks a workload, a group or a custom kind, which another may have.
fn is_absence(error: &Error) -> bool {
    matches!(error, Error::WorkloadNotFound { .. } | Error::NotInCluster { .. } | Error::Field { field: "kind", .. })
}

/// One error for two clusters, with the best suggestions of both.
fn merge_absences(first: Error, second: Error) -> Error {
    match (first, second) {
        (Error::WorkloadNotFound { missing, unsearched }, Error::WorkloadNotFound { missing: more, .. }) => {
            Error::WorkloadNotFound { missing: missing.merge(*more).into(), unsearched }
        }
        // The second cluster at least knows the kind.
        (Error::Field { .. }, second) => second,
        (first, second) if !has_similar_name(&first) && has_similar_name(&second) => second,
        (first, _) => first,
    }
}

fn has_similar_name(error: &Error) -> bool {
    matches!(error, Error::NotInCluster { similar, .. } if !similar.is_empty())
}

impl Service {
    /// Reads a question and answers it from the snapshots of the query, both on a worker.
    ///
    /// If the likely snapshot is loaded, the answer is worked out while the database says whether that one is still
    /// the newest. If it is not, the work is dropped and done again.
    pub async fn ask<Q: Send + 'static, A: Send + 'static>(
        &self,
        query: SnapshotQuery,
        parse: impl FnOnce() -> Result<Q, Error> + Clone + Send + 'static,
        answer: impl FnOnce(Q, Fleet) -> Result<A, Error> + Clone + Send + 'static,
    ) -> Result<A, Error> {
        let max_age = MaxAge::of(&query, self.limits.age)?;
        let parse = move || in_span("parse question", parse);
        let select = self.catalog.select(&query.cluster, query.at);
        let likely = if query.at == PointInTime::Newest { self.catalog.likely(&query.cluster).await } else { None };
        let (question, selection) = match likely {
            None => tokio::join!(compute(parse), select),
            Some((snapshot, cluster)) => {
                let member = (snapshot.cluster.clone(), Source::Loaded(Ok(max_age.apply(cluster))));
                let fleet = Fleet::new(vec![member], query.at, self.caller().clone());
                let (parse_early, answer_early) = (parse.clone(), answer.clone());
                let early = compute(move || {
                    let question = parse_early()?;
                    in_span("engine answer", || answer_early(question, fleet))
                });
                let confirm = select.map(|selection| match selection {
                    Ok(selection) if selection.is_only(&snapshot) => Ok(()),
                    other => Err(other),
                });
                match tokio::try_join!(early.map(Ok), confirm) {
                    Ok((answer, ())) => {
                        annotate(|| snapshot.attributes());
                        return answer;
                    }
                    Err(selection) => (compute(parse).await, selection),
                }
            }
        };
        let question = question?;
        let selection = match selection {
            // Pasted text has an answer even so. Any other question finds the fleet empty, and fails then.
            Err(Error::NoClusters) => Selection::default(),
            selection => selection?,
        };
        self.with_fleet(selection, query.at, max_age, move |fleet| answer(question, fleet)).await
    }

    /// Runs the work on a worker, with the snapshots of the selection as its fleet.
    pub(super) async fn with_fleet<A: Send + 'static>(
        &self,
        Selection { snapshots, skipped }: Selection,
        at: PointInTime,
        max_age: MaxAge,
        work: impl FnOnce(Fleet) -> Result<A, Error> + Send + 'static,
    ) -> Result<A, Error> {
        if let [only] = snapshots.as_slice() {
            annotate(|| only.attributes());
        }
        let cache = &self.catalog.cache;
        let (loader, mut wanted) = mpsc::unbounded_channel();
        // Through the cache, a fleet that is larger would evict each snapshot just before its next use.
        let sources: Vec<Source> = if cache.can_hold(&snapshots) {
            let loaded = join_all(snapshots.iter().map(|it| cache.get(it, at == PointInTime::Newest))).await;
            loaded.into_iter().map(|loaded| Source::Loaded(loaded.map(|cluster| max_age.apply(cluster)))).collect()
        } else {
            snapshots.iter().map(|snapshot| Source::OnDemand(snapshot.clone(), loader.clone())).collect()
        };
        let load_on_demand = async {
            let mut loads = JoinSet::new();
            while let Some((snapshot, reply)) = wanted.recv().await {
                let cache = cache.clone();
                let load = async move {
                    _ = reply.send(cache.peek(&snapshot, at == PointInTime::Newest).await.map(|it| max_age.apply(it)))
                };
                loads.spawn(load.in_span("load ahead"));
            }
        };
        let members = snapshots.iter().map(|snapshot| snapshot.cluster.clone()).zip(sources).collect();
        let fleet = Fleet { skipped, ..Fleet::new(members, at, self.caller().clone()) };
        tokio::select! {
            answer = compute(move || work(fleet)).in_span("engine answer") => answer,
            () = load_on_demand => unreachable!("`loader` keeps the channel open"),
        }
    }
}
