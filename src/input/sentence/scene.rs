//! A message's words and the names among them, as the choice of a question sees them.

use super::{
    mentions::{self, Mention},
    names::{Directory, Known, Likeness, Sort},
    vocabulary::{AUDIT, CLUSTER, DRAIN, GROUP, KINDS, LOSE, NAMESPACE, REMOVE, WAITING, WORKLOAD},
    words::Word,
};
use crate::model::Str;

pub struct Scene {
    pub words: Vec<Word>,
    pub mentions: Vec<Mention>,
    /// Words that stand where a name does, and are none that exists.
    pub strays: Vec<Stray>,
}

pub struct Stray {
    pub text: String,
    /// What the words around it say that it is. `None` after a bare "in" or "on".
    pub sort: Option<Sort>,
}

impl Scene {
    pub fn new(typed: Vec<Word>, directory: &Directory) -> Self {
        let is_known = |word: &Word| directory.iter().any(|it| it.name.eq_ignore_ascii_case(&word.text));
        let words: Vec<Word> =
            typed.into_iter().flat_map(|word| if is_known(&word) { vec![word] } else { word.parts() }).collect();
        let mut scene = Self { mentions: mentions::find(&words, directory), words, strays: Vec::new() };
        scene.drop_ordinary();
        scene.correct_cues();
        let is_about_groups = [GROUP, REMOVE, DRAIN, "lose losing lost"].iter().any(|list| scene.has(list))
            && !scene.has("where which why");
        mentions::settle(&mut scene.mentions, &scene.words, is_about_groups);
        scene.narrow_workloads();
        for at in scene.mentions.iter().flat_map(|it| it.words.clone()).collect::<Vec<_>>() {
            if !scene.words[at].is("spot") {
                scene.words[at].key.clear();
            }
        }
        scene.strays = (0..scene.words.len()).filter_map(|at| scene.stray(at)).collect();
        scene
    }

    /// An ordinary word is a name only as the subject of "why is", or as what is to go.
    fn drop_ordinary(&mut self) {
        let (words, count) = (&self.words, self.mentions.len());
        let has_other = self
            .mentions
            .iter()
            .any(|it| it.likeness < Likeness::Ordinary && it.candidates.iter().any(|it| it.sort == Sort::Workload));
        let is_meant = |it: &Mention| {
            let (lead, next) = (mentions::lead(words, &it.words), words.get(it.words.end));
            let is_subject = lead
                .is_some_and(|it| it.is("is isnt wont cant does doesnt can for of about with describe explain broke"))
                || next.is_some_and(|it| it.is("is isnt wont cant") || it.is(WAITING)) && count <= 2;
            let is_cluster = it.candidates.iter().any(|it| it.sort == Sort::Cluster);
            is_cluster && lead.is_some_and(|it| it.is("would will could can does is for of with cluster"))
                || !has_other && (is_subject || lead.is_some_and(|it| it.is(REMOVE)))
        };
        self.mentions.retain(|it| it.likeness < Likeness::Ordinary || is_meant(it));
    }

    fn correct_cues(&mut self) {
        for (at, word) in self.words.iter_mut().enumerate() {
            let mention = self.mentions.iter().position(|it| it.words.contains(&at));
            if !word.is_ordinary() && mention.is_none_or(|it| self.mentions[it].likeness > Likeness::Typo) {
                word.correct();
                mention.filter(|_| word.is_ordinary()).into_iter().for_each(|it| _ = self.mentions.remove(it));
            }
        }
    }

    /// By the namespace and the kind that are given, and by the lines or sentences that show a pod waiting.
    /// One that is said to be fine gives way to the others.
    fn narrow_workloads(&mut self) {
        let namespaces = self.names(Sort::Namespace);
        let kinds: Vec<&Word> = self.words.iter().filter(|word| word.is(KINDS)).collect();
        let is_of_kind = |it: &Known| kinds.iter().any(|word| is_kind(&word.key, &it.kind));
        for mention in self.mentions.iter_mut().filter(|it| it.sort() == Sort::Workload) {
            for test in [&(|it: &Known| namespaces.contains(&it.namespace)) as &dyn Fn(&Known) -> bool, &is_of_kind] {
                if mention.candidates.iter().any(test) {
                    mention.candidates.retain(test);
                }
            }
        }
        let words = &self.words;
        let is_waiting =
            |it: &Mention| words.iter().any(|word| word.is(WAITING) && word.sentence == words[it.words.start].sentence);
        if self.named(Sort::Workload).any(is_waiting) {
            self.mentions.retain(|it| it.sort() != Sort::Workload || is_waiting(it));
        }
        let is_denied = |it: &Mention| it.words.start == 1 && words[0].is("not");
        let is_cleared = |it: &Mention| {
            is_denied(it)
                || matches!(&words[it.words.end..], [verb, state, ..] if verb.is("is are looks works runs") && state.is("fine ok okay good running healthy"))
        };
        if !self.named(Sort::Workload).all(is_cleared) {
            self.mentions.retain(|it| it.sort() != Sort::Workload || !is_cleared(it));
        }
    }

