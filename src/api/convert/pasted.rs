//! What pasted text says.

use crate::{model::*, v1};

pub fn pasted_message(
    PastedMessage { speaker, text, node_count, reasons, truncated }: PastedMessage,
) -> v1::PastedMessage {
    let reasons = reasons.into_iter().map(|it| reason(it, speaker)).collect();
    let speaker = match speaker {
        Speaker::Scheduler => v1::Speaker::Scheduler,
        Speaker::ClusterAutoscaler => v1::Speaker::ClusterAutoscaler,
        Speaker::Karpenter => v1::Speaker::Karpenter,
        Speaker::Fargate => v1::Speaker::Fargate,
    };
    v1::PastedMessage { speaker: speaker.into(), text, node_count, reasons, truncated }
}

fn reason(
    PastedReason { kind: own, count, text, subject, node_pool }: PastedReason,
    speaker: Speaker,
) -> v1::PastedReason {
    let (meaning, next_step) = own.explanation();
    let count = count.unwrap_or(0);
    let (node_count, group_count) = if speaker == Speaker::ClusterAutoscaler { (0, count) } else { (count, 0) };
    let (kind, meaning, next_step) = (kind(own).into(), meaning.into(), next_step.into());
    v1::PastedReason { kind, text, node_count, group_count, node_pool, subject, meaning, next_step }
}

fn kind(kind: PastedReasonKind) -> v1::PastedReasonKind {
    use PastedReasonKind::*;
    use v1::PastedReasonKind as Wire;
    match kind {
        Unrecognised => Wire::Unrecognised,
        NoNodes => Wire::NoNodes,
        Gated => Wire::Gated,
        Cordoned => Wire::Cordoned,
        NodeName => Wire::NodeName,
        Taint => Wire::Taint,
        NodeAffinity => Wire::NodeAffinity,
        HostPort => Wire::HostPort,
        Insufficient => Wire::Insufficient,
        TooManyPods => Wire::TooManyPods,
        ClaimMissing => Wire::ClaimMissing,
        ClaimUnbound => Wire::ClaimUnbound,
        ClaimInUse => Wire::ClaimInUse,
        VolumeMissing => Wire::VolumeMissing,
        VolumeLimit => Wire::VolumeLimit,
        VolumeLocation => Wire::VolumeLocation,
        VolumeUnavailable => Wire::VolumeUnavailable,
        Spread => Wire::Spread,
        SpreadLabel => Wire::SpreadLabel,
        PodAffinity => Wire::PodAffinity,
        PodAntiAffinity => Wire::PodAntiAffinity,
        Repelled => Wire::Repelled,
        AnyPodAffinity => Wire::AnyPodAffinity,
        ResourceClaim => Wire::ResourceClaim,
        GroupAtMaxSize => Wire::GroupAtMaxSize,
        GroupUnready => Wire::GroupUnready,
        LimitReached => Wire::LimitReached,
        NoGroup => Wire::NoGroup,
        NoInstanceType => Wire::NoInstanceType,
        NodeComing => Wire::NodeComing,
        FargateUnsupported => Wire::FargateUnsupported,
        FargateSelector => Wire::FargateSelector,
        FargateProfile => Wire::FargateProfile,
    }
}
