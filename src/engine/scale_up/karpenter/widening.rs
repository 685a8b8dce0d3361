//! Which of a NodePool's requirements keep out the instance types that would suit a pod.

use super::{catalogue, class::narrow, controller::Controller, queries::is_type_key};
use crate::{
    engine::{
        cluster::Cluster,
        index::{ClassTypes, GroupEntry, PodEntry, figure},
    },
    model::{OS_LABEL, Operator, Requirement, Requirements, Str, words},
};

/// The suitable type that the fewest requirements keep out.
pub struct Widening {
    pub instance_type: Str,
    pub exclusions: Vec<Exclusion>,
}

pub struct Exclusion {
    pub requirement: Requirement,
    /// The type's value for that key.
    pub value: Option<Str>,
    /// A value of the requirement that no type has, and that looks meant for this one, as `p6` for `p6-b200`.
    pub slip: Option<Str>,
}

impl Widening {
    /// Whether to add values to lists is enough.
    pub fn is_by_lists(&self) -> bool {
        self.exclusions.iter().all(|it| it.requirement.operator == Operator::In && it.value.is_some())
    }
}

/// `None` if the pool already allows a suitable type, or if there is none.
pub fn widening(cluster: &Cluster, group: &GroupEntry, pod: &PodEntry) -> Option<Widening> {
    let pool = group.pool()?;
    let controller = Controller::of(cluster, pool);
    let (keys, catalogue) = (controller.keys, catalogue::of(controller, group, pool));
    let (class, table) = (&catalogue.class, &catalogue.class.table);
    let daemons = |resource: &Str| catalogue.overheads.iter().filter_map(|it| it.requests.get(resource)).max().copied();
    let needs: Vec<(&Str, i64)> = pod
        .profile
        .requests
        .iter()
        .map(|(name, amount)| (name, amount.saturating_add(daemons(name).unwrap_or(0))))
        .collect();
    let has_room = |at: &usize| needs.iter().all(|(name, amount)| *amount <= figure(&class.allocatable, name, *at));

    let mut alternatives = pod.spec().node_requirements();
    alternatives.resize(alternatives.len().max(1), Vec::new());
    let mut suitable = table.none();
    for wanted in alternatives {
        let mut types = table.union(class.offered(&catalogue.requirements).map(|offering| &offering.possible));
        narrow(class, &mut types, &Requirements::default(), &keys.requirements(wanted.iter().map(|(it, _)| it)));
        suitable.union_with(&types);
    }
    suitable.intersect_with(&class.bootable);

    let of_types = pool.requirements.iter().map(|it| &it.requirement);
    let of_types: Vec<_> =
        of_types.filter(|it| is_type_key(pool, &it.key) && keys.normal(&it.key) != OS_LABEL).collect();
    let value = |at: usize, it: &Requirement| table.labels[at].get(keys.normal(&it.key));
    let unmet = |at: usize| of_types.iter().copied().filter(move |it| !it.accepts(value(at, it).map(Str::as_str)));
    let nearest = suitable.ones().filter(has_room).min_by_key(|&at| {
        let unlisted = unmet(at).filter(|it| it.operator != Operator::In).count();
        (unmet(at).count(), unlisted, table.types[at].gpu_count(), table.types[at].vcpus, table.types[at].memory_mib)
    })?;
    let exclusion = |requirement: &Requirement| {
        let value = value(nearest, requirement).cloned();
        let slip = value.as_ref().and_then(|value| slip(class, keys.normal(&requirement.key), requirement, value));
        Exclusion { requirement: requirement.clone(), value, slip }
    };
    let exclusions: Vec<Exclusion> = unmet(nearest).map(exclusion).collect();
    (!exclusions.is_empty()).then(|| Widening { instance_type: table.types[nearest].name.clone(), exclusions })
}

fn slip(class: &ClassTypes, key: &str, requirement: &Requirement, meant: &Str) -> Option<Str> {
    let known = class.values(key, &class.table.all());
    let is_near = |it: &Str| meant.starts_with(it.as_str()) || !words::similar(it, [meant.as_str()]).is_empty();
    requirement
        .values
        .iter()
        .find(|it| requirement.operator == Operator::In && !known.contains(it) && is_near(it))
        .cloned()
}
