//! A snapshot on its way in: checked, trimmed again whoever sent it, and sorted into its halves.

use std::{ops::ControlFlow, sync::Arc};

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::gathered::Gathered;
use crate::{
    input::{self, ALLOW_LIST_VERSION, Content, Half, Hash, HashedObject, Ingredient, Item, Kind, Object, Receiver},
    model::{Coverage, HalfInfo, cancel::checkpoint},
    service::{
        catalog::{LONGEST_CLUSTER_NAME, is_cluster_name},
        earlier::Earlier,
        error::Error,
        limits::{Limit, Limits},
        reservation::Reservation,
        time::CLOCK_SKEW,
    },
    store::NewHalf,
};

/// About what holding an object costs, apart from its JSON and its name.
const OBJECT_BYTES: usize = 256;
const MOST_WARNINGS: usize = 100;
/// Objects in one message to the decoder.
const BATCH: usize = 1024;

/// What the sender says before the first document.
pub struct IngestHeader {
    pub cluster: String,
    /// For both halves.
    pub taken_at: Option<Timestamp>,
    pub example: bool,
    /// Another cluster may have taken the name.
    pub rebuilt: bool,
    /// By the name of a kind.
    pub coverage: Vec<(String, Coverage)>,
}

/// What the sender knows only after the last document.
pub struct IngestEnd {
    pub coverage: Vec<(String, Coverage)>,
    /// Of the allow-list that the sender trimmed by, if it did.
    pub allow_list: Option<u32>,
    pub kubernetes_taken_at: Option<Timestamp>,
    pub aws_taken_at: Option<Timestamp>,
}

pub(super) struct Upload {
    cluster: String,
    taken_at: Option<Timestamp>,
    example: bool,
    rebuilt: bool,
    /// The header says that all pods were listed.
    has_all_pods: bool,
    /// The oldest that any object went through, since what that one dropped is gone.
    allow_list: u32,
    stated_coverage: Vec<(Kind, Coverage)>,
    kubernetes: Gathered,
    aws: Gathered,
    size: usize,
    limits: Limits,
    reservation: Arc<Reservation>,
    to_decode: mpsc::Sender<Vec<Ingredient>>,
    batch: Vec<Ingredient>,
    pub earlier: Option<Earlier>,
    /// Why it asked the reader to stop.
    refusal: Option<Error>,
    warnings: Vec<String>,
}

impl Upload {
    pub fn new(
        header: IngestHeader,
        now: Timestamp,
        limits: Limits,
        reservation: Arc<Reservation>,
        to_decode: mpsc::Sender<Vec<Ingredient>>,
    ) -> Result<Self, Error> {
        if !is_cluster_name(&header.cluster) {
            let rule = format!("1 to {LONGEST_CLUSTER_NAME} letters, digits and -_.:/@, the first a letter or digit");
            return Err(Error::field("cluster", format!("must be {rule}, which {:?} is not", header.cluster)));
        }
        let mut upload = Self {
            cluster: header.cluster,
            taken_at: checked_time("taken_at", header.taken_at, now)?,
            example: header.example,
            rebuilt: header.rebuilt,
            has_all_pods: header.coverage.iter().any(|(kind, _)| kind == Kind::Pod.name()),
            allow_list: ALLOW_LIST_VERSION,
            stated_coverage: Vec::new(),
            kubernetes: Gathered::default(),
            aws: Gathered::default(),
            size: 0,
            limits,
            reservation,
            to_decode,
            batch: Vec::new(),
            earlier: None,
            refusal: None,
            warnings: Vec::new(),
        };
        upload.state_coverage(header.coverage);
        Ok(upload)
    }

    pub fn cluster(&self) -> &str {
        &self.cluster
    }

    pub fn add(&mut self, name: &str, document: &[u8]) -> Result<(), Error> {
        let read = input::read_bytes_within(self.limits.input, name, document, self);
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        self.allow_list = self.allow_list.min(read?.allow_list);
        Ok(())
    }

    /// The halves that the stream brought, and its warnings.
    pub fn finish(mut self, end: IngestEnd, now: Timestamp) -> Result<(Vec<NewHalf>, Vec<String>), Error> {
        self.batch.extend(self.earlier.as_ref().map(|it| Ingredient::Shared(it.contents.shared.clone())));
        self.send_batch();
        self.state_coverage(end.coverage);
        self.allow_list = self.allow_list.min(end.allow_list.unwrap_or(ALLOW_LIST_VERSION));
        for (kind, coverage) in std::mem::take(&mut self.stated_coverage) {
            self.half(kind.half()).coverage.insert(kind.name().into(), coverage);
        }
        let mut halves = Vec::new();
        for (half, gathered, field, stated) in [
            (Half::Kubernetes, self.kubernetes, "kubernetes_taken_at", end.kubernetes_taken_at),
            (Half::Aws, self.aws, "aws_taken_at", end.aws_taken_at),
        ] {
            if gathered.is_empty() {
                continue;
            }
            if let Some(evidence) = gathered.fingerprint.mixture() {
                return Err(Error::Document(evidence));
            }
            let taken_at = match self.taken_at {
                Some(time) => time,
                None => checked_time(field, stated.or(gathered.taken_at), now)?.unwrap_or(now),
            };
            let pod_scope = gathered.pod_scope(self.has_all_pods || gathered.taken_at.is_some());
            let info = HalfInfo { taken_at, allow_list: self.allow_list, coverage: gathered.coverage };
            let (mut objects, mut kept) = (Vec::new(), gathered.carried);
            for ((kind, ..), (hash, object)) in gathered.objects {
                match object {
                    Some(object) => objects.push(HashedObject { hash, object: *object }),
                    None => kept.push((kind, hash)),
                }
            }
            let unchanged = self.earlier.as_ref().and_then(|earlier| earlier.unchanged(half, kept));
            let new = NewHalf::new(half, info, objects, unchanged).described_by(gathered.fingerprint, pod_scope);
            halves.push(new.marked_as_example(self.example).marked_as_rebuilt(self.rebuilt));
        }
        if halves.is_empty() { Err(Error::EmptySnapshot) } else { Ok((halves, self.warnings)) }
    }

