//! Keeps other namespaces' objects from a caller who is limited to some.
//!
//! References and messages get into a response only by way of an audience. A plain string is not looked at, so one that
//! tells of a hidden object must be dropped along with it.

use super::{error::Error, namespaces::Namespaces};
use crate::model::{Finding, Fix, Impact, Mention, Message, ObjectRef, STAND_IN, Trial, message};

/// Those whom an answer is for.
#[derive(Clone)]
pub struct Audience(pub(super) Option<Namespaces>);

impl Audience {
    pub const UNLIMITED: Self = Self(None);

    pub fn hides(&self, object: &ObjectRef) -> bool {
        self.0.as_ref().is_some_and(|own| own.hides(object))
    }

    /// An empty list stands for objects that could be anybody's.
    pub fn hides_any<'a>(&self, objects: impl IntoIterator<Item = &'a ObjectRef>) -> bool {
        let mut objects = objects.into_iter().peekable();
        self.0.is_some() && (objects.peek().is_none() || objects.any(|object| self.hides(object)))
    }

    fn hides_mention(&self, mention: &Mention) -> bool {
        self.hides_any(&mention.objects)
    }

    pub fn hides_part_of(&self, message: &Message) -> bool {
        message.mentions().iter().any(|mention| self.hides_mention(mention))
    }

    /// The one place where an answer's message becomes a sentence.
    pub fn text(&self, message: Message) -> String {
        message.into_text(|mention| self.hides_mention(mention))
    }

    pub fn object(&self, object: ObjectRef) -> ObjectRef {
        if self.hides(&object) { ObjectRef { name: STAND_IN.into(), ..ObjectRef::default() } } else { object }
    }

    /// `None` if it is about a hidden object.
    pub fn finding(&self, mut finding: Finding) -> Option<Finding> {
        // A group's finding carries the fixes of the workload that it holds up, which tell what that one selects.
        if finding.subject.namespace.is_empty() && self.hides_part_of(&finding.message) {
            finding.fixes.retain(|fix| fix.trial.as_ref().is_none_or(|trial| trial.verdict.is_none()));
        }
        (!self.hides(&finding.subject)).then_some(finding)
    }

    /// Of a fix that changes a hidden object, only the outcome is told.
    pub fn fix(&self, fix: Fix) -> Fix {
        // A command is plain text, and advice may have one that names what its summary does.
        let names_hidden = fix.changes.is_empty() && !fix.steps.is_empty() && self.hides_part_of(&fix.summary);
        if !names_hidden && !fix.changes.iter().any(|change| self.hides(&change.target)) {
            return fix;
        }
        Fix {
            trial: fix.trial.map(|Trial { verdict, opens, .. }| Trial { verdict, opens, ..Trial::default() }),
            ..Fix::advice(message!("This needs a change to {STAND_IN}; ask whoever runs the cluster."))
        }
    }

    pub fn error(&self, mut error: Error) -> Error {
        match &mut error {
            Error::WorkloadNotFound { missing, .. } => missing.similar.retain(|object| !self.hides(object)),
            Error::Ambiguous { choices, .. } => choices.retain(|object| !self.hides(object)),
            Error::OverLimit { what, .. } => *what = self.text(what.clone()).into(),
            _ => {}
        }
        error
    }

    /// Caps the lists of an impact that had no cap. The caller's own entries go first, so that the cap takes the others.
    pub(super) fn cap_own_first(&self, impact: &mut Impact, cap: usize) {
        impact.workloads.sort_by_key(|it| (it.fate, self.hides(&it.workload)));
        let by_fate = impact.workloads.chunk_by(|a, b| a.fate == b.fate);
        impact.workloads = by_fate.flat_map(|alike| alike.iter().take(cap)).cloned().collect();
        impact.victims.sort_by_key(|it| self.hides(&it.pod));
        impact.victims.truncate(cap);
        impact.budgets.sort_by_key(|it| (!it.blocks, self.hides(&it.budget)));
        impact.budgets.truncate(cap);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{FindingCode, Kind, Severity, Verdict};

    fn shop() -> Audience {
        Audience(Some(Namespaces::new(vec!["shop".into()])))
    }

    #[test]
    fn what_could_be_anybodys_is_only_for_those_who_see_everything() {
        let message = Message::from("secret").about([], "something");
        assert_eq!([shop(), Audience::UNLIMITED].map(|it| it.text(message.clone())), ["something", "secret"]);
    }

    #[test]
    fn a_fix_does_not_tell_what_a_foreign_pod_selects() {
        let trial = Some(Trial { verdict: Some(Verdict::Fits), ..Trial::default() });
        let fixes = vec![Fix { trial, ..Fix::advice("Label the nodes team=bank.") }, Fix::advice("Raise it.")];
        let left = |held_up: &str| {
            let message = message!("This stands in the way of {}.", ObjectRef::new(Kind::Job, held_up, "a"));
            let group = ObjectRef::new(Kind::NodeGroup, "", "ci");
            let finding = Finding::new(FindingCode::GroupAtMaxSize, Severity::Error, group, message);
            shop().finding(Finding { fixes: fixes.clone(), ..finding }).unwrap().fixes.len()
        };
        assert_eq!((left("bank"), left("shop")), (1, 2));
    }
}
