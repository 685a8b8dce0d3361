//! A generated cluster on disk, and as `podberth ingest` would send it.

use std::{
    collections::HashSet,
    fs::{self, File},
    ops::ControlFlow,
    path::Path,
};

use anyhow::Result;
use podberth::{
    bench::input::{self, Half, Item, Kind},
    v1,
};
use serde_json::Value;

use crate::cluster::{Layout, Obstacle, Question};

/// As in `podberth ingest`.
const DOCUMENT_BYTES: usize = 1 << 20;

/// Waits for the disk, which would otherwise be busy during the next measurement.
pub fn write(layout: &Layout, folder: &Path) -> Result<()> {
    layout.write(0, folder)?;
    Ok(File::open(folder.join("cluster.json"))?.sync_all()?)
}

/// Writes `first/`, `next/` with 1% of its pods replaced, and some `questions/`.
pub fn write_all(layout: &Layout, folder: &Path) -> Result<()> {
    layout.write(0, &folder.join("first"))?;
    layout.write(1, &folder.join("next"))?;
    let questions = folder.join("questions");
    fs::create_dir_all(&questions)?;
    for question in Question::PODS.into_iter().chain([Question::Replicas]) {
        fs::write(questions.join(format!("{}.yaml", question.name().replace(' ', "-"))), layout.manifest(question, 0))?;
    }
    for (number, obstacle) in Obstacle::ALL.into_iter().enumerate() {
        fs::write(
            questions.join(format!("blocked-{}.yaml", obstacle.name())),
            layout.manifest(Question::Blocked, number),
        )?;
    }
    Ok(())
}

/// A snapshot after the client's allow-list.
#[derive(Clone)]
pub struct Trimmed {
    pub base: Option<v1::IngestBase>,
    pub documents: Vec<Vec<u8>>,
    pub end: v1::IngestEnd,
}

impl Trimmed {
    pub fn new(layout: &Layout, generation: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        layout.write(generation, folder.path())?;
        let (mut documents, mut coverage) = (Vec::<Vec<u8>>::new(), Vec::new());
        let read = input::read_paths(&[folder.path().into()], &mut |item| {
            match item {
                Item::Object(object) => {
                    let line = [object.json.as_bytes(), b"\n"].concat();
                    match documents.last_mut().filter(|document| document.len() < DOCUMENT_BYTES) {
                        Some(document) => document.extend(line),
                        None => documents.push(line),
                    }
                }
                // The generator writes nothing that was denied or failed.
                Item::Coverage { kind, .. } => {
                    let state = v1::CoverageState::Collected.into();
                    coverage.push(v1::Coverage { kind: kind.name().into(), state, detail: String::new() });
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok(Self {
            base: None,
            documents,
            end: v1::IngestEnd { coverage, allow_list_version: read.allow_list, ..Default::default() },
        })
    }

    /// The Kubernetes half alone, as changes to an earlier one.
    pub fn since(&self, earlier: &Self, base: String) -> Result<Self> {
        let (before, now) = (earlier.lines(), self.lines());
        let gone = before.difference(&now).map(|line| {
            let object: Value = serde_json::from_slice(line)?;
            let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default().into();
            Ok(v1::ObjectRef {
                kind: text("/kind"),
                namespace: text("/metadata/namespace"),
                name: text("/metadata/name"),
            })
        });
        let base = Some(v1::IngestBase { name: base, removed: gone.collect::<Result<_>>()? });
        let mut end = self.end.clone();
        end.coverage.retain(|it| Kind::from_name(&it.kind).is_some_and(|kind| kind.half() == Half::Kubernetes));
        Ok(Self { base, documents: vec![now.difference(&before).copied().collect::<Vec<_>>().concat()], end })
    }

    fn lines(&self) -> HashSet<&[u8]> {
        self.documents.iter().flat_map(|document| document.split_inclusive(|byte| *byte == b'\n')).collect()
    }
}
