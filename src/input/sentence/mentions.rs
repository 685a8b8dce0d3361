//! Finds the names in some words, and decides what sort of thing each stands for.

use std::{cmp::Reverse, ops::Range};

use super::{
    names::{Directory, Known, Likeness, Sort},
    vocabulary::{CLUSTER, GROUP, KINDS, NAMESPACE, NODE, WORKLOAD, ZONE},
    words::Word,
};

/// A name such as `gpu-trainer-eu` may be typed as so many words.
const LONGEST_NAME: usize = 3;

#[derive(Clone, Debug)]
pub struct Mention {
    pub words: Range<usize>,
    pub typed: String,
    pub likeness: Likeness,
    /// All that it is equally like. Once its sort is settled, they are all of that sort.
    pub candidates: Vec<Known>,
}

impl Mention {
    pub fn sort(&self) -> Sort {
        self.candidates[0].sort
    }

    fn can_be(&self, sort: Sort) -> bool {
        self.candidates.iter().any(|it| it.sort == sort)
    }

    fn settle(&mut self, preferred: impl IntoIterator<Item = Sort>) {
        let sort = preferred.into_iter().find(|sort| self.can_be(*sort)).unwrap_or(self.sort());
        self.candidates.retain(|it| it.sort == sort);
    }
}

/// The sort that a label before or after these words gives them. "Node group" is a group.
pub fn labelled(words: &[Word], span: &Range<usize>) -> Vec<Sort> {
    let sort_at = |at: usize| {
        let is_of_group = words.get(at + 1).is_some_and(|next| next.is(GROUP));
        let labels = [
            (CLUSTER, Sort::Cluster),
            (NAMESPACE, Sort::Namespace),
            (GROUP, Sort::Group),
            (ZONE, Sort::Zone),
            (NODE, if is_of_group { Sort::Group } else { Sort::Node }),
            (KINDS, Sort::Workload),
            (WORKLOAD, Sort::Workload),
        ];
        labels.into_iter().find(|(list, _)| words.get(at).is_some_and(|word| word.is(list))).map(|(_, sort)| sort)
    };
    let (before, after) = (span.start.checked_sub(1).and_then(sort_at), sort_at(span.end));
    // "The gpu nodes" are a group.
    let of_nodes = (after == Some(Sort::Node)).then_some(Sort::Group);
    let is_led = span.start > 0 && words[span.start - 1].is("the our my");
    if is_led { [after, of_nodes, before] } else { [before, after, of_nodes] }.into_iter().flatten().collect()
}

/// The word before these, leaving aside "the".
pub fn lead<'w>(words: &'w [Word], span: &Range<usize>) -> Option<&'w Word> {
    words[..span.start].iter().rfind(|word| !word.is("the our my"))
}

/// In order, and with no word in two of them.
pub fn find(words: &[Word], directory: &Directory) -> Vec<Mention> {
    let spans = (0..words.len())
        .flat_map(|start| (start + 1..=words.len().min(start + LONGEST_NAME)).map(move |end| start..end));
    let mut all: Vec<Mention> = spans.filter_map(|span| at(words, span, directory)).collect();
    // "Payments api" with a slip in it is still one name, and not two.
    all.sort_by_key(|it| (it.likeness.max(Likeness::Typo), Reverse(it.words.len()), it.likeness));
    let mut chosen: Vec<Mention> = Vec::new();
    for mention in all {
        if chosen.iter().all(|it| it.words.end <= mention.words.start || mention.words.end <= it.words.start) {
            chosen.push(mention);
        }
    }
    chosen.sort_by_key(|it| it.words.start);
    chosen
}

