//! The cluster at one size: its files and its server, each made when a part first needs it.

use std::{
    cell::Cell,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use podberth::v1;
use tempfile::TempDir;

use crate::{
    Options,
    baseline::Baseline,
    client::{self, Client, snapshot_id},
    cluster::{Layout, NAME, Question},
    files,
    server::Server,
};

/// Above the numbers of the questions that kube-scheduler is asked.
const FIRST_FRESH: usize = 1_000_000;

pub struct Site<'a> {
    pub layout: Layout,
    pub options: &'a Options,
    pub baseline: Option<Baseline>,
    /// Whether the snapshot with churn is stored.
    pub has_next: bool,
    first_ingest: Option<FirstIngest>,
    next_fresh: Cell<usize>,
    // It must end before its folder is removed.
    server: Option<Server>,
    folder: TempDir,
}

#[derive(Clone, Copy)]
pub struct FirstIngest {
    pub until_answered: Duration,
    pub client_bytes: f64,
    pub snapshot: i64,
    /// A time at which it was the newest.
    pub newest_at: Timestamp,
}

impl<'a> Site<'a> {
    pub fn new(layout: Layout, options: &'a Options) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("podberth-bench-").tempdir()?;
        let (baseline, has_next, first_ingest, server) = Default::default();
        Ok(Self { layout, options, baseline, has_next, first_ingest, next_fresh: FIRST_FRESH.into(), server, folder })
    }

    /// How many questions of a kind are timed, and put to kube-scheduler too.
    pub fn count(&self, question: Question) -> usize {
        match question {
            // A 99th percentile takes more than a median does.
            Question::Blocked => self.options.questions * 4,
            Question::Replicas => self.options.questions.div_ceil(2),
            _ => self.options.questions,
        }
    }

    pub fn request(&self, question: Question, number: usize) -> v1::PlaceRequest {
        client::place_request(NAME, self.layout.manifest(question, number))
    }

    /// A pod that has not been asked about before. The four kinds come in turn.
    pub fn fresh(&self) -> v1::PlaceRequest {
        let number = self.next_fresh.replace(self.next_fresh.get() + 1);
        self.request(Question::PODS[number % Question::PODS.len()], number)
    }

    /// The folder with the output of `kubectl` and `aws`.
    pub fn files(&self) -> Result<PathBuf> {
        let folder = self.folder.path().join("first");
        if !folder.exists() {
            files::write(&self.layout, &folder)?;
        }
        Ok(folder)
    }

    /// Ingests the files with the command line, unless that has been done.
    pub async fn first_ingest(&mut self) -> Result<FirstIngest> {
        if let Some(done) = self.first_ingest {
            return Ok(done);
        }
        let (files, question) = (self.files()?, self.fresh());
        let server = self.start().await?;
        let started = Instant::now();
        let ran = server.run(&["ingest", &files.to_string_lossy(), "--cluster", NAME]).await?;
        let placement = server.client.place(question).await?;
        let until_answered = started.elapsed();
        ensure!(placement.node_count as usize == self.layout.node_count(), "nodes are missing: {}", ran.output);
        let (snapshot, newest_at) = (snapshot_id(placement.snapshot.as_ref())?, Timestamp::now());
        Ok(*self.first_ingest.insert(FirstIngest { until_answered, client_bytes: ran.peak_bytes, snapshot, newest_at }))
    }

    /// A client of a server that has the newest snapshot loaded, and has answered each kind of pod.
    pub async fn warm(&mut self) -> Result<Client> {
        self.first_ingest().await?;
        // A part that brought the server down must not take the later ones with it.
        if self.server.as_mut().is_none_or(|server| server.process.check().is_err()) {
            self.start().await?;
        }
        let client = self.server()?.client.clone();
        client.await_reviews().await?;
        for _ in Question::PODS {
            client.place(self.fresh()).await?;
        }
        Ok(client)
    }

    pub fn server(&self) -> Result<&Server> {
        self.server.as_ref().context("the server does not run")
    }

    pub async fn stop(&mut self) {
        if let Some(server) = self.server.take() {
            server.process.stop().await;
        }
    }

    pub async fn start(&mut self) -> Result<&Server> {
        self.stop().await;
        Ok(self.server.insert(Server::start(&self.options.binary, self.folder.path(), &[]).await?))
    }
}