    /// `None` unless the earlier snapshot has this trimmed object.
    fn keep_again(&mut self, hash: Hash, json: &str) -> Option<Result<(), Error>> {
        let earlier = self.earlier.as_ref()?;
        let (identity, known) = earlier.find(&hash)?;
        let known =
            known.map(|it| earlier.ingredient(identity.clone(), Content { hash, bytes: json.len() as u32 }, it));
        let half = self.half(identity.0.half());
        half.objects.insert(identity.clone(), (hash, None));
        half.fingerprint.add(identity.0, hash, json);
        Some(self.keep(match known {
            Some(known) => known,
            None => {
                let (kind, namespace, name) = identity;
                let object = Object { kind, namespace: namespace.into(), name: name.into(), json: json.into() };
                HashedObject { hash, object }.into()
            }
        }))
    }

    fn keep_trimmed(&mut self, object: Object) -> Result<(), Error> {
        let held = HashedObject::new(object);
        self.keep_again(held.hash, &held.object.json).unwrap_or_else(|| {
            let (half, object) = (self.half(held.object.kind.half()), &held.object);
            half.fingerprint.add(object.kind, held.hash, &object.json);
            half.objects.insert(object.identity(), (held.hash, Some(Box::new(object.clone()))));
            self.keep(held.into())
        })
    }

    /// Counts an object against the limits, and passes it on to the decoder.
    pub fn keep(&mut self, ingredient: Ingredient) -> Result<(), Error> {
        match &ingredient {
            Ingredient::Object(HashedObject { object: it, .. }) => {
                self.count(it.kind, &it.namespace, &it.name, it.json.len())?
            }
            Ingredient::Known((kind, namespace, name), content, ..) => {
                self.count(*kind, namespace, name, content.bytes as usize)?
            }
            // Whoever carries pods over has counted them.
            Ingredient::Pods(_) | Ingredient::Shared(_) => {}
        }
        self.batch.push(ingredient);
        if self.batch.len() == BATCH {
            self.send_batch();
        }
        Ok(())
    }

    pub fn count(&mut self, kind: Kind, namespace: &str, name: &str, json_bytes: usize) -> Result<(), Error> {
        let size = OBJECT_BYTES + json_bytes + 2 * (namespace.len() + name.len());
        self.size += size;
        if self.size > self.limits.snapshot_bytes {
            return Err(Error::over(Limit::bytes("snapshot_bytes", self.limits.snapshot_bytes), "the snapshot"));
        }
        if kind == Kind::Pod {
            self.kubernetes.note_pod_in(namespace);
        }
        // Its JSON counts even if it is not held, so that no limit depends on what is in the cache.
        self.reservation.take(size)
    }

    fn go_on_unless(&mut self, outcome: Result<(), Error>) -> ControlFlow<()> {
        checkpoint();
        self.refusal = outcome.err();
        if self.refusal.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn send_batch(&mut self) {
        // This fails only if the decoder has panicked, which is reported when its result is awaited.
        _ = self.to_decode.blocking_send(std::mem::take(&mut self.batch));
    }

    fn state_coverage(&mut self, stated: Vec<(String, Coverage)>) {
        for (name, coverage) in stated {
            match Kind::from_name(&name) {
                Some(kind) => self.stated_coverage.push((kind, coverage)),
                None => self.warn(format!("coverage names {name:?}, which is not a kind that this server reads")),
            }
        }
    }

    pub fn half(&mut self, half: Half) -> &mut Gathered {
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

impl Receiver for Upload {
    fn take(&mut self, item: Item) -> ControlFlow<()> {
        let mut outcome = Ok(());
        match item {
            Item::Object(object) => outcome = self.keep_trimmed(object),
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
        self.go_on_unless(outcome)
    }

    fn take_known(&mut self, json: &str) -> Option<ControlFlow<()>> {
        let hash = self.earlier.is_some().then(|| input::hash_of(json))?;
        self.keep_again(hash, json).map(|outcome| self.go_on_unless(outcome))
    }
}

/// A snapshot from the future would hide every real one until its time came.
fn checked_time(field: &'static str, time: Option<Timestamp>, now: Timestamp) -> Result<Option<Timestamp>, Error> {
    match time {
        Some(time) if time <= Timestamp::UNIX_EPOCH => Err(Error::field(field, format!("{time} is too long ago"))),
        Some(time) if time.duration_since(now) > CLOCK_SKEW => {
            Err(Error::field(field, format!("{time} is in the future: the server's clock says {now:.0}")))
        }
        _ => Ok(time),
    }
}
