//! A gap as a clause that can follow "because".

use std::fmt;

use super::{
    gap::{Gap, GapCause, LabelChoice, OpenQuestion, SnapshotHalf},
    message::{Message, STAND_IN, Worded, message},
    meta::ObjectRef,
    words::{count, join, length_of_time, list},
};

pub(super) const ASIDE: &str = " Leaving that aside: ";
pub(super) const DISAGREES: &str = " podberth's model disagrees: ";

impl Gap {
    /// Puts the gap before what would be said without it, if there is anything.
    pub fn explain(&self, summary: &Message) -> Message {
        let aside = match &self.cause {
            _ if summary.is_empty() => "",
            GapCause::Refused(refusal) if refusal.contradicts_model() => DISAGREES,
            _ => ASIDE,
        };
        message!("It cannot be told, because {}.{aside}{}", self, summary)
    }
}

impl Worded for Gap {
    fn message(&self) -> Message {
        let subject @ ObjectRef { kind, name, .. } = &self.subject;
        let whole = match &self.cause {
            GapCause::Denied { permission } => message!("listing {kind} objects was denied ({permission})"),
            GapCause::Failed { error } => message!("listing {kind} objects failed ({error})"),
            GapCause::Omitted { last_seen } => message!(
                "the snapshot leaves out {kind} objects, which the cluster had at {last_seen:.0} (send them, or if there \
                 are none, ingest with --empty {kind})"
            ),
            GapCause::NamespacesOmitted => message!(
                "the snapshot has the {kind} objects of only some of the namespaces that had them (send them with \
                 --all-namespaces, or if there are no others, ingest with --empty {kind})"
            ),
            GapCause::Unreadable { fault } => message!("{} could not be read ({fault})", subject),
            GapCause::TooOld { half, age, max_age } => {
                let what = if *half == SnapshotHalf::Aws { "the AWS inventory" } else { "the snapshot" };
                let [age, max_age] = [age, max_age].map(|it| length_of_time(it.as_secs()));
                message!("{what} is {age} old, and the limit is {max_age} (collect a new one, or raise --max-age)")
            }
            GapCause::Trimmed(field) => {
                let part = if field.path.is_empty() { "all".into() } else { format!("the field {} of", field.path) };
                message!(
                    "an older release of podberth dropped {part} {kind} objects (collect again with a newer collector)"
                )
            }
            GapCause::Unanswered(question, missing) => message!("{question} is not known: {}", missing),
            GapCause::KindAbsent => message!("no {kind} was collected"),
            GapCause::ObjectAbsent => message!("{} is not in the snapshot", subject),
            GapCause::DependencyAbsent if name.is_empty() => {
                message!("the pod depends on a {kind}, and no {kind} was collected")
            }
            GapCause::DependencyAbsent => message!("the pod depends on {}, and no {kind} was collected", subject),
            GapCause::TemplateAbsent => message!("its template is that of {}, which is not in the snapshot", subject),
            GapCause::KubernetesAbsent => Message::from(
                "the snapshot has nothing from Kubernetes, so its nodes, pods and autoscalers are not known (collect the cluster too)",
            ),
            GapCause::NoWorkloadIn { namespaces } => {
                message!("the snapshot has no workload in the namespace {}", join(namespaces, " or "))
            }
            GapCause::CapacityTypeUnknown { nodes } => {
                let nodes = count(*nodes, "node");
                message!("for {nodes} of {name}, neither a label nor an instance tells spot from on-demand")
            }
            GapCause::NoSnapshot => Message::from("there is no snapshot to look the pod up in"),
            GapCause::NoPodHasMessage => Message::from("no pending pod in the snapshot has this message"),
            GapCause::PodsAbsent { names } => message!("the snapshot has neither {} nor its workload", list(names)),
            GapCause::TooManyReplicas => message!("{} has too many replicas to be judged", subject),
            GapCause::PlacementOrder => {
                Message::from("the scheduler's choice among fitting nodes decides whether the last replicas have room")
            }
            GapCause::TakesFreedRoom => message!(
                "the rollout needs the room of its old pods, and stalls if the waiting pods of {} take that first",
                subject
            ),
            GapCause::SizeNotReached(gate) => message!("{name} would not get all its nodes: {}", gate.message()),
            GapCause::OtherScheduler => {
                message!("the pod is for the scheduler {name}, and podberth knows only the default scheduler's rules")
            }
            GapCause::UnparsablePreference(requirement) => message!(
                "the scheduler cannot parse the preferred node affinity {requirement}, and gives up on the pod whenever \
                 more than one node fits"
            ),
            GapCause::DeviceFeature { what } => message!("the device claim {name} uses {what}"),
            GapCause::SelectorMayFail { selector } => message!(
                "some devices lack a key that the selector {selector} reads, and the scheduler gives up on the pod if it \
                 tries one of them"
            ),
            GapCause::DevicesOfNewNode => message!("podberth does not model the devices of a new node of {name}"),
            GapCause::KindNotJudged => {
                message!("{} would start pods, and podberth does not know what pods a {kind} makes", subject)
            }
            GapCause::LabelSetAtBoot => {
                message!("the next node of {name} gets a label that the pod selects, if at all, only once it boots")
            }
            GapCause::LaunchChoice(choices) => {
                message!("a new node of {name} fits only if AWS picks {}", fitting_values(choices))
            }
            GapCause::SharedLaunchChoice => {
                message!("a new node of {name} fits only if AWS picks the right zone and instance type")
            }
            GapCause::TemplateChoice(choices) => {
                let values = fitting_values(choices);
                message!("the autoscaler grows {name} only if it takes a node with {values} as its model")
            }
            GapCause::GroupsNamedByVariable { autoscaler } => {
                message!("{} names its groups by a variable whose value is not in the snapshot", autoscaler)
            }
            GapCause::FargateVolume { volume } => {
                message!("AWS does not say whether Fargate can mount {volume}; it names only EFS, by its CSI driver")
            }
            GapCause::DiscoveryTagWithheld { key } => message!(
                "the autoscaler finds its groups by the value of the tag {key}, which is kept only where the AWS \
                 inventory is read together with the autoscaler's workload"
            ),
            GapCause::OfferingUnknown(cause) => {
                message!("podberth does not know what the nodes of {name} offer here: {}", cause)
            }
            GapCause::FamilyNotListed => {
                message!(
                    "the instance families of {name} that suit the pod are not among those that Auto Mode is known to launch"
                )
            }
            GapCause::UserDataUnread => {
                message!("the labels and taints of the next node of {name} cannot all be read from its user data")
            }
            GapCause::PodOfEarlierTemplate { pod } => {
                message!("the pod {pod} is of an earlier template, and would come back with the current one")
            }
            GapCause::OwnerMayNotRecreate { pod, owner } => {
                message!("the pod {pod} belongs to {}, which may not make it again", owner)
            }
            GapCause::ToleratedForATime(taint) => message!(
                "its pods tolerate {taint} only for a time, so each new one may get such a node and be evicted again"
            ),
            GapCause::Refused(refusal) => message!("{refusal}"),
        };
        whole.about([subject.clone()], format!("{STAND_IN} could not be read or judged"))
    }
}

