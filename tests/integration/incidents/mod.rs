//! Incidents. `make incidents` tells more stories than `make test` does.

mod story;
mod world;

use std::{env, time::Duration};

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use podberth::v1::{
    self, TurnBasis, history_service_client::HistoryServiceClient, ingest_chunk::Content, ingest_request::Part,
    ingest_service_client::IngestServiceClient,
};
use serde_json::{Value, json};
use story::Story;
use tonic::transport::Channel;
use world::World;

use crate::server::Server;

const APART: i64 = 600;

/// One story's cluster.
struct Telling {
    channel: Channel,
    cluster: String,
    start: i64,
}

impl Telling {
    async fn ingest(&self, seconds: i64, text: &str) {
        let taken_at = Some(pbjson_types::Timestamp { seconds, nanos: 0 });
        let parts = [
            Part::Header(v1::IngestHeader { cluster: self.cluster.clone(), taken_at, ..Default::default() }),
            Part::Chunk(v1::IngestChunk { content: Some(Content::Text(text.into())), ..Default::default() }),
            Part::End(v1::IngestEnd::default()),
        ];
        let parts = tokio_stream::iter(parts.map(|part| v1::IngestRequest { part: Some(part) }));
        IngestServiceClient::new(self.channel.clone()).ingest(parts).await.unwrap();
    }

    /// Some snapshots come late, and in a third of the stories one comes after the thinning.
    async fn tell(&self, story: &Story, random: &mut fastrand::Rng) {
        let mut order = Vec::from_iter(0..story.snapshots.len());
        order.sort_by_cached_key(|at| at + if random.u8(..7) == 0 { random.usize(2..20) } else { 0 });
        let last = (random.u8(..3) == 0).then(|| order.remove(random.usize(..order.len())));
        let send = async |at: usize| self.ingest(self.start + APART * at as i64, &story.snapshots[at]).await;
        for at in order {
            send(at).await;
        }
        // Ages count from the newest snapshot, so this one makes the others old.
        self.ingest(Timestamp::now().as_second(), story.snapshots.last().unwrap()).await;
        let request = v1::ListSnapshotsRequest { cluster: self.cluster.clone(), ..Default::default() };
        let mut history = HistoryServiceClient::new(self.channel.clone());
        while history.list_snapshots(request.clone()).await.unwrap().get_ref().snapshots.len()
            > story.snapshots.len() / 6 + 3
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        if let Some(at) = last {
            send(at).await;
        }
    }

    /// The earliest first.
    async fn incidents(&self) -> Vec<v1::Incident> {
        let request = v1::ListIncidentsRequest { cluster: self.cluster.clone(), ..Default::default() };
        loop {
            let answer = HistoryServiceClient::new(self.channel.clone()).list_incidents(request.clone()).await;
            let all = answer.unwrap().into_inner().incidents;
            if all.iter().flat_map(|it| &it.turns).all(|turn| turn.basis() != TurnBasis::Unspecified) {
                return all.into_iter().rev().collect();
            }
        }
    }

