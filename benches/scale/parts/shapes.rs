//! The command line on awkward clusters, beside the time that it takes to load them.

use std::{fs, path::Path, time::Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::{
    Options,
    figure::{Figure, Target},
    process::Process,
    report::{Report, count},
    shapes::{self, Shape},
};

const TIMES_THE_LOADING: f64 = 10.0;
const TIMES_A_TENTH: f64 = 13.0;
const MEMORY: Target = Target::Within(Figure::Bytes(300e6));

struct Cost {
    loading: f64,
    answering: f64,
    peak_bytes: f64,
}

pub async fn measure(options: &Options, report: &mut Report) -> Result<()> {
    for shape in shapes::ALL {
        let tenth = cost(options, shape, shape.size / 10).await?;
        let whole = cost(options, shape, shape.size).await?;
        let name = format!("{} {}", count(shape.size), shape.name);
        report.add(&name, Figure::Seconds(whole.answering), Target::seconds(TIMES_THE_LOADING * whole.loading));
        let growth = Figure::Times(whole.answering / tenth.answering);
        report.add(&format!("{name}, against a tenth"), growth, Target::Within(Figure::Times(TIMES_A_TENTH)));
        report.add(&format!("{name}, peak memory"), Figure::Bytes(whole.peak_bytes), MEMORY);
    }
    Ok(())
}

pub fn write(file: &Path, objects: &[Value]) -> Result<String> {
    fs::write(file, objects.iter().map(|object| format!("{object}\n")).collect::<String>())?;
    Ok(file.to_string_lossy().into())
}

async fn cost(options: &Options, shape: &Shape, size: usize) -> Result<Cost> {
    let folder = tempfile::tempdir()?;
    let from = ["--from".into(), write(&folder.path().join("cluster.json"), &(shape.cluster)(size))?];
    let mut question: Vec<String> = shape.command.split(' ').map(String::from).collect();
    let manifests = (shape.manifests)(size);
    // It has loaded the files when it finds that there is no such pod.
    let mut load_only = vec!["explain".into(), "pod/absent".into()];
    if !manifests.is_empty() {
        let file = write(&folder.path().join("manifests.json"), &manifests)?;
        question.extend(["-f".into(), file.clone()]);
        load_only.extend(["--from".into(), file]);
    }
    let run = async |args: &[String]| {
        let (log, started) = (folder.path().join("command.log"), Instant::now());
        let mut process = Process::start(&options.binary, &[args, &from].concat(), log, Signal::SIGKILL)?;
        let (status, peak_bytes) = process.finish().await?;
        anyhow::Ok((started.elapsed().as_secs_f64(), peak_bytes, status.code(), process.log_tail()))
    };
    let (loading, _, _, complaint) = run(&load_only).await?;
    ensure!(complaint.contains("absent"), "{} could not be loaded: {complaint}", shape.name);
    let (answering, peak_bytes, status, complaint) = run(&question).await?;
    ensure!(matches!(status, Some(0 | 1)), "{} got no answer: {complaint}", shape.name);
    Ok(Cost { loading, answering, peak_bytes })
}
