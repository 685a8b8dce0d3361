//! The instance types that a NodePool may launch, with the labels and room that each would have.

use std::sync::Arc;

use crate::{
    engine::{
        Cluster,
        future::{
            allocatable::{self, Setup},
            daemons,
            sketch::*,
        },
        groups::Group,
    },
    model::*,
};

const INSTANCE_PREFIXES: [&str; 2] = ["karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-"];
/// Karpenter knows these, and a snapshot does not tell their values.
const UNMODELLED_PREFIXES: [&str; 4] = [
    "karpenter.k8s.aws/capacity-reservation-",
    "karpenter.k8s.aws/placement-group-",
    "karpenter.k8s.aws/nitro-sandbox",
    "node.kubernetes.io/windows-build",
];

pub struct Catalogue {
    /// Smallest first.
    pub types: Vec<Model>,
    /// Each zone and capacity type that the pool allows, as labels. Karpenter prefers spot, so that comes first.
    pub places: Vec<Sketch>,
}

/// One instance type, in any zone.
pub struct Model {
    pub instance: Arc<InstanceType>,
    pub sketch: Sketch,
    /// What its DaemonSets leave, in the units of [`amount`].
    pub room: Vec<(Str, i64)>,
}

pub fn is_auto_mode(pool: &NodePool) -> bool {
    pool.node_class.group == "eks.amazonaws.com"
}

/// Whether a label is about where the instance is bought, rather than its type.
pub fn is_place_key(key: &str) -> bool {
    [
        ZONE_LABEL,
        BETA_ZONE_LABEL,
        REGION_LABEL,
        BETA_REGION_LABEL,
        ZONE_ID_LABEL,
        EBS_ZONE_LABEL,
        KARPENTER_CAPACITY_LABEL,
    ]
    .contains(&key)
}

pub fn is_type_key(pool: &NodePool, key: &str) -> bool {
    let stable = DEPRECATED_LABELS.iter().find(|(old, _)| *old == key).map_or(key, |(_, new)| new);
    [ARCH_LABEL, OS_LABEL, INSTANCE_TYPE_LABEL].contains(&stable)
        || key.starts_with(INSTANCE_PREFIXES[usize::from(is_auto_mode(pool))])
}

pub fn is_unmodelled(key: &str) -> bool {
    UNMODELLED_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// The pool's requirements, with each of its labels as one.
pub fn requirements(pool: &NodePool) -> Vec<Requirement> {
    let class = (
        format!("{}/{}", pool.node_class.group, pool.node_class.kind.to_lowercase()).into(),
        pool.node_class.name.clone(),
    );
    let own = [(NODE_POOL_LABEL.into(), pool.meta.name.clone()), class];
    let auto = is_auto_mode(pool).then(|| (COMPUTE_TYPE_LABEL.into(), "auto".into()));
    let labels = pool
        .labels
        .clone()
        .into_iter()
        .chain(own)
        .chain(auto)
        .map(|(key, value): (Str, Str)| Requirement::equals(key, value));
    labels.chain(pool.requirements.iter().map(|it| it.requirement.clone())).collect()
}

/// The group's catalogue, which is worked out when it is first asked for.
pub fn of<'a>(cluster: &Cluster, group: &'a Group, pool: &NodePool) -> &'a Catalogue {
    group.outlook.catalogue.get_or_init(|| new(cluster, pool))
}

fn new(cluster: &Cluster, pool: &NodePool) -> Catalogue {
    let none = NodeClass::default();
    let class = cluster
        .objects
        .scalers
        .node_classes
        .get(&(pool.node_class.kind.clone(), pool.node_class.name.clone()))
        .unwrap_or(&none);
    let requirements = requirements(pool);
    let passes = |sketch: &Sketch, is_about: &dyn Fn(&str) -> bool| {
        requirements.iter().all(|it| !is_about(&it.key) || it.matches(&sketch.node.labels))
    };
    let mut places = places(cluster, class, &requirements);
    places.retain(|place| passes(place, &is_place_key));

    let mut types = Vec::new();
    for instance in cluster
        .objects
        .aws
        .instance_types
        .values()
        .filter(|it| it.architectures.iter().any(|arch| arch == "x86_64" || arch == "arm64"))
    {
        let mut sketch = labels(pool, class, instance);
        if passes(&sketch, &|key| is_type_key(pool, key)) {
            sketch.labels(&pool.labels, FactSource::NodePool);
            sketch.label(NODE_POOL_LABEL, pool.meta.name.clone(), FactSource::NodePool);
            sketch.taints(&pool.taints, FactSource::NodePool);
            size(cluster, pool, class, instance, &mut sketch);
            let daemons: Vec<_> = daemons::landing(cluster, &sketch.node).collect();
            let left = |(name, all): (&Str, &Quantity)| {
                (
                    name.clone(),
                    daemons.iter().fold(amount(name, *all), |left, pod| left.saturating_sub(pod.profile.request(name))),
                )
            };
            types.push(Model {
                instance: instance.clone(),
                room: sketch.node.allocatable.iter().map(left).collect(),
                sketch,
            });
        }
    }
    // No prices are known. Size stands in for them.
    types.sort_by_key(|Model { instance: it, .. }| {
        (it.gpus.len() + it.accelerators.len(), it.vcpus.saturating_mul(8192).saturating_add(it.memory_mib))
    });
    Catalogue { types, places }
}

