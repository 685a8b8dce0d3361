//! Why a claim gets no volume, or has one that no node can reach.

use super::{
    step::{Command, Provider, Scene, State, Step},
    workloads::{self, OnNode},
};
use crate::{
    engine::Cluster,
    model::{
        AddOn, Cause, Claim, Kind, LinkState, ObjectRef, Operator, Requirement, SELECTED_NODE_ANNOTATION, Str,
        VolumeProblem, WITHHELD, message, words::list,
    },
};

pub const PROVIDERS: &[Provider] = &[unbound, zones_apart];

const EBS: &str = "ebs.csi.aws.com";
const OUT_OF_REACH: [&str; 2] = ["i/o timeout", "no such host"];
const DENIALS: [&str; 6] =
    ["UnauthorizedOperation", "not authorized", "AccessDenied", "credentials", "WebIdentityErr", "IMDS role"];

fn id(claim: &Claim) -> ObjectRef {
    ObjectRef::new(Kind::PersistentVolumeClaim, claim.meta.namespace.clone(), claim.meta.name.clone())
}

fn unbound(Scene { cluster, pod, blocker, .. }: Scene) -> Option<Step> {
    let Cause::Volume(conflict) = &blocker.cause else { return None };
    let claim = cluster.claim(&pod.shape().namespace, &conflict.claim)?;
    unprovisioned(cluster, claim).filter(|_| conflict.problem == VolumeProblem::ClaimUnbound)
}

pub fn unprovisioned(cluster: &Cluster, claim: &Claim) -> Option<Step> {
    let state = match cluster.objects.storage_classes.get(claim.class()) {
        _ if !claim.spec.volume_name.is_empty() => None,
        Some(class) => provisioner(cluster, claim, &class.provisioner),
        None => no_default_class(cluster, claim),
    };
    Some(Step::new(&id(claim), message!("the claim {} gets no volume", claim.meta.name), state?))
}

fn no_default_class(cluster: &Cluster, claim: &Claim) -> Option<State> {
    let classes = &cluster.objects.storage_classes;
    let wants_default = claim.class().is_empty() && claim.spec.storage_class_name.is_none();
    if !wants_default || !cluster.info().is_collected(Kind::StorageClass) || classes.values().any(|it| it.is_default())
    {
        return None;
    }
    let usable = list(classes.values().filter(|it| it.can_provision()).map(|it| &it.meta.name));
    let which = if usable.is_empty() { "Create a StorageClass".into() } else { format!("Choose among {usable}") };
    Some(State::advised(
        &ObjectRef::new(Kind::StorageClass, "", ""),
        LinkState::Missing,
        "it names no storage class, and none is the default".into(),
        message!(
            "{which}, and annotate that class storageclass.kubernetes.io/is-default-class=true. The claim then takes it, as \
             does every other that names none."
        ),
    ))
}

fn provisioner(cluster: &Cluster, claim: &Claim, name: &str) -> Option<State> {
    let (add_on, driver) = match name {
        EBS | "kubernetes.io/aws-ebs" => (&AddOn::EBS_CONTROLLER, EBS),
        "efs.csi.aws.com" => (&AddOn::EFS_CONTROLLER, name),
        _ => return reported(cluster, claim, name),
    };
    let is_on_some_node = cluster.objects.csi_nodes.values().any(|it| it.drivers.contains_key(driver));
    let of_controller = match workloads::installed(cluster, add_on, Kind::Deployment).first() {
        Some((id, _)) => workloads::controller(cluster, id, add_on.duty),
        None => workloads::missing(cluster, add_on, Kind::Deployment).filter(|_| !is_on_some_node),
    };
    of_controller
        .or_else(|| unregistered(cluster, claim).filter(|_| driver == EBS))
        .or_else(|| reported(cluster, claim, driver))
}

/// The provisioner learns the chosen node's zone from the driver's pod on it.
fn unregistered(cluster: &Cluster, claim: &Claim) -> Option<State> {
    let node = cluster.nodes.find(claim.meta.annotation(SELECTED_NODE_ANNOTATION)?)?;
    let is_registered = cluster.nodes.csi(node).is_some_and(|it| it.drivers.contains_key(EBS));
    match workloads::daemon(cluster, &AddOn::EBS_NODE, cluster.nodes.get(node)) {
        OnNode::Faulty(state) if !is_registered => Some(state),
        _ => None,
    }
}

fn reported(cluster: &Cluster, claim: &Claim, driver: &str) -> Option<State> {
    let claim = id(claim);
    let failures = cluster.objects.events.iter().filter(|it| it.about == claim && it.reason == "ProvisioningFailed");
    let said =
        failures.max_by_key(|event| event.last_seen)?.message.trim_start_matches(WITHHELD).trim_matches([' ', '.']);
    // Without a role the driver asks the instance's metadata service, which may not answer a pod.
    if OUT_OF_REACH.iter().any(|words| said.contains(words)) && !said.contains("IMDS role") {
        let clause = message!("its driver, {driver}, cannot reach AWS ({said})");
        let advice =
            format!("Check that the controller of {driver} has DNS, and a route or VPC endpoints to EC2 and STS.");
        return Some(State::advised(&claim, LinkState::Failing, clause, advice).with_command(Command::describe(claim)));
    }
    let advice = format!(
        "Give the controller of {driver} an IAM role that may create volumes, by Pod Identity or IRSA, and restart it. A class \
         with a KMS key also needs the use of that key."
    );
    let clause = message!("AWS refuses its driver, {driver} ({said})");
    let state = State::advised(&claim, LinkState::Failing, clause, advice).with_command(Command::describe(claim));
    DENIALS.iter().any(|words| said.contains(words)).then_some(state)
}

fn zones_apart(Scene { cluster, pod, blocker, .. }: Scene) -> Option<Step> {
    let zone_of = |claim: &Claim| -> Option<Str> {
        let terms = &cluster.objects.volumes.get(&claim.spec.volume_name)?.node_affinity.as_ref()?.node_selector_terms;
        let is_zone =
            |it: &&Requirement| it.key.ends_with("/zone") && it.operator == Operator::In && it.values.len() == 1;
        let [only] = terms.as_slice() else { return None };
        Some(only.match_expressions.iter().find(is_zone)?.values[0].clone())
    };
    let claims = cluster.claims_of(pod).filter(|_| matches!(blocker.cause, Cause::Volume(_)));
    let mut placed = claims.filter_map(|claim| Some((&claim.meta.name, zone_of(claim)?, claim)));
    let (first, here, _) = placed.next()?;
    let (second, there, claim) = placed.find(|(_, zone, _)| *zone != here)?;
    let clause = message!("the claim {first} has its volume in {here}, and {second} in {there}");
    let advice = message!(
        "Move the data of {second} to a new volume in {here}, by way of a snapshot. Use a storage class with \
         volumeBindingMode: WaitForFirstConsumer, which makes a pod's volumes in one zone."
    );
    let state = State::advised(&id(claim), LinkState::Misconfigured, clause, advice);
    Some(Step::new(&pod.workload, "no node can reach all its volumes".into(), state))
}
