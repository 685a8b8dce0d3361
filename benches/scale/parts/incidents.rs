//! What incidents add to an ingest, and how fast they are listed.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use podberth::v1;
use serde_json::{Value, json};

use super::history::{DAYS, wire};
use crate::{
    Options,
    cluster::NAME,
    figure::{Figure, Target},
    files::Trimmed,
    report::Report,
    server::Server,
    site::Site,
};

const WORKLOADS: usize = 20;
const HOURS_APART: i64 = 4;
const LISTS: usize = 20;
/// Snapshots with churn.
const GENERATIONS: usize = 3;

pub async fn recording(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let (client, mut ingesting) = (site.warm().await?, Duration::ZERO);
    let before = site.server()?.time_on_incidents();
    for generation in (1..=GENERATIONS).rev() {
        let (snapshot, started) = (Trimmed::new(&site.layout, generation)?, Instant::now());
        client.ingest(NAME, snapshot).await?;
        ingesting += started.elapsed();
        client.await_reviews().await?;
    }
    site.has_next = true;
    let recording = site.server()?.time_on_incidents() - before;
    ensure!(!recording.is_zero(), "the server has not logged that it recorded incidents");
    let share = Figure::Share(recording.div_duration_f64(ingesting));
    report.add("Recording incidents, against the ingest", share, Target::Within(Figure::Share(0.1)));
    Ok(())
}

/// Each workload has one chance in ten of a selector that no node has.
fn snapshot(random: &mut fastrand::Rng, taken_at: Timestamp) -> Trimmed {
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"lane": "a"}},
        "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "50"}}});
    let workload = |number| {
        let (labels, lane) = (json!({"app": format!("app-{number}")}), if random.u8(..10) == 0 { "b" } else { "a" });
        let spec = json!({"nodeSelector": {"lane": lane}, "containers": [{"name": "app", "image": "app"}]});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": labels["app"]},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}})
    };
    let objects: Vec<Value> = (0..WORKLOADS).map(workload).chain([node]).collect();
    Trimmed {
        base: None,
        documents: vec![objects.iter().flat_map(|object| format!("{object}\n").into_bytes()).collect()],
        end: v1::IngestEnd { kubernetes_taken_at: Some(wire(taken_at)), ..Default::default() },
    }
}

pub async fn listing(options: &Options, report: &mut Report) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("podberth-bench-incidents-").tempdir()?;
    let server = Server::start(&options.binary, folder.path(), &[]).await?;
    let (start, mut random) = (Timestamp::now() - SignedDuration::from_hours(24 * DAYS), fastrand::Rng::with_seed(1));
    for hour in (0..24 * DAYS).step_by(HOURS_APART as usize) {
        server.client.ingest(NAME, snapshot(&mut random, start + SignedDuration::from_hours(hour))).await?;
    }
    let request = v1::ListIncidentsRequest {
        cluster: NAME.into(),
        since: Some(wire(start)),
        page_size: 1000,
        ..Default::default()
    };
    let (mut times, mut count) = (Vec::new(), 0);
    while times.len() < LISTS {
        let started = Instant::now();
        let all = server.client.incidents(request.clone()).await?;
        // The first calls wait for the changes to be looked into.
        let is_whole = all.iter().flat_map(|it| &it.turns).all(|turn| turn.basis() != v1::TurnBasis::Unspecified);
        times.extend((is_whole && count == all.len()).then(|| started.elapsed()));
        count = if is_whole { all.len() } else { 0 };
    }
    ensure!(count > 0, "there are no incidents");
    report.add(
        &format!("All {count} incidents of {DAYS} days, median"),
        Figure::percentile(&times, 50)?,
        Target::seconds(0.1),
    );
    server.process.stop().await;
    Ok(())
}
