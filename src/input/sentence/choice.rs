//! Chooses the question, given the names that a message mentions.

use super::{
    names::{Known, Likeness, Sort},
    question::Query,
    scene::Scene,
    supposing,
    vocabulary::{
        ACTIONS, AUDIT, CHANGED, CUES, ELSEWHERE, EXPLAIN, GROUP, MOST, NODE, REMOVE, RESIZE, WAITING, WHERE,
    },
};

/// The queries that are equally likely, and one that came second.
pub fn choose(scene: &Scene, has_time: bool) -> (Vec<Query>, Option<Query>) {
    match supposing::changes(scene) {
        None => return (Vec::new(), None),
        Some(changes) if !changes.is_empty() => return (vec![Query::WhatIf(changes)], None),
        Some(_) => {}
    }
    let is_question = CUES.iter().any(|list| scene.has(list)) || scene.has("what whats how which is can not wont cant");
    let mut workloads: Vec<Known> = Vec::new();
    for known in scene
        .named(Sort::Workload)
        .filter(|it| is_question || it.likeness <= Likeness::Typo)
        .flat_map(|it| &it.candidates)
    {
        workloads.extend((!workloads.contains(known)).then(|| known.clone()));
    }
    // A workload that does not exist is refused by name, and not passed over for an answer about the whole cluster.
    let is_about_one =
        [WAITING, WHERE, "why explain replicas broke schedule scheduling pods ok okay healthy wrong status fit fits"]
            .iter()
            .any(|list| scene.has(list))
            || scene.has_pair("come comes coming", "up")
            || scene.has_pair("isnt not wont", "start starting running");
    if workloads.is_empty()
        && is_about_one
        && !scene.has("anything everything any nothing")
        && scene.named(Sort::Group).next().is_none()
    {
        workloads
            .extend(scene.names(Sort::Workload).first().map(|name| Known::new(Sort::Workload, &name.to_lowercase())));
    }
    let first_word = scene
        .words
        .iter()
        .find(|word| !word.is("hey hi please pls can could would you u go and someone somebody anyone"));
    let is_an_order = first_word.is_some_and(|word| word.is(ACTIONS) || word.is(REMOVE)) && !scene.has("why");
    let is_elsewhere = scene.has(ELSEWHERE) && !scene.has(WAITING);
    match &workloads[..] {
        _ if is_an_order || is_elsewhere => (Vec::new(), None),
        [] => (without_workload(scene, has_time), None),
        [only] => {
            let mut all = about(scene, only, has_time).into_iter();
            (Vec::from_iter(all.next()), all.next())
        }
        several => (several.iter().filter_map(|it| about(scene, it, has_time).into_iter().next()).collect(), None),
    }
}

pub fn is_about_change(scene: &Scene, has_time: bool) -> bool {
    let once_worked = scene.has_pair("used", "to")
        || scene.has_pair("was were", "fine ok okay working running scheduling healthy")
            && !scene.words.first().is_some_and(|word| word.is("was"));
    let asks_when =
        scene.has_pair("when", "did was has") || scene.has_pair("since", "when") || scene.has_pair("how", "long");
    let is_news =
        has_time && scene.has("new happen miss missed") || scene.has_pair("did has", "someone somebody anyone anybody");
    scene.has(CHANGED) && !scene.has_pair("to i we should", "change")
        || once_worked
        || asks_when
        || is_news
        || scene.has_pair("mess messed", "with")
        || scene.has_pair("stop stopped", "working scheduling")
}

