//! Which settings are meant for a workload. A setting applies unless its path names a different component.

use super::identity::{Identity, Likeness, words_of};
use crate::model::*;

/// Keys that arrange a file, and name no component.
const STRUCTURAL: &str = "helm source sources parameters set valuesobject valuescontent valuesinline data stringdata \
    scheduling placement nodeplacement nodescheduling all app application workload workloads main patch patches \
    postrenderers kustomize releases helmcharts items components runtime kubernetes k8s overlay overlays";
/// Keys of lists whose items are places or shards of one component.
const SHARDS: &str = "datacenters racks zones clusters nodesets nodepools pools instances shards groups replsets";
/// Words that leave the meaning of a key as it is, as in `prometheusSpec` or `extraTolerations`.
const AFFIXES: &str = "spec template pod pods config configuration options settings values yaml yml json affinity \
    extra additional custom override overrides";
/// Words of settings that any more particular one replaces.
const FALLBACKS: &str = "global default defaults common shared";
const KINDS: &str = "deployment statefulset daemonset job cronjob";

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// How particular a setting is to the workload: by the steps of its path that narrow it, then by being no fallback.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    narrowed: usize,
    is_own: bool,
}

/// What the path so far says.
#[derive(Clone, Default)]
struct Trail {
    rank: Rank,
    /// It names something else, though a key further in may yet name the workload.
    is_foreign: bool,
    /// The siblings that those foreign steps name.
    others: Vec<usize>,
}

pub struct Scope<'a> {
    pub me: &'a Identity,
    pub siblings: &'a [Identity],
}

impl Scope<'_> {
    /// The settings that apply and that no other overrides, and those that are for other components.
    pub fn split<'i>(&self, intent: &'i Intent) -> (Vec<Setting>, Vec<&'i Setting>) {
        let mut own = Vec::new();
        let start = Trail { rank: Rank { narrowed: 0, is_own: true }, ..Trail::default() };
        for document in intent.documents.iter().filter(|it| self.is_for_me(it, &intent.documents)) {
            self.walk(document, &start, &mut own);
        }
        let all = intent.documents.iter().flat_map(Section::all_settings);
        let foreign = all.filter(|it| !it.is_empty() && !own.iter().any(|(_, own)| std::ptr::eq(*own, *it))).collect();
        (own.iter().filter_map(|(rank, setting)| what_stands(*rank, setting, &own)).collect(), foreign)
    }

    fn walk<'i>(&self, section: &'i Section, trail: &Trail, own: &mut Vec<(Rank, &'i Setting)>) {
        if !trail.is_foreign {
            own.extend(section.settings.iter().map(|setting| (trail.rank, setting)));
        }
        for inner in section.sections.iter().filter(|it| !it.settings.is_empty() || !it.sections.is_empty()) {
            let next =
                if section.is_list { self.item(inner, section, trail) } else { self.step(inner, section, trail) };
            next.iter().for_each(|next| self.walk(inner, next, own));
        }
    }

    /// `None` if nothing further in can be for the workload.
    fn step(&self, section: &Section, parent: &Section, trail: &Trail) -> Option<Trail> {
        if !section.kind.is_empty() && !self.is_for_me(section, &parent.sections) {
            return None;
        }
        let key = Key::of(&section.key);
        if key.kind.as_ref().is_some_and(|kind| !self.is_of_kind(kind)) {
            return None;
        }
        let mut next = trail.clone();
        if key.words.is_empty() {
            next.rank.is_own &= !key.is_fallback;
            return Some(next);
        }
        let likeness = self.likeness(self.me, &key);
        let beside = parent.sections.iter().map(|it| Key::of(&it.key)).filter(|it| it.words != key.words);
        let best_beside = beside.map(|it| self.likeness(self.me, &it)).max().unwrap_or(Likeness::None);
        let named = |least: Likeness| {
            let siblings = self.siblings.iter().enumerate();
            siblings.filter(|(_, it)| self.likeness(it, &key) >= least).map(|(at, _)| at).collect::<Vec<_>>()
        };
        // In `loki.gateway`, for Tempo's gateway.
        if likeness >= Likeness::End && named(likeness).iter().any(|at| trail.others.contains(at)) {
            return None;
        }
        let is_outdone = best_beside > likeness.max(Likeness::Within);
        let is_mine =
            likeness == Likeness::Same || likeness >= Likeness::End && !is_outdone && named(Likeness::Same).is_empty();
        if is_mine || self.me.is_part_of(&key.words) || !is_outdone && self.encloses_me(section) {
            next.rank.narrowed += 1;
            next.is_foreign = false;
        } else if is_outdone {
            return None;
        } else {
            next.is_foreign = true;
        }
        if likeness == Likeness::None {
            next.others.extend(named(Likeness::Within));
        }
        Some(next)
    }

    fn item(&self, item: &Section, list: &Section, trail: &Trail) -> Option<Trail> {
        if !item.kind.is_empty() {
            let is_for_me = self.is_for_me(item, &list.sections);
            return is_for_me.then(|| Trail { is_foreign: trail.is_foreign && !self.is_named(item), ..trail.clone() });
        }
        let mut next = trail.clone();
        if item.names.is_empty() {
            return Some(next);
        }
        next.rank.narrowed += 1;
        let answer = |section: &Section| answer(self.me, section);
        let best = list.sections.iter().map(answer).max().unwrap_or(Likeness::None);
        if best > Likeness::None {
            next.is_foreign &= best < Likeness::ButForRole && !next.others.is_empty();
            return (answer(item) == best).then_some(next);
        }
        // With no name to go by, the item must be the only one, or the only one that holds the component.
        let holders = list.sections.iter().filter(|it| self.encloses_me(it)).count();
        let is_another = self.siblings.iter().any(|it| self::answer(it, item) >= Likeness::ButForRole);
        let is_only = list.sections.len() == 1 && !is_another && list.key != "patches";
        (is_only || holders == 1 && self.encloses_me(item)).then_some(next)
    }

    /// For a document or an embedded object. One that has no rival of its kind was given for this workload.
    fn is_for_me(&self, object: &Section, peers: &[Section]) -> bool {
        let kind = object.kind.to_lowercase();
        if among(KINDS, &kind) || ["pod", "rollout", "replicaset"].contains(&kind.as_str()) {
            let is = |it: &Identity| object.names.contains(&it.id.name);
            let is_only = peers.iter().filter(|it| !it.kind.is_empty()).count() == 1;
            return is(self.me) || is_only && self.is_of_kind(&kind) && !self.siblings.iter().any(is);
        }
        let kind = words_of(&object.kind);
        let names_kind = |it: &Identity| !among(STRUCTURAL, &kind.concat()) && it.likeness(&kind) == Likeness::Same;
        if !names_kind(self.me) && self.siblings.iter().any(names_kind) && !self.encloses_me(object) {
            return false;
        }
        let rivals: Vec<_> = peers.iter().filter(|it| it.kind == object.kind && !it.names.is_empty()).collect();
        let fit = |it: &Section| (answer(self.me, it), it.names.contains(&self.me.id.namespace), self.encloses_me(it));
        let own = fit(object);
        rivals.len() < 2 || own != (Likeness::None, false, false) && rivals.iter().all(|it| fit(it) <= own)
    }

    fn is_named(&self, object: &Section) -> bool {
        object.names.contains(&self.me.id.name)
    }

    fn encloses_me(&self, section: &Section) -> bool {
        section.sections.iter().any(|inner| {
            let key = Key::of(&inner.key);
            // Nearly every component has a section such as `service` or `metrics`, so the name must be the same.
            let is_mine = key.kind.is_none() && self.me.likeness(&key.words) == Likeness::Same;
            is_mine && !self.is_common(&key) || key.words.is_empty() && self.encloses_me(inner)
        })
    }

    /// Whether the key names siblings with other names too, as the name of their chart does.
    fn is_common(&self, key: &Key) -> bool {
        let by_name = self.me.id.name.to_lowercase().replace('-', "");
        let is_in_name = by_name.contains(key.words.concat().trim_end_matches('s'));
        self.me.is_part_of(&key.words) || !is_in_name && among("metrics service server", &key.words.concat())
    }

    /// `scanJob` names a Job that has `scan` anywhere in its name.
    fn likeness(&self, workload: &Identity, key: &Key) -> Likeness {
        match (workload.likeness(&key.words), &key.kind) {
            (_, Some(kind)) if !is_kind(workload, kind) && kind != "deployment" => Likeness::None,
            (Likeness::Within, Some(kind)) if kind.ends_with("job") => Likeness::End,
            (likeness, _) => likeness,
        }
    }

    /// Some charts keep under `deployment` what is for their one workload, whatever its kind.
    fn is_of_kind(&self, kind: &str) -> bool {
        is_kind(self.me, kind) || kind == "deployment" && !self.siblings.iter().any(|it| is_kind(it, kind))
    }
}

