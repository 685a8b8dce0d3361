//! Many callers at once: as fast as they can, during an ingest, and for a snapshot that is not loaded.

use std::{
    cell::RefCell,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use tokio::{sync::Semaphore, task::JoinSet};

use crate::{
    client::snapshot_id,
    cluster::NAME,
    figure::{Figure, Target},
    files::Trimmed,
    report::Report,
    site::Site,
};

const SUSTAINED_CALLERS: usize = 16;
const SUSTAINED_FOR: Duration = Duration::from_secs(10);
/// For each of `--questions`, so many are written out before the clock starts.
const SUSTAINED_QUESTIONS: usize = 1000;
/// Between the questions that are put during an ingest.
const PACE: Duration = Duration::from_millis(10);
/// More questions than this wait here, so that a slow server gives a slow figure and not a refusal.
const CHURN_CALLERS: usize = 4;
const COLD_CALLERS: usize = 32;

pub async fn sustained(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let questions: Vec<_> = (0..site.options.questions * SUSTAINED_QUESTIONS).map(|_| site.fresh()).collect();
    let (client, questions) = (site.warm().await?, RefCell::new(questions));
    let started = Instant::now();
    let next = || questions.borrow_mut().pop().filter(|_| started.elapsed() < SUSTAINED_FOR);
    let caller = async || {
        let mut answered = 0_u32;
        while let Some(question) = next() {
            client.place(question).await?;
            answered += 1;
        }
        anyhow::Ok(answered)
    };
    let answered: u32 = try_join_all((0..SUSTAINED_CALLERS).map(|_| caller())).await?.into_iter().sum();
    let rate = f64::from(answered) / started.elapsed().as_secs_f64();
    anyhow::ensure!(site.server()?.collector.has_traces(), "the server exported no traces");
    report.add("Sustained Place", Figure::PerSecond(rate), Target::Within(Figure::PerSecond(4000.0)));
    Ok(())
}

pub async fn churn(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let next = Trimmed::new(&site.layout, 1)?;
    let client = site.warm().await?;
    // On a connection of its own, as a collector would be.
    let collector = site.server()?.connect().await?;
    let started = Instant::now();
    let ingest = async {
        let response = collector.ingest(NAME, next).await?;
        let (until_stored, id) = (started.elapsed(), snapshot_id(response.snapshot.as_ref())?);
        while snapshot_id(client.place(site.fresh()).await?.snapshot.as_ref())? != id {
            ensure!(started.elapsed() < until_stored + Duration::from_secs(60), "the new snapshot is not used");
            tokio::time::sleep(PACE).await;
        }
        Ok((response.changed_object_count as usize, until_stored, started.elapsed()))
    };
    // A question goes out when it is due, and is timed from then, so a stall counts for every caller that it would hit.
    let (mut pace, mut calls) = (tokio::time::interval(PACE), JoinSet::new());
    let callers = Arc::new(Semaphore::new(CHURN_CALLERS));
    let (changed, until_stored, until_answered) = {
        let mut ingest = pin!(ingest);
        loop {
            tokio::select! {
                done = &mut ingest => break done?,
                due = pace.tick() => {
                    let (client, callers, question) = (client.clone(), callers.clone(), site.fresh());
                    calls.spawn(async move {
                        let _turn = callers.acquire().await?;
                        client.place(question).await.map(|_| due.elapsed())
                    });
                }
            }
        }
    };
    site.has_next = true;
    let replaced = site.layout.pod_count().div_ceil(100);
    ensure!(changed == replaced, "{replaced} pods were replaced, but the server counts {changed} changes");
    report.add("Next ingest with 1% churn, until stored", until_stored, Target::None);
    report.add("Next ingest with 1% churn, until answered", until_answered, Target::seconds(3.0));
    let times = calls.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    report.add("Place meanwhile, p99", Figure::percentile(&times, 99)?, Target::seconds(0.02));
    Ok(())
}

pub async fn changes(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let (client, mut last) = (site.warm().await?, Trimmed::new(&site.layout, 1)?);
    let (mut stored, mut times) = (client.ingest(NAME, last.clone()).await?, Vec::new());
    site.has_next = true;
    for generation in 2..=4 {
        let next = Trimmed::new(&site.layout, generation)?;
        let changes = next.since(&last, stored.kubernetes_base)?;
        client.await_reviews().await?;
        let started = Instant::now();
        stored = client.ingest(NAME, changes).await?;
        let answered_from = snapshot_id(client.place(site.fresh()).await?.snapshot.as_ref())?;
        times.push(started.elapsed());
        let is_whole = stored.changed_object_count as usize == site.layout.pod_count().div_ceil(100);
        ensure!(is_whole && answered_from == snapshot_id(stored.snapshot.as_ref())?, "the changes were not taken");
        last = next;
    }
    report.add("Next ingest with 1% churn, by change", Figure::percentile(&times, 50)?, Target::seconds(0.3));
    Ok(())
}

pub async fn cold(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    site.first_ingest().await?;
    let questions: Vec<_> = (0..COLD_CALLERS).map(|_| site.fresh()).collect();
    let server = site.start().await?;
    let started = Instant::now();
    try_join_all(questions.into_iter().map(|question| server.client.place(question))).await?;
    let (took, loads) = (started.elapsed(), server.loads());
    ensure!(loads > 0, "the server's log tells of no load");
    let name = format!("{COLD_CALLERS} callers of a cold snapshot");
    report.add(&format!("{name}, until all are answered"), took, Target::None);
    report.add(&format!("{name}, loads"), Figure::Count(loads), Target::Within(Figure::Count(1)));
    Ok(())
}