/// The likeliest first.
fn about(scene: &Scene, workload: &Known, has_time: bool) -> Vec<Query> {
    let group = scene.names(Sort::Group).into_iter().next();
    let explain = |replicas| Query::Explain { workload: workload.clone(), group: group.clone(), replicas };
    let asks_number =
        (scene.has("many") || scene.has_pair("how", "far high big large much wide")) && !scene.has(WAITING);
    let is_in_trouble = scene.has("why") || scene.has(WAITING) || scene.has_pair("too", "few");
    let asks_most = asks_number || scene.has(MOST) && !is_in_trouble && !scene.has(WHERE);
    let asks_where = scene.has(WHERE) && !scene.has_pair("where", "their the my our your his her")
        || scene.has_pair("a", "home")
        || group.is_none()
            && (scene.has_pair("which what", GROUP)
                || scene.has_pair("which what", NODE)
                || scene.has_pair("which what", "clusters cluster zones of"));
    let mut all = Vec::new();
    all.extend(size(scene).filter(|_| !asks_number).map(|size| explain(Some(size))));
    all.extend(asks_most.then(|| Query::Capacity(workload.clone())));
    all.extend(is_about_change(scene, has_time).then(|| Query::Why(workload.clone())));
    all.extend(asks_where.then(|| Query::Where(workload.clone())));
    let asks_why_now = scene.has_pair("why", "is are isnt arent wont cant") && scene.has(WAITING);
    match all.first() {
        // "It was fine yesterday, why is it pending?" is first about now.
        Some(Query::Why(_)) if scene.has("why") && !scene.has(CHANGED) && !scene.has("did") => {
            all.insert(0, explain(None))
        }
        Some(Query::Explain { .. }) => {}
        Some(_) if asks_why_now => all.insert(1, explain(None)),
        Some(_) => {}
        None => all.push(explain(None)),
    }
    all
}

/// A number of replicas that is asked about, and not one that is reported.
fn size(scene: &Scene) -> Option<u32> {
    let is_counted = |at: usize| {
        let next = |skip: usize| scene.words.get(at + skip);
        let is_unit = |skip| next(skip).is_some_and(|word| word.is("replicas replica pods copies instances reps"));
        let is_times = scene.words[at].key.contains('x') && !scene.words[at].key.starts_with("six");
        is_unit(1) || is_times || next(1).is_some_and(|word| word.key.is_empty()) && (is_unit(2) || !scene.has(WAITING))
    };
    let counted = (0..scene.words.len()).rev().find_map(|at| scene.words[at].number().filter(|_| is_counted(at)));
    let is_asked = scene
        .has("can could would will fit fits room space enough possible ok feasible doable if at need want")
        || scene.has(RESIZE);
    let is_reported = scene.has(WAITING) && !scene.has("if would will");
    let scaled = scene
        .number_after("to")
        .filter(|_| scene.has(RESIZE) || scene.has("go going take taking push up from") || counted.is_some());
    scaled
        .or(counted)
        .or(scene.number_after("replicas --replicas"))
        .filter(|_| is_asked && !is_reported && !scene.has("more additional extra"))
}

fn without_workload(scene: &Scene, has_time: bool) -> Vec<Query> {
    let groups = scene.names(Sort::Group);
    let is_placed = [Sort::Cluster, Sort::Namespace].iter().any(|sort| scene.named(*sort).next().is_some());
    let is_worried = scene.has(AUDIT)
        || scene.has(WAITING)
        || scene.has("wrong healthy unhappy")
        || scene.has("nothing none pods stuff things workloads") && scene.has(EXPLAIN);
    let asks_how = scene.has(EXPLAIN) || scene.has("how hows good looking doing up going");
    match () {
        _ if is_about_change(scene, has_time) => vec![Query::Diff],
        _ if !groups.is_empty() => groups.into_iter().map(|it| Query::Groups(Some(it))).collect(),
        _ if scene.has(GROUP) && !is_worried => vec![Query::Groups(None)],
        _ if is_worried => vec![Query::Audit],
        _ if scene.has("clusters fleet environments envs") || scene.has_pair("which what", "cluster") => {
            vec![Query::Clusters]
        }
        _ if is_placed && (scene.has(MOST) || scene.has(NODE)) => vec![Query::Groups(None)],
        _ if is_placed && asks_how || scene.has_pair("everything all anything", "ok okay fine good") => {
            vec![Query::Audit]
        }
        _ => Vec::new(),
    }
}
