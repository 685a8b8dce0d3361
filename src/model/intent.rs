//! What a user meant: the placement settings of values files and operators' resources, in the sections that hold them.

use std::fmt;

use super::{
    affinity::{PodAffinityTerm, PreferredNodeTerm, SpreadConstraint},
    primitives::Str,
    selector::{NodeSelector, NodeSelectorTerm},
    taint::Toleration,
    words::join,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intent {
    /// The documents of all files, in order.
    pub documents: Vec<Section>,
    /// Empty if no intent was given.
    pub files: Vec<Str>,
}

/// A document, a map within one, or a list, whose sections are then its items.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    /// Empty for a document or an item.
    pub key: Str,
    /// What an object or an item calls itself.
    pub names: Vec<Str>,
    /// An object's kind.
    pub kind: Str,
    pub is_list: bool,
    pub sections: Vec<Section>,
    pub settings: Vec<Setting>,
}

impl Section {
    /// Its own settings and all below it.
    pub fn all_settings(&self) -> Vec<&Setting> {
        self.settings.iter().chain(self.sections.iter().flat_map(Self::all_settings)).collect()
    }
}

/// One key, such as `tolerations`.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub kind: SettingKind,
    /// The file, and the document's line if the file has several.
    pub file: Str,
    pub path: String,
    /// The kind of its document. Empty in a values file.
    pub document: Str,
    /// Of two values for one key, Helm takes that of the higher layer.
    pub layer: usize,
    /// It adds to the others of its kind, as `extraTolerations` does.
    pub adds: bool,
    /// Each with its own path.
    pub constraints: Vec<(String, Constraint)>,
    /// The paths of the parts that a template hides.
    pub unread: Vec<String>,
    /// The parts that have no meaning as they stand, each a path and what is wrong.
    pub malformed: Vec<(String, String)>,
    /// The paths of booleans and numbers that stand where text belongs, and were read as text.
    pub unquoted: Vec<String>,
}

impl Setting {
    pub fn is_empty(&self) -> bool {
        self.constraints.is_empty() && self.unread.is_empty() && self.malformed.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingKind {
    Tolerations,
    NodeSelector,
    NodeAffinity,
    PodAffinity,
    PodAntiAffinity,
    Spread,
    /// An `affinity` of which it cannot be told which of the three it is.
    AnyAffinity,
}

/// The smallest part of a setting that a pod can have or lack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constraint {
    Toleration(Toleration),
    NodeLabel {
        key: Str,
        value: Str,
    },
    RequiredNodes(NodeSelector),
    PreferredNodes(PreferredNodeTerm),
    /// Required if it has no weight.
    Pods {
        apart: bool,
        weight: Option<i32>,
        term: PodAffinityTerm,
    },
    Spread(SpreadConstraint),
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tests = |term: &NodeSelectorTerm| join(term.match_expressions.iter().chain(&term.match_fields), ",");
        match self {
            Self::Toleration(Toleration { key, value, effect, .. }) => {
                let key = if key.is_empty() { "every taint" } else { key };
                let mark = |mark, text: &str| if text.is_empty() { "" } else { mark };
                write!(f, "the toleration of {key}{}{value}{}{effect}", mark("=", value), mark(":", effect.as_str()))
            }
            Self::NodeLabel { key, value } => write!(f, "the node selector {key}={value}"),
            Self::RequiredNodes(nodes) => {
                write!(f, "the node affinity {}", join(nodes.node_selector_terms.iter().map(tests), " or "))
            }
            Self::PreferredNodes(term) => write!(f, "the preferred node affinity {}", tests(&term.preference)),
            Self::Pods { apart, weight, term } => {
                let (preferred, anti) = (weight.map_or("", |_| "preferred "), if *apart { "anti-" } else { "" });
                let pods = term.label_selector.as_ref().map(|it| format!(" to {it}")).unwrap_or_default();
                write!(f, "the {preferred}pod {anti}affinity{pods} over {}", term.topology_key)
            }
            Self::Spread(it) => {
                write!(f, "the spread over {} (maxSkew {}, {})", it.topology_key, it.max_skew, it.when_unsatisfiable)
            }
        }
    }
}

/// The lower-case words of a key or name in any style. The names of workload kinds stay whole.
pub fn name_words(name: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::<String>::new(), String::new());
    let mut end = |word: &mut String| match (words.last_mut(), word.as_str()) {
        (_, "") => {}
        (Some(last), next) if matches!((last.as_str(), next), ("stateful" | "daemon", "set") | ("cron", "job")) => {
            last.push_str(&std::mem::take(word));
        }
        _ => words.push(std::mem::take(word)),
    };
    let mut after_small = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || c.is_uppercase() && after_small {
            end(&mut word);
        }
        if c.is_alphanumeric() {
            word.extend(c.to_lowercase());
        }
        after_small = !c.is_uppercase();
    }
    end(&mut word);
    words
}
