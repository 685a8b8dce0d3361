//! What NodePools may launch, as sets of instance types. It is costly to work out, so the index keeps it once a pod has
//! asked, and the pools of one node class share most of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use fixedbitset::FixedBitSet;
use parking_lot::Mutex;

use super::{
    memo::Memo,
    nodes::NodeIndex,
    template::{NodeTemplate, TemplateBuilder},
};
use crate::model::{
    GrowthGate, HostPort, InstanceType, Labels, PlannedNodes, Requirement, Requirements, Str, ValueSet,
};

/// Places in [`TypeTable::types`].
pub type TypeSet = FixedBitSet;

/// For each resource, every type's figure in millicores, bytes or devices.
pub type Figures = BTreeMap<Str, Arc<[i64]>>;

/// The snapshot's instance types, with the labels that follow from the type alone.
pub struct TypeTable {
    pub types: Vec<Arc<InstanceType>>,
    pub labels: Vec<Labels>,
    /// By key, then by value. `None` holds the types that lack the label.
    by_label: BTreeMap<Str, BTreeMap<Option<Str>, TypeSet>>,
}

impl TypeTable {
    /// `keys` are all that a type may have.
    pub fn new(types: Vec<Arc<InstanceType>>, labels: Vec<Labels>, keys: impl Iterator<Item = Str>) -> Self {
        let column = |key: Str| {
            let mut by_value: BTreeMap<Option<Str>, TypeSet> = BTreeMap::new();
            for (at, own) in labels.iter().enumerate() {
                by_value
                    .entry(own.get(&key).cloned())
                    .or_insert_with(|| TypeSet::with_capacity(types.len()))
                    .insert(at);
            }
            (key, by_value)
        };
        Self { by_label: keys.map(column).collect(), types, labels }
    }

    pub fn select(&self, mut test: impl FnMut(usize, &InstanceType) -> bool) -> TypeSet {
        let mut selected = self.none();
        selected.extend((0..self.types.len()).filter(|at| test(*at, &self.types[*at])));
        selected
    }

    pub fn none(&self) -> TypeSet {
        TypeSet::with_capacity(self.types.len())
    }

    pub fn all(&self) -> TypeSet {
        let mut all = self.none();
        all.insert_range(..);
        all
    }

    pub fn union<'a>(&self, sets: impl Iterator<Item = &'a TypeSet>) -> TypeSet {
        let mut union = self.none();
        sets.for_each(|set| union.union_with(set));
        union
    }
}

/// One zone and capacity type, or one capacity reservation.
#[derive(Clone)]
pub struct Offering {
    pub zone: Str,
    pub capacity_type: Str,
    pub reservation: Option<Str>,
    pub requirements: Requirements,
    /// The types that are sold there.
    pub sold: TypeSet,
    /// Those of them that could be launched, if what the snapshot does not tell turned out well.
    pub possible: TypeSet,
    /// Those that Karpenter would launch for certain.
    pub available: TypeSet,
    /// The class's subnets in the zone, if none of them has a free address.
    pub full_subnets: Vec<Str>,
    /// For each type.
    pub prices: Arc<[Price]>,
}

#[derive(Clone, Copy)]
pub struct Price {
    pub hourly: f64,
    pub is_guess: bool,
}

/// The instance types as one node class sets them up.
#[derive(Clone)]
pub struct ClassTypes {
    pub table: Arc<TypeTable>,
    /// The labels that do not depend on the type or the offering.
    pub common: Requirements,
    pub offerings: Vec<Offering>,
    pub capacity: Figures,
    pub allocatable: Figures,
    /// Those for which the class has an AMI.
    pub bootable: TypeSet,
    /// Of `allocatable`, by resource.
    pub ladders: OnceLock<Arc<BTreeMap<Str, Ladder>>>,
}

/// Each figure that a type has of one resource, the largest first, with the types that have at least that.
pub struct Ladder(Vec<(i64, TypeSet)>);

impl Ladder {
    fn new(column: &[i64]) -> Self {
        let mut ranked: Vec<usize> = (0..column.len()).collect();
        ranked.sort_unstable_by_key(|at| std::cmp::Reverse(column[*at]));
        let mut types = TypeSet::with_capacity(column.len());
        let rung = |equals: &[usize]| {
            types.extend(equals.iter().copied());
            (column[equals[0]], types.clone())
        };
        Self(ranked.chunk_by(|one, other| column[*one] == column[*other]).map(rung).collect())
    }
}

impl ClassTypes {
    /// The types that have so much of the resource to allocate, if any has.
    pub fn holding(&self, resource: &str, needed: i64) -> Option<&TypeSet> {
        let ladders = || self.allocatable.iter().map(|(name, column)| (name.clone(), Ladder::new(column))).collect();
        let Ladder(rungs) = self.ladders.get_or_init(|| Arc::new(ladders())).get(resource)?;
        Some(&rungs[rungs.partition_point(|(figure, _)| *figure >= needed).checked_sub(1)?].1)
    }

