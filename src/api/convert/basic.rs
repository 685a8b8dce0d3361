//! What every conversion needs.

use crate::{
    model::{GroupId, ObjectRef, Verdict, Worded},
    service::Audience,
    v1,
};

/// Counts are 32 bits on the wire, which JSON writes as numbers rather than strings.
pub fn count(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

pub fn each<A, B: From<A>>(items: impl IntoIterator<Item = A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

pub fn object(object: ObjectRef, to: &Audience) -> Option<v1::ObjectRef> {
    let ObjectRef { kind, namespace, name } = to.object(object);
    Some(v1::ObjectRef { kind: kind.as_str().into(), namespace: namespace.into(), name: name.into() })
}

/// A group has no namespace, and so everybody may see it.
pub(super) fn group_ref(group: &GroupId) -> Option<v1::ObjectRef> {
    object(group.reference(), &Audience::UNLIMITED)
}

pub fn sentences(all: Vec<impl Worded>, to: &Audience) -> Vec<String> {
    all.iter().map(|it| to.text(it.message())).collect()
}

/// Maps between two enums whose variants have the same names.
macro_rules! same_names {
    ($value:expr, $name:ident: $($variant:ident),+) => {
        i32::from(match $value { $($name::$variant => v1::$name::$variant,)+ })
    };
}

pub(super) use same_names;

pub(super) fn verdict(verdict: Verdict) -> i32 {
    same_names!(verdict, Verdict: Fits, FitsAfterPreemption, FitsAfterScaleUp, Unknown, Blocked, Rejected)
}