fn at(words: &[Word], span: Range<usize>, directory: &Directory) -> Option<Mention> {
    let own = &words[span.clone()];
    let (is_one, ordinary) = (own.len() == 1, own.iter().filter(|word| word.is_ordinary()).count());
    let is_flag_or_path = own.iter().any(|word| word.is_marked || word.key.starts_with('-'));
    if !is_one && (is_flag_or_path || own.iter().any(|word| word.line != own[0].line)) {
        return None;
    }
    let typed = own.iter().map(|word| word.text.to_lowercase()).collect::<Vec<_>>().join("-");
    // A number after a name is a size, and no pod's ordinal. A short word after it would pass for a slip.
    let may_guess = ordinary == 0 || !is_one && ordinary < own.len() && own.iter().all(|word| word.text.len() > 3);
    let ends_in_number = !is_one && own[own.len() - 1].number().is_some();
    let mut labels = labelled(words, &span);
    if starts_path(words, &span) {
        labels.insert(0, Sort::Namespace);
    }
    let likeness = |known: &Known| match known.likeness(&typed, may_guess)? {
        Likeness::Exact if is_one && ordinary == 1 && !is_named_outright(words, &span, known.sort, &labels) => {
            Some(Likeness::Ordinary)
        }
        Likeness::Exact => Some(Likeness::Exact),
        _ if ends_in_number || is_one && ordinary == 1 => None,
        Likeness::Variant if !is_one && known.name.len() + 2 < typed.len() && known.sort != Sort::Zone => None,
        other => Some(other),
    };
    let mut found: Vec<(Likeness, &Known)> =
        directory.iter().filter_map(|known| Some((likeness(known)?, known))).collect();
    // "The payment deployment" is not the namespace of that very name.
    if let Some(sort) = labels.iter().find(|sort| found.iter().any(|(_, known)| known.sort == **sort)) {
        found.retain(|(_, known)| known.sort == *sort);
    }
    let likeness = found.iter().map(|(likeness, _)| *likeness).min()?;
    let mut candidates: Vec<Known> = found.into_iter().filter(|it| it.0 == likeness).map(|it| it.1.clone()).collect();
    // A pod is of the workload with the longest name that its own starts with.
    let longest = candidates.iter().filter(|it| typed.starts_with(it.name.as_str())).map(|it| it.name.len()).max();
    candidates.retain(|it| likeness != Likeness::Variant || longest.is_none_or(|length| it.name.len() >= length));
    Some(Mention { words: span, typed, likeness, candidates })
}

/// As `shop` in `shop/checkout`.
fn starts_path(words: &[Word], span: &Range<usize>) -> bool {
    words[span.start].is_marked && words.get(span.end).is_some_and(|next| next.is_marked)
}

/// For a name that is also an ordinary word.
fn is_named_outright(words: &[Word], span: &Range<usize>, sort: Sort, labels: &[Sort]) -> bool {
    let word = &words[span.start];
    let is_label = [KINDS, WORKLOAD, GROUP, NODE, CLUSTER].iter().any(|list| word.is(list));
    let is_place = sort != Sort::Workload && lead(words, span).is_some_and(|it| it.is("in on"));
    let is_labelled =
        labels.contains(&sort) && (sort != Sort::Workload || span.start > 0 && words[span.start - 1].is("the our my"));
    (word.is_marked || is_labelled || is_place) && !is_label
}

/// Settles each mention's sort. `is_about_groups`: a name that is a group's and a workload's is taken for the group.
pub fn settle(mentions: &mut Vec<Mention>, words: &[Word], is_about_groups: bool) {
    use Sort::{Cluster, Group, Namespace, Node, Workload, Zone};
    let is_surely_workload =
        |it: &Mention| it.likeness <= Likeness::Typo && it.candidates.iter().all(|it| it.sort == Workload);
    let mut has_workload = mentions.iter().any(is_surely_workload);
    for mention in mentions.iter_mut() {
        let order = match lead(words, &mention.words) {
            _ if starts_path(words, &mention.words) => [Namespace, Cluster, Workload, Group],
            Some(word) if word.is("in inside within across") => [Cluster, Namespace, Group, Zone],
            Some(word) if word.is("on onto") => [Cluster, Group, Node, Namespace],
            _ if is_about_groups => [Group, Zone, Node, Cluster],
            _ if has_workload => [Cluster, Namespace, Group, Workload],
            _ => [Cluster, Workload, Group, Namespace],
        };
        mention.settle(order);
        has_workload |= mention.sort() == Workload && mention.likeness <= Likeness::Typo;
    }
    // A guess gives way to a name of the same sort that was written out.
    let sure: Vec<(Sort, Likeness)> = mentions.iter().map(|it| (it.sort(), it.likeness.max(Likeness::Typo))).collect();
    mentions.retain(|it| sure.iter().all(|(sort, likeness)| *sort != it.sort() || *likeness >= it.likeness));
}
