//! Seeded faults in mid-ingest, with two replicas that also prune, and readers throughout. Two ingests in three are by
//! change. Postgres has a synchronous standby. Every snapshot that was acknowledged must be whole, and none that is seen may be partial. `make faults` runs
//! more rounds.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use fastrand::Rng;
use nix::sys::signal::Signal;
use podberth::v1::{
    self, advisor_service_client::AdvisorServiceClient, history_service_client::HistoryServiceClient,
    ingest_chunk::Content, ingest_request::Part, ingest_service_client::IngestServiceClient, point_in_time::Point,
};
use serde_json::json;
use sqlx::Executor;
use tokio::task::{AbortHandle, block_in_place};
use tonic::{Code, Status, transport::Channel};

use crate::{
    server::{Server, eventually},
    standalone::{Endpoint, Postgres},
};

const FLAGS: [&str; 2] = ["--prune-every", "200ms"];
const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillServer,
    KillPostgres,
    CutDatabaseConnections,
    CutClient,
    /// The connections fall silent, and their sessions live on, with their locks.
    Partition,
    /// The same, while the standby takes over.
    SilentFailover,
    /// The replicas reconnect to the standby, and those sessions stay when the address leads to the primary again.
    ReadOnlyFailover,
}

const FAULTS: [Fault; 7] = {
    use Fault::*;
    [KillServer, KillPostgres, CutDatabaseConnections, CutClient, Partition, SilentFailover, ReadOnlyFailover]
};

#[derive(Debug, Default)]
struct Tally {
    rounds: usize,
    /// Rounds in which the ingest failed.
    broken: usize,
    /// From the end of the fault until an ingest is acknowledged again.
    longest_recovery: Duration,
}

#[derive(Default)]
struct Report {
    by_fault: BTreeMap<Fault, Tally>,
    acknowledged: usize,
    by_change: usize,
    stored: usize,
    answers: usize,
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).ok().filter(|text| !text.is_empty()).map_or(usual, |text| text.parse().unwrap())
}

/// Neighbouring rounds share most of their nodes, so that a snapshot is made of several rounds' rows.
fn node_names(round: u64) -> BTreeSet<String> {
    (0..300).map(|node| format!("n{node}-{}", (round + node) / 4)).take(290 + round as usize % 10).collect()
}

fn connect(url: &str) -> Channel {
    Channel::from_shared(url.to_owned()).unwrap().connect_lazy()
}

/// An acknowledged ingest.
#[derive(Clone)]
struct Stored {
    id: i64,
    round: u64,
    base: String,
    was_by_change: bool,
}

async fn ingest(url: String, cluster: &str, round: u64, seconds: i64) -> Result<Stored, Status> {
    ingest_after(None, &url, cluster, round, seconds).await
}

/// As a collector does. The base is refused if a later ingest was stored without being acknowledged.
async fn ingest_by_change(last: Stored, url: String, round: u64, seconds: i64) -> Result<Stored, Status> {
    match ingest_after(Some(last), &url, "prod", round, seconds).await {
        Err(status) if status.code() == Code::FailedPrecondition => ingest(url, "prod", round, seconds).await,
        outcome => outcome,
    }
}

async fn ingest_after(
    last: Option<Stored>,
    url: &str,
    cluster: &str,
    round: u64,
    seconds: i64,
) -> Result<Stored, Status> {
    let (before, now) = (last.as_ref().map(|it| node_names(it.round)).unwrap_or_default(), node_names(round));
    let gone = |name: &String| v1::ObjectRef { kind: "Node".into(), name: name.clone(), ..Default::default() };
    let base = last.map(|it| v1::IngestBase { name: it.base, removed: before.difference(&now).map(gone).collect() });
    let was_by_change = base.is_some();
    let node = |name| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"pods": "9"}}});
    let lines: Vec<String> = now.difference(&before).map(|name| node(name).to_string()).collect();
    let chunk = |lines: &[String]| {
        Part::Chunk(v1::IngestChunk { content: Some(Content::Text(lines.join("\n"))), ..Default::default() })
    };
    let taken_at = Some(pbjson_types::Timestamp { seconds, nanos: 0 });
    let header = Part::Header(v1::IngestHeader { cluster: cluster.into(), taken_at, ..Default::default() });
    let parts = [header].into_iter().chain(base.map(Part::Base)).chain(lines.chunks(100).map(chunk));
    let parts: Vec<_> =
        parts.chain([Part::End(<_>::default())]).map(|it| v1::IngestRequest { part: Some(it) }).collect();
    let response = IngestServiceClient::new(connect(url)).ingest(tokio_stream::iter(parts)).await?.into_inner();
    Ok(Stored { id: response.snapshot.unwrap().id, round, base: response.kubernetes_base, was_by_change })
}

