//! Random histories against a real Postgres: whatever the order of arrival, every snapshot reads back as it went in.

use std::collections::BTreeMap;

use fastrand::Rng;
use futures::future::join_all;
use jiff::Timestamp;
use tokio::sync::mpsc;

use super::{private::PrivatePostgres, read::snapshot_at, record::sql_time, *};
use crate::{
    input::{Half, Kind, Object},
    model::{Coverage, HalfInfo},
};

const HISTORIES: u64 = 25;
const MOMENTS: i64 = 10;

/// What each side held at each time.
type History = BTreeMap<(Half, Timestamp), NewHalf>;

fn moment(minute: i64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 + 60 * minute).unwrap()
}

/// Few objects with few states each, so that contents come back, as in A, B, A.
fn random_half(rng: &mut Rng, half: Half, taken_at: Timestamp) -> NewHalf {
    let object = |name: usize| {
        let state = rng.u8(..4).checked_sub(1)?;
        let (name, json) = (format!("{half:?}-{name}'; --"), format!(r#"{{"state":"{} \u0000 é"}}"#, state / 2));
        Some(HashedObject::new(Object { kind: Kind::Pod, namespace: "shop".into(), name, json }))
    };
    let objects = (0..6).filter_map(object).collect();
    let coverage =
        rng.choice([Coverage::Collected, Coverage::Denied("list nodes".into()), Coverage::Failed("".into())]);
    let info = HalfInfo { taken_at, allow_list: rng.u32(1..4), coverage: [("Node".into(), coverage.unwrap())].into() };
    NewHalf::new(half, info, objects)
}

/// Each call brings one side or both, and some are repeated.
fn random_calls(rng: &mut Rng) -> Vec<Vec<NewHalf>> {
    let mut calls = Vec::new();
    for minute in 0..MOMENTS {
        let sides: Vec<_> = [Half::Kubernetes, Half::Aws].into_iter().filter(|_| rng.u8(..3) > 0).collect();
        let halves: Vec<_> = sides.into_iter().map(|half| random_half(rng, half, moment(minute))).collect();
        calls.extend(halves.chunks(rng.usize(1..=2)).map(<[_]>::to_vec));
    }
    for _ in 0..3 {
        calls.extend(rng.choice(&calls).cloned());
    }
    rng.shuffle(&mut calls);
    calls
}

async fn objects_of(store: &Store, snapshot: &StoredSnapshot) -> Vec<Object> {
    let (sender, mut batches) = mpsc::channel(4);
    store.read_objects(snapshot, sender).await.unwrap();
    let mut objects: Vec<_> = std::iter::from_fn(|| batches.try_recv().ok()).flatten().collect();
    objects.sort_by(|a, b| a.name.cmp(&b.name));
    objects
}

/// `seen` holds what each id has meant so far.
async fn check(store: &Store, cluster: &str, history: &History, seen: &mut BTreeMap<i64, StoredSnapshot>) {
    for time in (0..MOMENTS).map(moment) {
        let newest = |half| history.range((half, Timestamp::MIN)..=(half, time)).next_back().map(|(_, held)| held);
        let (kubernetes, aws) = (newest(Half::Kubernetes), newest(Half::Aws));
        let Some(snapshot) = snapshot_at(&store.pool, cluster, Some(sql_time(time))).await.unwrap() else {
            assert!(kubernetes.or(aws).is_none(), "{cluster} has nothing at {time}");
            continue;
        };
        assert_eq!(snapshot.kubernetes.as_ref(), kubernetes.map(NewHalf::stored), "{cluster} at {time}");
        assert_eq!(snapshot.aws.as_ref(), aws.map(NewHalf::stored), "{cluster} at {time}");
        let sent = aws.into_iter().chain(kubernetes).flat_map(|half| &half.objects).map(|held| held.object.clone());
        assert_eq!(objects_of(store, &snapshot).await, sent.collect::<Vec<_>>(), "{cluster} at {time}");
        assert_eq!(seen.entry(snapshot.id).or_insert(snapshot.clone()), &snapshot, "an id changed its meaning");
    }
}

#[tokio::test]
async fn every_snapshot_reads_back_equal_after_repeated_late_and_concurrent_writes() {
    let folder = tempfile::tempdir().unwrap();
    let postgres = PrivatePostgres::start(folder.path()).await.unwrap();
    let store = Store::open(postgres.address()).await.unwrap();

    let (mut late, mut repeated) = (0, 0);
    for seed in 0..HISTORIES {
        let (mut rng, cluster) = (Rng::with_seed(seed), format!("seed-{seed}"));
        let (mut history, mut seen) = (History::new(), BTreeMap::new());
        for calls in random_calls(&mut rng).chunks(rng.usize(1..=6)) {
            for written in join_all(calls.iter().map(|halves| store.write(&cluster, halves))).await {
                let written = written.unwrap();
                late += usize::from(written.late);
                repeated += usize::from(written.already_stored);
            }
            history.extend(calls.iter().flatten().map(|half| ((half.half, half.stored.info.taken_at), half.clone())));
            check(&store, &cluster, &history, &mut seen).await;
        }
    }
    assert!(late > 100);
    assert_eq!(repeated, 3 * HISTORIES as usize);

    let overlapping = "SELECT count(*) FROM spans a JOIN spans b USING (content_id)
                       WHERE a.valid_from < b.valid_from AND b.valid_from <= a.valid_to";
    let touching: i64 = sqlx::query_scalar(overlapping).fetch_one(&store.pool).await.unwrap();
    assert_eq!(touching, 0, "one stretch of time should be one span");
    store.close().await;
    postgres.stop().await;
}
