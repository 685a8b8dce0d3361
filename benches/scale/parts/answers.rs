//! Questions to a warm server, one at a time. An answer of the wrong sort fails its part, however fast it came.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use podberth::v1::{self, Verdict};

use crate::{
    cluster::{NAME, Question, ZONES},
    figure::{Figure, Target},
    report::Report,
    site::Site,
};

/// A series that takes longer is cut short, so that one slow row does not hold up the run.
const LONGEST_SERIES: Duration = Duration::from_secs(30);

pub async fn place(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    for question in Question::PODS {
        let times = series(site, question, report, |placement| !placement.groups.is_empty()).await?;
        let target = Target::Beats(15.0, site.baseline.as_ref().and_then(|baseline| baseline.median(question)));
        report.add(&format!("Place, {}", question.name()), Figure::percentile(&times, 50)?, target);
    }
    Ok(())
}

pub async fn blocked(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let has_fix = |placement: &v1::Placement| {
        placement.verdict() == Verdict::Blocked && placement.fixes.iter().any(|fix| fix.tried)
    };
    let times = series(site, Question::Blocked, report, has_fix).await?;
    report.add("Blocked workload with tried fixes, median", Figure::percentile(&times, 50)?, Target::None);
    report.add("Blocked workload with tried fixes, p99", Figure::percentile(&times, 99)?, Target::seconds(0.025));
    Ok(())
}

pub async fn replicas(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let places_some = |placement: &v1::Placement| placement.replicas.is_some_and(|replicas| replicas.fit_min > 1);
    let times = series(site, Question::Replicas, report, places_some).await?;
    report.add("1,000 replicas with spread and anti-affinity", Figure::percentile(&times, 50)?, Target::seconds(0.05));
    Ok(())
}

pub async fn audit(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    let client = site.warm().await?;
    let started = Instant::now();
    let audit = client.audit(NAME).await?;
    let took = started.elapsed();
    ensure!(!audit.findings.is_empty(), "the audit missed the workloads that are stuck");
    report.add("Whole audit", took, Target::seconds(2.0));
    Ok(())
}

pub async fn check(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    const WORKLOADS: usize = 50;
    site.warm().await?;
    let manifest = |number: usize| site.request(Question::PODS[number % Question::PODS.len()], number).manifest;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, (0..WORKLOADS).map(manifest).collect::<Vec<_>>().join("\n---\n"))?;
    let started = Instant::now();
    let ran =
        site.server()?.run(&["check", "-f", &file.path().to_string_lossy(), "--cluster", NAME, "-o", "json"]).await?;
    let took = started.elapsed();
    ensure!(ran.output.matches("CHECK_RESULT_FINE").count() == WORKLOADS, "not every workload was found to fit");
    report.add("Check of 50 workloads", took, Target::seconds(1.0));
    Ok(())
}

pub async fn what_if(site: &mut Site<'_>, report: &mut Report) -> Result<()> {
    site.warm().await?;
    let started = Instant::now();
    let ran = site.server()?.run(&["what-if", "--lose-zone", ZONES[0], "--cluster", NAME, "-o", "json"]).await?;
    let took = started.elapsed();
    ensure!(ran.output.contains("\"app-"), "the answer names no workload, though a third of the nodes are lost");
    report.add("What-if for the loss of a zone", took, Target::seconds(2.0));
    Ok(())
}

/// Times each question as a user would put it. A second call, with no cap on the list of nodes, is the one checked.
async fn series(
    site: &mut Site<'_>,
    question: Question,
    report: &mut Report,
    is_sound: impl Fn(&v1::Placement) -> bool,
) -> Result<Vec<Duration>> {
    let (client, count) = (site.warm().await?, site.count(question));
    let (began, mut times) = (Instant::now(), Vec::new());
    for number in (0..count).take_while(|_| began.elapsed() < LONGEST_SERIES) {
        let (request, name) = (site.request(question, number), format!("{} question {number}", question.name()));
        let uncapped = v1::PlaceRequest { max_nodes: site.layout.node_count().try_into()?, ..request.clone() };
        let started = Instant::now();
        let placement = client.place(request).await.with_context(|| name.clone())?;
        times.push(started.elapsed());
        ensure!(is_sound(&placement), "{name} got an unexpected answer: {}", placement.summary);
        if let Some(baseline) = &site.baseline {
            let nodes = client.place(uncapped).await?.fitting_nodes;
            ensure!(nodes.len() == placement.fitting_node_count as usize, "{name} got two different answers");
            baseline.check(question, number, nodes.iter().map(String::as_str))?;
            report.note_agreement();
        }
    }
    if times.len() < count {
        report.remark(&format!("there was time for only {} of {count} {} questions", times.len(), question.name()));
    }
    Ok(times)
}