fn places(cluster: &Cluster, class: &NodeClass, requirements: &[Requirement]) -> Vec<Sketch> {
    let mut zones: Vec<(Str, Str)> = class
        .subnets
        .iter()
        .filter(|(id, zone, _)| !zone.is_empty() && !cluster.objects.aws.is_subnet_full(id))
        .map(|(_, zone, id)| (zone.clone(), id.clone()))
        .collect();
    if class.subnets.iter().all(|(_, zone, _)| zone.is_empty()) {
        // Without the class's subnets: the zones that the pool names, and those that the cluster's nodes are in.
        let named = requirements
            .iter()
            .filter(|it| it.key == ZONE_LABEL && it.operator == Operator::In)
            .flat_map(|it| it.values.clone());
        let seen = cluster.nodes.column(ZONE_LABEL).values_among(&cluster.existing(), usize::MAX);
        zones = named
            .chain(seen)
            .chain(cluster.objects.aws.subnets.values().map(|it| it.zone.clone()))
            .map(|zone| (zone, Str::default()))
            .collect();
    }
    zones.sort();
    zones.dedup_by(|one, other| one.0 == other.0);
    let place = |capacity: &str, (zone, id): &(Str, Str)| {
        let mut sketch = Sketch::default();
        sketch.zone(
            zone,
            Some(id.clone()).filter(|id| !id.is_empty()).or_else(|| zone_id(cluster, zone)),
            FactSource::NodePool,
        );
        sketch.label(EBS_ZONE_LABEL, zone.clone(), FactSource::NodePool);
        sketch.label(KARPENTER_CAPACITY_LABEL, capacity, FactSource::NodePool);
        sketch.deprecated_labels(|_| true);
        sketch
    };
    ["spot", "on-demand"].iter().flat_map(|capacity| zones.iter().map(|zone| place(capacity, zone))).collect()
}

impl Model {
    pub fn is_sold(&self, cluster: &Cluster, place: &Sketch) -> bool {
        let has = |key: &str, offered: &dyn Fn(&Str) -> bool| place.node.labels.get(key).is_none_or(offered);
        let (classes, zones) =
            (&self.instance.usage_classes, cluster.objects.aws.zones_by_type.get(&self.instance.name));
        has(KARPENTER_CAPACITY_LABEL, &|class| classes.is_empty() || classes.contains(class))
            && has(ZONE_LABEL, &|zone| zones.is_none_or(|zones| zones.contains(zone)))
    }

    /// How many pods with these requests it holds.
    pub fn holds(&self, requests: &[(Str, i64)]) -> i64 {
        let room = |name: &Str| self.room.iter().find(|(own, _)| own == name).map_or(0, |(_, room)| *room);
        requests.iter().map(|(name, amount)| room(name).max(0) / amount).min().unwrap_or(0)
    }
}

