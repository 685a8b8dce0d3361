//! Pods that a snapshot takes over in bulk. They are nine in ten of its objects, and are decoded and in order already.

use std::sync::Arc;

use super::{contents::Content, decode::Settings, object::Hash};
use crate::model::Pod;

pub struct CarriedPods {
    /// In order of namespace and name. The snapshot gets no other pod under any of their names.
    pub pods: Box<dyn ExactSizeIterator<Item = Pod> + Send>,
    /// Each with its pod's place in `pods`, in order of hash.
    pub contents: Vec<(Content, u32)>,
    pub settings: Vec<(Hash, Arc<Settings>)>,
}

pub(super) struct Merged {
    pub pods: Vec<Pod>,
    /// Where the pods of each of the two lists are now.
    pub of_carried: Vec<usize>,
    pub of_new: Vec<usize>,
}

pub(super) fn merge(carried: impl ExactSizeIterator<Item = Pod>, new: Vec<Pod>) -> Merged {
    let mut pods = Vec::with_capacity(carried.len() + new.len());
    let (mut of_carried, mut of_new) = (Vec::with_capacity(carried.len()), Vec::with_capacity(new.len()));
    let mut new = new.into_iter().peekable();
    for pod in carried {
        while let Some(earlier) = new.next_if(|it| (&it.shape.namespace, &it.name) < (&pod.shape.namespace, &pod.name))
        {
            of_new.push(pods.len());
            pods.push(earlier);
        }
        of_carried.push(pods.len());
        pods.push(pod);
    }
    of_new.extend(pods.len()..pods.len() + new.len());
    pods.extend(new);
    Merged { pods, of_carried, of_new }
}
