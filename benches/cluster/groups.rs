//! The fifty node groups.

use std::{collections::BTreeMap, sync::LazyLock};

use super::ZONES;

pub const COUNT: usize = 50;
pub const CAPACITY_TYPE: &str = "eks.amazonaws.com/capacityType";
pub const TAINT_KEY: &str = "dedicated";
/// Every instance type has this many.
pub const CORES: u32 = 8;
pub const ALLOCATABLE_MILLICORES: u32 = 7910;

/// The groups whose nodes have one value of the label `pool`.
#[derive(PartialEq, Eq)]
pub struct Pool {
    pub name: &'static str,
    groups: usize,
    instance_types: &'static [&'static str],
    pub is_spot: bool,
    /// With `dedicated=NAME:NoSchedule`.
    pub is_tainted: bool,
    /// Otherwise it is a bare ASG, with no node-template tags.
    pub is_managed: bool,
}

const PLAIN: Pool = Pool {
    name: "general",
    groups: 1,
    instance_types: &["m5.2xlarge", "m6i.2xlarge", "m6a.2xlarge"],
    is_spot: false,
    is_tainted: false,
    is_managed: true,
};

pub const GENERAL: Pool = Pool { groups: 30, ..PLAIN };
pub const BATCH: Pool = Pool { name: "batch", groups: 4, is_spot: true, is_tainted: true, ..PLAIN };
pub const SYSTEM: Pool = Pool { name: "system", is_tainted: true, ..PLAIN };
/// It is at its max size.
pub const LEGACY: Pool = Pool { name: "legacy", is_managed: false, ..PLAIN };
/// It has no nodes. It comes last, so that nodes can be dealt to the others in turn.
pub const REPORTS: Pool = Pool { name: "reports", is_managed: false, ..PLAIN };

pub static POOLS: [Pool; 8] = [
    GENERAL,
    Pool { name: "spot", groups: 8, is_spot: true, ..PLAIN },
    BATCH,
    Pool { name: "memory", groups: 3, instance_types: &["r6i.2xlarge"], ..PLAIN },
    Pool { name: "edge", groups: 2, is_tainted: true, ..PLAIN },
    SYSTEM,
    LEGACY,
    REPORTS,
];

pub struct Group {
    pub number: usize,
    pub name: String,
    pub pool: &'static Pool,
    pub instance_type: &'static str,
    /// One, where the pool has a group for each zone.
    pub zones: &'static [&'static str],
}

pub static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| {
    let members = POOLS.iter().flat_map(|pool| (0..pool.groups).map(move |member| (pool, member)));
    let group = |(number, (pool, member)): (usize, (&'static Pool, usize))| Group {
        number,
        name: format!("{}-{member:02}", pool.name),
        pool,
        instance_type: pool.instance_types[member / ZONES.len() % pool.instance_types.len()],
        zones: if pool.groups < ZONES.len() { &ZONES } else { std::slice::from_ref(&ZONES[number % ZONES.len()]) },
    };
    members.enumerate().map(group).collect()
});

pub fn memory_gib(instance_type: &str) -> u64 {
    if instance_type.starts_with('r') { 64 } else { 32 }
}

impl Group {
    pub fn capacity_type(&self) -> &'static str {
        if self.pool.is_spot { "SPOT" } else { "ON_DEMAND" }
    }

    pub fn asg_name(&self) -> String {
        if self.pool.is_managed { format!("eks-{}-5ec9a1{:02x}", self.name, self.number) } else { self.name.clone() }
    }

    /// Those that its nodes are told to register with.
    pub fn labels(&self) -> BTreeMap<&'static str, &str> {
        let mut labels = BTreeMap::from([("pool", self.pool.name)]);
        if self.pool.is_managed {
            labels.extend([("eks.amazonaws.com/nodegroup", self.name.as_str()), (CAPACITY_TYPE, self.capacity_type())]);
        }
        labels
    }
}
