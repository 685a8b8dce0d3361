//! Blockers, each with its rule, its wording and its typed evidence.

use super::{
    basic::{count, each, object, same_names},
    growth,
};
use crate::{
    model::{
        Blocker, Cause, ClusterRefusal, Culprit, DeviceConflict, DeviceProblem, HostPort, LabelMismatch, LabelSource,
        QuotaExcess, Refusal, RefusalStep, Requirement, Shortfall, Skew, TermConflict, TopologyRule, VolumeConflict,
        VolumeProblem, Worded,
    },
    service::Audience,
    v1::{self, Rule, blocker::Detail},
};

pub fn blockers(blockers: Vec<Blocker>, to: &Audience) -> Vec<v1::Blocker> {
    let convert = |blocker: Blocker| {
        let message = to.text(blocker.message());
        let Blocker { cause, view, node_count, node } = blocker;
        let (rule, detail) = evidence(cause, to);
        v1::Blocker {
            rule: rule.into(),
            message,
            node_count: count(node_count),
            node: node.into(),
            view: growth::view(view),
            detail,
        }
    };
    blockers.into_iter().map(convert).collect()
}

fn evidence(cause: Cause, to: &Audience) -> (Rule, Option<Detail>) {
    let (rule, detail) = match cause {
        Cause::Cordoned => return (Rule::Cordoned, None),
        Cause::Refused(refused) => (Rule::Refused, Detail::Refusal(refusal(refused, to))),
        Cause::Quota(excess) => (Rule::Quota, Detail::Quota(quota(excess, to))),
        Cause::Gated { gates } => {
            (Rule::SchedulingGates, Detail::SchedulingGates(v1::SchedulingGates { names: each(gates) }))
        }
        Cause::RolloutStuck { old_pods, max_surge, max_unavailable } => {
            let [old_pod_count, max_surge, max_unavailable] = [old_pods, max_surge, max_unavailable].map(count);
            (Rule::RolloutStuck, Detail::Rollout(v1::StuckRollout { old_pod_count, max_surge, max_unavailable }))
        }
        Cause::StalePod { pod, terminating } => {
            (Rule::StalePod, Detail::StalePod(v1::StalePod { pod: object(pod, to), terminating }))
        }
        Cause::Device(conflict) => (Rule::Device, Detail::Device(device(*conflict, to))),
        Cause::Held(refusal) => (Rule::Held, Detail::Hold(hold(&refusal))),
        Cause::Growth(gate) => (Rule::Growth, Detail::Growth(growth::gate(gate, to))),
        Cause::Fargate(problem) => (Rule::Fargate, Detail::Fargate(growth::fargate(problem))),
        Cause::NodeName { wanted } => {
            (Rule::NodeName, Detail::NodeName(v1::NodeNameMismatch { wanted: wanted.into() }))
        }
        Cause::Taint(taint) => {
            let (text, effect) = (taint.to_string(), taint.effect.to_string());
            (Rule::Taint, Detail::Taint(v1::Taint { key: taint.key.into(), value: taint.value.into(), effect, text }))
        }
        Cause::Label(mismatch) => (Rule::NodeLabel, Detail::Label(label(mismatch))),
        Cause::UnusableTerm { term, requirement: unparsed } => {
            let term = v1::UnusableTerm { term_index: count(term), requirement: unparsed.map(requirement) };
            (Rule::UnusableTerm, Detail::UnusableTerm(term))
        }
        Cause::HostPort { port: HostPort { port, protocol, ip }, holders } => {
            let (protocol, host_ip, holders) = (protocol.into(), ip.into(), culprits(holders, to));
            (Rule::HostPort, Detail::HostPort(v1::HostPortConflict { port, protocol, host_ip, holders }))
        }
        Cause::Resource(sum) => (Rule::Resource, Detail::Resource(shortfall(sum, to))),
        Cause::Volume(conflict) => (Rule::Volume, Detail::Volume(volume(conflict, to))),
        Cause::VolumeLimit { driver, limit, attached, needed } => {
            let [limit, attached, needed] = [limit, attached, needed].map(count);
            (Rule::VolumeLimit, Detail::VolumeLimit(v1::VolumeLimit { driver: driver.into(), limit, attached, needed }))
        }
        Cause::TopologyKeyMissing { key, rule } => {
            let needed_by = match rule {
                TopologyRule::Spread => Rule::TopologySpread,
                TopologyRule::PodAffinity => Rule::PodAffinity,
            };
            let missing = v1::MissingTopologyKey { key: key.into(), needed_by: needed_by.into() };
            (Rule::TopologyKeyMissing, Detail::TopologyKey(missing))
        }
        Cause::Spread(uneven) => (Rule::TopologySpread, Detail::Spread(skew(uneven))),
        Cause::PodAffinity(conflict) => (Rule::PodAffinity, Detail::PodAffinity(term(conflict, to))),
        Cause::PodAntiAffinity(conflict) => (Rule::PodAntiAffinity, Detail::PodAntiAffinity(term(conflict, to))),
        Cause::RepelledBy(conflict) => {
            // The term is the other pods' own.
            let is_hidden = to.hides_any(conflict.pods.iter().map(|culprit| &culprit.workload));
            let conflict = if is_hidden { TermConflict { term: 0, selector: None, ..conflict } } else { conflict };
            (Rule::RepelledBy, Detail::RepelledBy(term(conflict, to)))
        }
    };
    (rule, Some(detail))
}

