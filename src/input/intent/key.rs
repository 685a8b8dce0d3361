//! Which keys are placement settings.

use serde_json::Value;

use crate::model::name_words;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Tolerations,
    NodeSelector,
    NodeAffinity,
    /// The inside of a required node affinity, which some charts take alone.
    NodeTerms,
    PodAffinity,
    PodAntiAffinity,
    Spread,
    /// A section like any other, unless a template hides it.
    Affinity,
    /// A part of an affinity that stands outside one.
    Stray,
}

/// By the words that end the key, longest first where one ends in another.
const FORMS: [(&str, Form); 17] = [
    ("tolerations", Form::Tolerations),
    ("toleration", Form::Tolerations),
    ("node selector", Form::NodeSelector),
    ("node selectors", Form::NodeSelector),
    ("node selector labels", Form::NodeSelector),
    ("node affinity labels", Form::NodeSelector),
    ("node selector terms", Form::NodeTerms),
    ("node affinity", Form::NodeAffinity),
    ("node affinity preset", Form::NodeAffinity),
    ("pod affinity", Form::PodAffinity),
    ("pod anti affinity", Form::PodAntiAffinity),
    ("anti affinity", Form::PodAntiAffinity),
    ("topology spread constraints", Form::Spread),
    ("topology spread constraint", Form::Spread),
    ("topology spread", Form::Spread),
    ("affinity", Form::Affinity),
    ("during scheduling ignored during execution", Form::Stray),
];

pub struct Key {
    pub form: Form,
    /// The words before those of the form.
    pub component: String,
    pub adds: bool,
}

pub fn read(name: &str) -> Option<Key> {
    // Annotations such as `nginx.ingress.kubernetes.io/affinity` are about something else.
    if name.contains('/') || name.len() > 128 {
        return None;
    }
    let words = format!(" {}", name_words(name).join(" "));
    let (before, form) =
        FORMS.iter().find_map(|(end, form)| Some((words.strip_suffix(end)?.strip_suffix(' ')?.trim(), *form)))?;
    if before.ends_with("session") {
        return None;
    }
    let component = if form == Form::Stray || before == "node" { "" } else { before };
    let adds = before.split(' ').any(|word| matches!(word, "extra" | "additional"));
    Some(Key { form, component: component.into(), adds })
}

impl Key {
    /// Whether a value in an outline is this key's setting, rather than a section.
    pub fn holds(&self, value: &Value) -> bool {
        self.form != Form::Affinity || !value.is_object()
    }
}
