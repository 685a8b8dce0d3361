//! The steps that change a workload.

use serde_json::json;

use super::{patch, pods, recreate, shell, writer::Writer};
use crate::{
    advice::{fix::operators, problem::Problem},
    engine::{change, controllers},
    model::{Controller, Kind, ObjectRef, PodShape, SnippetFormat, Source, Strategy, Workload, WorkloadEdit, message},
};

pub(super) fn add(problem: &Problem, workload: &Workload, edits: &[&WorkloadEdit], out: &mut Writer) {
    let (cluster, target, kubectl) = (out.cluster, out.target, out.kubectl());
    let changed = change::edited(workload, edits);
    // A stored pod is patched as it is stored, which is not quite how it would be submitted.
    let is_pod = workload.controller == Controller::Pod;
    let stored = controllers::own_pods(cluster, workload).first().filter(|_| is_pod).map(|it| it.pod.shape.clone());
    let source = problem.source.as_ref().filter(|_| *target == problem.id);
    let before = stored.as_ref().filter(|_| source.is_none()).unwrap_or(&workload.template);
    let template = patch::of_template(before, &changed.template);
    let readable = patch::of_workload(workload, &changed, template.clone());
    let mut by_name = patch::for_strategic_merge(template.clone());
    let ports = patch::take_ports(workload, &changed, &mut by_name).map(|operations| operations.to_string());
    let strategic = patch::of_workload(workload, &changed, by_name);
    let (has_patch, rolls_out) = (readable != json!({}), template != json!({}));
    let is_uncollected = is_pod && target.kind != Kind::Pod;
    let resource =
        operators::resource_behind(workload).filter(|_| !is_pod).or_else(|| is_uncollected.then(|| target.clone()));
    if let Some(resource) = resource.filter(|_| has_patch) {
        return in_resource(&resource, &changed, &template, out);
    }
    if has_patch {
        out.snippet(SnippetFormat::Patch, shell::yaml(&readable));
    }
    if let Some(Source { file, line }) = source {
        out.by_hand(format!("Merge the patch into the manifest at {file}:{line}. If that is already applied, the rest changes it in place"));
    }
    // Admission adds to a pod's lists, so its manifest does not tell what they hold.
    let live = if is_pod { stored.as_ref() } else { Some(before) };
    let mut commands = live.map(|live| guards(workload, live, &template, out)).unwrap_or_default();
    let mut description = message!("Patch {}", target);
    if !commands.is_empty() {
        description.push(", unless a list that this replaces has changed since");
    }
    match &workload.controller {
        Controller::Pod if is_uncollected => {
            return out.by_hand(message!("Delete the pods of {} that have no node, if it makes them again", target));
        }
        Controller::Pod if edits == [&WorkloadEdit::RemoveGates] => {
            return out.patch(&json!({"spec": {"schedulingGates": null}}));
        }
        Controller::Pod => return recreate::add(workload, commands, &strategic, ports, out),
        // A deleted pod counts as a failure, which could end the Job. One that has not begun loses nothing this way.
        Controller::Job(job)
            if has_patch || job.never_retries || job.succeeded == 0 && pods::started(cluster, workload) == 0 =>
        {
            return recreate::add(workload, commands, &strategic, ports, out);
        }
        Controller::Rollout { .. }
            if template["spec"].get("containers").or(template["spec"].get("initContainers")).is_some() =>
        {
            description =
                "Merge the patch into it by hand, since a custom resource's containers cannot be patched by name"
                    .into();
            commands = vec![kubectl.on("edit", target, &[])];
        }
        Controller::Rollout { .. } => commands
            .extend(has_patch.then(|| kubectl.on("patch", target, &["--type=merge", "-p", &readable.to_string()]))),
        _ => {
            commands
                .extend((strategic != json!({})).then(|| kubectl.on("patch", target, &["-p", &strategic.to_string()])));
            commands.extend(ports.map(|ports| kubectl.on("patch", target, &["--type=json", "-p", &ports])));
        }
    }
    // In the same command, since a run must not be given up unless the next one gets the change.
    if matches!(workload.controller, Controller::CronJob(_))
        && let deletions @ [_, ..] = pods::delete_stuck_runs(workload, out).as_slice()
    {
        let deleting = "Delete the runs that are stuck and have not begun. The next one gets the change";
        description = if commands.is_empty() { deleting.into() } else { message!("{}. {deleting}", description) };
        commands.extend_from_slice(deletions);
    }
    if !commands.is_empty() {
        out.step(description, shell::chain(&commands));
    }
    if matches!(workload.controller, Controller::Deployment { paused: true, .. }) {
        out.step("Resume its rollout", kubectl.on("patch", target, &["-p", r#"{"spec":{"paused":false}}"#]));
    }
    match &workload.controller {
        Controller::CronJob(_) => {}
        Controller::Deployment { strategy: Strategy::Rolling { .. }, .. } if rolls_out => {
            pods::withdraw_waiting(workload, out)
        }
        _ if has_patch && pods::leaves_pods(workload) => {
            pods::delete_waiting(workload, out);
            pods::replace_running(workload, out);
        }
        Controller::StatefulSet(_) => pods::delete_waiting(workload, out),
        _ if !has_patch => pods::delete_waiting(workload, out),
        _ => {}
    }
}

/// The resource was not collected, so no patch can be made for it.
fn in_resource(resource: &ObjectRef, changed: &Workload, template: &serde_json::Value, out: &mut Writer) {
    let mut settings = template["spec"].clone();
    // The API server gives every pod these.
    if let Some(serde_json::Value::Array(tolerations)) = settings.get_mut("tolerations") {
        tolerations.retain(|it| it["tolerationSeconds"] != 300);
    }
    if !settings.is_null() {
        out.snippet(SnippetFormat::Patch, shell::yaml(&settings));
    }
    let place = operators::place_in(resource, changed);
    let place = place.map_or("where it takes its pods' settings".into(), |path| format!("under {path}"));
    let description =
        message!("Make the change in {}, {place}. Its operator would undo a change anywhere else", resource);
    out.step(description, out.kubectl().on("edit", resource, &[]));
}

/// Commands that fail if a list which the template's patch replaces is no longer as in `live`.
fn guards(workload: &Workload, live: &PodShape, template: &serde_json::Value, out: &Writer) -> Vec<String> {
    let (kubectl, root) = (out.kubectl(), workload.controller.spec_path());
    let (mut tests, mut absences) = (Vec::new(), Vec::new());
    for (path, held) in patch::replaced_lists(live, template) {
        match held {
            Some(held) => tests.push(patch::test(&format!("/{root}.{path}").replace('.', "/"), held)),
            None => {
                let read = kubectl.on("get", out.target, &["-o", &format!("jsonpath={{.{root}.{path}}}")]);
                absences.push(shell::require(&read, "= ''", "it has got an affinity that this would replace"));
            }
        }
    }
    let first = match (tests.is_empty(), absences.is_empty()) {
        (true, true) => return Vec::new(),
        (true, false) => kubectl.on("get", out.target, &[]),
        (false, _) => kubectl.test(out.target, tests),
    };
    [vec![first], absences].concat()
}