/// Panics if the answer is not exactly one round's nodes. Gives that round.
async fn read(url: &str, start: i64, id: Option<i64>) -> Result<u64, Status> {
    let at = Some(v1::PointInTime { point: id.map(Point::SnapshotId) });
    let request =
        v1::PlaceRequest { manifest: POD.into(), cluster: "prod".into(), max_nodes: 1000, at, ..Default::default() };
    let placement = AdvisorServiceClient::new(connect(url)).place(request).await?.into_inner().placements.remove(0);
    let round = (placement.snapshot.unwrap().kubernetes.unwrap().taken_at.unwrap().seconds - start) as u64;
    assert_eq!(BTreeSet::from_iter(placement.fitting_nodes), node_names(round), "round {round} is not whole");
    Ok(round)
}

async fn keep_reading(urls: Arc<Mutex<Vec<String>>>, start: i64) -> usize {
    let mut answers = 0;
    loop {
        let urls = urls.lock().unwrap().clone();
        if urls.is_empty() {
            return answers;
        }
        for url in urls {
            match read(&url, start, None).await {
                Ok(_) => answers += 1,
                Err(status) => assert!(![Code::DataLoss, Code::NotFound].contains(&status.code()), "{status}"),
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}

struct Rig {
    replicas: [Server; 2],
    urls: Arc<Mutex<Vec<String>>>,
    endpoint: Endpoint,
    standby: Postgres,
    primary: Postgres,
}

impl Rig {
    fn start() -> Self {
        let (primary, standby) = Postgres::start_pair();
        let endpoint = Endpoint::start(primary.port);
        let replicas = [(); 2].map(|()| Server::on(&endpoint.url(), &FLAGS));
        let urls = Arc::new(Mutex::new(Vec::from_iter(replicas.iter().map(|it| it.url.clone()))));
        Self { replicas, urls, endpoint, standby, primary }
    }

    /// Returns once a database that takes writes is at the address again.
    fn cause(&mut self, fault: Fault, writer: usize, call: AbortHandle) {
        match fault {
            Fault::KillServer => {
                self.replicas[writer].end(Signal::SIGKILL);
                self.replicas[writer] = Server::on(&self.endpoint.url(), &FLAGS);
                self.urls.lock().unwrap()[writer] = self.replicas[writer].url.clone();
            }
            Fault::KillPostgres => self.primary.crash_and_restart(),
            Fault::CutDatabaseConnections => self.endpoint.cut(),
            Fault::CutClient => call.abort(),
            Fault::Partition => {
                self.endpoint.silence();
                self.endpoint.lead_to(self.primary.port);
            }
            Fault::SilentFailover => {
                self.endpoint.silence();
                self.primary.fail_over(&mut self.standby);
                self.endpoint.lead_to(self.primary.port);
            }
            Fault::ReadOnlyFailover => {
                self.endpoint.lead_to(self.standby.port);
                self.endpoint.cut();
                for replica in &self.replicas {
                    let is_on_standby = || {
                        let listed = replica.run(&["history", "snapshots", "--cluster", "prod", "--limit", "1"]);
                        replica.status_of("/readyz") == 503 && listed.status == 0
                    };
                    eventually("sessions on the standby", is_on_standby);
                }
                self.endpoint.lead_to(self.primary.port);
            }
        }
    }
}

/// An ingest that meets no fault shows that all has recovered, gives pruning work, and times the next.
async fn recover(url: &str, round: u64, start: i64) -> Duration {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        let began = Instant::now();
        let ingest = ingest(url.into(), "old", round, start - 100 * 86_400 + round as i64);
        match tokio::time::timeout_at(deadline.into(), ingest).await {
            Ok(Ok(_)) => return began.elapsed().min(Duration::from_secs(1)),
            Ok(Err(status)) => assert!(Instant::now() < deadline, "no recovery in round {round}: {status}"),
            Err(_) => panic!("an ingest hangs in round {round}"),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn run_rounds(rounds: u64, seed: u64, report: Arc<Mutex<Report>>) {
    let (mut rng, mut rig) = (Rng::with_seed(seed), block_in_place(Rig::start));
    let start = jiff::Timestamp::now().as_second() - 6 * 3600;
    let mut acknowledged = vec![ingest(rig.replicas[0].url.clone(), "prod", 0, start).await.unwrap()];
    ingest(rig.replicas[0].url.clone(), "old", 0, start).await.unwrap();
    let reader = tokio::spawn(keep_reading(rig.urls.clone(), start));

    let mut took = recover(&rig.replicas[0].url, 0, start).await;
    let mut faults = Vec::new();
    for round in 1..=rounds {
        if faults.is_empty() {
            faults.extend(FAULTS);
            rng.shuffle(&mut faults);
        }
        let (fault, writer) = (faults.pop().unwrap(), rng.usize(..2));
        let (url, seconds) = (rig.replicas[writer].url.clone(), start + round as i64);
        let call = match acknowledged.last().filter(|_| round % 3 > 0) {
            Some(last) => tokio::spawn(ingest_by_change(last.clone(), url, round, seconds)),
            None => tokio::spawn(ingest(url, "prod", round, seconds)),
        };
        tokio::time::sleep(took.mul_f64(1.2 * rng.f64())).await;
        block_in_place(|| rig.cause(fault, writer, call.abort_handle()));
        let ended = Instant::now();
        // The other replica first: it must not wait for a lock that the writer has left behind.
        recover(&rig.replicas[1 - writer].url, 2 * round, start).await;
        took = recover(&rig.replicas[writer].url, 2 * round + 1, start).await;
        let recovery = ended.elapsed();
        let stored = call.await.ok().and_then(Result::ok);
        acknowledged.extend(stored.clone());

        let mut report = report.lock().unwrap();
        let tally = report.by_fault.entry(fault).or_default();
        tally.rounds += 1;
        tally.broken += usize::from(stored.is_none());
        tally.longest_recovery = tally.longest_recovery.max(recovery);
    }
    rig.urls.lock().unwrap().clear();
    let answers = reader.await.unwrap();

    // A new replica has nothing in memory, so it reads what Postgres has.
    let fresh = block_in_place(|| Server::on(&rig.endpoint.url(), &[]));
    for Stored { round, id, .. } in &acknowledged {
        assert_eq!(read(&fresh.url, start, Some(*id)).await.unwrap(), *round);
    }
    let (mut stored, mut page_token) = (0, String::new());
    while stored == 0 || !page_token.is_empty() {
        let request = v1::ListSnapshotsRequest { cluster: "prod".into(), page_token, ..Default::default() };
        let page = HistoryServiceClient::new(connect(&fresh.url)).list_snapshots(request).await.unwrap().into_inner();
        for summary in &page.snapshots {
            read(&fresh.url, start, Some(summary.snapshot.unwrap().id)).await.unwrap();
        }
        assert!(!page.snapshots.is_empty());
        (stored, page_token) = (stored + page.snapshots.len(), page.next_page_token);
    }
    for cluster in ["prod", "old"] {
        block_in_place(|| fresh.run(&["history", "trend", "--cluster", cluster]).exits(0));
    }
    let mut report = report.lock().unwrap();
    report.acknowledged += acknowledged.len();
    report.by_change += acknowledged.iter().filter(|it| it.was_by_change).count();
    report.stored += stored;
    report.answers += answers;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_acknowledged_snapshot_is_whole_and_none_is_partial() {
    let (rounds, seed, jobs) = (setting("FAULT_ROUNDS", 14), setting("FAULT_SEED", 1), setting("FAULT_JOBS", 2));
    // Most of a round is waiting, so several rigs share the rounds.
    let report = Arc::new(Mutex::new(Report::default()));
    let job = |job| tokio::spawn(run_rounds((rounds + job) / jobs, seed * 1000 + job, report.clone()));
    futures::future::try_join_all((0..jobs).map(job)).await.unwrap();

    let Report { by_fault, acknowledged, by_change, stored, answers } = &*report.lock().unwrap();
    println!(
        "{rounds} rounds: {acknowledged} snapshots acknowledged ({by_change} by change), {stored} stored, {answers} answers read"
    );
    for (fault, Tally { rounds, broken, longest_recovery }) in by_fault {
        println!("{fault:?}: {rounds} rounds, {broken} ingests broken, recovered within {longest_recovery:.1?}");
    }
    assert!(
        by_fault.values().any(|it| it.broken > 0) && *answers > 0,
        "no fault met an ingest, or no reader got an answer"
    );
}

#[test]
fn replicas_that_start_together_migrate_once_and_see_each_others_snapshots_at_once() {
    let owner = Server::start();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { owner.database().await.execute("CREATE DATABASE fresh").await.unwrap() });
    let url = owner.database_url().replacen("/postgres?", "/fresh?", 1);
    let start = || Server::on(&url, &[]);
    let replicas = std::thread::scope(|scope| [scope.spawn(start), scope.spawn(start)].map(|it| it.join().unwrap()));
    let first = jiff::Timestamp::now().as_second() - 100;
    runtime.block_on(async {
        for round in 0..6 {
            let (writer, other) = (&replicas[round % 2], &replicas[1 - round % 2]);
            ingest(writer.url.clone(), "prod", round as u64, first + round as i64).await.unwrap();
            assert_eq!(read(&other.url, first, None).await.unwrap(), round as u64);
        }
    });
}
