//! What tells one cluster from another. Names do not: every cluster has a kube-system and a coredns.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::object::Hash;
use crate::model::{Half, Kind, REGION_LABEL, words};

/// The kinds that a fingerprint is taken from.
pub const KINDS: [Kind; 10] = [
    Kind::Namespace,
    Kind::Node,
    Kind::Deployment,
    Kind::DaemonSet,
    Kind::StatefulSet,
    Kind::EksCluster,
    Kind::NodeGroup,
    Kind::FargateProfile,
    Kind::AutoScalingGroup,
    Kind::ClusterConfig,
];

/// Something that stays the same for as long as a cluster lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fact {
    /// The namespace cannot be deleted, so its uid is the usual id of a cluster.
    SystemUid,
    EksName,
    Account,
    Region,
    /// An account's groups may be those of several clusters, so this is weaker than the EKS name.
    TaggedName,
}

impl Fact {
    fn words(self) -> &'static str {
        match self {
            Self::SystemUid => "the uid of the namespace kube-system",
            Self::EksName => "the EKS cluster",
            Self::Account => "the AWS account",
            Self::Region => "the region",
            Self::TaggedName => "the cluster in the Auto Scaling groups' tags",
        }
    }
}

#[derive(Clone, Debug)]
struct ClusterObject {
    kind: Kind,
    name: String,
    uid: Option<String>,
    created: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct Fingerprint {
    facts: BTreeMap<Fact, BTreeSet<String>>,
    objects: Vec<ClusterObject>,
    system_namespace: Option<Hash>,
    nodes: Vec<Hash>,
}

impl Fingerprint {
    /// Takes in one trimmed object.
    pub fn add(&mut self, kind: Kind, hash: Hash, json: &str) {
        let Some(object) = KINDS.contains(&kind).then(|| serde_json::from_str::<Value>(json).ok()).flatten() else {
            return;
        };
        let metadata = &object["metadata"];
        match kind {
            Kind::Namespace if metadata["name"] == "kube-system" && metadata["uid"].is_string() => {
                self.system_namespace = Some(hash);
                self.note(Fact::SystemUid, metadata["uid"].as_str());
            }
            Kind::Node => {
                self.nodes.push(hash);
                self.note(Fact::Region, metadata["labels"][REGION_LABEL].as_str());
                self.note(Fact::EksName, metadata["labels"]["alpha.eksctl.io/cluster-name"].as_str());
            }
            Kind::EksCluster => self.note(Fact::EksName, object["name"].as_str()),
            Kind::NodeGroup | Kind::FargateProfile => self.note(Fact::EksName, object["clusterName"].as_str()),
            Kind::ClusterConfig => {
                self.note(Fact::EksName, metadata["name"].as_str());
                self.note(Fact::Region, metadata["region"].as_str());
            }
            Kind::AutoScalingGroup => {
                for tag in object["Tags"].as_array().into_iter().flatten() {
                    self.note(
                        Fact::TaggedName,
                        tag["Key"].as_str().and_then(|key| key.strip_prefix("kubernetes.io/cluster/")),
                    );
                }
            }
            _ => {}
        }
        // arn:aws:SERVICE:REGION:ACCOUNT:...
        for arn in ["arn", "nodegroupArn", "AutoScalingGroupARN"].into_iter().filter_map(|field| object[field].as_str())
        {
            self.note(Fact::Region, arn.split(':').nth(3));
            self.note(Fact::Account, arn.split(':').nth(4));
        }
        if kind.half() == Half::Kubernetes {
            let text = |field: &str| metadata[field].as_str().map(String::from);
            let created = text("creationTimestamp").and_then(|time| time.parse().ok());
            self.objects.push(ClusterObject {
                kind,
                name: text("name").unwrap_or_default(),
                uid: text("uid"),
                created,
            });
        }
    }

    fn note(&mut self, fact: Fact, value: Option<&str>) {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            self.facts.entry(fact).or_default().insert(value.into());
        }
    }

    /// What shows that its objects are of more than one cluster, if anything does.
    pub fn mixture(&self) -> Option<String> {
        let (fact, values) = self.facts.get_key_value(&Fact::SystemUid).filter(|(_, values)| values.len() > 1)?;
        Some(format!("the files are of more than one cluster: {} is {}", fact.words(), words::join(values, " and ")))
    }

