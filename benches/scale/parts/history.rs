//! What history costs in the database, and how fast a long trend is.

use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use podberth::v1::{self, TrendSubject};
use serde_json::{Value, json};

use crate::{
    Options,
    cluster::NAME,
    figure::{Figure, Target},
    files::Trimmed,
    report::Report,
    server::Server,
    site::Site,
};

/// Postgres grows by pages of 8 KB, so one snapshot alone would tell little.
const UNCHANGED: usize = 5;
pub const DAYS: i64 = 90;
const GROUPS: usize = 5;
const TRENDS: usize = 20;

pub async fn storage(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    site.stop().await;
    let folder = tempfile::Builder::new().prefix("podberth-bench-storage-").tempdir()?;
    let server = Server::start(&site.options.binary, folder.path(), &[]).await?;
    let mut size = server.database_bytes().await?;
    let mut growth = async |snapshot: &Trimmed, times: usize| {
        for _ in 0..times {
            server.client.ingest(NAME, snapshot.clone()).await?;
        }
        server.client.await_reviews().await?;
        let before = std::mem::replace(&mut size, server.database_bytes().await?);
        anyhow::Ok((size - before) / times as f64)
    };
    let snapshot = Trimmed::new(&site.layout, 0)?;
    let first = growth(&snapshot, 1).await?;
    report.add("Database: the first snapshot", Figure::Bytes(first), Target::Within(Figure::Bytes(100e6)));
    let unchanged = Figure::Bytes(growth(&snapshot, UNCHANGED).await?);
    report.add("Database: an unchanged snapshot", unchanged, Target::Within(Figure::Bytes(1e4)));
    let churned = Figure::Share(growth(&Trimmed::new(&site.layout, 1)?, 1).await? / first);
    report.add("Database: 1% churn, against the first snapshot", churned, Target::Within(Figure::Share(0.02)));
    server.process.stop().await;
    Ok(())
}

/// A small cluster in which the sizes, the requests and the pending pods change every hour.
fn hourly(random: &mut fastrand::Rng, taken_at: Timestamp) -> Trimmed {
    let mut objects: Vec<Value> = Vec::new();
    for group in (0..GROUPS).map(|number| format!("group-{number}")) {
        let size = random.usize(1..=4);
        let id = |node: usize| format!("i-{group}-{node}");
        let members: Vec<_> =
            (0..size).map(|node| json!({"InstanceId": id(node), "LifecycleState": "InService"})).collect();
        objects.push(json!({"AutoScalingGroups": [{"AutoScalingGroupName": group, "MinSize": 0, "MaxSize": 10,
            "DesiredCapacity": size, "Instances": members}]}));
        for node in 0..size {
            objects.push(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": id(node)},
                "spec": {"providerID": format!("aws:///eu-west-1a/{}", id(node))},
                "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "50"}}}));
        }
        let requests =
            json!({"cpu": format!("{}m", random.usize(1..4000)), "memory": format!("{}Mi", random.usize(1..9000))});
        objects.push(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app", "namespace": group},
            "spec": {"nodeName": if random.bool() { id(0) } else { String::new() },
                     "containers": [{"name": "app", "image": "app", "resources": {"requests": requests}}]}}));
    }
    let time = Some(wire(taken_at));
    Trimmed {
        base: None,
        documents: vec![objects.iter().flat_map(|object| format!("{object}\n").into_bytes()).collect()],
        end: v1::IngestEnd { kubernetes_taken_at: time, aws_taken_at: time, ..Default::default() },
    }
}

pub fn wire(time: Timestamp) -> pbjson_types::Timestamp {
    pbjson_types::Timestamp { seconds: time.as_second(), nanos: 0 }
}

pub async fn trend(options: &Options, report: &mut Report) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("podberth-bench-trend-").tempdir()?;
    let server = Server::start(&options.binary, folder.path(), &[]).await?;
    let (start, mut random) = (Timestamp::now() - SignedDuration::from_hours(24 * DAYS), fastrand::Rng::with_seed(1));
    for hour in 0..24 * DAYS {
        server.client.ingest(NAME, hourly(&mut random, start + SignedDuration::from_hours(hour))).await?;
    }
    server.client.await_reviews().await?;
    for (name, by, hours) in [
        ("of the cluster, by the day", TrendSubject::Cluster, 24),
        ("of each group, by the day", TrendSubject::Group, 24),
        ("of the cluster, by the hour", TrendSubject::Cluster, 1),
    ] {
        let step = Some(pbjson_types::Duration { seconds: hours * 3600, nanos: 0 });
        let request = v1::TrendRequest { by: by.into(), since: Some(wire(start)), step, ..Default::default() };
        let mut times = Vec::new();
        for _ in 0..TRENDS {
            let started = Instant::now();
            let trend = server.client.trend(request.clone()).await?;
            times.push(started.elapsed());
            let points = trend.series.iter().map(|series| series.points.len()).max().unwrap_or(0);
            ensure!(points as i64 >= 24 * DAYS / hours && trend.forecasts.len() == GROUPS, "the trend is not whole");
        }
        report.add(
            &format!("A {DAYS}-day trend {name}, median"),
            Figure::percentile(&times, 50)?,
            Target::seconds(0.1),
        );
    }
    server.process.stop().await;
    Ok(())
}
