//! The engine alone, at Kubernetes' size limit: `cargo bench --features bench --bench engine`.
//!
//! `PODBERTH_BENCH_NODES` sets another size. Successive iterations ask about different pods.

mod cluster;

use std::{ops::ControlFlow, sync::LazyLock, time::Duration};

use cluster::{Layout, Question};
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use podberth::bench::{
    advice::{self, Detail, audit},
    engine::{Cluster, Filter, Survey},
    input::{self, Item, Object, SnapshotBuilder},
    model::{Intent, SnapshotInfo, Verdict},
};

/// Of each kind. A multiple of the number of obstacles.
const QUESTIONS: usize = 600;
const DETAIL: Detail = Detail::naming(100);

/// As in the binary.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

struct World {
    layout: Layout,
    /// As the store holds them.
    objects: Vec<Object>,
    cluster: Cluster,
}

static WORLD: LazyLock<World> = LazyLock::new(|| World::new().expect("the cluster can be generated"));

impl World {
    fn new() -> anyhow::Result<Self> {
        let nodes = std::env::var("PODBERTH_BENCH_NODES").map_or(Ok(5000), |nodes| nodes.parse())?;
        let (layout, folder, mut objects) = (Layout::new(nodes, 1), tempfile::tempdir()?, Vec::new());
        layout.write(0, folder.path())?;
        input::read_paths(&[folder.path().into()], &mut |item| {
            if let Item::Object(object) = item {
                objects.push(object);
            }
            ControlFlow::Continue(())
        })?;
        Ok(Self { layout, objects, cluster: cluster::index(folder.path())? })
    }

    fn manifests(&self, question: Question) -> impl Iterator<Item = String> {
        (0..QUESTIONS).map(move |number| self.layout.manifest(question, number))
    }
}

/// One admitted pod against all nodes, with every blocker by group.
fn one_pod(criterion: &mut Criterion) {
    for question in Question::PODS {
        let admit = |manifest: String| cluster::first_pod(&WORLD.cluster, &manifest).expect("the pod is admitted");
        let pods: Vec<_> = WORLD.manifests(question).map(admit).collect();
        let mut pods = pods.iter().cycle();
        criterion.bench_function(&format!("one pod/{}", question.name()), |bencher| {
            bencher.iter(|| {
                let (cluster, pod) = pods.next()?;
                let filter = Filter::new(cluster, pod);
                let survey = Survey::new(cluster, &filter);
                Some(survey.groups(|it| if it.intersects(&survey.fitting) { Verdict::Fits } else { Verdict::Blocked }))
            })
        });
    }
}

/// From the manifest's text to the answer. That of a blocked workload has its tried fixes.
fn place(criterion: &mut Criterion) {
    for question in Question::PODS.into_iter().chain([Question::Replicas, Question::Blocked]) {
        let manifests: Vec<String> = WORLD.manifests(question).collect();
        let mut manifests = manifests.iter().cycle();
        criterion.bench_function(&format!("place/{}", question.name()), |bencher| {
            bencher.iter(|| {
                let files = [("question", manifests.next()?.as_bytes())];
                let manifest =
                    input::read_manifests(&files, "default", &Default::default()).expect("the manifest is sound");
                advice::place(&WORLD.cluster, &manifest, false, &Intent::default(), DETAIL)
                    .next()
                    .map(|it| it.expect("an answer"))
            })
        });
    }
}

fn whole_cluster(criterion: &mut Criterion) {
    let world = &*WORLD;
    let mut group = criterion.benchmark_group("cluster");
    group.sampling_mode(SamplingMode::Flat).sample_size(10).measurement_time(Duration::from_secs(15));
    group.bench_function("audit", |bencher| bencher.iter(|| audit::audit(&world.cluster, &audit::Scope::default())));
    group.bench_function("decode and index", |bencher| {
        bencher.iter_with_large_drop(|| {
            let mut builder = SnapshotBuilder::default();
            world.objects.iter().for_each(|object| builder.add(object));
            Cluster::new(builder.finish(SnapshotInfo::clone(world.cluster.info())))
        })
    });
    group.finish();
}

criterion_group!(benches, one_pod, place, whole_cluster);
criterion_main!(benches);
