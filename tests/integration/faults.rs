//! Seeded faults in mid-ingest, with two replicas that also prune, and readers throughout. Every snapshot that was
//! acknowledged must be whole, and none that is seen may be partial. `make faults` runs more rounds.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use podberth::v1::{
    self, advisor_service_client::AdvisorServiceClient, history_service_client::HistoryServiceClient,
    ingest_chunk::Content, ingest_request::Part, ingest_service_client::IngestServiceClient, point_in_time::Point,
};
use serde_json::json;
use sqlx::Executor;
use tonic::{Code, Status, transport::Channel};

use crate::server::{Server, eventually};

const FLAGS: [&str; 2] = ["--prune-every", "200ms"];
const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillServer,
    KillPostgres,
    CutDatabaseConnections,
    CutClient,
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

async fn ingest(url: String, cluster: &str, round: u64, seconds: i64) -> Result<i64, Status> {
    let node = |name| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"pods": "9"}}});
    let lines: Vec<String> = node_names(round).into_iter().map(|name| node(name).to_string()).collect();
    let chunk = |lines: &[String]| {
        Part::Chunk(v1::IngestChunk { content: Some(Content::Text(lines.join("\n"))), ..Default::default() })
    };
    let taken_at = Some(pbjson_types::Timestamp { seconds, nanos: 0 });
    let header = Part::Header(v1::IngestHeader { cluster: cluster.into(), taken_at, ..Default::default() });
    let parts = [header].into_iter().chain(lines.chunks(100).map(chunk)).chain([Part::End(<_>::default())]);
    let parts: Vec<_> = parts.map(|part| v1::IngestRequest { part: Some(part) }).collect();
    Ok(IngestServiceClient::new(connect(&url))
        .ingest(tokio_stream::iter(parts))
        .await?
        .into_inner()
        .snapshot
        .unwrap()
        .id)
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
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_acknowledged_snapshot_is_whole_and_none_is_partial() {
    let (rounds, mut rng) = (setting("FAULT_ROUNDS", 12), Rng::with_seed(setting("FAULT_SEED", 1)));
    // This one only keeps Postgres running.
    let owner = Server::start();
    let mut replicas = [owner.replica(&FLAGS), owner.replica(&FLAGS)];
    let start = jiff::Timestamp::now().as_second() - 86_400;
    let mut acknowledged = vec![(0, ingest(replicas[0].url.clone(), "prod", 0, start).await.unwrap())];
    let urls = Arc::new(Mutex::new(Vec::from_iter(replicas.iter().map(|it| it.url.clone()))));
    let reader = tokio::spawn(keep_reading(urls.clone(), start));

    let mut broken = BTreeMap::<Fault, usize>::new();
    for round in 1..=rounds {
        // An ingest that meets no fault shows that all has recovered, gives pruning work, and times the next.
        let (writer, mut tries) = (rng.usize(..2), 0);
        let took = loop {
            let began = Instant::now();
            match ingest(replicas[writer].url.clone(), "old", round, start - 100 * 86_400 + round as i64).await {
                Ok(_) => break began.elapsed().min(Duration::from_secs(1)),
                Err(status) => assert!(tries < 300, "no recovery in round {round}: {status}"),
            }
            tries += 1;
            tokio::time::sleep(Duration::from_millis(100)).await;
        };
        let fault = [Fault::KillServer, Fault::KillPostgres, Fault::CutDatabaseConnections, Fault::CutClient]
            [round as usize % 4];
        let mut database = owner.database().await;
        let call = tokio::spawn(ingest(replicas[writer].url.clone(), "prod", round, start + round as i64));
        tokio::time::sleep(took.mul_f64(1.2 * rng.f64())).await;
        match fault {
            Fault::KillServer => {
                replicas[writer].end(Signal::SIGKILL);
                replicas[writer] = owner.replica(&FLAGS);
                urls.lock().unwrap()[writer] = replicas[writer].url.clone();
            }
            Fault::KillPostgres => {
                let postmaster = owner.postmaster().unwrap();
                kill(postmaster, Signal::SIGKILL).unwrap();
                eventually("a new Postgres", || owner.postmaster().is_some_and(|now| now != postmaster));
            }
            Fault::CutDatabaseConnections => {
                let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'podberth'";
                database.execute(cut).await.unwrap();
            }
            Fault::CutClient => call.abort(),
        }
        match call.await {
            Ok(Ok(id)) => acknowledged.push((round, id)),
            _ => *broken.entry(fault).or_default() += 1,
        }
    }
    urls.lock().unwrap().clear();
    let answers = reader.await.unwrap();

    // A new replica has nothing in memory, so it reads what Postgres has.
    eventually("recovery", || replicas.iter().all(|it| it.run(&["history", "trend", "--cluster", "prod"]).status == 0));
    let fresh = owner.replica(&[]);
    for (round, id) in &acknowledged {
        assert_eq!(read(&fresh.url, start, Some(*id)).await.unwrap(), *round);
    }
    let request = v1::ListSnapshotsRequest { cluster: "prod".into(), page_size: 1000, ..Default::default() };
    let stored =
        HistoryServiceClient::new(connect(&fresh.url)).list_snapshots(request).await.unwrap().into_inner().snapshots;
    for summary in &stored {
        read(&fresh.url, start, Some(summary.snapshot.unwrap().id)).await.unwrap();
    }
    fresh.run(&["audit", "--cluster", "old"]).exits(0);
    println!(
        "{rounds} rounds: {} acknowledged, {} stored, {answers} answers read; broken: {broken:?}",
        acknowledged.len(),
        stored.len()
    );
    assert!(!broken.is_empty() && answers > 0, "no fault met an ingest, or no reader got an answer");
}

#[test]
fn replicas_that_start_together_migrate_once_and_see_each_others_snapshots_at_once() {
    let owner = Server::start();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { owner.database().await.execute("CREATE DATABASE fresh").await.unwrap() });
    let url = owner.database_url().replacen("/postgres?", "/fresh?", 1);
    let start = || Server::start_in(tempfile::tempdir().unwrap(), |command| _ = command.env("DATABASE_URL", &url));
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