fn is_kind(workload: &Identity, kind: &str) -> bool {
    let own = workload.id.kind.to_lowercase();
    own == kind || own.ends_with("job") && kind.ends_with("job") || own == "rollout" && kind == "deployment"
}

fn answer(workload: &Identity, section: &Section) -> Likeness {
    section.names.iter().map(|name| workload.answers_to(name)).max().unwrap_or(Likeness::None)
}

/// A key, less the words that name no component.
struct Key {
    words: Vec<String>,
    /// The kind of workload that it ends in.
    kind: Option<String>,
    is_fallback: bool,
}

impl Key {
    fn of(key: &str) -> Self {
        let mut words = words_of(key);
        if among(STRUCTURAL, &words.concat()) || among(SHARDS, &words.concat()) {
            words.clear();
        }
        words.retain(|word| !among(AFFIXES, word));
        let kind = words.pop_if(|word| among(KINDS, word));
        let is_fallback = !words.is_empty() && words.iter().all(|word| among(FALLBACKS, word));
        if is_fallback {
            words.clear();
        }
        Self { words, kind, is_fallback }
    }
}

/// What is left of a setting. A more particular one of its kind replaces it, unless that is empty. So does one in a
/// higher layer, as for Helm: a list whole, and a node selector key by key.
fn what_stands(rank: Rank, setting: &Setting, all: &[(Rank, &Setting)]) -> Option<Setting> {
    let mut left = setting.clone();
    let is_affinity =
        !matches!(setting.kind, SettingKind::Tolerations | SettingKind::NodeSelector | SettingKind::Spread);
    for (other_rank, other) in all.iter().filter(|(_, other)| !other.adds && !setting.adds) {
        let may_hide_it = is_affinity && other.kind == SettingKind::AnyAffinity && !other.unread.is_empty();
        if other.kind != setting.kind && !may_hide_it {
            continue;
        }
        let is_later = *other_rank == rank && other.layer > setting.layer;
        if is_later && setting.kind == SettingKind::NodeSelector && other.unread.is_empty() {
            let key = |wish: &Wish| if let Wish::NodeLabel { key, .. } = wish { Some(key.clone()) } else { None };
            left.wishes.retain(|(_, wish)| other.wishes.iter().all(|(_, later)| key(later) != key(wish)));
        } else if is_later && !(is_affinity && other.is_empty()) || *other_rank > rank && !other.is_empty() {
            return None;
        }
    }
    (!left.is_empty()).then_some(left)
}
