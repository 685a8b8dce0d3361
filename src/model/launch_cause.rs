//! Why EC2 starts no instance, going by its error, and what clears that.

pub struct LaunchCause {
    /// Any of these in the error tells of it.
    signs: &'static [&'static str],
    /// It can follow "because".
    pub clause: &'static str,
    advice: &'static str,
}

/// The first that matches counts, since an error about a quota may also speak of capacity.
const CAUSES: &[LaunchCause] = &[
    LaunchCause {
        signs: &["MaxSpotInstanceCountExceeded", "Max spot instance count"],
        clause: "the account's spot quota is used up",
        advice: "Raise EC2's spot quota for these instance families, or allow on-demand in GROUP.",
    },
    LaunchCause {
        signs: &["VcpuLimitExceeded", "InstanceLimitExceeded", "vCPU limit", "instance limit"],
        clause: "the account's vCPU quota is used up",
        advice: "Raise EC2's vCPU quota for the instance families of GROUP.",
    },
    LaunchCause {
        signs: &["InsufficientFreeAddresses", "free addresses"],
        clause: "the subnet has no free addresses",
        advice: "Give GROUP a subnet with free addresses.",
    },
    LaunchCause {
        signs: &["ServiceLinkedRoleCreationNotPermitted"],
        clause: "the account lacks the service-linked role for Spot",
        advice: "Create the role, once for the account: aws iam create-service-linked-role --aws-service-name \
                 spot.amazonaws.com",
    },
    LaunchCause {
        signs: &["KMS"],
        clause: "the KMS key of the instance's disk cannot be used",
        advice: "Enable the KMS key that encrypts the disks of GROUP, and let the role that launches them use it in the \
                 key's policy. It may be the account's default key for EBS.",
    },
    LaunchCause {
        signs: &["VolumeLimitExceeded"],
        clause: "the account's EBS quota is used up",
        advice: "Raise the account's EBS storage quota, or delete volumes that are not needed.",
    },
    LaunchCause {
        signs: &["service control policy"],
        clause: "a service control policy forbids the launch",
        advice: "Make the launches of GROUP meet the organisation's policy, which often asks for tags or encryption.",
    },
    LaunchCause {
        signs: &["UnauthorizedOperation", "not authorized", "AccessDenied"],
        clause: "the role that launches them lacks a permission",
        advice: "Give the IAM role that launches for GROUP the action that is denied. CloudTrail names it.",
    },
    LaunchCause {
        signs: &["NotFound", "does not exist", "Invalid IAM Instance Profile"],
        clause: "something that the launch refers to is gone",
        advice: "Restore what the error names, or point GROUP at one that exists.",
    },
    OUT_OF_CAPACITY,
];

const OUT_OF_CAPACITY: LaunchCause = LaunchCause {
    signs: &["Capacity", "capacity"],
    clause: "EC2 has no capacity",
    advice: "Allow more instance types, zones or capacity types in GROUP.",
};

impl LaunchCause {
    pub fn of(error: &str) -> Option<&'static Self> {
        CAUSES.iter().find(|cause| cause.signs.iter().any(|sign| error.contains(sign)))
    }

    /// For what Karpenter reports as a lack of capacity, which takes in quotas and addresses.
    pub fn of_shortage(error: &str) -> &'static Self {
        Self::of(error).unwrap_or(&OUT_OF_CAPACITY)
    }

    /// `group` is what to call it.
    pub fn advice(&self, group: &str) -> String {
        self.advice.replace("GROUP", group)
    }
}
