//! Many clusters on one server whose cache cannot hold them all.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    Options, SEED,
    client::place_request,
    cluster::{Layout, Question},
    figure::{Figure, Target},
    files::Trimmed,
    report::{Report, count},
    server::Server,
};

/// For the whole server, with `CACHE_OBJECTS`: about a fifth of 200 clusters of 200 nodes.
const BUDGET: Target = Target::Within(Figure::Bytes(1e9));
const CACHE_OBJECTS: usize = 300_000;
/// Each is stored under many names, since generating takes longer than ingesting.
const LAYOUTS: usize = 10;
const CALLERS: usize = 2;

pub async fn measure(options: &Options, report: &mut Report) -> Result<()> {
    let (clusters, nodes) = (options.fleet_clusters, options.fleet_nodes);
    report.progress("generating the clusters");
    let layouts: Vec<_> = (SEED..).take(LAYOUTS.min(clusters)).map(|seed| Layout::new(nodes, seed)).collect();
    let snapshots = layouts.iter().map(|layout| Trimmed::new(layout, 0)).collect::<Result<Vec<_>>>()?;
    let folder = tempfile::Builder::new().prefix("podberth-bench-fleet-").tempdir()?;
    let server = Server::start(&options.binary, folder.path(), &[format!("--cache-objects={CACHE_OBJECTS}")]).await?;
    let name = |number: usize| format!("cluster-{number:03}");
    let manifest = |number: usize| layouts[number % LAYOUTS].manifest(Question::PODS[number % 4], number);

    let started = Instant::now();
    let ingest =
        async |number| server.client.ingest(&name(number), snapshots[number % LAYOUTS].clone()).await.map(drop);
    stream::iter(0..clusters).map(&ingest).buffer_unordered(CALLERS).try_collect::<()>().await?;
    report.add(&format!("Ingest of {clusters} clusters of {nodes} nodes"), started.elapsed(), Target::None);

    let ask = async |number| {
        let (question, started) = (place_request(&name(number), manifest(number)), Instant::now());
        let placement = server.client.place(question).await?;
        ensure!(placement.node_count as usize == nodes, "{} has lost nodes", placement.cluster);
        Ok(started.elapsed())
    };
    let times: Vec<_> = stream::iter(0..clusters).map(&ask).buffered(CALLERS).try_collect().await?;
    report.add("First Place in each, median", Figure::percentile(&times, 50)?, Target::None);
    let cache = format!("Peak memory so far, with a cache of {} objects", count(CACHE_OBJECTS));
    report.add(&cache, Figure::Bytes(server.process.peak_bytes()?), BUDGET);

    let (question, started) = (place_request("", layouts[0].manifest(Question::Plain, clusters)), Instant::now());
    let answered = server.client.placements(question).await?.len();
    ensure!(answered == clusters, "{answered} of {clusters} clusters answered");
    report.add("One Place to all clusters", started.elapsed(), Target::seconds(1.0));
    report.add("Peak memory after that", Figure::Bytes(server.process.peak_bytes()?), BUDGET);
    server.process.stop().await;
    Ok(())
}
