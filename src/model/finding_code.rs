//! The table of finding codes. Users filter by these strings and the store keeps them, so a string never changes.

use std::fmt;

/// The answer that a finding can be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporter {
    /// An audit, and so the history of findings. Place and Explain report it too if it bears on their workload.
    Audit,
    /// Only Place and Explain.
    Placement,
    /// Only Check.
    Check,
}

/// Declares `FindingCode` from rows of `Variant = "string": "meaning";`.
macro_rules! finding_codes {
    ($($reporter:ident { $($variant:ident = $code:literal: $meaning:literal;)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum FindingCode {
            $($(#[doc = $meaning] $variant,)+)+
        }

        impl FindingCode {
            pub const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $($(Self::$variant => $code,)+)+
                }
            }

            pub fn reporter(self) -> Reporter {
                match self {
                    $($(Self::$variant)|+ => Reporter::$reporter,)+
                }
            }

            /// One line of Markdown, for the manual's reference.
            pub fn meaning(self) -> &'static str {
                match self {
                    $($(Self::$variant => $meaning,)+)+
                }
            }
        }
    };
}

finding_codes! {
    Audit {
        AsgNotDiscovered = "asg-not-discovered":
            "The autoscaler does not manage the ASG, so it never grows";
        AsgLabelTagMissing = "asg-label-tag-missing":
            "The group's nodes have a label that no tag tells the autoscaler of";
        AsgTaintTagMissing = "asg-taint-tag-missing":
            "The group's nodes have a taint that no tag tells the autoscaler of, so it starts nodes that pods cannot use";
        AsgResourceTagMissing = "asg-resource-tag-missing":
            "The group's nodes have a resource that pods request, and no tag tells the autoscaler of it";
        AsgTagMalformed = "asg-tag-malformed":
            "The autoscaler ignores a node-template tag: a misspelt key, a taint without `:Effect` or a bad quantity";
        AsgTagContradictsNodes = "asg-tag-contradicts-nodes":
            "A node-template tag is false for some node of the group";
        GroupAtMaxSize = "group-at-max-size":
            "The group has reached its max size";
        GroupLaunchFailing = "group-launch-failing":
            "Launches fail or are suspended, or the autoscaler has backed off";
        InstanceNeverJoined = "instance-never-joined":
            "An instance is not a node after `--max-node-provision-time`, which is 15 minutes by default";
        SubnetExhausted = "subnet-exhausted":
            "One of the group's subnets has fewer than 16 free addresses";
        NodePoolAtLimit = "nodepool-at-limit":
            "No further node fits within the NodePool's `limits`";
        EksctlIamConflict = "eksctl-iam-conflict":
            "eksctl refuses a custom instance role together with `autoScaler: true`";
        LifecycleLabelMissing = "lifecycle-label-missing":
            "No label on the group's nodes tells spot from on-demand";
        LifecycleLabelWrong = "lifecycle-label-wrong":
            "A node's label says spot or on-demand, and EC2 says the opposite";
        DeprecatedLabel = "deprecated-label":
            "A workload selects or spreads by a `beta` label";
        SelectorMatchesNothing = "selector-matches-nothing":
            "No node, present or to come, meets the workload's selectors";
        PerNodePodOnFargate = "per-node-pod-on-fargate":
            "A DaemonSet's pod, or a pod pinned to a node, is meant for a Fargate node and never starts";
        FargatePodUnsupported = "fargate-pod-unsupported":
            "A profile claims the pod, and Fargate cannot run it";
        FargateProfileNewerThanPod = "fargate-profile-newer-than-pod":
            "A profile selects a pod that was made before it";
        WorkloadUnschedulable = "workload-unschedulable":
            "The workload is blocked or rejected. Only an audit reports this";
        WorkloadCannotReschedule = "workload-cannot-reschedule":
            "The workload runs, and could not start again";
        AntiAffinityCrossesWorkloads = "anti-affinity-crosses-workloads":
            "A term that keeps a workload's replicas apart also selects another workload's pods";
        RolloutDeadlock = "rollout-deadlock":
            "A new pod needs what an old one holds, and the old one waits for it";
        DaemonSetMissesNodes = "daemonset-misses-nodes":
            "A DaemonSet has no room on some nodes, or does not tolerate their taints";
        VolumeZoneUnreachable = "volume-zone-unreachable":
            "No node that the pod may use is where its volume is";
    }
    Placement {
        UnknownField = "unknown-field":
            "A field is misspelt or misplaced, so `kubectl apply` refuses the object";
        DuplicateField = "duplicate-field":
            "A key is stated twice, and the last counts";
        InvalidObject = "invalid-object":
            "Another object in the manifest is malformed, and was left out";
        NamespaceMissing = "namespace-missing":
            "The namespace does not exist, and is taken as created";
        ClaimSharedAcrossNodes = "claim-shared-across-nodes":
            "Several replicas mount one ReadWriteOnce claim, which the scheduler does not check";
        ClaimCannotBeProvisioned = "claim-cannot-be-provisioned":
            "A claim asks EBS for a ReadWriteMany file system, or no node runs the EBS driver";
        WaitingForTerminatingPods = "waiting-for-terminating-pods":
            "The pod has room once others have finished terminating";
        PendingOnNode = "pending-on-node":
            "A pod has its node and is still Pending, so the cause is its image, a volume or an init container";
        PendingWithRoom = "pending-with-room":
            "The pod has room, and the scheduler last said otherwise";
        ScaleUpDeclined = "scale-up-declined":
            "Karpenter or the autoscaler has said why it adds no node, for a pod whose devices or data podberth cannot judge";
        ScaleUpNotStarted = "scale-up-not-started":
            "A new node would do, but the pod has waited over 15 minutes and none is on its way";
        IntentNotApplied = "intent-not-applied":
            "A setting in an intent file never reached the pod";
        IntentInvalid = "intent-invalid":
            "A setting in an intent file is not valid";
        IntentUnread = "intent-unread":
            "A template or a variable decides a setting in an intent file, so it was not checked";
    }
    Check {
        ChangeBlocksWorkload = "change-blocks-workload":
            "A workload of the change would not run, or could not reach the least replicas of its autoscaler";
        ChangeStrandsWorkload = "change-strands-workload":
            "The change takes a running workload's nodes away, and no other node will do";
        ChangeBlocksRestart = "change-blocks-restart":
            "A workload keeps running after the change, and could not start again";
        ChangeLimitsScaling = "change-limits-scaling":
            "A workload could not reach the most replicas of its autoscaler, or could no longer add one";
        ChangeDisrupts = "change-disrupts":
            "The change evicts a pod that nothing makes again, preempts pods, takes a DaemonSet off nodes, leaves a workload's room to chance, or is held up by a disruption budget";
        ChangeNotJudged = "change-not-judged":
            "A part of the change bears on pods, and what it does cannot be told";
    }
}

impl FindingCode {
    pub fn parse(code: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| known.as_str() == code)
    }

    pub fn of_audits() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|code| code.reporter() == Reporter::Audit)
    }
}

impl fmt::Display for FindingCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_code_is_kebab_case_and_names_one_finding() {
        for code in FindingCode::ALL {
            assert!(code.as_str().bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'), "{code}");
            assert_eq!(FindingCode::parse(code.as_str()), Some(*code));
            assert!(!code.meaning().contains(['\n', '|']), "the meaning of {code} must fit a table's cell");
        }
    }
}
