//! The names that exist, and how nearly some typed text is one of them.

use std::collections::BTreeSet;

use crate::model::{ObjectRef, Str, letters_and_digits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Workload,
    Cluster,
    Group,
    Zone,
    Node,
    Namespace,
}

/// Only a workload has a kind and a namespace, and they are empty if it is not known to exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Known {
    pub sort: Sort,
    pub kind: Str,
    pub namespace: Str,
    pub name: Str,
}

pub type Directory = BTreeSet<Known>;

/// From the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Exact,
    /// A pod's name for its workload, a node's without its domain, or other separators.
    Variant,
    Typo,
    /// A part of it, or it with an ending.
    Part,
    TwoTypos,
    /// The name is an ordinary word, and nothing marks it as a name here.
    Ordinary,
}

impl Known {
    pub fn new(sort: Sort, name: &str) -> Self {
        Self { sort, kind: Str::default(), namespace: Str::default(), name: name.into() }
    }

    pub fn workload(id: &ObjectRef) -> Self {
        Self { kind: id.kind.as_str().into(), namespace: id.namespace.clone(), ..Self::new(Sort::Workload, &id.name) }
    }

    /// `typed` is in lower case, with a hyphen between words. Unless `may_guess`, only the name itself counts.
    pub fn likeness(&self, typed: &str, may_guess: bool) -> Option<Likeness> {
        let name = self.name.as_str();
        if name.eq_ignore_ascii_case(typed) {
            return Some(Likeness::Exact);
        }
        match self.sort {
            // One of these is never a slip for the next, which differs only in a digit.
            Sort::Node => is_node(name, typed).then_some(Likeness::Variant),
            Sort::Zone => is_zone(name, typed).then_some(Likeness::Variant),
            Sort::Workload if is_pod_of(name, typed) => Some(Likeness::Variant),
            _ if name.len().abs_diff(typed.len()) <= 3 && letters_and_digits(name) == letters_and_digits(typed) => {
                Some(Likeness::Variant)
            }
            _ if may_guess => guess(&name.to_lowercase(), typed, self.sort),
            _ => None,
        }
    }
}

fn guess(name: &str, typed: &str, sort: Sort) -> Option<Likeness> {
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let slips = (name.len().abs_diff(typed.len()) <= 2).then(|| strsim::osa_distance(name, typed));
    let slips = slips.filter(|slips| *slips <= 2 && digits(name) == digits(typed));
    let is_swap = name.len() == typed.len() && typed.chars().all(|it| name.contains(it));
    let starts_alike = name.chars().next() == typed.chars().next();
    let is_part = || format!("-{name}-").contains(&format!("-{typed}-")) || name.starts_with(typed) && typed.len() >= 4;
    // "production" for prod and for prod-eu, "stg" for staging.
    let stem = name.split('-').next().unwrap_or(name);
    let is_other_form = || match sort {
        Sort::Cluster | Sort::Namespace => {
            let forms = ["prod production prd", "staging stage stg stag", "dev development"];
            forms.iter().any(|all| [stem, typed].iter().all(|word| all.split(' ').any(|it| it == *word)))
        }
        _ => false,
    };
    match slips {
        Some(1) if name.len() >= 5 || name.len() == 4 && starts_alike || is_swap && name.len() >= 3 => {
            Some(Likeness::Typo)
        }
        _ if typed.len() >= 3 && is_part() || is_other_form() => Some(Likeness::Part),
        Some(2) if name.len() >= 7 && starts_alike => Some(Likeness::TwoTypos),
        _ => None,
    }
}

/// A controller adds one or two generated parts to its own name.
fn is_pod_of(workload: &str, typed: &str) -> bool {
    let is_generated = |part: &str| {
        let is_random = part.len() >= 5 && !part.contains(['a', 'e', 'i', 'o', 'u']);
        is_random || part.contains(|it: char| it.is_ascii_digit()) && (part.len() >= 4 || part.parse::<u32>().is_ok())
    };
    let ending = typed.strip_prefix(workload).and_then(|rest| rest.strip_prefix('-'));
    ending.is_some_and(|ending| ending.split('-').count() <= 2 && ending.split('-').next().is_some_and(is_generated))
}

/// Without its domain, or by its address.
fn is_node(name: &str, typed: &str) -> bool {
    let host = name.split('.').next().unwrap_or(name);
    let is_address = || host.strip_prefix("ip-").is_some_and(|it| it.split('-').eq(typed.split(['.', '-'])));
    typed.split('.').next() == Some(host) || is_address()
}

/// As `1a`, `west-1a` or `euwest1a`, or as `zone-a`.
fn is_zone(name: &str, typed: &str) -> bool {
    let letter = ["zone-", "az-"].iter().find_map(|label| typed.strip_prefix(label)).filter(|it| it.len() == 1);
    letter.is_some_and(|it| name.ends_with(it))
        || name.strip_suffix(typed).is_some_and(|start| start.ends_with('-'))
        || typed.len() > 6 && letters_and_digits(name) == letters_and_digits(typed)
}
