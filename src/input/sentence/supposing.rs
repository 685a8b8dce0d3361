//! The changes that a what-if question supposes.

use super::{
    names::{Directory, Sort},
    question::Supposed,
    scene::Scene,
    vocabulary::{ARM, DRAIN, LOSE, NODE, REMOVE, RESIZE, SUPPOSING, SWITCH, WAITING, X86},
    words::Word,
};

/// The changes of a what-if that has a verb for each, as in "drop ci and cap general at 4". Otherwise none.
pub fn steps(words: &[Word], directory: &Directory) -> Vec<Supposed> {
    let mut all = Vec::new();
    for part in words.split(|word| word.is("and then plus")).filter(|part| part.len() < words.len()) {
        let scene = Scene::new(part.to_vec(), directory);
        let names_one = [Sort::Group, Sort::Zone, Sort::Node].iter().any(|sort| scene.named(*sort).next().is_some())
            || scene.has("spot")
            || scene.has_pair(RESIZE, "it");
        match supposed(&scene) {
            Some(changes) if !changes.is_empty() || !names_one => all.extend(changes),
            _ => return Vec::new(),
        }
    }
    all.dedup();
    all
}

/// Empty unless the question is a what-if. `None` if it is one that cannot be put into changes.
pub fn changes(scene: &Scene) -> Option<Vec<Supposed>> {
    let is_asking_leave = scene.has_pair("can could should ok okay fine good", "we i to")
        || scene.has_pair("about going need have", "to")
        || scene.has_pair("say", "we aws i that");
    let is_supposed = scene.has(SUPPOSING) || is_asking_leave;
    let is_of_the_past = scene.has("why did was happened changed") || scene.has(WAITING);
    let has_workload = scene.named(Sort::Workload).next().is_some();
    let is_ordered =
        !has_workload && !is_of_the_past && (scene.has(DRAIN) || scene.has(REMOVE) || scene.has("lose losing outage"));
    if !is_supposed && !is_ordered {
        return Some(Vec::new());
    }
    supposed(scene)
}

fn supposed(scene: &Scene) -> Option<Vec<Supposed>> {
    let has_workload = scene.named(Sort::Workload).next().is_some();
    let is_taken_out = scene.has("take taking took pull pulling knock") && scene.has("out off");
    let is_loss = is_taken_out || [LOSE, REMOVE, DRAIN].iter().any(|verbs| scene.has(verbs));
    let is_bare_if = scene.has("if what-if whatif") && !has_workload;
    let mut changes = Vec::new();
    let mut groups = scene.names(Sort::Group);
    if is_loss || is_bare_if {
        changes.extend(scene.names(Sort::Zone).into_iter().map(Supposed::LoseZone));
        changes.extend(scene.names(Sort::Node).into_iter().map(Supposed::Drain));
    }
    if scene.is_losing_spot() {
        changes.push(Supposed::LoseSpot);
        groups.retain(|name| name != "spot");
    }
    // "Drain node a in general" leaves the group as it is.
    let is_only_a_place =
        scene.named(Sort::Group).all(|it| scene.lead(it).is_some_and(|word| word.is("in on from of to onto")));
    let Some(first) = groups.first().cloned().filter(|_| changes.is_empty() || !is_only_a_place) else {
        return Some(changes);
    };
    let architecture = [(ARM, "arm64"), (X86, "amd64")]
        .into_iter()
        .find(|(words, _)| scene.has_pair("to on with about was were", words));
    let size = scene
        .number_after("to at")
        .or(scene.has("zero").then_some(0))
        .filter(|_| scene.has(RESIZE) || scene.has("down only max"));
    match (scene.words.iter().rev().find(|word| is_instance_type(word)), architecture, size) {
        (Some(word), ..) if scene.has(SWITCH) || !is_loss => {
            changes.push(Supposed::SetInstanceType(first, word.key.as_str().into()))
        }
        (_, Some((_, name)), size) if !has_workload => {
            changes.push(Supposed::SetArchitecture(first.clone(), name));
            changes.extend(size.map(|size| Supposed::Resize(first, size)));
        }
        (.., Some(size)) if !has_workload && scene.has("max maximum cap capped capping autoscale limit ceiling") => {
            changes.push(Supposed::SetMaxSize(first, size))
        }
        (.., Some(size)) if !has_workload => changes.push(Supposed::Resize(first, size)),
        // "A node of ci" is not the group.
        _ if is_loss
            && scene.words.windows(2).any(|it| (it[0].is("a") || it[0].number().is_some()) && it[1].is(NODE)) =>
        {
            return None;
        }
        _ if is_loss && (!has_workload || !is_only_a_place) => changes.extend(groups.into_iter().map(Supposed::Remove)),
        _ if is_bare_if => return None,
        _ => {}
    }
    Some(changes)
}

/// Such as `m7g.xlarge`.
fn is_instance_type(word: &Word) -> bool {
    let is_size =
        |size: &str| ["large", "metal", "medium", "small", "micro", "nano"].iter().any(|it| size.contains(it));
    word.key
        .split_once('.')
        .is_some_and(|(family, size)| family.contains(|it: char| it.is_ascii_digit()) && is_size(size))
}
