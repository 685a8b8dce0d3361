//! Manifests.
use super::{
    Kind, Object, ReadError, SnapshotBuilder, decode,
    documents::{self, Documents, Found},
    error::Stop,
    syntax::{self, Text},
};
use crate::model::*;
use std::sync::Arc;

pub fn read_manifest(name: &str, bytes: &[u8], default_namespace: &str) -> Result<Manifest, ReadError> {
    let (mut workloads, mut others) = (Vec::new(), SnapshotBuilder::default());
    let mut take = |found: Found<'_>| {
        let Found::Document(of, piece) = found else { return Ok(()) };
        let Some(kind) = Kind::recognise(&of.api_version, &of.kind) else { return documents::check(piece) };
        let mut value = documents::parse(piece)?;
        if let Some(metadata) = value["metadata"].as_object_mut() {
            metadata.entry("namespace").or_insert(default_namespace.into());
        }
        let Some(object) = Object::trim(kind, &of.api_version, &value.to_string(), piece.line)? else { return Ok(()) };
        if !kind.is_workload() {
            others.add(&object);
            return Ok(());
        }
        let mut workload =
            decode::to_workload(kind, &object.json).map_err(|fault| Stop::at(piece.line, fault.field))?;
        if kind == Kind::Pod && !workload.meta.uid.is_empty() && value["status"].is_object() {
            Arc::make_mut(&mut workload.template).spec_mut().node_name = Str::default();
        }
        let source = Source { file: name.into(), line: piece.line as u32 };
        workloads.push(Submitted { workload, source, findings: Vec::new(), malformed: Vec::new() });
        Ok(())
    };
    let text = Text::open(bytes, 32 << 20).map_err(|error| ReadError::new(name, error))?;
    let mut documents = Documents::new(&mut take);
    if let Some(error) = syntax::split(text, &mut |part| documents.take(part)).err().and_then(|stop| stop.in_file(name))
    {
        return Err(error);
    }
    drop(documents);
    if workloads.is_empty() {
        return Err(ReadError::new(name, "it holds no workload"));
    }
    Ok(Manifest { workloads, objects: others.finish(SnapshotInfo::default()).objects })
}
