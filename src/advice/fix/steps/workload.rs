//! The steps that change a workload, and those that get its pods made again where the controller will not.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Writer, patch, shell};
use crate::{
    advice::fix::{Problem, template, trial::waiting_pods},
    engine::{Cluster, controllers},
    model::*,
};

/// kubectl can wait for ever for a pod to go whose name a successor has already taken.
const NO_WAIT: &str = "--wait=false";

pub(super) fn add(problem: &Problem, workload: &Workload, edits: &[&Edit], out: &mut Writer) {
    let (cluster, target) = (problem.cluster, out.target);
    let changed = template::edited(workload, edits);
    // A stored pod is patched as it is stored, which is not quite how it would be submitted.
    let stored = controllers::own_pods(cluster, workload)
        .first()
        .filter(|_| workload.controller == Controller::Pod)
        .map(|entry| entry.pod.shape.clone());
    let source = problem.source.as_ref().filter(|_| *target == problem.id);
    let template = patch::of_template(
        stored.as_ref().filter(|_| source.is_none()).unwrap_or(&workload.template),
        &changed.template,
    );
    let readable = patch::of_workload(workload, &changed, template.clone());
    let mut by_name = patch::for_strategic_merge(template.clone());
    let ports = patch::take_ports(workload, &changed, &mut by_name).map(|operations| operations.to_string());
    let strategic = patch::of_workload(workload, &changed, by_name);
    let has_patch = readable != json!({});
    if has_patch {
        out.snippet(SnippetFormat::Patch, shell::yaml(&readable));
    }
    if let Some(Source { file, line }) = source {
        out.by_hand(format!("Merge the patch into the manifest at {file}:{line}. If that is already applied, the rest changes it in place"));
    }
    match &workload.controller {
        Controller::Pod if target.kind != "Pod" => {
            return out.by_hand(format!("Merge the patch into the pod template of {target}. That object was not collected, so this was tried on one of its pods"));
        }
        Controller::Pod if edits == [&Edit::RemoveGates] => {
            return out.patch("merge", &json!({"spec": {"schedulingGates": null}}));
        }
        Controller::Pod | Controller::Job(_) if has_patch || workload.controller == Controller::Pod => {
            return recreate(workload, strategic, ports, out);
        }
        Controller::Rollout { .. }
            if template["spec"].get("containers").or(template["spec"].get("initContainers")).is_some() =>
        {
            out.run(
                "Merge the patch into it by hand, since a custom resource's containers cannot be patched by name",
                &out.kubectl("edit", &[]),
            );
        }
        Controller::Rollout { .. } if has_patch => {
            out.run(format!("Patch {target}"), &out.kubectl("patch", &["--type=merge", "-p", &readable.to_string()]))
        }
        _ => {
            if strategic != json!({}) {
                out.run(format!("Patch {target}"), &out.kubectl("patch", &["-p", &strategic.to_string()]));
            }
            if let Some(ports) = ports {
                out.run(format!("Patch the ports of {target}"), &out.kubectl("patch", &["--type=json", "-p", &ports]));
            }
        }
    }
    if matches!(workload.controller, Controller::Deployment { paused: true, .. }) {
        out.run("Resume its rollout", &out.kubectl("patch", &["-p", r#"{"spec":{"paused":false}}"#]));
    }
    if template != json!({})
        && matches!(workload.controller, Controller::Deployment { strategy: Strategy::Rolling { .. }, .. })
    {
        withdraw_waiting(cluster, workload, out);
    }
    delete_waiting(problem, workload, !has_patch, out);
}

/// A rolling update keeps the old pods that wait until a new one is ready. They hold quota, and take any room that the
/// fix's other changes open, so that perhaps none ever is. Deleted, they would only be made again.
fn withdraw_waiting(cluster: &Cluster, deployment: &Workload, out: &mut Writer) {
    let namespace = &deployment.meta.namespace;
    let has_quota = cluster.objects.quotas.get(namespace).is_some_and(|quotas| !quotas.is_empty());
    if !has_quota && out.fix.changes.iter().all(|change| change.target == *out.target) {
        return;
    }
    let is_own = |set: &&Arc<Workload>| {
        let owner = set.meta.owner.as_ref();
        set.meta.namespace == *namespace
            && owner.is_some_and(|it| it.kind == "Deployment" && it.name == deployment.meta.name)
    };
    for set in cluster.objects.workloads.values().filter(is_own) {
        let pods = controllers::own_pods(cluster, set);
        let placed = pods.iter().filter(|entry| !entry.pod.node.is_empty() && !entry.pod.terminating).count();
        if set.replicas.is_some_and(|wanted| usize::try_from(wanted).is_ok_and(|wanted| wanted > placed)) {
            let (name, replicas) = (format!("replicaset/{}", set.meta.name), format!("--replicas={placed}"));
            out.run(
                "Withdraw the old template's pods that have no node, so that they leave room for the new ones",
                &["kubectl", "scale", &name, "-n", namespace.as_str(), &replicas],
            );
        }
    }
}

/// A Job's template and a pod's spec cannot be changed, so the object is read, patched and created again.
fn recreate(workload: &Workload, mut patch: Value, ports: Option<String>, out: &mut Writer) {
    patch["status"] = Value::Null;
    match &workload.controller {
        Controller::Job(job) if !job.manual_selector => {
            patch["spec"]["selector"] = Value::Null;
            for label in ["controller-uid", "batch.kubernetes.io/controller-uid"] {
                patch["spec"]["template"]["metadata"]["labels"][label] = Value::Null;
            }
        }
        Controller::Job(_) => {}
        _ => patch["spec"]["nodeName"] = Value::Null,
    }
    let filter =
        |rest: &[&str]| shell::command(&[&["kubectl", "patch", "--local", "-f", "-"], rest, &["-o", "json"]].concat());
    let mut pipeline = vec![shell::command(&out.kubectl("get", &["-o", "json"])), filter(&["-p", &patch.to_string()])];
    pipeline.extend(ports.map(|ports| filter(&["--type=json", "-p", &ports])));
    pipeline.push(shell::command(&["kubectl", "replace", "--force", "-f", "-"]));
    out.step(
        format!("Delete {} and create it again with the change, since it cannot be changed in place", out.target),
        pipeline.join(" | "),
    );
}

/// `always`: even where a changed template would have replaced them.
fn delete_waiting(problem: &Problem, workload: &Workload, always: bool, out: &mut Writer) {
    let waiting = waiting_pods(problem.cluster, workload);
    let on_delete = matches!(
        &workload.controller,
        Controller::DaemonSet { strategy: Strategy::OnDelete, .. }
            | Controller::StatefulSet(StatefulSet { on_delete: true, .. })
    );
    let leaves_pods = on_delete || workload.controller == Controller::ReplicaSet;
    let (description, mut names): (_, Vec<String>) = match &workload.controller {
        Controller::CronJob(_) => {
            let jobs = waiting.iter().filter_map(|entry| entry.pod.owner.as_ref());
            (
                "Delete the runs that are stuck. The next one gets the change",
                jobs.map(|job| format!("job/{}", job.name)).collect(),
            )
        }
        _ if leaves_pods && !always => {
            let pods = controllers::own_pods(problem.cluster, workload);
            (
                "Delete its pods, which it does not replace by itself. Take running ones singly if it must stay up",
                pods.iter().map(|entry| format!("pod/{}", entry.pod.name)).collect(),
            )
        }
        // By now a name may belong to a healthy successor, so only a pod that still has no node is deleted.
        Controller::StatefulSet(_) if !waiting.is_empty() => {
            let names = words::join(waiting.iter().map(|entry| &entry.pod.name), ",");
            let named = format!("statefulset.kubernetes.io/pod-name in ({names})");
            let namespace = workload.meta.namespace.as_str();
            return out.run(
                "Delete the pods that are stuck, since it waits for them",
                &[
                    "kubectl",
                    "delete",
                    "pod",
                    "-n",
                    namespace,
                    "-l",
                    &named,
                    "--field-selector=spec.nodeName=",
                    NO_WAIT,
                ],
            );
        }
        Controller::Pod | Controller::Job(_) => (
            "Delete the pods that are stuck, since it waits for them",
            waiting.iter().map(|entry| format!("pod/{}", entry.pod.name)).collect(),
        ),
        _ if always => {
            ("Delete the waiting pods", waiting.iter().map(|entry| format!("pod/{}", entry.pod.name)).collect())
        }
        _ => return,
    };
    names.dedup();
    if !names.is_empty() {
        let start = ["kubectl", "delete"].map(String::from);
        out.run(
            description,
            &[
                &start[..],
                &names,
                &["-n".into(), workload.meta.namespace.to_string(), "--ignore-not-found".into(), NO_WAIT.into()],
            ]
            .concat(),
        );
    }
}