    /// The types whose nodes can meet the set. `None` if the label is not one that the cloud gives a node.
    pub fn meeting(&self, key: &str, set: &ValueSet) -> Option<TypeSet> {
        let table = &self.table;
        if let Some(by_value) = table.by_label.get(key) {
            let passes = |value: &Option<Str>| value.as_ref().map_or(set.allows_absence(), |value| set.contains(value));
            return Some(table.union(by_value.iter().filter(|(value, _)| passes(value)).map(|(_, types)| types)));
        }
        if let Some(own) = self.common.get(key) {
            return Some(if own.overlaps(set) { table.all() } else { table.none() });
        }
        let stated = || self.offerings.iter().filter_map(|it| Some((it.requirements.get(key)?, &it.sold)));
        stated().next()?;
        Some(table.union(stated().filter(|(own, _)| own.overlaps(set)).map(|(_, sold)| sold)))
    }

    /// The values that the cloud can give the label on a node of these types.
    pub fn values(&self, key: &str, among: &TypeSet) -> BTreeSet<&Str> {
        let of_types = self.table.by_label.get(key).into_iter().flatten();
        let of_types = of_types.filter(|(_, types)| !types.is_disjoint(among)).filter_map(|(value, _)| value.as_ref());
        let sold = self.offerings.iter().filter(|it| !it.sold.is_disjoint(among));
        let sets = sold.filter_map(|it| it.requirements.get(key)).chain(self.common.get(key));
        of_types.chain(sets.flat_map(ValueSet::named)).collect()
    }

    /// Those of the offerings that a node with these requirements could be bought from.
    pub fn offered<'a>(&'a self, requirements: &'a Requirements) -> impl Iterator<Item = &'a Offering> + Clone {
        self.offerings.iter().filter(|offering| requirements.overlap(&offering.requirements))
    }
}

/// Zero for a resource that no type has.
pub fn figure(figures: &Figures, resource: &str, instance_type: usize) -> i64 {
    figures.get(resource).map_or(0, |column| column[instance_type])
}

/// What one NodePool may launch.
pub struct Catalogue {
    /// With the overlays that apply to the pool.
    pub class: Arc<ClassTypes>,
    /// The pool's own, with each of its labels as one.
    pub requirements: Requirements,
    /// Those that meet the requirements, in some possible offering.
    pub types: TypeSet,
    /// Those types, split by the DaemonSets that Karpenter expects on them.
    pub overheads: Vec<DaemonOverhead>,
    /// Set if a change has lost every one of the pool's offerings.
    pub outage: Option<GrowthGate>,
    pub recent: Recent,
}

/// Most pods lead to the same few nodes.
#[derive(Default)]
pub struct Recent {
    pub launches: Memo<Order, Launch>,
    /// By the labels, the type and the offering's place. With their DaemonSets' pods.
    pub nodes: Memo<(Requirements, usize, usize), Arc<TemplateBuilder>>,
    /// By a pod's alternatives and its requests.
    pub nearest: Memo<Wishes, Vec<Arc<TemplateBuilder>>>,
    /// By the addresses of [`Registered::_made_from`].
    pub registered: Memo<Vec<usize>, Arc<Registered>>,
}

pub type Wishes = (Vec<Vec<Requirement>>, Vec<(Str, i64)>);

/// An index to which some of those nodes were added.
pub struct Registered {
    pub index: Arc<NodeIndex>,
    pub templates: Vec<Arc<NodeTemplate>>,
    /// Held so that nothing else gets their addresses, and so that the index is not changed in place.
    pub _made_from: (Arc<NodeIndex>, Vec<Arc<TemplateBuilder>>),
}

/// All of a claim that its launch depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct Order {
    pub types: TypeSet,
    /// Without the hostname.
    pub requirements: Vec<(Str, ValueSet)>,
    pub reserved: Vec<Str>,
    pub min_values: Vec<(Str, usize)>,
    pub is_unbounded: bool,
}

/// The node with its DaemonSets' pods, or why the launch fails.
pub type Launch = Result<(Arc<TemplateBuilder>, PlannedNodes), GrowthGate>;

#[derive(Clone)]
pub struct DaemonOverhead {
    pub types: TypeSet,
    pub requests: BTreeMap<Str, i64>,
    pub ports: Vec<HostPort>,
}

/// What the pools of a cluster share.
#[derive(Default)]
pub struct SharedTypes {
    /// Karpenter's, and Auto Mode's.
    pub tables: [OnceLock<Arc<TypeTable>>; 2],
    /// By the class's kind and name, followed by its zones.
    pub classes: Mutex<BTreeMap<Vec<Str>, Arc<ClassTypes>>>,
}
