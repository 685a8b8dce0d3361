//! A question as a person types it in chat. The names in it are found first, among those that exist, and the words around
//! them then choose the question. Whatever is guessed is said.

mod choice;
mod mentions;
mod names;
mod pasted;
mod question;
mod scene;
mod supposing;
#[cfg(test)]
mod tests;
mod time;
mod vocabulary;
mod words;

use jiff::Timestamp;

use self::{names::Likeness, scene::Scene, words::Word};
pub use self::{
    names::{Directory, Known, Sort},
    pasted::stripped,
    question::{Query, Reading, Supposed, Understanding},
};
use crate::model::Str;

/// Each is compared with every name, so the rest of a longer text is not read.
const MOST_WORDS: usize = 200;

/// What is pasted, and the words of the question.
fn parts(message: &str) -> (Option<Query>, Vec<Word>) {
    let text = words::plain(message);
    let (pasted, around) = pasted::split(&text).map_or((None, text.clone()), |(query, around)| (Some(query), around));
    let mut words = words::split(&around);
    words.truncate(MOST_WORDS);
    (pasted, words)
}

/// The one cluster that is named outright, so that the names of the others need not be loaded.
pub fn named_cluster(message: &str, clusters: &Directory) -> Option<Str> {
    let scene = Scene::new(parts(message).1, clusters);
    let mut exact = scene.mentions.iter().filter(|it| it.likeness == Likeness::Exact).map(|it| &it.candidates[0].name);
    exact.next().filter(|first| exact.all(|other| other == *first)).cloned()
}

/// How many of its words may be names or secrets. `None` if it is no question, or has something pasted in it.
pub fn unusual_words(message: &str) -> Option<usize> {
    let (pasted, words) = parts(message);
    let is_question = pasted.is_none() && words.iter().any(|word| word.is_ordinary() || word.text.contains('/'));
    is_question.then(|| words.iter().filter(|word| !word.is_ordinary()).count())
}

pub fn read(message: &str, directory: &Directory, now: Timestamp) -> Understanding {
    let (pasted, mut words) = parts(message);
    // "Why is it pending since yesterday", or "for two hours", is about now.
    let has = |list| words.iter().any(|word| word.is(list));
    let is_about_then = (has(vocabulary::PAST) || has("could") && has("have"))
        && !has("since now still anymore but been")
        || has("audit")
        || words.windows(2).any(|pair| pair[0].is("as") && pair[1].is("of"));
    let time = time::take(&mut words, now);
    let time_of = |query: &Query| time.filter(|_| is_about_then || matches!(query, Query::Why(_) | Query::Diff));
    let steps = supposing::steps(&words, directory);
    let scene = Scene::new(words, directory);
    let (queries, other) = match pasted {
        // An event names no pod, and the words around it may.
        Some(Query::Pasted(_)) if scene.named(Sort::Workload).any(|it| it.likeness <= Likeness::Typo) => {
            choice::choose(&scene, false)
        }
        Some(query) => (vec![query], None),
        None => match choice::choose(&scene, time.is_some()) {
            (all, _) if matches!(all[..], [Query::WhatIf(_)]) && !steps.is_empty() => {
                (vec![Query::WhatIf(steps)], None)
            }
            chosen => chosen,
        },
    };
    let place = |query: Query| placed(&scene, time_of(&query), query);
    let mut readings: Vec<Reading> = queries.into_iter().flat_map(place).collect();
    match readings.pop() {
        None => Understanding::Nothing,
        Some(reading) if readings.is_empty() => {
            let other = other.and_then(|query| place(query).pop()).map(Box::new);
            Understanding::One { remarks: remarks(&scene, &reading), reading: reading.into(), other }
        }
        Some(last) => Understanding::Several([readings, vec![last]].concat()),
    }
}

/// One for each cluster and namespace that may be meant.
fn placed(scene: &Scene, time: Option<Timestamp>, mut query: Query) -> Vec<Reading> {
    let (mut clusters, mut namespaces) = (scene.names(Sort::Cluster), scene.names(Sort::Namespace));
    // Passed over, a misspelt cluster would pass for a clean audit.
    if clusters.is_empty() && namespaces.is_empty() && matches!(query, Query::Audit | Query::Diff | Query::WhatIf(_)) {
        clusters.extend(scene.strays.iter().find(|it| it.sort.is_none()).map(|it| it.text.as_str().into()));
    }
    match &mut query {
        Query::Explain { workload, .. } | Query::Where(workload) | Query::Capacity(workload) | Query::Why(workload) => {
            // A namespace that is stated outranks the one where a workload of that name was found.
            let is_stated = |it: &&mentions::Mention| {
                it.likeness == Likeness::Exact
                    && (scene.lead(it).is_some_and(|word| word.is("in") || word.is(vocabulary::NAMESPACE))
                        || scene.words[it.words.start].is_marked)
            };
            let stated =
                scene.named(Sort::Namespace).next().is_none() || scene.named(Sort::Namespace).any(|it| is_stated(&it));
            if let Some(namespace) = namespaces.first().filter(|_| stated && !namespaces.contains(&workload.namespace))
            {
                (workload.kind, workload.namespace) = (Str::default(), namespace.to_lowercase().into());
            }
            namespaces.clear();
        }
        Query::WhatIf(_) | Query::Groups(_) | Query::Clusters => namespaces.clear(),
        _ => {}
    }
    let or_all = |names: Vec<Str>| if names.is_empty() { vec![Str::default()] } else { names };
    let (clusters, namespaces) = (or_all(clusters), or_all(namespaces));
    let places = clusters.iter().flat_map(|cluster| namespaces.iter().map(move |namespace| (cluster, namespace)));
    let reading = |(cluster, namespace): (&Str, &Str)| Reading {
        query: query.clone(),
        cluster: cluster.clone(),
        namespace: namespace.to_lowercase().into(),
        time,
    };
    places.map(reading).collect()
}

/// What was taken for something else, and what was named and is no part of the reading.
fn remarks(scene: &Scene, reading: &Reading) -> Vec<String> {
    let text = reading.to_string().to_lowercase();
    let is_used = |name: &str| text.split([' ', '/']).any(|word| word == name.to_lowercase());
    let guessed = scene.mentions.iter().filter(|it| (Likeness::Typo..=Likeness::TwoTypos).contains(&it.likeness));
    let guessed = guessed.filter_map(|it| Some((it, it.candidates.iter().find(|known| is_used(&known.name))?)));
    let guessed = guessed.map(|(it, known)| format!("I took {:?} for {}", it.typed, known.name));
    let left_out = scene.strays.iter().filter(|it| it.sort != Some(Sort::Workload) && !is_used(&it.text));
    guessed.chain(left_out.map(|it| format!("nothing is named {:?}", it.text))).collect()
}