    fn is_right(&self, story: &Story, incidents: &[v1::Incident]) -> bool {
        let place = |time: Option<pbjson_types::Timestamp>| ((time.unwrap().seconds - self.start) / APART) as usize;
        let is_planted = |told: &v1::IncidentChange, (named, time): &(story::Named, usize)| {
            let difference = told.difference.clone().unwrap();
            (told.role(), difference.subject.clone().unwrap().name, difference.aspect()) == *named
                && (place(told.after) + 1..=place(told.by)).contains(time)
                // One snapshot may have been missing when the turn was looked into.
                && place(told.by) - place(told.after) <= 2
        };
        let is_same = |(told, meant): (&v1::IncidentTurn, &story::Turn)| {
            (place(told.time), told.cause.as_str(), told.peak_waiting as usize) == (meant.time, meant.cause, meant.peak)
                && told.changes.len() == meant.changes.len()
                && meant.changes.iter().all(|planted| told.changes.iter().any(|it| is_planted(it, planted)))
        };
        let is_whole = |(told, meant): (&v1::Incident, &[story::Turn])| {
            let end = meant.last().filter(|turn| turn.cause.is_empty()).map(|turn| turn.time);
            (place(told.began_at), told.ended_at.map(|it| place(Some(it)))) == (meant[0].time, end)
                && Some(told.peak_waiting as usize) == meant.iter().map(|turn| turn.peak).max()
                && told.turns.len() == meant.len()
                && told.turns.iter().zip(meant).all(is_same)
        };
        let meant = Vec::from_iter(story.turns.split_inclusive(|turn| turn.cause.is_empty()));
        incidents.len() == meant.len() && incidents.iter().zip(meant).all(is_whole)
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_incident_of_a_random_story_is_told_rightly() {
    let setting = |name, usual: u64| env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(usual);
    let (first, count) = (setting("INCIDENT_SEED", 19_017), setting("INCIDENT_STORIES", 12));
    let server = Server::start_in(tempfile::tempdir().unwrap(), |serve| {
        _ = serve.args(["--keep-all=1d", "--prune-every=200ms"])
    });
    let (channel, start) = (server.channel().await, (Timestamp::now() - SignedDuration::from_hours(72)).as_second());
    let check = async |seed: u64| {
        let (story, telling) =
            (Story::new(seed), Telling { channel: channel.clone(), cluster: format!("c{seed}"), start });
        telling.tell(&story, &mut fastrand::Rng::with_seed(!seed)).await;
        let is_right = telling.is_right(&story, &telling.incidents().await);
        if !is_right {
            let told = server.run(&["history", "incidents", "--cluster", &telling.cluster]).stdout;
            println!("Seed {seed}, from {}: {:?}\n{told}", Timestamp::from_second(start).unwrap(), story.turns);
        }
        let request = v1::DeleteClusterRequest { cluster: telling.cluster };
        HistoryServiceClient::new(channel.clone()).delete_cluster(request).await.unwrap();
        is_right
    };
    let right =
        stream::iter(first..first + count).map(check).buffer_unordered(3).filter(|it| std::future::ready(*it)).count();
    // The limit is only there to end a test that would hang.
    let right = tokio::time::timeout(Duration::from_secs(120 * count), right).await.unwrap();
    println!("{right} of {count} stories were told rightly");
    assert_eq!(right as u64, count);
}

/// Ingests the cluster's next snapshot, so many minutes before now.
fn advance(server: &Server, world: &mut World, minutes: u32) {
    world.settle();
    server.ingest_text(&world.snapshot(), "prod", &["--taken-at", &format!("{minutes}m ago")]).exits(0);
}

#[test]
fn why_names_the_limit_that_was_cut_and_the_growth_that_ran_into_it() {
    let server = Server::start();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/changes/snapshot");
    let objects = std::fs::read_to_string(format!("{folder}/cluster.json")).unwrap();
    let aws = std::fs::read_to_string(format!("{folder}/aws.json")).unwrap();
    for (minutes, limit, replicas) in [(70, 12, 2), (60, 4, 2), (50, 4, 2), (30, 4, 2), (20, 4, 6), (10, 12, 6)] {
        let mut cluster: Vec<Value> = objects.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        for object in &mut cluster {
            match (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap()) {
                ("NodePool", "apps") => object["spec"]["limits"]["cpu"] = json!(limit),
                ("Deployment" | "ReplicaSet", name) if name.starts_with("checkout") => {
                    object["spec"]["replicas"] = json!(replicas)
                }
                _ => {}
            }
        }
        server
            .ingest_text(&format!("{}\n{aws}", json!(cluster)), "prod", &["--taken-at", &format!("{minutes}m ago")])
            .exits(0);
    }
    let (cut, growth) =
        ("changed its limit from cpu=12 to cpu=4", "when Deployment shop/checkout changed its replicas from 2 to 6");
    let then = server.run(&["history", "why", "checkout", "--at", "15m ago"]).exits(1).says(cut).says(growth);
    assert!(!then.stdout.contains("ended"), "{}", then.stdout);
    server.run(&["history", "why", "checkout"]).exits(0).says(cut).says("That ended on").says("from cpu=4 to cpu=12");

    let list = |flags: &[&str]| server.run(&[&["history", "incidents"], flags].concat());
    list(&["-n", "shop", "--cause", "max-size", "-o", "markdown"])
        .says("| Time | Event | What |")
        .says("| trap | NodePool apps");
    list(&["NodePool/apps"]).says("nodepool-at-limit").says(cut);
    for flags in [["-n", "data"], ["--since", "5m"], ["--until", "25m"], ["--cause", "volume"]] {
        list(&[&["checkout"], &flags[..]].concat()).exits(0).says("no such incidents");
    }
    list(&["--cause", "tiant"]).exits(2).complains("taint");
}

#[test]
fn the_present_is_the_present() {
    let (server, mut world) = (Server::start(), World::new());
    let denied = json!({"apiVersion": "podberth.io/v1", "kind": "Collection", "half": "kubernetes", "takenAt": Timestamp::now(), "denied": {"PersistentVolume": ""}});
    world.taint = Some("lane".into());
    advance(&server, &mut world, 30);
    (world.toleration, world.cpu) = (Some("lane".into()), 5);
    advance(&server, &mut world, 20);
    let open = server.run(&["history", "findings", "-n", "web"]).says("needs 5 of cpu").stdout;
    assert!(!open.contains("not tolerated"), "{open}");
    server.run(&["history", "why", "web"]).says("already in the first snapshot").says("went from taint to resources");

    let others: String =
        world.snapshot().lines().filter(|it| !it.contains("web-") && !it.contains(r#""app":"web""#)).collect();
    server.ingest_text(&format!("{denied}\n{others}"), "prod", &["--taken-at", "10m ago"]).exits(0);
    server.run(&["history", "findings", "-n", "web"]).says("no such findings");
    server.run(&["history", "incidents", "web"]).says("ENDED").says("Deployment web/web was removed");
}

#[test]
fn a_failed_listing_ends_no_incident() {
    let (server, mut world) = (Server::start(), World::new());
    let failed = json!({"apiVersion": "podberth.io/v1", "kind": "Collection", "half": "kubernetes", "takenAt": Timestamp::now(), "failed": {"Deployment": "timed out"}});
    world.cpu = 5;
    advance(&server, &mut world, 30);
    let others: String =
        world.snapshot().lines().filter(|it| !it.contains(r#""kind":"Deployment","metadata""#)).collect();
    server.ingest_text(&format!("{failed}\n{others}"), "prod", &["--taken-at", "20m ago"]).exits(0);
    advance(&server, &mut world, 10);
    let all = server.run(&["history", "incidents", "deploy/web", "-o", "json"]).json();
    assert_eq!((all["incidents"].as_array().unwrap().len(), all["incidents"][0].get("endedAt")), (1, None), "{all:#}");
}