fn fitting_values(choices: &[LabelChoice]) -> String {
    if choices.is_empty() {
        return "the right pair of zone and instance type".into();
    }
    join(choices.iter().map(|it| format!("{} (of {})", join(&it.fitting, " or "), join(&it.all, ", "))), " and ")
}

impl fmt::Display for OpenQuestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NextNode { group } => write!(f, "the next node of {group}"),
            Self::NodeTemplate { group } => write!(f, "the autoscaler's view of {group}"),
            Self::Launchable { node_pool } => write!(f, "what {node_pool} can launch"),
            Self::AutoscaledGroups => f.write_str("which groups an autoscaler manages"),
            Self::AutoscalerGrowth => f.write_str("what the cluster's autoscaler can add"),
            Self::KarpenterGrowth => f.write_str("what Karpenter can add"),
            Self::AutoModeGrowth { pools } if pools.is_empty() => f.write_str("what Auto Mode can add"),
            Self::AutoModeGrowth { pools } => write!(f, "what Auto Mode can add from {}", list(pools)),
            Self::FargateClaimsNewPod => {
                f.write_str("whether Fargate claims this pod, as it does others in the namespace,")
            }
            Self::FargateStillClaims => f.write_str("whether Fargate still takes the pod"),
            Self::PodsOnNodes => f.write_str("what runs on the nodes"),
        }
    }
}
