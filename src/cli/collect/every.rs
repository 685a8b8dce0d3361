//! `collect --every`. Each half has its own loop, so that a slow or failing one does not hold up the other.

use std::{convert::Infallible, future::pending, time::Duration};

use backon::ExponentialBackoff;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

use super::{job::CollectJob, sink::Sink};
use crate::{
    cli::exit::Failure,
    collect::{Clues, CollectError, Collected, backoff},
    render::printable,
};

const AWS_INTERVAL: Duration = Duration::from_mins(5);
/// Pauses grow to the interval, and at least to this.
const PAUSE_LIMIT: Duration = Duration::from_secs(30);

/// Ends only for bad settings, and only until a half has been delivered with them.
pub async fn run(job: &CollectJob, interval: Duration, aws_interval: Option<Duration>) -> Result<Infallible, Failure> {
    job.sink.check().await.or_else(|failure| if failure.is_usage() { Err(failure) } else { Ok(()) })?;
    let (tell, mut told) = watch::channel(job.cluster.is_none().then(Clues::default));
    let kubernetes = async {
        let Some(cluster) = &job.cluster else { return pending().await };
        let mirror = cluster.mirror();
        let collect = async || {
            let half = mirror.collect().await?;
            // Older clues are better than those of a snapshot without its nodes.
            let clues = job.aws.as_ref().map(|_| cluster.clues(&half));
            if let Some(clues) = clues.filter(|clues| !clues.lacks_nodes || tell.borrow().is_none()) {
                tell.send_replace(Some(clues));
            }
            Ok(half)
        };
        repeat("Kubernetes", interval, &job.sink, collect).await
    };
    let aws = async {
        let Some(aws) = &job.aws else { return pending().await };
        _ = told.wait_for(Option::is_some).await;
        if let Some(reason) = told.borrow().as_ref().and_then(|clues| aws.why_skipped(clues)) {
            tracing::info!("{reason}");
        }
        // A cluster with no nodes yet may show later where it is.
        _ = told.wait_for(|clues| clues.as_ref().is_some_and(|clues| aws.why_skipped(clues).is_none())).await;
        let usual = if job.cluster.is_some() { interval.max(AWS_INTERVAL) } else { interval };
        let collect = async || {
            let clues = told.borrow().clone().unwrap_or_default();
            aws.collect(&clues).await
        };
        repeat("AWS", aws_interval.unwrap_or(usual), &job.sink, collect).await
    };
    tokio::select! {
        ended = kubernetes => ended,
        ended = aws => ended,
    }
}

async fn repeat(
    name: &'static str,
    interval: Duration,
    sink: &Sink,
    collect: impl AsyncFn() -> Result<Collected, CollectError>,
) -> Result<Infallible, Failure> {
    let (mut warned, mut retry) = (Vec::new(), Retry::new(name, interval));
    loop {
        let due = Instant::now() + interval;
        let half = match collect().await {
            Ok(half) => half,
            Err(error) => {
                retry.wait_after(error.into()).await?;
                continue;
            }
        };
        let warnings = [half.warnings(), half.notes()].concat();
        for warning in warnings.iter().filter(|warning| !warned.contains(*warning)) {
            tracing::warn!("{}", printable(warning));
        }
        warned = warnings;
        // A half carries its own time, so it is worth sending until a newer one is due.
        loop {
            match sink.deliver(vec![half.clone()]).await {
                Ok(receipt) => {
                    tracing::info!("{name}: {receipt}");
                    retry = Retry { has_worked: true, ..Retry::new(name, interval) };
                    break;
                }
                Err(failure) => retry.wait_after(failure).await?,
            }
            if Instant::now() >= due {
                break;
            }
        }
        drop(half);
        sleep_until(due).await;
    }
}

struct Retry {
    name: &'static str,
    pauses: ExponentialBackoff,
    has_worked: bool,
}

impl Retry {
    fn new(name: &'static str, interval: Duration) -> Self {
        Self { name, pauses: backoff(interval.clamp(PAUSE_LIMIT, AWS_INTERVAL)), has_worked: false }
    }

    async fn wait_after(&mut self, failure: Failure) -> Result<(), Failure> {
        if failure.is_usage() && !self.has_worked {
            return Err(failure);
        }
        let (cause, pause) = (printable(&failure.message()), self.pauses.next().unwrap_or(PAUSE_LIMIT));
        tracing::warn!("{}: {cause}; trying again in {pause:.0?}", self.name);
        tokio::time::sleep(pause).await;
        Ok(())
    }
}