    /// The kinds by which it can be compared with another snapshot, the most reliable first.
    pub fn surest_kinds(&self) -> Vec<&'static [Kind]> {
        let choices: [(bool, &[Kind]); 3] = [
            (self.system_namespace.is_some(), &[Kind::Namespace]),
            (!self.nodes.is_empty(), &[Kind::Node]),
            (!self.facts.is_empty() || !self.objects.is_empty(), &KINDS),
        ];
        choices.into_iter().filter_map(|(is_held, kinds)| is_held.then_some(kinds)).collect()
    }

    /// The hash of kube-system, if that has a uid. It tells a cluster by itself.
    pub fn system_namespace(&self) -> Option<&Hash> {
        self.system_namespace.as_ref()
    }

    /// A snapshot that has one of these very objects is of the same cluster.
    pub fn proofs(&self) -> &[Hash] {
        if self.system_namespace.is_some() { self.system_namespace.as_slice() } else { &self.nodes }
    }

    /// What shows that this one, taken at `own_time`, is not of the same cluster as a stored one.
    pub fn difference(&self, own_time: Timestamp, stored: &Self, stored_time: Timestamp) -> Option<String> {
        for (fact, own) in &self.facts {
            let Some(theirs) = stored.facts.get(fact) else { continue };
            if own.is_disjoint(theirs) {
                let (what, own, theirs) = (fact.words(), words::list(own), words::list(theirs));
                return Some(format!("{what} is {own} here, and {theirs} in the snapshot of {stored_time:.0}"));
            } else if *fact == Fact::SystemUid {
                return None;
            }
        }
        let stranger = if own_time > stored_time {
            self.stranger_to(stored, stored_time)
        } else {
            stored.stranger_to(self, own_time)
        };
        stranger.map(|ClusterObject { kind, name, created, .. }| {
            let age = created.map(|time| format!(", although it was made at {time:.0}")).unwrap_or_default();
            format!(
                "it has no node or workload in common with the snapshot of {stored_time:.0}, and only one of the two has \
                 {kind} {name}{age}"
            )
        })
    }

    /// Where the two share nothing, an object that the earlier one should have had. Nodes that have all been replaced
    /// since are no such objects, and neither are those of a file that was written by hand.
    fn stranger_to(&self, earlier: &Self, earlier_time: Timestamp) -> Option<&ClusterObject> {
        let uids: BTreeSet<&String> = earlier.objects.iter().filter_map(|it| it.uid.as_ref()).collect();
        let nodes = earlier.objects.iter().filter(|it| it.kind == Kind::Node);
        let nodes: BTreeMap<&String, &ClusterObject> = nodes.map(|it| (&it.name, it)).collect();
        let is_shared = |own: &ClusterObject| {
            let namesake = nodes.get(&own.name).filter(|_| own.kind == Kind::Node);
            own.uid.as_ref().is_some_and(|uid| uids.contains(uid))
                || namesake.is_some_and(|theirs| own.uid.is_none() || theirs.uid.is_none())
        };
        if self.objects.iter().any(is_shared) {
            return None;
        }
        let kinds: BTreeSet<Kind> = earlier.objects.iter().filter(|it| it.uid.is_some()).map(|it| it.kind).collect();
        let is_older = |own: &&ClusterObject| own.created.is_none_or(|created| created < earlier_time);
        let strangers = self.objects.iter().filter(|own| own.uid.is_some() && kinds.contains(&own.kind));
        strangers.filter(is_older).min_by_key(|own| own.kind)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const MONDAY: &str = "2026-03-02T00:00:00Z";
    const FRIDAY: &str = "2026-03-06T00:00:00Z";
    const LONG_AGO: &str = "2026-01-01T00:00:00Z";
    const WEDNESDAY: &str = "2026-03-04T00:00:00Z";

    fn object(kind: Kind, name: &str, uid: &str, created: &str) -> (Kind, Value) {
        (kind, json!({"metadata": {"name": name, "uid": uid, "creationTimestamp": created}}))
    }

    fn of(objects: &[(Kind, Value)]) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        objects.iter().for_each(|(kind, object)| fingerprint.add(*kind, Hash::default(), &object.to_string()));
        fingerprint
    }

    #[test]
    fn only_evidence_tells_two_clusters_apart() {
        let system = |uid| object(Kind::Namespace, "kube-system", uid, LONG_AGO);
        let node = |name, uid, created| object(Kind::Node, name, uid, created);
        let dns = |uid| object(Kind::Deployment, "coredns", uid, LONG_AGO);
        let by_hand = |name| (Kind::Node, json!({"metadata": {"name": name}}));
        let eks = |name, account| {
            (Kind::EksCluster, json!({"name": name, "arn": format!("arn:aws:eks:eu-west-1:{account}:cluster/{name}")}))
        };
        let group = |cluster| (Kind::NodeGroup, json!({"clusterName": cluster}));
        let old = || node("a", "1", LONG_AGO);
        for (case, monday, friday, evidence) in [
            ("same nodes, new kube-system", vec![system("x"), old()], vec![system("y"), old()], Some("kube-system")),
            ("same kube-system", vec![system("x"), old()], vec![system("x"), node("b", "2", LONG_AGO)], None),
            ("every node replaced since", vec![old()], vec![node("b", "2", WEDNESDAY)], None),
            ("an old node that was not there", vec![old()], vec![node("b", "2", LONG_AGO)], Some("Node b")),
            ("the same name and another uid", vec![old()], vec![node("a", "2", LONG_AGO)], Some("Node a")),
            ("a workload in common", vec![old(), dns("d")], vec![node("b", "2", LONG_AGO), dns("d")], None),
            (
                "new nodes, old workloads",
                vec![old(), dns("d")],
                vec![node("b", "2", WEDNESDAY), dns("e")],
                Some("coredns"),
            ),
            ("a kind that was not collected then", vec![old()], vec![dns("d")], None),
            ("files written by hand", vec![by_hand("a")], vec![by_hand("b")], None),
            ("another account", vec![eks("prod", "111")], vec![eks("prod", "222")], Some("AWS account")),
            ("another cluster's group", vec![eks("prod", "111")], vec![group("staging")], Some("EKS cluster")),
            ("its own group", vec![eks("prod", "111")], vec![group("prod")], None),
        ] {
            let [early, late] = [MONDAY, FRIDAY].map(|time| time.parse().unwrap());
            let in_order = of(&friday).difference(late, &of(&monday), early);
            let arriving_late = of(&monday).difference(early, &of(&friday), late);
            for found in [in_order, arriving_late] {
                assert_eq!(found.is_some(), evidence.is_some(), "{case}: {found:?}");
                assert!(found.unwrap_or_default().contains(evidence.unwrap_or_default()), "{case}");
            }
        }
    }
}