    fn stray(&self, at: usize) -> Option<Stray> {
        let (word, span) = (&self.words[at], at..at + 1);
        let is_name_like = word.text.contains(char::is_alphabetic)
            && word.text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
        if word.key.is_empty() || word.is_ordinary() || !is_name_like || word.key.starts_with('-') {
            return None;
        }
        let (lead, next) = (mentions::lead(&self.words, &span), self.words.get(at + 1));
        let is = |word: Option<&Word>, list| word.is_some_and(|it| it.is(list));
        let is_led = at > 0 && self.words[at - 1].is("the our my");
        let follows = |list| at > 0 && self.words[at - 1].is(list) || is_led && is(next, list);
        let is_subject = is(lead, "is isnt wont cant does doesnt can for of with explain broke scale")
            || is(next, "is isnt wont cant")
            || is(next, WAITING)
            || is(next, WORKLOAD)
            || is(next, KINDS);
        let sort = match () {
            _ if follows(CLUSTER) => Some(Sort::Cluster),
            _ if follows(NAMESPACE) || word.is_marked && next.is_some_and(|it| it.is_marked) => Some(Sort::Namespace),
            _ if is_zone(&word.key) => Some(Sort::Zone),
            _ if word.key.starts_with("ip-") || is(lead, DRAIN) && !is(next, GROUP) => Some(Sort::Node),
            _ if follows(GROUP) || is(lead, REMOVE) || is(next, GROUP) => Some(Sort::Group),
            _ if word.is_marked && self.has_pair("check", "on") => Some(Sort::Workload),
            _ if is(lead, "in on") || is(lead, AUDIT) && !is(lead, "check") => None,
            _ if is_subject || word.is_marked || follows(KINDS) || word.text.contains('-') => Some(Sort::Workload),
            _ => return None,
        };
        Some(Stray { text: word.text.clone(), sort })
    }

    pub fn has(&self, list: &str) -> bool {
        self.words.iter().any(|word| word.is(list))
    }

    /// Whether a word of the first list comes just before one of the second.
    pub fn has_pair(&self, first: &str, second: &str) -> bool {
        self.words.windows(2).any(|pair| pair[0].is(first) && pair[1].is(second))
    }

    /// The last such.
    pub fn number_after(&self, list: &str) -> Option<u32> {
        let words =
            Vec::from_iter(self.words.iter().filter(|word| !word.is("exactly just only about around like say maybe")));
        words.windows(2).rev().find_map(|pair| pair[1].number().filter(|_| pair[0].is(list)))
    }

    pub fn lead(&self, mention: &Mention) -> Option<&Word> {
        mentions::lead(&self.words, &mention.words)
    }

    pub fn named(&self, sort: Sort) -> impl Iterator<Item = &Mention> {
        self.mentions.iter().filter(move |it| it.sort() == sort)
    }

    /// Without repeats. If none exists, the strays that stand for one, which the call will then refuse by name.
    pub fn names(&self, sort: Sort) -> Vec<Str> {
        let mut names: Vec<Str> = Vec::new();
        for known in self.named(sort).flat_map(|it| &it.candidates) {
            names.extend((!names.contains(&known.name)).then(|| known.name.clone()));
        }
        if names.is_empty() {
            names.extend(self.strays.iter().find(|it| it.sort == Some(sort)).map(|it| it.text.as_str().into()));
        }
        names
    }

    /// "Spot" may also be a group's name, and is that if it is labelled so or is to be removed.
    pub fn is_losing_spot(&self) -> bool {
        let is_group = |at: usize| {
            let is_labelled = [at.wrapping_sub(1), at + 1, at + 2]
                .iter()
                .any(|at| self.words.get(*at).is_some_and(|it| it.is(GROUP)));
            is_labelled
                || self.has(REMOVE) && self.names(Sort::Group).contains(&"spot".into()) && !self.has("all every aws")
        };
        let is_loss = self.has(LOSE) || self.has(REMOVE) || self.has("no back out");
        is_loss && self.words.iter().enumerate().any(|(at, word)| word.is("spot spots") && !is_group(at))
    }
}

fn is_kind(typed: &str, kind: &str) -> bool {
    let short = [
        ("deploy", "Deployment"),
        ("sts", "StatefulSet"),
        ("ds", "DaemonSet"),
        ("rs", "ReplicaSet"),
        ("cj", "CronJob"),
        ("cron", "CronJob"),
    ];
    short.contains(&(typed, kind)) || kind.eq_ignore_ascii_case(typed.strip_suffix('s').unwrap_or(typed))
}

/// Such as eu-west-1a.
fn is_zone(name: &str) -> bool {
    let parts: Vec<&str> = name.split('-').collect();
    matches!(parts[..], [area, _, .., last] if area.len() == 2
        && matches!(last.as_bytes(), [number, letter] if number.is_ascii_digit() && letter.is_ascii_alphabetic()))
}
