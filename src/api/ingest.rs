//! The stream of `IngestService`: a header, any bases, chunks of documents, and an end.

use jiff::Timestamp;
use tonic::{Status, Streaming};

use super::{convert, error::ApiError};
use crate::{
    input::Identity,
    model::{Coverage, Half, Kind},
    service::{
        Error, Service,
        ingest::{Ingest, IngestEnd, IngestHeader},
    },
    v1::{self, ingest_chunk::Content, ingest_request::Part},
};

pub(super) async fn receive(
    service: Service,
    mut parts: Streaming<v1::IngestRequest>,
) -> Result<v1::IngestResponse, Status> {
    let broken = |problem| Err(ApiError::Stream(problem).into());
    let Some(Part::Header(header)) = next(&mut parts).await? else {
        return broken("the stream must begin with a header");
    };
    let mut ingest = Ingest::begin(service, parse_header(header)?).await?;
    let end = loop {
        let chunk = match next(&mut parts).await? {
            Some(Part::Chunk(chunk)) => chunk,
            Some(Part::Base(_)) if ingest.has_documents() => return broken("a base comes after a chunk"),
            Some(Part::Base(base)) => {
                ingest.build_on(&base.name, base.removed.into_iter().filter_map(identity).collect()).await?;
                continue;
            }
            Some(Part::End(_)) if ingest.has_open_document() => {
                return broken("the last chunk says that its document continues");
            }
            Some(Part::End(end)) => break end,
            Some(Part::Header(_)) => return broken("the stream has a second header"),
            None => return broken("the stream closed before its end message"),
        };
        let bytes = match &chunk.content {
            Some(Content::Data(data)) => data.as_slice(),
            Some(Content::Text(text)) => text.as_bytes(),
            None => &[],
        };
        ingest = ingest.add_chunk(chunk.name, bytes, chunk.continues).await?;
    };
    if next(&mut parts).await?.is_some() {
        return broken("the stream goes on after its end message");
    }
    let (written, warnings) = ingest.finish(parse_end(end)?).await?;
    let base = |half| written.base_name(half).unwrap_or_default();
    Ok(v1::IngestResponse {
        cluster: written.snapshot.cluster.to_string(),
        snapshot: Some(convert::snapshot(&written.snapshot.info(), Timestamp::now())),
        already_stored: written.already_stored,
        late: written.late,
        kinds: convert::kind_summaries(&written.halves),
        changed_object_count: convert::count(written.changed),
        removed_object_count: convert::count(written.removed),
        warnings,
        kubernetes_base: base(Half::Kubernetes),
        aws_base: base(Half::Aws),
    })
}

/// `None` for a kind that this server does not read, and so has not stored.
fn identity(object: v1::ObjectRef) -> Option<Identity> {
    Some((Kind::from_name(&object.kind)?, object.namespace.into(), object.name.into()))
}

async fn next(parts: &mut Streaming<v1::IngestRequest>) -> Result<Option<Part>, Status> {
    let empty = || ApiError::Stream("a message is not a header, a base, a chunk or an end").into();
    parts.message().await?.map(|request| request.part.ok_or_else(empty)).transpose()
}

fn parse_header(header: v1::IngestHeader) -> Result<IngestHeader, Error> {
    let v1::IngestHeader { cluster, taken_at, example, rebuilt, coverage } = header;
    let taken_at = convert::parse_time_field("taken_at", taken_at)?;
    Ok(IngestHeader { cluster, taken_at, example, rebuilt, coverage: parse_coverage(coverage)? })
}

fn parse_end(end: v1::IngestEnd) -> Result<IngestEnd, Error> {
    Ok(IngestEnd {
        coverage: parse_coverage(end.coverage)?,
        allow_list: Some(end.allow_list_version).filter(|version| *version != 0),
        kubernetes_taken_at: convert::parse_time_field("kubernetes_taken_at", end.kubernetes_taken_at)?,
        aws_taken_at: convert::parse_time_field("aws_taken_at", end.aws_taken_at)?,
    })
}

fn parse_coverage(stated: Vec<v1::Coverage>) -> Result<Vec<(String, Coverage)>, Error> {
    let parse = |entry: v1::Coverage| match convert::parse_coverage(&entry) {
        Some(coverage) => Ok((entry.kind, coverage)),
        None => {
            let problem = format!("gives no state for {:?}: it is collected, denied or failed", entry.kind);
            Err(Error::field("coverage", problem))
        }
    };
    stated.into_iter().map(parse).collect()
}
