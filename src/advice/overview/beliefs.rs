//! Where Cluster Autoscaler's idea of a group's next node differs from the real one, in ways that decide for some pod.

use std::collections::BTreeSet;

use crate::{
    advice::fix::labels::is_reserved,
    model::{Disbelief, FactTopic, NodeFact, Worded, is_extended_resource},
};

/// `believed` is the node that it believes in now, or with `at_zero` the one that it would with the group empty.
pub fn differences(real: &[NodeFact], believed: &[NodeFact], at_zero: bool) -> Vec<Disbelief> {
    let key = |fact: &NodeFact| (fact.topic, fact.name.clone().unredacted());
    let is_telling = |(topic, name): &(FactTopic, String)| match topic {
        FactTopic::Label => !is_reserved(name),
        FactTopic::Taint => true,
        FactTopic::Allocatable => is_extended_resource(name) && !name.starts_with("vpc.amazonaws.com/"),
        FactTopic::Daemon => false,
    };
    let are_known = !real.is_empty() && !believed.is_empty();
    let keys: BTreeSet<_> = real.iter().chain(believed).map(key).filter(|it| are_known && is_telling(it)).collect();
    let difference = |(topic, name): (FactTopic, String)| {
        let value = |facts: &[NodeFact]| {
            let own = facts.iter().find(|it| it.topic == topic && it.name == name.message());
            own.map(|it| it.value.clone()).filter(|it| topic != FactTopic::Allocatable || it != "0")
        };
        let (real, believed) = (value(real), value(believed));
        (real != believed).then(|| Disbelief { topic, name: name.into(), real, believed, at_zero })
    };
    keys.into_iter().filter_map(difference).collect()
}