fn labels(pool: &NodePool, class: &NodeClass, instance: &InstanceType) -> Sketch {
    let mut sketch = Sketch::default();
    sketch.label(INSTANCE_TYPE_LABEL, instance.name.clone(), FactSource::InstanceType);
    sketch.label(ARCH_LABEL, instance.arch(), FactSource::InstanceType);
    sketch.label(
        OS_LABEL,
        if class.ami_family.starts_with("windows") { "windows" } else { "linux" },
        FactSource::Default,
    );
    sketch.deprecated_labels(|_| true);
    let mut set = |name: &str, value: String| {
        if !value.is_empty() {
            let key = format!("{}{name}", INSTANCE_PREFIXES[usize::from(is_auto_mode(pool))]);
            sketch.label(key, value.to_lowercase().replace(' ', "-"), FactSource::InstanceType);
        }
    };
    // `g4dn.xlarge`: category g, generation 4, family g4dn, size xlarge.
    let (family, size) = instance.name.split_once('.').unwrap_or((&instance.name, ""));
    let category: String = family.chars().take_while(char::is_ascii_alphabetic).collect();
    set("generation", family[category.len()..].chars().take_while(char::is_ascii_digit).collect());
    set("category", category);
    set("family", family.into());
    set("size", size.into());
    set("hypervisor", instance.hypervisor.to_string());
    set("cpu-manufacturer", instance.cpu_manufacturer.to_string());
    set("encryption-in-transit-supported", instance.encryption_in_transit.to_string());
    set("capability-flex", family.contains("-flex").to_string());
    set("tenancy", "default".into());
    let figures = [
        ("cpu", Some(instance.vcpus)),
        ("memory", Some(instance.memory_mib)),
        ("cpu-sustained-clock-speed-mhz", instance.cpu_mhz),
        ("local-nvme", instance.local_nvme_gb),
        ("ebs-bandwidth", instance.ebs_mbps),
        ("network-bandwidth", instance.network_mbps),
        ("gpu-memory", instance.gpus.first().map(|gpu| gpu.memory_mib)),
    ];
    figures.into_iter().for_each(|(name, figure)| set(name, figure.map(|it| it.to_string()).unwrap_or_default()));
    for (kind, device) in [("gpu", instance.gpus.first()), ("accelerator", instance.accelerators.first())] {
        if let Some(Device { name, manufacturer, count, .. }) = device {
            set(&format!("{kind}-name"), name.to_string());
            set(&format!("{kind}-manufacturer"), manufacturer.to_string());
            set(&format!("{kind}-count"), count.to_string());
        }
    }
    sketch
}

fn size(cluster: &Cluster, pool: &NodePool, class: &NodeClass, instance: &InstanceType, sketch: &mut Sketch) {
    let settings = cluster.objects.scalers.karpenter.clone().unwrap_or_default();
    let is_bottlerocket = is_auto_mode(pool) || class.ami_family == "bottlerocket";
    let by_network = allocatable::network_pods(instance, settings.reserved_enis, false);
    let local = instance.local_nvme_gb.filter(|_| class.uses_instance_store).map(|gb| gb.saturating_mul(1_000_000_000));
    let default_disk = if is_auto_mode(pool) { 80 } else { allocatable::DEFAULT_DISK_GIB } << 30;
    let setup = Setup {
        kubelet: &class.kubelet,
        max_pods: Some(if is_auto_mode(pool) { by_network.min(110) } else { by_network }),
        reserves_for_max_pods: is_bottlerocket,
        disk_bytes: local.or(class.disk.map(Quantity::units)).unwrap_or(default_disk),
        memory_overhead: settings.memory_overhead.unwrap_or(allocatable::MEMORY_OVERHEAD),
    };
    sketch.allocatable(&allocatable::estimate(instance, &setup), FactSource::Estimate);
    let has_plugin = is_bottlerocket || daemons::has_gpu_plugin(cluster, &sketch.node);
    let count = |devices: &[Device], maker: &str| {
        devices.iter().filter(|it| it.manufacturer.eq_ignore_ascii_case(maker)).map(|it| it.count).sum()
    };
    let devices = [
        (GPU, count(&instance.gpus, "nvidia")),
        ("amd.com/gpu", count(&instance.gpus, "amd")),
        ("aws.amazon.com/neuron", count(&instance.accelerators, "aws")),
    ];
    let mut devices: ResourceList = devices
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| (name.into(), Quantity::from_units(count)))
        .collect();
    let whole = [
        (CPU, instance.vcpus.saturating_mul(1000)),
        (MEMORY, allocatable::memory_capacity(instance, setup.memory_overhead)),
        (EPHEMERAL_STORAGE, setup.disk_bytes),
        ("nodes", 1),
    ];
    sketch.node.capacity =
        whole.into_iter().map(|(name, all)| (name.into(), quantity_of(name, all))).chain(devices.clone()).collect();
    devices.retain(|name, _| name != GPU || has_plugin);
    sketch.allocatable(&devices, FactSource::InstanceType);
}
