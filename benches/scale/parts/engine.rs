//! The engine alone, in this process: one pod against all nodes, with all blockers by group.

use std::{hint::black_box, time::Instant};

use anyhow::Result;
use podberth::bench::{
    engine::{Filter, Survey},
    model::Verdict,
};

use crate::{
    cluster::{self, Question},
    figure::{Figure, Target},
    report::Report,
    site::Site,
};

pub fn measure(site: &Site, report: &mut Report) -> Result<()> {
    report.progress("indexing the cluster");
    let indexed = cluster::index(&site.files()?)?;
    for question in Question::PODS {
        let mut times = Vec::new();
        for number in 0..site.count(question) {
            let (cluster, pod) = cluster::first_pod(&indexed, &site.layout.manifest(question, number))?;
            let started = Instant::now();
            let filter = Filter::new(&cluster, &pod);
            let survey = Survey::new(&cluster, &filter);
            black_box(
                survey.groups(|nodes| if nodes.intersects(&survey.fitting) { Verdict::Fits } else { Verdict::Blocked }),
            );
            times.push(started.elapsed());
            if let Some(baseline) = &site.baseline {
                baseline.check(question, number, survey.fitting.iter().map(|node| cluster.node_name(node).as_str()))?;
                report.note_agreement();
            }
        }
        let target = Target::Beats(100.0, site.baseline.as_ref().and_then(|baseline| baseline.median(question)));
        report.add(&format!("Engine, {}", question.name()), Figure::percentile(&times, 50)?, target);
    }
    Ok(())
}
