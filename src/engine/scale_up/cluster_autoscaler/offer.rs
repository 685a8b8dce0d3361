//! Whether the autoscaler would add a node for a pod, and whether the pod would then fit it.

use std::{mem::discriminant, sync::Arc};

use super::gates::{self, autoscaler_for};
use crate::{
    engine::{
        cluster::Cluster,
        filter::Filter,
        index::{GroupEntry, NodeTemplate},
        scale_up::{
            gaps::gap,
            offer::{Offer, SMALL_DISTANCE, ViewFit, judge, values},
        },
    },
    model::{
        CPU, Cause, Fit, Gap, GapCause, GrowthGate, INSTANCE_TYPE_LABEL, Kind, LIFECYCLE_LABELS, LabelChoice, MEMORY,
        OpenQuestion, ScaleUp, ScalingGroup, View, ZONE_LABEL,
    },
};

pub fn offer(cluster: &Cluster, filter: &Filter, group: &GroupEntry, scaling: &ScalingGroup) -> Offer {
    let next = &group.next;
    let (real, believed) = (judge(cluster, filter, &next.real), judge(cluster, filter, &next.believed));
    let mut offer = Offer::new(real.fit);
    let has_autoscaler = !next.gates.contains(&GrowthGate::NoAutoscaler);
    let real_causes = real.failing.as_ref().map_or(&[][..], |(_, causes, _)| causes);
    offer.note(View::RealNode, real_causes.iter().cloned());

    // A label that the node seems to lack may be one that could not be read.

    let is_doubtful = |cause: &Cause| match cause {
        Cause::Label(mismatch) => {
            mismatch.found.is_empty()
                && (next.doubt.is_some() || group.nodes.is_empty() && group.may_gain_label(&mismatch.requirement.key))
        }
        _ => false,
    };
    let is_sure = real.fit == Fit::Never
        && !real_causes.iter().all(is_doubtful)
        && next.doubt.as_ref().is_none_or(|gap| gap.subject.kind != Kind::InstanceType);
    match &real.failing {
        Some((_, _, distance)) if is_sure => offer.block(*distance),
        _ if real.fit == Fit::Never => offer.scale_up.real = Fit::Unknown,
        _ => {}
    }
    if let Some((_, causes, _)) = believed.failing.as_ref().filter(|_| has_autoscaler) {
        let is_real_too =
            |cause: &&Cause| real.fit == Fit::Never && is_sure && real_causes.iter().any(|other| other.is_like(cause));
        let own: Vec<Cause> = causes.iter().filter(|cause| !is_real_too(cause)).cloned().collect();
        let reads_eks_unseen = group.is_managed_unseen() && causes.iter().all(is_doubtful);
        if believed.fit == Fit::Never && !reads_eks_unseen {
            offer.block(SMALL_DISTANCE * own.len() as u32);
        }
        offer.note(View::BelievedNode, own);
    }
    let (headroom, pod_gates) = gates::for_pod(cluster, group, scaling, &filter.pod);
    offer.close(next.gates.iter().cloned().chain(pod_gates.into_iter().filter(|_| has_autoscaler)));
    let refusal = |it: &Arc<NodeTemplate>| cluster.supply.refusal(group, &it.node);
    let mut launchable = real.fitting.clone();
    launchable.retain(|it| refusal(it).is_none());
    if launchable.is_empty() {
        let is_told = |gate: &GrowthGate| next.gates.iter().any(|it| discriminant(it) == discriminant(gate));
        offer.close(real.fitting.first().and_then(|it| refusal(it)).filter(|gate| !is_told(gate)));
        launchable.clone_from(&real.fitting);
    }

    let name = &group.id.name;
    let chance = |cause| Gap::new(group.reference(), cause);
    if let Some(doubt) = &next.doubt {
        offer.doubt(|| doubt.clone());
    } else if offer.scale_up.real == Fit::Unknown {
        offer.doubt(|| chance(GapCause::LabelSetAtBoot));
    } else if real.fit == Fit::Sometimes {
        offer.doubt(|| chance(GapCause::LaunchChoice(picks(&real.fitting, &next.real))));
    } else if believed.fit == Fit::Sometimes {
        offer.doubt(|| chance(GapCause::TemplateChoice(picks(&believed.fitting, &next.believed))));
    } else if believed.fit == Fit::Unknown {
        offer.doubt(|| {
            gap(
                cluster,
                Kind::InstanceType,
                scaling.launch.types.first().map_or("", |first| &first.name),
                OpenQuestion::NodeTemplate { group: name.clone() },
            )
        });
    }
    let scalers = &cluster.objects.scalers;
    if let Some(autoscaler) =
        autoscaler_for(scalers, scaling).filter(|it| it.unresolved && scalers.autoscaler_status.is_none())
    {
        offer.doubt(|| chance(GapCause::GroupsNamedByVariable { autoscaler: autoscaler.workload.clone() }));
    }
    let unreported = autoscaler_for(scalers, scaling).filter(|_| scalers.autoscaler_status.is_none());
    if let Some(key) = unreported.and_then(|autoscaler| gates::withheld_discovery_tag(autoscaler, scaling)) {
        offer.doubt(|| chance(GapCause::DiscoveryTagWithheld { key: key.clone() }));
    }

    // The smallest of the possibilities, in the zones by turns, as an ASG balances them.
    let size =
        |it: &&&Arc<NodeTemplate>| (it.node.allocatable.get(CPU).copied(), it.node.allocatable.get(MEMORY).copied());
    let least = launchable.iter().map(|it| size(&it)).min();
    let smallest: Vec<_> = launchable.iter().filter(|it| Some(size(it)) == least).collect();
    let turn = cluster.growth.get(&group.id).map_or(0, |growth| growth.added);
    let unsure = believed.fitting.first().filter(|_| offer.scale_up.real == Fit::Unknown);
    offer.node = smallest.get(turn % smallest.len().max(1)).copied().or(unsure).map(|it| (*it).clone());
    let shown = |view: &ViewFit| {
        view.failing
            .as_ref()
            .map(|(it, ..)| *it)
            .or(view.fitting.first().copied())
            .map(|it| it.facts.clone())
            .unwrap_or_default()
    };
    offer.scale_up = ScaleUp {
        believed: has_autoscaler.then_some(believed.fit),
        headroom: Some(headroom),
        instance_types: values(real.fitting.iter().copied(), INSTANCE_TYPE_LABEL),
        zones: values(real.fitting.iter().copied(), ZONE_LABEL),
        real_node: shown(&real),
        believed_node: if has_autoscaler { shown(&believed) } else { Arc::default() },
        ..offer.scale_up
    };
    offer
}

/// What sets the possibilities that fit apart from the rest.
fn picks(fitting: &[&Arc<NodeTemplate>], all: &[Arc<NodeTemplate>]) -> Vec<LabelChoice> {
    let keys = [ZONE_LABEL, INSTANCE_TYPE_LABEL].into_iter().chain(LIFECYCLE_LABELS.iter().map(|(key, ..)| *key));
    let choices =
        keys.map(|key| LabelChoice { fitting: values(fitting.iter().copied(), key), all: values(all.iter(), key) });
    choices.filter(|choice| choice.fitting.len() < choice.all.len()).collect()
}
