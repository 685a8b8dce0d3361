//! Compresses a large cluster's objects, each by itself, against a dictionary of some of them.

use std::io;

use sqlx::{Row, postgres::PgRow};
use zstd::bulk::{Compressor, Decompressor};

use super::{session::Session, traced::Traced};
use crate::input::{HashedObject, LARGEST_TRIMMED};

/// A cluster gets its dictionary when one half brings so many new objects. Until then its rows stay readable in SQL.
const LEAST_OBJECTS: usize = 2000;
/// The dictionary has about so many objects, and one more of each kind.
const SAMPLES: usize = 48;
const LARGEST_SAMPLE: usize = 8 << 10;

pub(super) struct Packer(Compressor<'static>);

impl Packer {
    /// For a writer that holds the cluster's lock. `None` if the cluster is too small. `objects` are in order of kind.
    pub async fn new(database: &mut Session, cluster_id: i32, objects: &[&HashedObject]) -> sqlx::Result<Option<Self>> {
        let dictionary = match dictionary(database, cluster_id).await? {
            Some(dictionary) => dictionary,
            None if objects.len() < LEAST_OBJECTS => return Ok(None),
            None => {
                let dictionary = samples(objects);
                let update = sqlx::query("UPDATE clusters SET dictionary = $2 WHERE id = $1").bind(cluster_id);
                update.bind(&dictionary).execute(database).traced("UPDATE clusters").await?;
                dictionary
            }
        };
        Ok(Some(Self(Compressor::with_dictionary(zstd::DEFAULT_COMPRESSION_LEVEL, &dictionary)?)))
    }

    pub async fn pack(&mut self, objects: &[&HashedObject]) -> io::Result<Vec<Vec<u8>>> {
        let mut packed = Vec::with_capacity(objects.len());
        for held in objects {
            tokio::task::coop::consume_budget().await;
            packed.push(self.0.compress(held.object.json.as_bytes())?);
        }
        Ok(packed)
    }
}

fn samples(objects: &[&HashedObject]) -> Vec<u8> {
    let kinds = objects.chunk_by(|one, other| one.object.kind == other.object.kind);
    let samples = kinds.flat_map(|of_kind| of_kind.iter().step_by(objects.len() / SAMPLES));
    samples.flat_map(|held| held.object.json.bytes().take(LARGEST_SAMPLE)).collect()
}

async fn dictionary(database: &mut Session, cluster_id: i32) -> sqlx::Result<Option<Vec<u8>>> {
    let select = sqlx::query_scalar("SELECT dictionary FROM clusters WHERE id = $1").bind(cluster_id);
    Ok(select.fetch_optional(database).traced("SELECT clusters").await?.flatten())
}

pub(super) struct Unpacker {
    decompressor: Decompressor<'static>,
    buffer: Vec<u8>,
}

impl Unpacker {
    pub async fn new(database: &mut Session, cluster_id: i32) -> sqlx::Result<Self> {
        let dictionary = dictionary(database, cluster_id).await?.unwrap_or_default();
        Ok(Self {
            decompressor: Decompressor::with_dictionary(&dictionary)?,
            buffer: Vec::with_capacity(LARGEST_TRIMMED),
        })
    }

    /// The JSON of a row that ends with the columns `body` and `packed`.
    pub fn text<'a>(&'a mut self, row: &'a PgRow) -> sqlx::Result<&'a str> {
        let Some(packed) = row.try_get::<Option<&[u8]>, _>(row.len() - 1)? else { return row.try_get(row.len() - 2) };
        self.decompressor.decompress_to_buffer(packed, &mut self.buffer).map_err(sqlx::Error::decode)?;
        std::str::from_utf8(&self.buffer).map_err(sqlx::Error::decode)
    }
}
