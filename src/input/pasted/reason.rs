//! Each version's wording of each reason.

use super::message::find;
use crate::model::{PastedReasonKind::*, *};

/// The first phrase that a reason holds decides, so the more exact ones come first.
const WORDINGS: &[(PastedReasonKind, &[&str])] = &[
    (FargateUnsupported, &["Pod not supported"]),
    (FargateSelector, &["cannot satisfy pod's node selector"]),
    (FargateProfile, &["Misconfigured Fargate Profile", "Pod provisioning timed out"]),
    (NodeComing, &["pod triggered scale-up", "Pod should schedule on"]),
    (NoNodes, &["no nodes available to schedule pods"]),
    (Gated, &["scheduling gates"]),
    (Taint, &["untolerated taint", "had taint", "did not tolerate"]),
    (Cordoned, &["were unschedulable"]),
    (
        NodeName,
        &["the requested node name", "the requested hostname", "plugin(s) [NodeAffinity", "the prefilter result"],
    ),
    (VolumeLocation, &["volume node affinity", "PersistentVolume's node affinity", "no available volume zone"]),
    (NodeAffinity, &["match node selector", "Pod's node affinity", "affinity terms conflict"]),
    (HostPort, &["free ports", "host port"]),
    (TooManyPods, &["Too many pods", "Insufficient pods"]),
    (Insufficient, &["Insufficient"]),
    (ClaimUnbound, &["unbound immediate", "unbound PersistentVolumeClaims", "waiting for ephemeral volume"]),
    (ClaimInUse, &["ReadWriteOncePod", "no available disk"]),
    (VolumeMissing, &["non-existent pv", "non-existent persistentvolume", "persistentvolume \""]),
    (ClaimMissing, &["persistentvolumeclaim \""]),
    (VolumeLimit, &["max volume count"]),
    (VolumeUnavailable, &["available persistent volumes to bind", "enough free storage"]),
    (SpreadLabel, &["missing required label"]),
    (Repelled, &["existing pods anti-affinity"]),
    (AnyPodAffinity, &["pod affinity/anti-affinity"]),
    (PodAntiAffinity, &["pod anti-affinity"]),
    (PodAffinity, &["pod affinity"]),
    (Spread, &["topology spread", "unsatisfiable topology constraint"]),
    (ResourceClaim, &["cannot allocate all claims", "resourceclaim"]),
    (GroupAtMaxSize, &["max node group size reached"]),
    (GroupUnready, &["in backoff after failed scale-up", "not ready for scale-up"]),
    (
        LimitReached,
        &["limit reached", "exceeded quota", "max total nodes", "exceed limits", "limits have been exhausted"],
    ),
    (LimitReached, &["reached the limit on"]),
    (NoInstanceType, &["no instance type", "filtered out all available instance types"]),
    (NodeAffinity, &["incompatible requirements"]),
    (NoGroup, &["no nodepools found", "no dynamic nodepools found", "no provisioners found"]),
];

pub fn read(count: Option<u32>, text: &str) -> PastedReason {
    let known =
        WORDINGS.iter().find_map(|(kind, phrases)| Some((*kind, phrases.iter().find_map(|it| find(text, it))?)));
    let (kind, rest) = known.map_or((Unrecognised, ""), |(kind, (_, end))| (kind, text[end..].trim()));
    let subject = match kind {
        Taint => taint(rest),
        Insufficient => rest.replace(' ', ""),
        ClaimMissing | VolumeMissing => quoted(text).into(),
        NodeAffinity => {
            let key = rest.split_once(" key ").and_then(|(_, rest)| rest.split([',', ' ']).next());
            key.unwrap_or(quoted(rest)).into()
        }
        _ => String::new(),
    };
    PastedReason { kind, count, text: text.into(), subject, node_pool: String::new() }
}

/// One of the parts between semicolons, each of which is about one NodePool.
pub fn of_karpenter(part: &str) -> Option<PastedReason> {
    let part = find(part, "schedule pod,").map_or(part, |(_, end)| &part[end..]).trim();
    let named = ["nodepool \"", "nodepool: \"", "provisioner \"", "provisioner: \"", "NodePool="];
    let pool = named.iter().filter_map(|it| find(part, it)).min();
    let node_pool = pool.and_then(|(_, end)| part[end..].split(['"', ')', ',']).next()).unwrap_or_default();
    let text = match (find(part, "daemonset overhead="), find(part, "incompatible with")) {
        (Some((_, end)), _) => part[end..].split_once('}').map_or(part, |(_, rest)| rest),
        (None, Some((0, end))) => part[end..].split_once(',').map_or(part, |(_, rest)| rest),
        _ => part,
    };
    let text = text.trim_start_matches([',', ' ']);
    (!text.is_empty()).then(|| PastedReason { node_pool: node_pool.replace(' ', ""), ..read(None, text) })
}

/// From the scheduler's `{key: value}`, or Karpenter's `key=value:Effect` and `(taint=key=value:Effect)`.
fn taint(rest: &str) -> String {
    if let Some((_, inside)) = rest.split_once('{') {
        let inside = inside.split('}').next().unwrap_or_default().replace(' ', "");
        return inside.trim_end_matches(':').replacen(':', "=", 1);
    }
    let word = rest.split([' ', ',', '(', ')']).find(|word| word.contains(":No") || word.contains(":PreferNo"));
    word.unwrap_or_default().trim_start_matches("taint=").replace("=:", ":")
}

fn quoted(text: &str) -> &str {
    text.split('"').nth(1).unwrap_or_default()
}
