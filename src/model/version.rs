//! Kubernetes' versions, and where they differ. Each threshold is the first version that behaves so by default.

use std::{fmt, ops::RangeInclusive};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    /// For a snapshot that shows none.
    pub const ASSUMED: Self = Self { minor: 34, patch: 3 };
    /// The minor versions that the conformance runs against.
    pub const JUDGED: RangeInclusive<u32> = 31..=37;

    /// From `v1.33.4-eks-1a2b3c` or `1.33`. EKS states no patch, and keeps its control planes on a recent one.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim_start_matches('v').strip_prefix("1.")?.split(['.', '-', '+']).map(str::parse);
        Some(Self { minor: numbers.next()?.ok()?, patch: numbers.next().and_then(Result::ok).unwrap_or(u32::MAX) })
    }

    pub fn counts_attachments(self) -> bool {
        self.minor >= 32
    }

    /// Earlier, the scheduler's message leaves out the nodes that a pod's node affinity has ruled out by name.
    pub fn counts_unnamed_nodes(self) -> bool {
        self.minor >= 32
    }

    /// Earlier, the API server drops `spec.resources`.
    pub fn has_pod_level_resources(self) -> bool {
        self.minor >= 34
    }

    /// Earlier, the API server drops `spec.resourceClaims`, unless the cluster has turned them on.
    pub fn has_device_claims(self) -> bool {
        self.minor >= 34
    }

    /// Earlier, only the scheduler read a spread's `matchLabelKeys`.
    pub fn merges_spread_keys(self) -> bool {
        self.minor >= 34
    }

    pub fn counts_sidecar_ports(self) -> bool {
        self.minor >= 34
    }

    /// A new pod's `namespaceSelector` is also tested against no labels, so one made of NotIn selects every namespace.
    pub fn tests_selector_on_no_labels(self) -> bool {
        (34..=36).contains(&self.minor)
    }

    /// Earlier, the scheduler's message names a node's first untolerated taint.
    pub fn hides_taints(self) -> bool {
        self >= Self { minor: 34, patch: 2 }
    }

    /// After one device of a fallback that asks for all, the scheduler goes on with the request's first choice.
    pub fn loses_track_of_fallbacks(self) -> bool {
        self.minor < 36
    }

    /// Earlier, a resize counts the largest figure of each container, and not the largest of the pod's totals.
    pub fn counts_resizes_by_totals(self) -> bool {
        self.minor >= 37
    }

    /// Earlier, a pod's own resources get their defaults before a LimitRange gives its containers theirs, and get no limits.
    pub fn defaults_pod_level_last(self) -> bool {
        self.minor >= 37
    }

    /// A DeviceClass can stand behind an extended resource.
    pub fn backs_resources_with_devices(self) -> bool {
        self.minor >= 36
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_as_kubelets_and_eks_write_it() {
        let read = |text| Version::parse(text).map(|it| (it.minor, it.patch));
        assert_eq!(read("v1.33.4-eks-1a2b3c"), Some((33, 4)));
        assert_eq!(read("v1.31.10+k3s1"), Some((31, 10)));
        assert_eq!(read("1.34"), Some((34, u32::MAX)));
        assert_eq!(["", "latest", "v2.1.0", "1.x"].map(read), [None; 4]);
    }
}