pub fn requirement(Requirement { key, operator, values }: Requirement) -> v1::Requirement {
    v1::Requirement { key: key.into(), operator: operator.to_string(), values: each(values) }
}

fn culprits(culprits: Vec<Culprit>, to: &Audience) -> Vec<v1::Culprit> {
    let convert = |Culprit { pod, workload, nominated }| v1::Culprit {
        pod: object(pod, to),
        workload: object(workload, to),
        nominated,
    };
    culprits.into_iter().map(convert).collect()
}

fn refusal(Refusal { step, field, by, message }: Refusal, to: &Audience) -> v1::Refusal {
    let step = same_names!(step, RefusalStep: Validation, Namespace, LimitRange, Priority, RuntimeClass, ServiceAccount, PodSecurity, Quota, Reported);
    v1::Refusal { step, field, refused_by: by.and_then(|it| object(it, to)), message }
}

fn device(conflict: DeviceConflict, to: &Audience) -> v1::DeviceConflict {
    let DeviceConflict { problem, claim, culprit, class, wanted, suitable, holders } = conflict;
    v1::DeviceConflict {
        problem: same_names!(problem, DeviceProblem: ClaimMissing, ClaimDeleting, TemplateMissing, ClassMissing,
            AllocatedElsewhere, TooFew, Selector, SelectorFails, Tainted, InUse, Constraint, Combination),
        claim: claim.into(),
        culprit: culprit.into(),
        device_class: class.into(),
        wanted: count(wanted),
        suitable: count(suitable),
        holders: holders.into_iter().filter_map(|holder| object(holder, to)).collect(),
    }
}

fn hold(refusal: &ClusterRefusal) -> v1::Hold {
    let holder = match refusal {
        ClusterRefusal::Suspended => v1::Holder::Suspension,
        ClusterRefusal::Queued { .. } => v1::Holder::Kueue,
        ClusterRefusal::LaunchRefused { .. } => v1::Holder::Ec2,
        ClusterRefusal::OtherOs { .. } => v1::Holder::Kubelet,
        ClusterRefusal::VolumeTimedOut { .. } => v1::Holder::Provisioner,
        ClusterRefusal::NodeUnfinished { .. } => v1::Holder::AddOn,
        // These never last, so they are gaps and not blockers.
        _ => v1::Holder::Unspecified,
    };
    v1::Hold { holder: holder.into(), quotation: refusal.quotation().into() }
}

fn quota(QuotaExcess { quota, resource, requested, used, hard }: QuotaExcess, to: &Audience) -> v1::QuotaExcess {
    let [requested, used, hard] = [requested, used, hard].map(|amount| amount.to_string());
    v1::QuotaExcess { quota: object(quota, to), resource: resource.into(), requested, used, hard }
}

fn label(LabelMismatch { requirement: test, source, found, existing }: LabelMismatch) -> v1::LabelMismatch {
    let (source, term, of) = match source {
        LabelSource::NodeSelector => (v1::LabelSource::NodeSelector, 0, 0),
        LabelSource::Affinity { term, of } => (v1::LabelSource::NodeAffinity, term, of),
    };
    v1::LabelMismatch {
        requirement: Some(requirement(test)),
        source: source.into(),
        term_index: count(term),
        term_count: count(of),
        found_values: each(found),
        existing_values: each(existing),
    }
}

fn shortfall(
    Shortfall { resource, requested, allocatable, used, users }: Shortfall,
    to: &Audience,
) -> v1::ResourceShortfall {
    let users = users.into_iter().map(|(workload, amount)| v1::ResourceUser { workload: object(workload, to), amount });
    v1::ResourceShortfall { resource: resource.into(), requested, allocatable, used, users: users.collect() }
}

fn volume(conflict: VolumeConflict, to: &Audience) -> v1::VolumeConflict {
    let VolumeConflict { problem, claim, volume, storage_class, needs, holders } = conflict;
    let problem = same_names!(
        problem, VolumeProblem: ClaimMissing, EphemeralClaimMissing, ClaimLost, ClaimDeleting, ClaimNotOwned,
        ClaimUnbound, ClassMissing, VolumeMissing, DiskInUse, ClaimInUse, NodeAffinity, Zone,
        SelectedOtherNode, NoVolumeToBind, TopologyNotAllowed, NoCapacity
    );
    v1::VolumeConflict {
        problem,
        claim: claim.into(),
        volume: volume.into(),
        storage_class: storage_class.into(),
        needs: needs.into_iter().map(requirement).collect(),
        holders: culprits(holders, to),
    }
}

fn skew(skew: Skew) -> v1::Skew {
    let Skew { constraint, key, max_skew, domain, count: pod_count, emptiest_domain, emptiest_count, min_domains } =
        skew;
    v1::Skew {
        constraint_index: count(constraint),
        key: key.into(),
        max_skew,
        domain: domain.into(),
        pod_count,
        emptiest_domain: emptiest_domain.into(),
        emptiest_pod_count: emptiest_count,
        min_domains,
    }
}

fn term(TermConflict { term, key, domain, selector, pods }: TermConflict, to: &Audience) -> v1::TermConflict {
    let selector =
        selector.map(|selector| v1::LabelSelector { requirements: selector.requirements().map(requirement).collect() });
    v1::TermConflict {
        term_index: count(term),
        key: key.into(),
        domain: domain.into(),
        selector,
        pods: culprits(pods, to),
    }
}
