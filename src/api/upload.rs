//! A snapshot on its way in: checked, trimmed again whoever sent it, and sorted into its halves.

use std::{collections::BTreeMap, ops::ControlFlow, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::mpsc;

use super::{ApiError, LONGEST_CLUSTER_NAME, Limits, convert, is_cluster_name, limits::Share};
use crate::{
    engine::cancel::checkpoint,
    input::{self, ALLOW_LIST_VERSION, Half, Item, Kind, Object},
    model::{Coverage, HalfInfo, Str},
    store::{HashedObject, NewHalf},
    v1,
};

/// A snapshot from the future would hide every real one until its time came.
pub(super) const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
/// About what holding an object costs, apart from its JSON and its name.
const OBJECT_BYTES: usize = 256;
const MOST_WARNINGS: usize = 100;
/// Objects in one message to the decoder.
const BATCH: usize = 1024;

pub(super) struct Upload {
    cluster: String,
    taken_at: Option<Timestamp>,
    example: bool,
    /// The oldest that any object went through, since what that one dropped is gone.
    allow_list: u32,
    stated_coverage: Vec<(Kind, Coverage)>,
    kubernetes: Gathered,
    aws: Gathered,
    size: usize,
    limits: Limits,
    share: Arc<Share>,
    to_decode: mpsc::Sender<Vec<Object>>,
    batch: Vec<Object>,
    warnings: Vec<String>,
}

#[derive(Default)]
struct Gathered {
    /// By kind, namespace and name. Of two with the same, the later wins.
    objects: BTreeMap<(Kind, Str, Str), HashedObject>,
    coverage: BTreeMap<Str, Coverage>,
    taken_at: Option<Timestamp>,
}

impl Upload {
    pub fn new(
        header: v1::IngestHeader,
        now: Timestamp,
        limits: Limits,
        share: Arc<Share>,
        to_decode: mpsc::Sender<Vec<Object>>,
    ) -> Result<Self, ApiError> {
        if !is_cluster_name(&header.cluster) {
            let rule = format!("1 to {LONGEST_CLUSTER_NAME} letters, digits and -_.:/@, the first a letter or digit");
            return Err(ApiError::field("cluster", format!("must be {rule}, which {:?} is not", header.cluster)));
        }
        let mut upload = Self {
            cluster: header.cluster,
            taken_at: stated_time("taken_at", header.taken_at, now)?,
            example: header.example,
            allow_list: ALLOW_LIST_VERSION,
            stated_coverage: Vec::new(),
            kubernetes: Gathered::default(),
            aws: Gathered::default(),
            size: 0,
            limits,
            share,
            to_decode,
            batch: Vec::new(),
            warnings: Vec::new(),
        };
        upload.state_coverage(&header.coverage)?;
        Ok(upload)
    }

    pub fn cluster(&self) -> &str {
        &self.cluster
    }

    pub fn add(&mut self, name: &str, document: &[u8]) -> Result<(), ApiError> {
        let mut refusal = None;
        let read = input::read_bytes_within(self.limits.input, name, document, &mut |item| {
            checkpoint();
            refusal = self.take(item).err();
            if refusal.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        refusal.map_or(Ok(()), Err)?;
        self.allow_list = self.allow_list.min(read?.allow_list);
        Ok(())
    }

    /// The halves that the stream brought, and its warnings.
    pub fn finish(mut self, end: &v1::IngestEnd, now: Timestamp) -> Result<(Vec<NewHalf>, Vec<String>), ApiError> {
        self.hand_over();
        self.state_coverage(&end.coverage)?;
        if end.allow_list_version != 0 {
            self.allow_list = self.allow_list.min(end.allow_list_version);
        }
        for (kind, coverage) in std::mem::take(&mut self.stated_coverage) {
            self.half(kind.half()).coverage.insert(kind.name().into(), coverage);
        }
        let mut halves = Vec::new();
        for (half, gathered, field, stated) in [
            (Half::Kubernetes, self.kubernetes, "kubernetes_taken_at", end.kubernetes_taken_at),
            (Half::Aws, self.aws, "aws_taken_at", end.aws_taken_at),
        ] {
            if gathered.objects.is_empty() && gathered.coverage.is_empty() {
                continue;
            }
            let taken_at = match self.taken_at {
                Some(time) => time,
                None => stated_time(field, stated.or(gathered.taken_at.map(convert::time)), now)?.unwrap_or(now),
            };
            let info = HalfInfo { taken_at, allow_list: self.allow_list, coverage: gathered.coverage };
            halves.push(
                NewHalf::new(half, info, gathered.objects.into_values().collect()).marked_as_example(self.example),
            );
        }
        if halves.is_empty() { Err(ApiError::EmptySnapshot) } else { Ok((halves, self.warnings)) }
    }

    fn take(&mut self, item: Item) -> Result<(), ApiError> {
        match item {
            Item::Object(object) => self.keep(object)?,
            Item::Coverage { kind, coverage } => {
                // Some objects in one document do not make up for a failure that another reports.
                let held = self.half(kind.half()).coverage.entry(kind.name().into()).or_insert(Coverage::Collected);
                if coverage != Coverage::Collected {
                    *held = coverage;
                }
            }
            Item::TakenAt { half, time } => self.half(half).taken_at = Some(time),
            Item::Warning(warning) => self.warn(warning),
        }
        Ok(())
    }

    fn keep(&mut self, object: Object) -> Result<(), ApiError> {
        let size = OBJECT_BYTES + object.json.len() + 2 * (object.namespace.len() + object.name.len());
        self.size += size;
        let maximum = self.limits.snapshot_bytes;
        if self.size > maximum {
            return Err(ApiError::Limit {
                what: "the snapshot".into(),
                limit: "snapshot_bytes",
                maximum,
                unit: "bytes",
            });
        }
        self.share.take(size)?;
        self.batch.push(object.clone());
        if self.batch.len() == BATCH {
            self.hand_over();
        }
        let key = (object.kind, object.namespace.as_str().into(), object.name.as_str().into());
        self.half(object.kind.half()).objects.insert(key, HashedObject::new(object));
        Ok(())
    }

    /// A decoder that has failed tells so itself.
    fn hand_over(&mut self) {
        _ = self.to_decode.blocking_send(std::mem::take(&mut self.batch));
    }

    fn state_coverage(&mut self, stated: &[v1::Coverage]) -> Result<(), ApiError> {
        for entry in stated {
            let lacks_state = || ApiError::field("coverage", format!("gives no state for {:?}", entry.kind));
            let coverage = convert::parse_coverage(entry).ok_or_else(lacks_state)?;
            match Kind::from_name(&entry.kind) {
                Some(kind) => self.stated_coverage.push((kind, coverage)),
                None => {
                    self.warn(format!("coverage names {:?}, which is not a kind that this server reads", entry.kind))
                }
            }
        }
        Ok(())
    }

    fn half(&mut self, half: Half) -> &mut Gathered {
        match half {
            Half::Kubernetes => &mut self.kubernetes,
            Half::Aws => &mut self.aws,
        }
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(warning);
        }
    }
}

fn stated_time(
    field: &'static str,
    time: Option<pbjson_types::Timestamp>,
    now: Timestamp,
) -> Result<Option<Timestamp>, ApiError> {
    let check = |time| match convert::parse_time(time) {
        None => Err(ApiError::field(field, "is not a valid time")),
        Some(time) if time <= Timestamp::UNIX_EPOCH => Err(ApiError::field(field, format!("{time} is too long ago"))),
        Some(time) if time.duration_since(now) > CLOCK_SKEW => {
            Err(ApiError::field(field, format!("{time} is in the future: the server's clock says {now:.0}")))
        }
        Some(time) => Ok(time),
    };
    time.map(check).transpose()
}
