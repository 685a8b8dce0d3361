//! What it takes to get a snapshot into memory, and to keep it there.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use podberth::v1;

use crate::{
    client::snapshot_id,
    cluster::NAME,
    figure::{Figure, Target},
    files::Trimmed,
    report::Report,
    site::Site,
};

/// The allocator keeps what was freed for ten seconds.
const REST: Duration = Duration::from_secs(15);

pub async fn first_ingest(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let ingest = site.first_ingest().await?;
    report.add("First ingest, until answered", ingest.until_answered, Target::seconds(5.0));
    let target = Target::Within(Figure::Bytes(300e6));
    report.add("First ingest, the client's peak memory", Figure::Bytes(ingest.client_bytes), target);
    Ok(())
}

pub async fn restart(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    site.first_ingest().await?;
    site.stop().await;
    let (question, started) = (site.fresh(), Instant::now());
    site.start().await?.client.place(question).await?;
    report.add("First answer after a restart", started.elapsed(), Target::seconds(3.0));
    Ok(())
}

pub async fn old(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let first = site.first_ingest().await?;
    if !site.has_next {
        site.warm().await?.ingest(NAME, Trimmed::new(&site.layout, 1)?).await?;
        site.has_next = true;
    }
    // A new server cannot have the old snapshot left in its cache.
    site.start().await?;
    site.warm().await?;
    let manifest = tempfile::NamedTempFile::new()?;
    fs::write(&manifest, site.fresh().manifest)?;
    let (file, at) = (manifest.path().to_string_lossy(), first.newest_at.to_string());
    let started = Instant::now();
    let ran = site.server()?.run(&["place", "-f", &file, "--cluster", NAME, "--at", &at, "-o", "json"]).await?;
    let took = started.elapsed();
    let placement = serde_json::from_str::<v1::PlaceResponse>(&ran.output)?.placements.pop().unwrap_or_default();
    ensure!(snapshot_id(placement.snapshot.as_ref())? == first.snapshot, "the answer is about another snapshot");
    report.add("First answer about an old snapshot", took, Target::seconds(3.0));
    Ok(())
}

/// Of a whole server that has loaded one snapshot and answered as many pods as kube-scheduler has.
pub async fn memory(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    site.first_ingest().await?;
    let client = site.start().await?.client.clone();
    for _ in 0..site.options.questions * 4 {
        client.place(site.fresh()).await?;
    }
    for (name, rest) in [("just loaded", Duration::ZERO), ("at rest", REST)] {
        tokio::time::sleep(rest).await;
        let memory = Figure::Bytes(site.server()?.process.resident_bytes()?);
        let target = Target::Beats(8.0, site.baseline.as_ref().map(|baseline| baseline.memory));
        report.add(&format!("Resident memory with one snapshot, {name}"), memory, target);
    }
    Ok(())
}
